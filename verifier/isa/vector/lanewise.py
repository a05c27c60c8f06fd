"""From a rule and an instruction to an effect."""

from __future__ import annotations

from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa import float_flags, observe
from verifier.isa.floats import Floats
from verifier.isa.lifter import Lifter
from verifier.isa.vector import dpp, results
from verifier.isa.vector.layout import OperandLayout
from verifier.isa.vector.rules import Rule, width_of
from verifier.isa.vector.sources import DESTINATION_HIGH, Sources, implicit_vcc
from verifier.mir.model import Reg
from verifier.program.effect import Claim
from verifier.program.location import Location
from verifier.target.tables import Opcode
from verifier.terms import TRUE, Term

_IDENTITIES = dict.fromkeys(("ADD_U32", "ADD_CO_U32", "OR_B32", "XOR_B32", "MAX_U32"), 0)
_IDENTITIES |= {"AND_B32": -1, "MIN_U32": -1, "MIN_I32": 0x7FFFFFFF, "MAX_I32": 0x80000000}


def lift(lifter: Lifter, opcode: Opcode, layout: OperandLayout, rule: Rule) -> None:
    shuffle = dpp.decode(lifter)
    reader = Sources(lifter, opcode, layout.name)
    to_half = width_of(rule.results[0]) == 16 and "op_sel" in opcode.index
    high_bit = DESTINATION_HIGH if to_half and "VOP3P" not in opcode.flags else 0
    written = TRUE if shuffle is None else shuffle.written
    idle = None if written is TRUE else _idle_source(lifter, layout.name)
    if shuffle is not None:
        shuffle = shuffle._replace(skipped=idle)
    sources = _sources(reader, layout, rule, shuffle, high_bit)
    if idle is not None and len(sources) == 2:
        sources[1] = t.select(written, sources[1], lifter.read("old"))
    values = _compute(lifter, layout, rule, sources, reader.strange)
    values[0] = float_flags.with_chosen_zero(lifter, layout.name, values[0], written)
    # A VOPD carries the flags of both its halves, so they say nothing of either.
    if lifter.instruction.flags and "_DUAL_" not in opcode.name:
        _claim(lifter, layout.name, rule, sources, values[0], written)
    for type_, value in zip(rule.results, values, strict=True):
        if type_ == "m":
            results.write_mask(lifter, opcode, t.both(written, value))
        else:
            high = bool(high_bit & lifter.immediate("src0_modifiers", 0))
            if not _may_ignore_modifiers(lifter, layout.name):
                value = _output_modifiers(lifter, type_, value)
            results.write_value(lifter, opcode, layout, value, high, TRUE if idle else written)
    if "$vcc" in opcode.implicit_defs and "m" not in rule.results:
        lifter.clobbers += [(location, False) for location in _vcc_locations(lifter)]


def _idle_source(lifter: Lifter, name: str) -> Term | None:
    """The shuffled value with which a lane that DPP skips would compute what it keeps.

    Writing it so makes a DPP move and its user the same term as the instruction that joins them.
    """
    if any(lifter.immediate(extra, 0) for extra in ("clamp", "src0_modifiers", "src1_modifiers")):
        return None
    if name in ("MOV_B32", "MOV_B64"):
        return lifter.read("old", int(name[-2:]))
    return t.const(_IDENTITIES[name]) if name in _IDENTITIES else None


def _vcc_locations(lifter: Lifter) -> tuple[Location, ...]:
    return lifter.span(Reg("$vcc")).locations[: lifter.wave_size // 32]


def _sources(
    reader: Sources, layout: OperandLayout, rule: Rule, shuffle: dpp.Shuffle | None, high_bit: int
) -> list[Term]:
    lifter = reader.lifter
    shuffled = int(_shuffles_second(layout.name, lifter.target.generation))
    values = [
        reader.read(source, type_, shuffle if index == shuffled else None, 0 if index else high_bit)
        for index, (source, type_) in enumerate(zip(layout.sources, rule.sources, strict=False))
    ]
    if rule.sources[len(values) :] == ("m",):
        values.append(lifter.mask(implicit_vcc(lifter)))
    if len(values) != len(rule.sources) or len(layout.sources) > len(values):
        raise Undecided(f"{reader.opcode.name} has other sources than expected")
    for index in layout.others:
        if value := lifter.immediate(index):
            reader.strange.append(f"{reader.opcode.operands[index].name} {value}")
    return values


def _shuffles_second(name: str, generation: int) -> bool:
    """The hardware reverses some operations before DPP applies (LLVM pull request 216835)."""
    if name.startswith(("LSHLREV", "LSHRREV", "ASHRREV")):
        return generation < 11
    return name.startswith(("SUBREV_U", "SUBREV_CO", "SUBBREV"))


def _is_float(type_: str) -> bool:
    return "f" in type_


def _may_ignore_modifiers(lifter: Lifter, name: str) -> bool:
    """By RDNA4 7.2.3.1 a float dot product ignores clamp and omod. LLVM takes it to apply them."""
    return name.startswith("DOT") and lifter.target.generation >= 11


def _may_ignore_clamp(lifter: Lifter, name: str) -> bool:
    """The same section says so of two integer dot products."""
    return name in ("DOT4_I32_IU8", "DOT4_U32_U8") and lifter.target.generation >= 11


def _compute(
    lifter: Lifter, layout: OperandLayout, rule: Rule, sources: list[Term], strange: list[str]
) -> list[Term]:
    compute, first = rule.compute, rule.results[0]
    # On a compare the clamp bit only asks for an exception.
    if not _is_float(first) and first != "m" and lifter.immediate("clamp", 0):
        compute = None if _may_ignore_clamp(lifter, layout.name) else rule.clamped
        if compute is None:
            strange.append("clamp")
    elif "FP8" in layout.name and lifter.immediate("clamp", 0):
        strange.append("clamp")  # here it picks another format
    elif _may_ignore_modifiers(lifter, layout.name) and lifter.immediate("clamp", 0):
        strange.append("clamp")
    scales = first[0] == "f" and not _may_ignore_modifiers(lifter, layout.name)
    if not scales and (omod := lifter.immediate("omod", 0)):
        strange.append(f"omod {omod}")
    if compute is None or strange:
        name = f"V_{layout.name}{' with ' * bool(strange)}{', '.join(strange)}"
        commutes = strange == ["clamp"] and layout.name.startswith(("DOT2", "DOT4_U32"))
        return [
            Floats(lifter).uninterpreted(name, width_of(type_), *sources, commutes=commutes)
            for type_ in rule.results
        ]
    made = compute(Floats(lifter), *sources) if rule.floating else compute(*sources)
    return [made] if isinstance(made, Term) else list(made)


def _output_modifiers(lifter: Lifter, type_: str, value: Term) -> Term:
    if type_[0] == "f" and (omod := lifter.immediate("omod", 0) & 3):
        value = Floats(lifter).omod(value, omod)
    if _is_float(type_) and lifter.immediate("clamp", 0):
        elements = t.halves(value) if type_[0] == "2" else (value,)
        value = t.concat(*map(Floats(lifter).clamp, elements))
    return value


def _claim(
    lifter: Lifter, name: str, rule: Rule, sources: list[Term], value: Term, written: Term
) -> None:
    for flag, violated in (rule.violations or {}).items():
        if flag in lifter.instruction.flags and not lifter.immediate("clamp", 0):
            lifter.claims.append(Claim(flag, t.both(written, violated(*sources))))
    float_flags.claim(lifter, name, sources, value, written)
    observe.claim_other_flags(lifter)
