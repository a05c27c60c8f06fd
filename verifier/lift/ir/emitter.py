"""From an operation on elements to a step. Poison, undef and lane masks are handled here.

An operation is a function of a `Computation`, of its settings, and of each operand's plain value.
It gives the plain value of each result, and says when that is poison. One that was lifted before,
on other locations, is only renamed.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa.effects import with_locations
from verifier.isa.floats import Floats
from verifier.isa.lifter import Context, Lifter
from verifier.lift.ir import limbs
from verifier.lift.ir.limbs import Limbs
from verifier.lift.ir.values import Element, Elements, Fixed, Held, Unset
from verifier.mir.model import Instruction, MemOperand
from verifier.program.effect import Effect, Mode, Write
from verifier.program.location import VIRTUAL, Location, location_of, wave
from verifier.program.program import SourceText, Step, StepOf
from verifier.terms import FALSE, Term, strict
from verifier.terms.node import Table
from verifier.terms.poison import poison

Operator = Callable[..., Sequence[Limbs]]

_SHAPES = Table[Hashable, tuple[tuple[Location, ...], Effect]]()
_EFFECTS = Table[tuple[Effect, tuple[Location, ...]], Effect]()


class Computation(Lifter):
    """By default every result is poison where an operand is."""

    def __init__(self, context: Context, flags: frozenset[str], memory: tuple[MemOperand, ...]):
        super().__init__(Instruction("an IR instruction", (), flags, memory), {}, context)
        self.own_poison = True
        self.context = context
        self.flags = flags
        self.poisons: list[Term] = []  # of each operand
        self.violated = FALSE
        self.each_poison: list[Term] | None = None  # of each result, in place of the operands'
        self.padded = False  # the bits above a narrow result are undefined, and not zero

    @property
    def floats(self) -> Floats:
        return Floats(self)

    def poison_if(self, condition: Term) -> None:
        self.violated = t.either(self.violated, condition)

    def trap_if(self, condition: Term) -> None:
        self.traps = t.either(self.traps, condition)

    def whole(self, index: int, value: Limbs) -> Limbs:
        """An operand with its poison, as a store or an event is given it."""
        return tuple([poison(limb, self.poisons[index]) for limb in value])

    def any_bits(self, bits: int) -> Limbs:
        first = len(self.reads)
        words = (self.undefined(wave("undef", first + n), True) for n in range(-(-bits // 32)))
        return limbs.field(tuple(words), 0, bits)

    def take(self, element: Element) -> Limbs:
        value, poisoned = self._taken(element)
        self.poisons.append(poisoned)
        return value

    def _taken(self, element: Element) -> tuple[Limbs, Term]:
        if isinstance(element, Fixed):
            return element
        if isinstance(element, Unset):
            return self.any_bits(element.bits), FALSE
        if element.mask:
            bit = self.fetch(Mode.MASK, *element.locations)
            return limbs.of_truth(strict.frozen(bit)), strict.is_poison(bit)
        held = limbs.field(tuple(map(self.held, element.locations)), element.shift, element.bits)
        return tuple(map(strict.frozen, held)), t.some(map(strict.is_poison, held))

    def give(self, results: Sequence[Limbs], places: Sequence[Held], keeps_lanes: bool) -> None:
        """Several narrow results may share a location. Each word is written whole."""
        inherited = self.each_poison or [t.some(self.poisons)] * len(places)
        words: dict[Location, Term] = {}
        for value, place, given in zip(results, places, inherited, strict=True):
            violated = t.either(given, self.violated)
            if limbs.size(value) != place.bits:
                raise Undecided(f"a result of {limbs.size(value)} bits is not of its type")
            if place.mask:
                self.set_mask(place, strict.joined(limbs.truth(value), violated), keeps_lanes)
                continue
            start = place.shift
            for limb in value:
                for piece in _cut(poison(limb, violated), -start % 32):
                    location = place.locations[start // 32]
                    if location not in words:
                        spare = self.padded and piece.width < 32
                        words[location] = self.any_bits(32)[0] if spare else t.const(0)
                    words[location] = t.insert(words[location], start % 32, piece)
                    start += piece.width
        self.writes += [Write(location, word, True) for location, word in words.items()]

    def lanes_in(self, place: Held) -> Term:
        """This lane's bit of a mask, whether or not it is active."""
        return t.mask_bit(*(self.held(x, whole=True) for x in place.locations))

    def set_mask(self, place: Held, condition: Term, keeps_lanes: bool = False) -> None:
        if keeps_lanes:
            condition = t.select(self.active(), condition, self.lanes_in(place))
        for half, location in enumerate(place.locations):
            self.writes.append(Write(location, t.ballot(condition, half), False))


