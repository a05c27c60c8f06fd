"""Selects and SCC.

`share` drops a compare whose outcome an earlier instruction has already left in SCC, and
`share-inverted` one with the opposite outcome, swapping the selects. `from-mask` turns a V_CNDMASK
into an S_CSELECT on its mask ANDed with EXEC, and `from-mask-unmasked` on the bare mask. `to-valu`
turns a scalar compare and its selects into V_CMP and V_CNDMASK.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Hashable, Iterator
from dataclasses import replace

from verifier.flow.chains import Position
from verifier.legality.engine import quote
from verifier.legality.survey import FunctionSurvey
from verifier.mir.model import Imm, Instruction, Operand, Reg, SubRegIndex
from verifier.rewrites import build
from verifier.rewrites.build import DoesNotFit, SiteBuilder
from verifier.rewrites.site import Move, Site

_COMPARE = re.compile(r"S_CMPK?_(EQ|LG|LT|LE|GT|GE)_([IU])(32|64)")
_OPPOSITE = {"EQ": "LG", "LG": "EQ", "LT": "GE", "GE": "LT", "GT": "LE", "LE": "GT"}
_MIRRORED = {"EQ": "EQ", "LG": "LG", "LT": "GT", "GT": "LT", "GE": "LE", "LE": "GE"}
_SELECTS = ("S_CSELECT_B32", "S_CSELECT_B64")
_SCC = Reg("$scc")


def sites(survey: FunctionSurvey) -> Iterator[Site]:
    tests: dict[Hashable, list[Position]] = {}
    for position, _ in build.candidates(survey):
        if "writes_scc" in survey.traits[position]:
            for key in _conditions(survey, position):
                tests.setdefault(key, []).append(position)
    for position, instruction in build.candidates(survey):
        if _only_sets_scc(survey, position):
            with contextlib.suppress(DoesNotFit):
                yield _share(survey, position, tests)
            with contextlib.suppress(DoesNotFit):
                yield _to_valu(survey, position)
        elif instruction.opcode in ("V_CNDMASK_B32_e32", "V_CNDMASK_B32_e64"):
            for with_exec in (True, False):
                with contextlib.suppress(DoesNotFit):
                    yield _from_mask(survey, position, with_exec)


def _only_sets_scc(survey: FunctionSurvey, at: Position) -> bool:
    readers, traits = survey.readers(at), survey.traits[at]
    return (
        bool(readers)
        and traits <= {"writes_scc", "reads_exec", "convergent"}
        and all(name == "$scc" and build.is_free(survey, user) for user, name in readers)
    )


def _conditions(survey: FunctionSurvey, at: Position, opposite: bool = False) -> list[Hashable]:
    """Keys that are equal for instructions that test the same thing, its own spelling first."""
    instruction = survey.at[at]
    sources = [
        _value(survey, operand, at)
        for operand in instruction.operands
        if not (isinstance(operand, Reg) and operand.is_def)
    ]
    compare = _COMPARE.fullmatch(instruction.opcode)
    if compare is None:
        return [] if opposite else [(instruction.opcode, *sources)]
    relation = _OPPOSITE[compare[1]] if opposite else compare[1]
    kind = (compare[2] if relation not in ("EQ", "LG") else "", compare[3])
    return [(relation, kind, *sources[:2]), (_MIRRORED[relation], kind, *sources[1::-1])]


def _value(survey: FunctionSurvey, operand: Operand, at: Position) -> Hashable:
    known = build.constant(survey, operand, at)
    if known is not None:
        return known
    return (operand.name, operand.sub) if isinstance(operand, Reg) else operand


def _earlier(survey: FunctionSurvey, at: Position, others: list[Position]) -> Position | None:
    """The nearest of `others` that every path to `at` passes."""
    flow = survey.flow
    above = [o for o in others if flow.dominates(o[0], at[0]) and (o[0] != at[0] or o[1] < at[1])]
    return max(above, key=lambda other: (flow.spans[other[0]].start, other[1]), default=None)


def _saved_scc(survey: FunctionSurvey, at: Position) -> tuple[Position, bool] | None:
    """If `at` tests a register that only holds an earlier SCC: who saved it, and if inverted."""
    instruction, compare = survey.at[at], _COMPARE.fullmatch(survey.at[at].opcode)
    if instruction.opcode == "COPY":
        tested, against, on_equal = instruction.operands[1], 0, False
    elif compare and compare[1] in ("EQ", "LG"):
        tested, on_equal = instruction.operands[0], compare[1] == "EQ"
        if (found := build.constant(survey, instruction.operands[1], at)) is None:
            return None
        against = found
    else:
        return None
    saver = build.producer(survey, tested, at)
    if saver is None or "reads_scc" not in survey.traits[saver]:
        return None
    if survey.at[saver].opcode == "COPY" and against == 0:
        return saver, on_equal
    if survey.at[saver].opcode not in _SELECTS:
        return None
    values = [build.constant(survey, o, saver) for o in survey.at[saver].operands[1:3]]
    if None in values or values.count(against) != 1:
        return None
    return saver, (values[0] == against) != on_equal


def _share(survey: FunctionSurvey, at: Position, tests: dict[Hashable, list[Position]]) -> Site:
    found, inputs = _saved_scc(survey, at), build.inputs(survey.at[at])
    if found:
        inputs = ()
    for opposite in (False, True):
        keys = _conditions(survey, at, opposite)
        if not found and keys and (first := _earlier(survey, at, tests.get(keys[0], []))):
            found = first, opposite
    if found is None:
        raise DoesNotFit
    first, inverted = found
    users = tuple(user for user, _ in survey.readers(at))
    swapped = {user: (_swapped(survey, user, at),) for user in users if inverted}
    return Site(
        "share-inverted" if inverted else "share",
        "$scc",
        at,
        f"drop {survey.at[at].opcode} for the SCC of {survey.at[first].opcode} at "
        + build.label(first),
        moves=(Move(first, at, inputs),),
        users=users,
        removed=(at, *swapped),
        inserted=swapped,
    )


def _swapped(survey: FunctionSurvey, at: Position, compare: Position) -> Instruction:
    select = survey.at[at]
    if select.opcode not in _SELECTS or survey.sole_writer(_SCC, at) != compare:
        raise DoesNotFit
    result, first, second, *rest = select.operands
    return replace(select, operands=(result, second, first, *rest))


def _from_mask(survey: FunctionSurvey, at: Position, with_exec: bool) -> Site:
    given, builder, wave = build.named(survey, at), SiteBuilder(survey), survey.target.wave_size
    mask = given.get("src2", Reg("$vcc" if wave == 64 else "$vcc_lo"))
    result = survey.at[at].operands[0]
    modified = any(given.get(f"src{n}_modifiers", Imm(0)) != Imm(0) for n in (0, 1))
    if modified or not isinstance(mask, Reg) or not isinstance(result, Reg):
        raise DoesNotFit
    facts = [f"mask({quote(mask.name if 'src2' in given else _vcc_name(survey.at[at]))})"]
    off, on = (_scalar(survey, builder, given[source], at, facts) for source in ("src0", "src1"))
    chosen = builder.fresh("chosen", "sreg_32")
    if not builder.is_legal(builder.make("S_CSELECT_B32", sdst=chosen, src0=on, src1=off)):
        literal, off = off, builder.fresh("held", "sreg_32")
        builder.emit(builder.make("S_MOV_B32", sdst=off, src0=literal))
    if with_exec:
        masked, lanes = builder.fresh("any", f"sreg_{wave}"), "$exec" if wave == 64 else "$exec_lo"
        builder.emit(builder.make(f"S_AND_B{wave}", sdst=masked, src0=mask, src1=Reg(lanes)))
    else:
        builder.emit(builder.make(f"S_CMP_LG_U{wave}", src0=mask, src1=Imm(0)))
    builder.emit(builder.make("S_CSELECT_B32", sdst=chosen, src0=on, src1=off))
    builder.emit(builder.make("V_MOV_B32_e32", vdst=result, src0=chosen))
    return Site(
        "from-mask" if with_exec else "from-mask-unmasked",
        result.name,
        at,
        f"select on SCC = ({mask.name}{' & EXEC' * with_exec} != 0)",
        moves=(Move(at, at),),
        users=tuple(user for user, _ in survey.readers(at)),
        removed=(at,),
        inserted={at: builder.take()},
        classes=builder.classes,
        facts=tuple(facts),
    )


def _vcc_name(select: Instruction) -> str:
    """In wave32 the implicit mask may be spelled either way."""
    return next((r.name for r in select.registers() if r.name.startswith("$vcc")), "$vcc")


def _scalar(
    survey: FunctionSurvey, builder: SiteBuilder, value: Operand, at: Position, facts: list[str]
) -> Operand:
    """A select's value as a scalar operand. That of a VGPR is the first active lane's."""
    if not isinstance(value, Reg) or survey.bank(value) == "sgpr":
        return value
    facts.append(f"first_lane({quote(value.name)})")
    first = builder.fresh("first", "sreg_32_xm0")
    builder.emit(builder.make("V_READFIRSTLANE_B32", vdst=first, src0=value))
    return first


def _to_valu(survey: FunctionSurvey, at: Position) -> Site:
    compare, builder = _COMPARE.fullmatch(survey.at[at].opcode), SiteBuilder(survey)
    readers = [user for user, _ in survey.readers(at)]
    selects = [
        user
        for user in readers
        if survey.at[user].opcode in _SELECTS and survey.sole_writer(_SCC, user) == at
    ]
    if compare is None or not selects:
        raise DoesNotFit
    is_wave64 = survey.target.wave_size == 64
    mask = builder.fresh("mask", "sreg_64_xexec" if is_wave64 else "sreg_32_xm0_xexec")
    left, right = survey.at[at].operands[:2]
    name = f"V_CMP_{compare[1].replace('LG', 'NE')}_{compare[2]}{compare[3]}_e64"
    builder.emit_vector(builder.make(name, sdst=mask, src0=left, src1=right))
    inserted = {at: builder.take()}
    inserted |= {user: _vector_select(survey, builder, user, mask) for user in selects}
    return Site(
        "to-valu",
        "$scc",
        at,
        f"move {survey.at[at].opcode} and {len(selects)} S_CSELECT to the VALU",
        moves=tuple(Move(at, user) for user in selects),
        users=tuple(selects),
        removed=(*selects, *[at] * (selects == readers)),
        inserted=inserted,
        classes=builder.classes,
    )


def _vector_select(
    survey: FunctionSurvey, builder: SiteBuilder, at: Position, mask: Reg
) -> tuple[Instruction, ...]:
    """V_CNDMASK for each word, read back to the scalar result so that its users need not change."""
    result, on, off = survey.at[at].operands[:3]
    is_pair = survey.at[at].opcode == "S_CSELECT_B64"
    if not isinstance(result, Reg) or result.sub:
        raise DoesNotFit
    words = []
    for true, false in zip(_words(on, is_pair), _words(off, is_pair), strict=True):
        lanes, word = builder.fresh("lanes", "vgpr_32"), builder.fresh("word", "sreg_32_xm0")
        select = builder.make("V_CNDMASK_B32_e64", vdst=lanes, src0=false, src1=true, src2=mask)
        builder.emit_vector(select)
        builder.emit(builder.make("V_READFIRSTLANE_B32", vdst=word, src0=lanes))
        words.append(word)
    if is_pair:
        if "IsSSA" not in survey.function.properties:
            raise DoesNotFit
        pair = builder.fresh("pair", "sgpr_64")
        parts = (words[0], SubRegIndex("sub0"), words[1], SubRegIndex("sub1"))
        builder.emit(Instruction("REG_SEQUENCE", (pair._replace(is_def=True), *parts)))
    builder.copy(result, pair if is_pair else words[0])
    return builder.take()


def _words(value: Operand, is_pair: bool) -> list[Operand]:
    if not is_pair:
        return [value]
    if isinstance(value, Reg) and value.virtual and not value.sub:
        return [value._replace(sub="sub0"), value._replace(sub="sub1")]
    if isinstance(value, Imm) and -16 <= value.value < 1 << 31:
        return [value, Imm(value.value >> 32)]
    raise DoesNotFit
