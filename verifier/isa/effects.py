"""From an instruction to its effect: the choice of a family, and the caches that make it cheap.

An instruction that an earlier stage held is found by identity. One that differs from an earlier one
only in its liveness flags or in the names of its registers is found by its shape, and gets that
effect with the locations renamed. Two that do the same, as two encodings of one operation may, get
the same object, so that the prover sees no change.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import fields
from functools import cache
from operator import attrgetter

from verifier.errors import Undecided
from verifier.isa import control, memory, opaque, pseudo, rounding, scalar, vector
from verifier.isa.lifter import Context, Lifter, Meaning
from verifier.mir.by_instruction import ByInstruction, Classes
from verifier.mir.model import Instruction, Reg
from verifier.program.effect import Effect, Read, Write
from verifier.program.location import PHYSICAL, VIRTUAL, Location, Storage, location_of
from verifier.target import registers
from verifier.target.subtarget import Target
from verifier.terms.node import memoized

NOTHING = Effect()
_new = tuple.__new__  # makes a named tuple in a third of the time

# The first effect that had some meaning, and its registers in the order in which it names them.
_Pattern = tuple[Effect, tuple[str, ...]]


@cache
def meaning_of(name: str, target: Target) -> Meaning:
    for family in (pseudo, control, memory, scalar, vector, rounding, opaque):
        found: Meaning | None = family.meaning(name, target)
        if found is not None:
            return found
    raise Undecided(f"{name} has no semantics")


@memoized
def effects_for(context: Context) -> Effects:
    return Effects(context)


def lift(
    instruction: Instruction, classes: Classes, context: Context, meaning: Meaning | None = None
) -> Effect:
    """The effect of an instruction: by its opcode, unless its place gives it another `meaning`."""
    effects = effects_for(context)
    if meaning is None:
        return effects.of(instruction, classes)
    return effects.under(meaning, instruction, classes)


class Effects:
    """The effects that have been made in one context."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self._placed: dict[Hashable, Effect] = {}
        # With the place of each of the pattern's registers among those of the instruction.
        self._shapes: dict[Hashable, tuple[_Pattern, tuple[int, ...]]] = {}
        self._patterns: dict[Hashable, _Pattern] = {}
        self._named: dict[tuple[Effect, tuple[str, ...]], Effect] = {}

    def lookup(self, classes: Classes) -> Callable[[Instruction], Effect]:
        """`of` for the instructions of one function, until this is called for another."""
        return _by_instruction(self).under(classes)

    def of(self, instruction: Instruction, classes: Classes) -> Effect:
        target = self.context.target
        shape, names = _shape(instruction, classes, _renamable_banks(instruction.opcode, target))
        found = self._shapes.get(shape)
        if found is None:
            made = self._make(meaning_of(instruction.opcode, target), instruction, classes)
            found = self._shapes[shape] = self._pattern_of(made, names, classes)
        (pattern, old), places = found
        new = tuple([names[place] for place in places])
        if new == old:
            return pattern
        effect = self._named.get((pattern, new))
        if effect is None:
            effect = self._named[pattern, new] = _renamed(pattern, dict(zip(old, new, strict=True)))
        return effect

    def _pattern_of(
        self, effect: Effect, names: tuple[str, ...], classes: Classes
    ) -> tuple[_Pattern, tuple[int, ...]]:
        """Registers in one place of a pattern are all scalars, or all vectors."""
        numbers: dict[str, int] = {}

        def numbered(old: Location) -> Hashable:
            name = old.register
            if name not in names:
                return old
            kind = is_vector(old, classes, self.context.target)
            return old.storage, numbers.setdefault(name, len(numbers)), old.word, kind

        key = (
            tuple([(x, mode, *map(numbered, words)) for x, mode, words in effect.reads]),
            tuple([(numbered(old), x, masked) for old, x, masked in effect.writes]),
            tuple([(numbered(old), masked) for old, masked in effect.clobbers]),
            *_unnamed_parts(effect),
        )
        pattern = self._patterns.setdefault(key, (effect, tuple(numbers)))
        return pattern, tuple(map(names.index, numbers))

    def under(self, meaning: Meaning, instruction: Instruction, classes: Classes) -> Effect:
        key = (meaning, instruction, *map(classes.get, _virtual_names(instruction)))
        effect = self._placed.get(key)
        if effect is None:
            effect = self._placed[key] = self._make(meaning, instruction, classes)
        return effect

    def _make(self, meaning: Meaning, instruction: Instruction, classes: Classes) -> Effect:
        lifter = Lifter(instruction, classes, self.context)
        meaning(lifter)
        made = lifter.finish()
        acts = made.writes or made.loads or made.stores or made.event or made.jump or made.clobbers
        return made if acts or made.assumptions else NOTHING


