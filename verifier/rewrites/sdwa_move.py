"""SDWA: fold the instructions that pick or place a byte or word into a neighbour's selects.

`source` makes a user read the field itself. `destination` moves an instruction to the shift or mask
that places its result. `preserve` moves one to the OR that joins it with another partial result.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace

from verifier.flow.chains import Position
from verifier.legality.operands import family
from verifier.legality.survey import FunctionSurvey
from verifier.mir.model import Imm, Instruction, Operand, Reg
from verifier.rewrites import build, fields
from verifier.rewrites.build import DoesNotFit, SiteBuilder
from verifier.rewrites.fields import DWORD, PAD, PRESERVE, SELECT_NAMES, SEXT
from verifier.rewrites.site import Move, Site

_SELECTS = ("dst_sel", "src0_sel", "src1_sel")
_OP_SEL = 4 | 8


def sites(survey: FunctionSurvey) -> Iterator[Site]:
    if not survey.target.has("sdwa"):
        return
    forms: list[Callable[[FunctionSurvey, Position, str], Site]] = [
        _source,
        _destination,
        _preserve,
    ]
    for position, instruction in build.candidates(survey):
        for form in forms if instruction.opcode.startswith("V_") else ():
            for source in ("src0", "src1"):
                with contextlib.suppress(DoesNotFit):
                    yield form(survey, position, source)


def _source(survey: FunctionSurvey, user: Position, source: str) -> Site:
    operand = build.named(survey, user).get(source)
    extract = build.producer(survey, operand, user) if operand else None
    field = fields.extracted(survey, extract) if extract else None
    if extract is None or field is None or not isinstance(operand, Reg):
        raise DoesNotFit
    name, given = _as_sdwa(survey, user)
    select, signed = field.select, field.signed
    if (outer := _number(given, f"{source}_sel")) != DWORD:
        combined = fields.within(select, outer) if outer in range(DWORD) else None
        if combined is None:
            raise DoesNotFit
        select, signed = combined, False  # the user's own extension still applies
    sext = (16 if survey.target.llvm >= 21 else 1) if signed else 0
    given[f"{source}_modifiers"] = Imm(_number(given, f"{source}_modifiers") | sext)
    given |= {source: field.register, f"{source}_sel": Imm(select)}
    opcode = survey.target.opcode(name)
    operand_type = opcode.operands[opcode.index[source]].type if opcode else ""
    holds = {
        "sign_extends": signed,
        "narrow_field": field.narrow,
        "narrow_result": "16" in name,
        "float_operand": "FP" in operand_type or "BF16" in operand_type or "CNDMASK" in name,
        "narrow_operand": operand_type.endswith("16") or outer != DWORD,
    }
    old = survey.at[user].operands[-1]
    kept = old if isinstance(old, Reg) and given.get("dst_unused") == Imm(PRESERVE) else None
    uses = sum(r.name == operand.name for r in build.inputs(survey.at[user]))
    builder = SiteBuilder(survey)
    return Site(
        "source",
        operand.name,
        user,
        f"read {SELECT_NAMES[select]} of {field.register.name} as {source} of {name}",
        moves=(Move(extract, user, (field.register,)),),
        users=(user,),
        removed=(user, *(_spent(survey, [extract], user) if uses == 1 else ())),
        facts=tuple(f"{fact}()" for fact, value in holds.items() if value),
        inserted={user: _emit(builder, survey.at[user], name, given, kept)},
        classes=builder.classes,
    )


def _destination(survey: FunctionSurvey, at: Position, source: str) -> Site:
    field = fields.deposited(survey, at)
    if field is None or build.named(survey, at).get(source) is not field.register:
        raise DoesNotFit
    moved, name, given = _placed(survey, at)
    given["vdst"] = survey.at[at].operands[0]
    builder = SiteBuilder(survey)
    return Site(
        "destination",
        field.register.name,
        at,
        f"move {name} to the {family(survey.at[at].opcode)}, into {SELECT_NAMES[field.select]}",
        moves=(Move(moved, at, build.inputs(survey.at[moved])),),
        users=(at,),
        removed=(at, *_spent(survey, [moved], at)),
        facts=_placing_facts(field),
        inserted={at: _emit(builder, survey.at[moved], name, given, None)},
        classes=builder.classes,
    )


def _preserve(survey: FunctionSurvey, at: Position, source: str) -> Site:
    if survey.at[at].opcode not in ("V_OR_B32_e32", "V_OR_B32_e64"):
        raise DoesNotFit
    joined = build.named(survey, at)
    own, other = joined[source], joined["src1" if source == "src0" else "src0"]
    partial, rest = build.producer(survey, own, at), build.producer(survey, other, at)
    occupied = fields.occupied(survey, rest) if rest else None
    if partial is None or occupied is None or partial == rest:
        raise DoesNotFit
    if field := fields.deposited(survey, partial):
        moved, name, given = _placed(survey, partial)
    else:
        moved, (name, given) = partial, _as_sdwa(survey, partial)
    select = _number(given, "dst_sel")
    is_padded = select in range(DWORD) and given.get("dst_unused") == Imm(PAD)
    if not (is_padded and isinstance(own, Reg) and isinstance(other, Reg)):
        raise DoesNotFit
    given |= {"vdst": joined["vdst"], "dst_unused": Imm(PRESERVE)}
    facts = [f"written_byte({n})" for n in fields.bytes_of(select)]
    facts += [f"other_byte({n})" for n in occupied]
    builder = SiteBuilder(survey)
    return Site(
        "preserve",
        own.name,
        at,
        f"move {name} to the OR, into {SELECT_NAMES[select]} of {other.name}",
        moves=(Move(moved, at, build.inputs(survey.at[moved])),),
        users=(at,),
        removed=(at, *_spent(survey, list(dict.fromkeys([partial, moved])), at)),
        facts=(*facts, *_placing_facts(field)),
        inserted={at: _emit(builder, survey.at[moved], name, given, other)},
        classes=builder.classes,
    )


def _placed(survey: FunctionSurvey, at: Position) -> tuple[Position, str, dict[str, Operand]]:
    """The instruction whose result is placed at `at`, as SDWA that places it there itself."""
    field = fields.deposited(survey, at)
    moved = build.producer(survey, field.register, at) if field else None
    if field is None or moved is None:
        raise DoesNotFit
    name, given = _as_sdwa(survey, moved)
    if given.get("dst_sel") != Imm(DWORD) or given.get("dst_unused") == Imm(PRESERVE):
        raise DoesNotFit
    given |= {"dst_sel": Imm(field.select), "dst_unused": Imm(SEXT if field.signed else PAD)}
    return moved, name, given


def _placing_facts(field: fields.BitField | None) -> tuple[str, ...]:
    return ("narrow_field()",) if field and field.narrow else ()


def _as_sdwa(survey: FunctionSurvey, at: Position) -> tuple[str, dict[str, Operand]]:
    """The SDWA form that does the same as an instruction, and its operands."""
    instruction, given = survey.at[at], build.named(survey, at)
    stem, _, encoding = instruction.opcode.rpartition("_")
    own, opcode = (survey.target.opcode(n) for n in (instruction.opcode, f"{stem}_sdwa"))
    if encoding not in ("e32", "e64", "sdwa") or own is None or opcode is None or "src2" in given:
        raise DoesNotFit
    lost = [operand for name, operand in given.items() if name not in opcode.index]
    halves = any(_number(given, f"{source}_modifiers") & _OP_SEL for source in ("src0", "src1"))
    if set(lost) - {Imm(0)} or halves or own.implicit_defs != opcode.implicit_defs:
        raise DoesNotFit
    return opcode.name, {**{s: Imm(DWORD) for s in _SELECTS if s in opcode.index}, **given}


def _emit(
    builder: SiteBuilder, old: Instruction, name: str, given: dict[str, Operand], kept: Reg | None
) -> tuple[Instruction, ...]:
    """The SDWA instruction, after any copies that it needs. It preserves the rest of `kept`."""
    new = builder.make(name, **given)
    tie = [Reg(kept.name, kept.sub, implicit=True, undef=kept.undef, tied=0)] if kept else []
    builder.emit_vector(replace(new, operands=(*new.operands, *tie), flags=old.flags))
    return builder.take()


def _number(given: dict[str, Operand], name: str) -> int:
    operand = given.get(name)
    return operand.value if isinstance(operand, Imm) else 0


def _spent(survey: FunctionSurvey, chain: list[Position], last: Position) -> Iterator[Position]:
    """The instructions of a chain, from its end, that nothing else reads."""
    for position in chain:
        result = survey.at[position].operands[0]
        if not (isinstance(result, Reg) and result.virtual) or result.sub:
            return
        if [reader for reader, _ in survey.readers(position)] != [last]:
            return
        yield position
        last = position
