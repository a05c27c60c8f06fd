"""From an instruction to its effect: the choice of a family, and the caches that make it cheap.

An instruction that an earlier stage held is found by identity. One that differs from an earlier one
only in its liveness flags or in the names of its registers is found by its shape, and gets that
effect with the locations renamed.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from functools import cache

from verifier.errors import Undecided
from verifier.isa import control, memory, opaque, pseudo, rounding, scalar, vector
from verifier.isa.lifter import Context, Lifter, Meaning
from verifier.mir.model import Instruction, Reg
from verifier.program.effect import Effect, Read, Write
from verifier.program.location import Location, location_of
from verifier.target import registers
from verifier.target.subtarget import Target
from verifier.terms.node import memoized

NOTHING = Effect()

Classes = Mapping[str, str]
# The virtual registers of an instruction, the classes that they had, and its effect then.
_Known = tuple[tuple[str, ...], list[str | None], Effect]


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
        self._known: dict[Instruction, _Known] = {}
        self._placed: dict[Hashable, Effect] = {}
        self._shapes: dict[Hashable, tuple[tuple[str, ...], Effect]] = {}
        self._named: dict[tuple[Effect, tuple[str, ...]], Effect] = {}

    def of(self, instruction: Instruction, classes: Classes) -> Effect:
        known = self._known.get(instruction)
        if known is not None and (not known[0] or [*map(classes.get, known[0])] == known[1]):
            return known[2]
        effect = self._by_shape(instruction, classes)
        names = _virtual_names(instruction)
        self._known[instruction] = (names, [*map(classes.get, names)], effect)
        return effect

    def under(self, meaning: Meaning, instruction: Instruction, classes: Classes) -> Effect:
        key = (meaning, instruction, *map(classes.get, _virtual_names(instruction)))
        effect = self._placed.get(key)
        if effect is None:
            effect = self._placed[key] = self._make(meaning, instruction, classes)
        return effect

    def _by_shape(self, instruction: Instruction, classes: Classes) -> Effect:
        target = self.context.target
        shape, names = _shape(instruction, classes, _renamable_banks(instruction.opcode, target))
        first = self._shapes.get(shape)
        if first is None:
            effect = self._make(meaning_of(instruction.opcode, target), instruction, classes)
            self._shapes[shape] = (names, effect)
            return effect
        old, effect = first
        if old == names or effect is NOTHING:
            return effect
        key = (effect, names)
        if key not in self._named:
            self._named[key] = renamed(effect, dict(zip(old, names, strict=True)))
        return self._named[key]

    def _make(self, meaning: Meaning, instruction: Instruction, classes: Classes) -> Effect:
        lifter = Lifter(instruction, classes, self.context)
        meaning(lifter)
        made = lifter.finish()
        acts = made.writes or made.loads or made.stores or made.event or made.jump or made.clobbers
        return made if acts or made.assumptions else NOTHING


def renamed(effect: Effect, names: Mapping[str, str]) -> Effect:
    """The effect on other registers. `names` maps physical units and whole virtual registers."""

    def location(old: Location) -> Location:
        new = names.get(old.register)
        return old if new is None else location_of(old.storage, new, old.word)

    return with_locations(effect, location)


def with_locations(effect: Effect, location: Callable[[Location], Location]) -> Effect:
    return Effect(
        tuple(
            [
                Read(placeholder, mode, tuple(map(location, locations)))
                for placeholder, mode, locations in effect.reads
            ]
        ),
        tuple([Write(location(old), value, masked) for old, value, masked in effect.writes]),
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