@memoized
def _by_instruction(effects: Effects) -> ByInstruction[Effect]:
    """Kept beside the effects: within them it would be a cycle, and outlive their terms."""
    return ByInstruction(effects.of)


_unnamed_parts = attrgetter(
    *(x.name for x in fields(Effect) if x.init and x.name not in ("reads", "writes", "clobbers"))
)


def is_vector(location: Location, classes: Classes, target: Target) -> bool:
    """Does it hold a word for each lane?"""
    if location.storage is PHYSICAL:
        return registers.bank(location.register) != "sgpr"
    if location.storage not in (VIRTUAL, Storage.PHI):
        return location.storage is Storage.SLOT
    return is_vector_class(target, classes.get(location.register, ""))


@cache
def is_vector_class(target: Target, name: str) -> bool:
    found = target.register_class(name)
    return found is not None and found.bits > 1 and bool(found.banks - {"sgpr"})


def _renamed(effect: Effect, names: Mapping[str, str]) -> Effect:
    """The effect on other registers. `names` maps physical units and whole virtual registers."""

    def location(old: Location) -> Location:
        new = names.get(old.register)
        return old if new is None else location_of(old.storage, new, old.word)

    made = with_locations(effect, location)
    made.pattern = effect
    return made


def with_locations(effect: Effect, location: Callable[[Location], Location]) -> Effect:
    return Effect(
        tuple(
            [
                _new(Read, (placeholder, mode, tuple(map(location, locations))))
                for placeholder, mode, locations in effect.reads
            ]
        ),
        tuple(
            [_new(Write, (location(old), value, masked)) for old, value, masked in effect.writes]
        ),
        effect.loads,
        effect.stores,
        effect.event,
        effect.jump,
        tuple([(location(old), masked) for old, masked in effect.clobbers]),
        effect.claims,
        effect.assumptions,
        effect.spare_half,
        effect.traps,
        effect.own_poison,
        effect.steers,
        effect.half,
    )


def _virtual_names(instruction: Instruction) -> tuple[str, ...]:
    return tuple([x.name for x in instruction.operands if type(x) is Reg and x.name[0] == "%"])


@cache
def _renamable_banks(name: str, target: Target) -> tuple[str, ...]:
    """The physical registers whose numbers mean nothing to an opcode.

    A memory access may be a stack access by its SGPRs, the ABI gives every register a role, and
    assembly or a trap handler may read any by its name.
    """
    opcode = target.opcode(name)
    if opcode is None or opcode.flags & {"Call", "Return", "Branch"} or "SPILL" in name:
        return ()
    if name == "INLINEASM" or {"SALU", "UnmodeledSideEffects"} <= opcode.flags:
        return ()
    if opcode.flags & {"MayLoad", "MayStore"}:
        return ("vgpr", "agpr")
    return ("vgpr", "agpr", "sgpr")


def _shape(
    instruction: Instruction, classes: Classes, banks: tuple[str, ...]
) -> tuple[Hashable, tuple[str, ...]]:
    """The instruction with its registers numbered in order of appearance, and their names."""
    numbers: dict[str, int] = {}
    shape: list[Hashable] = [instruction.opcode, instruction.flags, instruction.memory]
    if instruction.notes:
        shape += [note for note in instruction.notes if note.startswith("mmra ")]
    for operand in instruction.operands:
        if type(operand) is not Reg:
            shape.append(operand)
            continue
        name = operand.name
        place: Hashable = name
        if name[0] == "%":
            place = (numbers.setdefault(name, len(numbers)), classes.get(name))
        elif name[1:5] in banks and name[5].isdigit():
            units = [numbers.setdefault(unit, len(numbers)) for unit in registers.units(name)]
            place = (name[1], registers.half(name), *units)
        shape.append((place, operand[1:5], operand.tied, operand.dead))
    return tuple(shape), tuple(numbers)
