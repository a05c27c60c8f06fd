"""From a rule and an instruction to an effect."""

from __future__ import annotations

import re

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

# By the feature of a processor: section 7.2.3.1 of the manuals of RDNA4 and of CDNA5.
_IGNORING = {
    "clamp": {
        "gfx11-insts": r"DOT\dC?_B?F|DOT4_(I32_IU8|U32_U8)",
        "gfx1250-insts": r"(PK_)?(MUL|MAD)_[IU]|CVT_PK|CVT\w*_F32_[BF][FP]8",
    },
    "omod": {"gfx11-insts": r"DOT", "gfx1250-insts": r"CVT_(OFF_)?F\d\d_([IU]|[BF][FP]8)"},
}
_PRODUCTS = re.compile(r"DOT2|DOT4_U32|(PK_)?(MUL|MAD)_[IU]")  # their first two sources commute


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
            value = _output_modifiers(lifter, layout.name, type_, value)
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


def _may_ignore(lifter: Lifter, name: str, modifier: str) -> bool:
    """Does a manual say that it ignores `clamp` or `omod`? LLVM takes it to apply them."""
    return any(
        lifter.target.has(feature) and re.match(operations, name)
        for feature, operations in _IGNORING[modifier].items()
    )


def _compute(
    lifter: Lifter, layout: OperandLayout, rule: Rule, sources: list[Term], strange: list[str]
) -> list[Term]:
    compute, first = rule.compute, rule.results[0]
    # On a compare the clamp bit only asks for an exception. With FP8 it picks another format.
    if first != "m" and lifter.immediate("clamp", 0):
        compute = compute if _is_float(first) else rule.clamped
        if "FP8" in layout.name or _may_ignore(lifter, layout.name, "clamp") or compute is None:
            strange.append("clamp")
    omod = lifter.immediate("omod", 0)
    if omod and (first[0] != "f" or _may_ignore(lifter, layout.name, "omod")):
        strange.append(f"omod {omod}")
    if compute is None or strange:
        name = f"V_{layout.name}{' with ' * bool(strange)}{', '.join(strange)}"
        commutes = strange == ["clamp"] and bool(_PRODUCTS.match(layout.name))
        return [
            Floats(lifter).uninterpreted(name, width_of(type_), *sources, commutes=commutes)
            for type_ in rule.results
        ]
    made = compute(Floats(lifter), *sources) if rule.floating else compute(*sources)
    return [made] if isinstance(made, Term) else list(made)


def _output_modifiers(lifter: Lifter, name: str, type_: str, value: Term) -> Term:
    omod, clamp = lifter.immediate("omod", 0) & 3, lifter.immediate("clamp", 0)
    if omod and type_[0] == "f" and not _may_ignore(lifter, name, "omod"):
        value = Floats(lifter).omod(value, omod)
    if clamp and _is_float(type_) and not _may_ignore(lifter, name, "clamp"):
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