def _cut(word: Term, at: int) -> list[Term]:
    if not 0 < at < word.width:
        return [word]
    return [t.extract(word, 0, at), t.extract(word, at, word.width - at)]


class Note(NamedTuple):
    """A `SourceText` for a step that no instruction spells out."""

    opcode: str
    text: str


class Emitter:
    """Collects steps. `start` says which instruction the next ones are for."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.target = context.target
        self.steps: list[Step] = []
        self.masks: set[Location] = set()
        self.source: SourceText = Note("entry", "(the start of the function)")
        self.line = 0
        self.flags: frozenset[str] = frozenset()
        self.keeps_lanes = False  # a mask is read by lanes that a later write leaves out
        self._name = "%ir.(entry)"
        self._words = 0

    def start(self, source: SourceText, line: int, name: str, flags: frozenset[str]) -> None:
        """`name` is that of the locations for its results, and must be new."""
        self.source, self.line, self.flags = source, line, flags
        self._name, self._words = name, 0

    def place(self, bits: int) -> Held:
        """New locations. An `i1` is a lane mask."""
        count = self.target.wave_size // 32 if bits == 1 else -(-bits // 32)
        first, self._words = self._words, self._words + count
        locations = tuple([location_of(VIRTUAL, self._name, first + n) for n in range(count)])
        if bits == 1:
            self.masks.update(locations)
        return Held(locations, bits, 0, bits == 1)

    def compute(
        self,
        operator: Operator,
        settings: tuple[Hashable, ...],
        operands: Sequence[Element],
        widths: Sequence[int] = (),
        memory: tuple[MemOperand, ...] = (),
    ) -> Elements:
        """One step, with results of these widths. Equal settings must mean the same."""
        places = tuple(map(self.place, widths))
        self.compute_into(places, operator, settings, operands, memory)
        return places

    def compute_into(
        self,
        places: Sequence[Held],
        operator: Operator,
        settings: tuple[Hashable, ...],
        operands: Sequence[Element],
        memory: tuple[MemOperand, ...] = (),
    ) -> None:
        numbers: dict[Location, int] = {}
        layout = [
            ([numbers.setdefault(y, len(numbers)) for y in x.locations], x)
            for x in (*operands, *places)
            if type(x) is Held
        ]
        shape = (
            self.context, operator, settings, self.flags, memory, self.keeps_lanes,
            tuple([None if type(x) is Held else x for x in operands]),
            tuple([(*indexes, *x[1:]) for indexes, x in layout]),
        )  # fmt: skip
        shapes, locations = _SHAPES(), tuple(numbers)
        if shape not in shapes:
            made = Computation(self.context, self.flags, memory)
            results = operator(made, *settings, *map(made.take, operands))
            made.give(results, places, self.keeps_lanes)
            shapes[shape] = (locations, made.finish())
        self.add(_renamed(*shapes[shape], locations))

    def add(self, effect: Effect) -> None:
        self.steps.append(StepOf(effect, self.source, self.line))

    def move(self, places: Sequence[Held], value: Sequence[Element], padded: bool = False) -> None:
        """Elements that share a location go in one step."""
        group: list[tuple[Held, Element]] = []
        for index, pair in enumerate(zip(places, value, strict=True)):
            group.append(pair)
            following = places[index + 1 : index + 2]
            if not following or following[0].locations[0] not in pair[0].locations:
                into, sources = zip(*group, strict=True)
                self.compute_into(into, moved, (padded,), sources)
                group = []


def moved(c: Computation, padded: bool, *values: Limbs) -> Sequence[Limbs]:
    c.each_poison, c.padded = c.poisons, padded
    return values


def _renamed(old: tuple[Location, ...], effect: Effect, new: tuple[Location, ...]) -> Effect:
    if old == new:
        return effect
    known = _EFFECTS()
    found = known.get((effect, new))
    if found is None:
        names = dict(zip(old, new, strict=True))
        found = known[effect, new] = with_locations(effect, lambda x: names.get(x, x))
    return found
