"""Operands as what an event sees, and registers as what it gives back."""

from __future__ import annotations

from collections.abc import Iterable

from verifier import terms as t
from verifier.isa.exemptions import IGNORES_EXEC, IGNORES_MODE, exempt
from verifier.isa.lifter import Lifter
from verifier.mir.model import Instruction, Operand, Reg
from verifier.program.effect import Claim, Observed, Returned, Write, in_order
from verifier.program.location import EXEC, MODE, SCC, Location
from verifier.terms import Term

# Implicit operands that only order instructions.
_NOT_VALUES = frozenset({"$mode", "$noreg", "$asynccnt", "$tensorcnt"})
# How gfx1250 replays a faulting access, which an entry point's prologue sets. It changes no value.
_REPLAY_MODE = 1 << 25
_VALUE_FLAGS = frozenset(
    {"nsw", "nuw", "nusw", "exact", "disjoint", "nneg", "samesign", "inbounds"}
    | {"nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"}
)


def for_this_wave(lifter: Lifter, reg: Reg) -> Reg:
    """In wave32 an implicit `$vcc` or `$exec` means its low half."""
    if lifter.wave_size == 32 and reg.implicit and reg.name in ("$vcc", "$exec"):
        return reg._replace(name=f"{reg.name}_lo")
    return reg


def implicit_uses(lifter: Lifter) -> list[Reg]:
    return [
        for_this_wave(lifter, reg)
        for reg in lifter.instruction.registers()
        if reg.implicit and not reg.is_def and reg.name not in _NOT_VALUES
    ]


def defined(lifter: Lifter) -> list[Reg]:
    """The registers that an instruction writes. A tuple named beside its own part is not one."""
    defs = [
        for_this_wave(lifter, reg)
        for reg in lifter.instruction.registers()
        if reg.is_def and reg.name not in _NOT_VALUES
    ]
    locations = [frozenset(lifter.span(reg).locations) for reg in defs]
    return [
        reg
        for reg, own in zip(defs, locations, strict=True)
        if not (reg.implicit and any(other < own for other in locations))
    ]


def defines_mode(instruction: Instruction) -> bool:
    return any(reg.is_def and reg.name == MODE.register for reg in instruction.registers())


def values(lifter: Lifter, operand: Operand) -> tuple[list[Term], bool]:
    """An operand's words, and whether they count in active lanes only."""
    if not isinstance(operand, Reg):
        return [lifter.read(operand)], False
    span = lifter.span(operand)
    if span.bits == 1:
        return [t.from_condition(lifter.mask(operand))], True
    return lifter.words(operand, whole=not span.vector), span.vector


def by_position(lifter: Lifter, operands: Iterable[Operand]) -> list[Observed]:
    """Labels that stay the same when registers are allocated."""
    seen = []
    for position, operand in enumerate(operands, 1):
        if not (isinstance(operand, Reg) and operand.undef):
            words, masked = values(lifter, operand)
            for index, word in enumerate(words):
                label = f"word {index} of operand {position}" if index else f"operand {position}"
                seen.append(Observed(label, word, masked))
    return seen


def by_unit(lifter: Lifter, regs: Iterable[Reg]) -> list[Observed]:
    """Labels for physical registers that a convention gives a meaning to."""
    seen = {}
    for reg in regs:
        if not reg.undef:
            span = lifter.span(reg)
            words, masked = values(lifter, reg)
            for label, word in zip(
                [reg.name] if span.bits == 16 else map(str, span.locations), words, strict=False
            ):
                seen[label] = Observed(label, word, masked)
    return list(seen.values())


def results(
    lifter: Lifter, regs: Iterable[Reg], whole: bool = False, in_place: bool = False
) -> tuple[Returned, ...]:
    """Write each register with new placeholders, for an event to fill.

    With `in_place` a placeholder stands for a whole unit, of which a high half gets the high bits.
    """
    placeholders: list[tuple[Term, bool]] = []
    for reg in regs:
        span = lifter.span(reg)
        if span.bits == 1:
            placeholders.append((lifter.placeholder(), True))
            write_lanes(lifter, reg, t.eq(t.extract(placeholders[-1][0], 0, 1), 1))
            continue
        words = [lifter.placeholder() for _ in span.locations]
        placeholders += [(word, span.vector) for word in words]
        if in_place and span.shift:
            words = [t.lshr(word, span.shift) for word in words]
        write_words(lifter, reg, words, whole)
    return in_order(placeholders)


def write_words(lifter: Lifter, reg: Reg, words: list[Term], whole: bool = False) -> None:
    """Write as much of the words as the register holds."""
    if reg.name == SCC.register:
        lifter.set_scc(t.eq(t.extract(words[0], 0, 1), 1))
    elif lifter.span(reg).bits == 16:
        lifter.write(reg, t.extract(words[0], 0, 16), whole)
    else:
        lifter.write(reg, words, whole)


def changes(lifter: Lifter, locations: Iterable[Location], first: int) -> tuple[Returned, ...]:
    """Let an event change scalar state. It gives the bits that flip, so that 0 is no change."""
    flips = []
    for number, location in enumerate(locations, first):
        flips.append(Returned(lifter.placeholder(), False, number))
        value = t.xor(lifter.held(location, whole=True), flips[-1].placeholder)
        lifter.writes.append(Write(location, value, False))
    return tuple(flips)


def mode(lifter: Lifter) -> Observed:
    value = lifter.held(MODE, whole=True)
    if lifter.target.has("gfx1250-insts"):
        value = t.and_(value, ~_REPLAY_MODE)
    return Observed("MODE", value, False)


def perhaps_mode(lifter: Lifter) -> Observed:
    """For what may or may not depend on MODE: a difference then bars a proof, and no more."""
    use = t.Operation(f"the use that {lifter.instruction.opcode} makes of MODE")
    return Observed("MODE", t.apply(use, 32, mode(lifter).value), False)


def perhaps_exec(lifter: Lifter) -> Observed:
    use = t.Operation(f"the use that {lifter.instruction.opcode} makes of EXEC")
    halves = (t.ballot(lifter.active(), half) for half in range(lifter.wave_size // 32))
    return Observed("EXEC", t.apply(use, 32, *halves), False)


def state(lifter: Lifter) -> list[Observed]:
    """EXEC and MODE, unless the opcode is known to ignore them."""
    name = lifter.instruction.opcode
    uses = ((IGNORES_EXEC, perhaps_exec), (IGNORES_MODE, perhaps_mode))
    return [use(lifter) for exemptions, use in uses if not exempt(exemptions, name)]


def write_lanes(lifter: Lifter, reg: Reg, condition: Term) -> None:
    """Write the bits of the active lanes of a mask, and keep the others."""
    old = lifter.mask(Reg(reg.name), whole=True)
    lifter.write_mask(reg, t.select(lifter.active(), condition, old))


def clobber(lifter: Lifter, *locations: Location) -> None:
    """Leave scalar locations undefined."""
    lifter.clobbers += [(location, False) for location in locations]


def clobber_implicit(lifter: Lifter) -> None:
    """Leave undefined what a pseudo lists as the scratch registers of its expansion."""
    for reg in defined(lifter):
        if reg.implicit and not reg.virtual:
            span = lifter.span(reg)
            if not span.vector:
                clobber(lifter, *(location for location in span.locations if location not in EXEC))


def claim_other_flags(lifter: Lifter) -> None:
    """Value flags with no condition here are licences, which the VALU form may go on to use."""
    rest = lifter.instruction.flags & _VALUE_FLAGS - {claim.flag for claim in lifter.claims}
    lifter.claims += [Claim(flag, None) for flag in sorted(rest)]
