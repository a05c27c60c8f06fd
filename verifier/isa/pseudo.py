"""Copies and the other pseudos that only move values, and instructions that do nothing."""

from __future__ import annotations

import re

from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa import indirect, observe
from verifier.isa.lifter import Lifter, Meaning, Span
from verifier.mir.model import Imm, Operand, Reg, SubRegIndex
from verifier.program.effect import Channel, Event
from verifier.program.location import SCC
from verifier.target.subtarget import Target
from verifier.terms import Term

# Waits and hazards have checks of their own, and `lift` applies the high bits of VGPR numbers.
# The rest are hints, or never reach the hardware.
_IDLE = re.compile(
    r"BUNDLE|DBG_\w+|CFI_INSTRUCTION|(EH|GC|ANNOTATION)_LABEL|LIFETIME_(START|END)|PSEUDO_PROBE"
    r"|JUMP_TABLE_DEBUG_INFO|RELOC_NONE|MEMBARRIER|CONVERGENCECTRL_\w+|SI_MASKED_UNREACHABLE"
    r"|SCHED_(GROUP_)?BARRIER|IGLP_OPT|S_WAITCNT\w*|S_WAIT_(\w+CNT(_soft)?|IDLE)|S_DELAY_ALU"
    r"|S_CLAUSE|S_INST_PREFETCH|S_VERSION|S_SET_VGPR_MSB"
)
_KEEPING = re.compile(r"S_NOP|V_NOP(_e32|_e64)?|DS_NOP|FAKE_USE")


def meaning(name: str, target: Target) -> Meaning | None:
    if _IDLE.fullmatch(name):
        return nothing
    if _KEEPING.fullmatch(name):
        return _keep
    return _MEANINGS.get(name) or indirect.meaning(name, target)


def nothing(lifter: Lifter) -> None:
    """The meaning of an instruction that changes no value."""


def _single_use(lifter: Lifter) -> None:
    lifter.assumptions.append("a result that S_SINGLEUSE_VDST marks is read only once")


def _keep(lifter: Lifter) -> None:
    """LLVM's tests keep values alive, and make new ones, with implicit operands of a no-op."""
    if lifter.instruction.opcode == "FAKE_USE":
        uses = [reg for reg in lifter.instruction.registers() if not reg.is_def]
    else:
        uses = observe.implicit_uses(lifter)
    if lifter.opcode is not None and "$exec" in lifter.opcode.implicit_uses:
        uses = [reg for reg in uses if not reg.name.startswith("$exec")]
    operands = tuple(observe.by_position(lifter, uses))
    results = observe.results(lifter, observe.defined(lifter))
    # An `undef` operand counts too, or the event would vanish when a pass adds that flag.
    if uses or results:
        spans = map(lifter.span, uses)
        by_lane = all(x.vector or x.bits == 1 for x in spans) and all(x.varies for x in results)
        lifter.event = Event("keep", operands, results, Channel.KEEP, needs_lanes=by_lane)


def copy(lifter: Lifter) -> None:
    """A copy of SCC is 1 or 0 here, as it is from si-fix-sgpr-copies on."""
    to, source = lifter.register(0), lifter.operand(1)
    span = lifter.span(to)
    if not isinstance(source, Reg):
        lifter.write(to, _source_words(lifter, source, span))
    elif to.name == SCC.register:
        lifter.set_scc(t.ne(t.concat(*_scalar_source(lifter, source)), 0))
    elif span.bits == 1:
        observe.write_lanes(lifter, to, _lane_condition(lifter, source))
    elif source.name == SCC.register:
        lifter.write(to, t.from_condition(lifter.scc(), min(span.bits, 64)))
    elif lifter.span(source).bits == 1:
        _copy_from_lane_bits(lifter, to, source)
    elif lifter.span(source).vector and not span.vector and not to.virtual:
        _copy_to_physical_scalar(lifter, to, source)
    else:
        lifter.write(to, _source_words(lifter, source, span))


def copy_scc_as_mask(lifter: Lifter) -> None:
    """A copy to or from SCC as si-fix-sgpr-copies lowers it: the other register is a lane mask."""
    to, source = lifter.register(0), lifter.register(1)
    bits = lifter.span(source if to.name == SCC.register else to).bits
    if to.name == SCC.register and bits in (1, lifter.wave_size) and not lifter.span(source).vector:
        lifter.set_scc(t.any_lane(t.both(lifter.active(), lifter.mask(source))))
    elif source.name == SCC.register and bits in (32, 64):
        lifter.write(to, [t.select(lifter.scc(), t.const(-1), t.const(0))] * (bits // 32))
    else:
        copy(lifter)


def _scalar_source(lifter: Lifter, source: Reg) -> list[Term]:
    span = lifter.span(source)
    if span.vector or len(span.locations) > 2:
        raise Undecided(f"{source.name} cannot be copied to SCC")
    return lifter.words(source, whole=True)


def _lane_condition(lifter: Lifter, source: Reg) -> Term:
    if source.name == SCC.register:
        return lifter.scc()
    if lifter.span(source).vector:
        return t.ne(lifter.words(source)[0], 0)
    return lifter.mask(source)


def _copy_from_lane_bits(lifter: Lifter, to: Reg, source: Reg) -> None:
    span = lifter.span(to)
    if span.vector:
        lifter.write(
            to, t.select(lifter.mask(source), t.const(-1, span.bits), t.const(0, span.bits))
        )
    else:
        lifter.write(to, lifter.words(source, whole=True))


def _copy_to_physical_scalar(lifter: Lifter, to: Reg, source: Reg) -> None:
    if (
        to.name == ("$vcc" if lifter.wave_size == 64 else "$vcc_lo")
        and lifter.span(source).bits == 32
    ):
        lifter.write_mask(to, t.both(lifter.active(), t.ne(lifter.read(source), 0)))
    elif source.virtual:
        # A physical SGPR holds one value, so si-fix-sgpr-copies reads the first active lane.
        first = t.first_lane(lifter.active())
        words = _source_words(lifter, source, lifter.span(to), whole=True)
        lifter.write(to, [t.at(word, first) for word in words])
    else:
        raise Undecided(f"no instruction copies {source.name} to {to.name}")


def _source_words(lifter: Lifter, source: Operand, to: Span, whole: bool = False) -> list[Term]:
    """What a copy puts into `to`. True16 code copies between 16 and 32 bits by the low half."""
    if not isinstance(source, Reg):
        if to.bits > 64:
            raise Undecided(f"{lifter.instruction.opcode} copies a constant to {to.bits} bits")
        value = lifter.read(source, to.bits)
        return list(t.halves(value)) if to.bits == 64 else [value]
    words = lifter.words(source, whole or not (to.vector or lifter.span(source).vector))
    bits = sum(word.width for word in words)
    if bits == to.bits:
        return words
    if {bits, to.bits} != {16, 32} and source.name not in ("$vcc", "$exec"):
        # LLVM's tests hold such copies, which its verifier lets pass. A rule reports a new one.
        lifter.assumptions.append("a copy between registers of different widths moves the low bits")
    if to.bits == 16:
        return [t.extract(words[0], 0, 16)]
    if bits == 16:
        words = [t.insert(lifter.undefined(to.locations[0], to.vector), 0, words[0])]
    rest = [lifter.undefined(location, to.vector) for location in to.locations[len(words) :]]
    return [*words[: len(to.locations)], *rest]


def _copy_all_lanes(lifter: Lifter) -> None:
    to = lifter.register(0)
    lifter.write(to, _source_words(lifter, lifter.operand(1), lifter.span(to), True), whole=True)


def _place(lifter: Lifter, index: Operand) -> tuple[int, int]:
    found = None
    if isinstance(index, SubRegIndex):
        found = lifter.target.subregister(index.name)
    elif isinstance(index, Imm):
        found = indirect.numbered_subregister(index.value)
    if found is None:
        raise Undecided(f"{lifter.instruction.opcode} has an unknown subregister index")
    return found


def _assemble(lifter: Lifter, base: Operand | None, pieces: list[tuple[Operand, Operand]]) -> None:
    """Write the destination as `base`, or else undefined, with each piece at its index."""
    to = lifter.register(0)
    span = lifter.span(to)
    words: list[Term | None] = [None] * len(span.locations)
    if base is not None:
        words = list(_source_words(lifter, base, span))

    def word(at: int) -> Term:
        return words[at] or lifter.undefined(span.locations[at], span.vector)

    for source, index in pieces:
        offset, bits = _place(lifter, index)
        first, count = offset // 32, -(-bits // 32)
        if offset + bits > span.bits:
            raise Undecided(f"{lifter.instruction.opcode} writes past the end of {to.name}")
        part = Span(span.locations[first : first + count], offset % 32, bits, span.vector)
        given = _source_words(lifter, source, part)
        if bits == 16:
            given = [t.insert(word(first), part.shift, given[0])]
        words[first : first + count] = given
    lifter.write(to, [word(at) for at in range(len(words))])


def _reg_sequence(lifter: Lifter) -> None:
    rest = [x for x in lifter.instruction.operands[1:] if not (isinstance(x, Reg) and x.implicit)]
    if len(rest) % 2:
        raise Undecided("REG_SEQUENCE has a register without an index")
    _assemble(lifter, None, list(zip(rest[::2], rest[1::2], strict=True)))


def _insert_subreg(lifter: Lifter) -> None:
    _assemble(lifter, lifter.operand(1), [(lifter.operand(2), lifter.operand(3))])


def _subreg_to_reg(lifter: Lifter) -> None:
    """Its immediate, which LLVM 23 drops, is a belief about the other bits that nothing sets."""
    first = 1 if isinstance(lifter.operand(1), Reg) else 2
    _assemble(lifter, None, [(lifter.operand(first), lifter.operand(first + 1))])


def _extract_subreg(lifter: Lifter) -> None:
    to, source = lifter.register(0), lifter.register(1)
    offset, bits = _place(lifter, lifter.operand(2))
    whole = not (lifter.span(to).vector or lifter.span(source).vector)
    words = lifter.words(source, whole)[offset // 32 : -(-(offset + bits) // 32)]
    lifter.write(to, [t.extract(x, offset % 32, 16) for x in words] if bits == 16 else words)


def _undefine(lifter: Lifter, reg: Reg) -> None:
    span = lifter.span(reg)
    if reg.name == SCC.register:
        observe.clobber(lifter, SCC)
    elif span.bits == 1:
        observe.write_lanes(lifter, reg, lifter.mask(Reg(reg.name, undef=True)))
    else:
        lifter.write(reg, lifter.words(Reg(reg.name, reg.sub, undef=True)))


def _implicit_def(lifter: Lifter) -> None:
    _undefine(lifter, lifter.register(0))


def _kill(lifter: Lifter) -> None:
    """It emits nothing, so a physical register keeps its value. A new virtual one has none."""
    read = {reg.name for reg in lifter.instruction.registers() if not reg.is_def}
    for reg in lifter.instruction.registers():
        if reg.is_def and reg.virtual and reg.name not in read:
            _undefine(lifter, reg)


_MEANINGS: dict[str, Meaning] = {
    "COPY": copy,
    "PRED_COPY": copy,
    "COPY_TO_REGCLASS": copy,
    "ARITH_FENCE": copy,
    "AV_MOV_B32_IMM_PSEUDO": copy,
    "AV_MOV_B64_IMM_PSEUDO": copy,
    "WWM_COPY": _copy_all_lanes,
    "REG_SEQUENCE": _reg_sequence,
    "INSERT_SUBREG": _insert_subreg,
    "SUBREG_TO_REG": _subreg_to_reg,
    "EXTRACT_SUBREG": _extract_subreg,
    "IMPLICIT_DEF": _implicit_def,
    "INIT_UNDEF": _implicit_def,
    "KILL": _kill,
    "S_SINGLEUSE_VDST": _single_use,
}
