"""Facts about single instructions, and the cache of what the rules made of them."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import filterfalse, repeat

from verifier.isa.vector.layout import layouts
from verifier.legality import availability, engine
from verifier.legality.engine import quote
from verifier.legality.overlaps import live_overlaps
from verifier.legality.shape import Constant, InstructionShape, Other, Register, shape_of, slots
from verifier.mir.model import Function, Instruction, Reg
from verifier.target.subtarget import Target
from verifier.target.tables import Opcode

_SUBJECTS = (
    "operands", "classes", "copies", "ties", "literals", "bus", "sdwa", "dpp", "offsets", "vopd",
    "packed", "atomics", "images", "vector",
)  # fmt: skip
_FILES = tuple(f"lint/{name}.lp" for name in _SUBJECTS)
_ENCODINGS = frozenset(
    ["SOP1", "SOP2", "SOPC", "SOPK", "VOP1", "VOP2", "VOPC", "VOP3", "VOP3P", "SDWA", "DPP", "FLAT"]
)
_FEATURES = (
    "sdwa", "dpp", "dpp-src1-sgpr", "64-bit-literals", "gfx90a-insts", "gfx1250-insts",
    "flat-segment-offset-bug", "negative-scratch-offset-bug",
    "negative-unaligned-scratch-offset-bug", "restricted-soffset", "mfma-inline-literal-bug",
    "gfx940-insts", "unpacked-d16-vmem", "dpp-64bit",
)  # fmt: skip
_REMEMBERED = 1 << 16  # instructions; a long log must not keep every line alive

Stage = tuple[str, ...]  # the names that `stage/1` and `in_stage/2` hold for
Finding = tuple[str, int]  # a rule, and an instruction's number in layout order


def program(facts: str | None = None) -> engine.RuleSet:
    """The rules on single instructions; with `facts`, only the files that could fire on them.

    Starting the engine costs more for each rule than for each fact. So a file says in a `Needs:`
    line what its rules start from, and is left out when the facts hold none of that.
    """
    return engine.shipped(
        *(
            path
            for path in _FILES
            if facts is None or not _needs(path) or any(text in facts for text in _needs(path))
        )
    )


@cache
def _needs(path: str) -> list[str]:
    return engine.shipped(path).text.partition("% Needs:")[2].partition("\n")[0].split()


def findings(function: Function, target: Target, stage: Stage) -> list[Finding]:
    judgements = _judgements(function.instructions(), function.classes, target)
    distinct = dict.fromkeys(judgements)
    if any(each.shape.overlapping for each in distinct):
        judgements = list(_with_live_overlaps(function, judgements, target))
        distinct = dict.fromkeys(judgements)
    _decide([(each, stage) for each in distinct], target)
    if not any(each.broken[stage] for each in distinct):
        return []
    return [(rule, n) for n, each in enumerate(judgements) for rule in each.broken[stage]]


def foresee(versions: Iterable[tuple[Function, Stage]], target: Target) -> None:
    """Judge the instructions of many versions together, so that the engine starts less often."""
    seen: dict[Stage, set[Instruction]] = {}
    wanted: dict[tuple[_Judgement, Stage], None] = {}
    for function, stage in versions:
        old = seen.setdefault(stage, set())
        new = list(filterfalse(old.__contains__, function.instructions()))
        old.update(new)
        wanted.update(dict.fromkeys(zip(_judgements(new, function.classes, target), repeat(stage))))
    _decide(wanted, target)


def _judgements(
    instructions: Iterable[Instruction], classes: Mapping[str, str], target: Target
) -> list[_Judgement]:
    class_of, known = classes.get, _latest(target)
    if len(known) > _REMEMBERED:
        known.clear()
    judgements = []
    for instruction in instructions:
        found = known.get(instruction)
        if found is None or (found[0] and tuple(map(class_of, found[0])) != found[1]):
            found = known[instruction] = _judged(instruction, classes, target)
        judgements.append(found[2])
    return judgements


def _with_live_overlaps(
    function: Function, judgements: list[_Judgement], target: Target
) -> Iterator[_Judgement]:
    places = ((block, n) for block in function.blocks for n in range(len(block.instructions)))
    for (block, index), judgement in zip(places, judgements, strict=True):
        shape = judgement.shape
        if shape.overlapping and (live := live_overlaps(block, index, shape.overlapping)):
            yield _judgement_of(shape._replace(clobbered=shape.clobbered + live), target)
        else:
            yield judgement


@dataclass(slots=True, eq=False)
class _Judgement:
    """The rules that a shape breaks: lazy values, so that one run of the engine can force many.

    Each depends on nothing but its keys and is set in one step, so no order of calls matters.
    """

    shape: InstructionShape
    broken: dict[Stage, tuple[str, ...]] = field(default_factory=dict)


# An instruction's virtual registers, the classes that they had, and its judgement then.
_Judged = tuple[tuple[str, ...], tuple[str | None, ...], _Judgement]


@lru_cache(maxsize=4)
def _latest(target: Target) -> dict[Instruction, _Judged]:
    return {}


def _judged(instruction: Instruction, classes: Mapping[str, str], target: Target) -> _Judged:
    names = tuple([x[0] for x in instruction.operands if type(x) is Reg and x[0][0] == "%"])
    shape = shape_of(instruction, classes, target, stand_ins=True)
    return names, tuple(map(classes.get, names)), _judgement_of(shape, target)


def _judgement_of(shape: InstructionShape, target: Target) -> _Judgement:
    return _shared(_Alike(shape, _likeness(target, shape.opcode), shape[1:]), target)


@dataclass(unsafe_hash=True, slots=True)
class _Alike:
    """A shape, equal to all those that the rules cannot tell from it."""

    shape: InstructionShape = field(compare=False)
    opcode: str
    operands: Hashable


@lru_cache(maxsize=_REMEMBERED)
def _shared(alike: _Alike, target: Target) -> _Judgement:
    return _Judgement(alike.shape)


def _decide(wanted: Iterable[tuple[_Judgement, Stage]], target: Target) -> None:
    cases = [(each, stage) for each, stage in wanted if stage not in each.broken]
    if not cases:
        return
    shapes = ((n, each.shape, stage) for n, (each, stage) in enumerate(cases))
    facts = "".join(shape_facts(shapes, target, False))
    broken: list[list[str]] = [[] for _ in cases]
    for rule, n in engine.derive(program(facts), [facts], [("violation", 2)])["violation"]:
        broken[int(n)].append(str(rule))
    for (judgement, stage), rules in zip(cases, broken, strict=True):
        judgement.broken[stage] = tuple(rules)


@cache
def _likeness(target: Target, name: str) -> str:
    """Most opcodes are never named by a rule, and differ from many others in nothing else."""
    likeness = _opcode_facts(target, name, False)
    if quote(name) not in program().text and quote(family(name)) not in program().text:
        likeness = likeness.replace(quote(name), "").replace(quote(family(name)), "")
    return likeness


def shape_facts(
    shapes: Iterable[tuple[int, InstructionShape, Stage]], target: Target, every_flag: bool = True
) -> Iterator[str]:
    """The facts of numbered shapes, with those of the opcodes and classes that they mention."""
    yield f"generation({target.generation}).wave_size({target.wave_size}).llvm({target.llvm})."
    yield from (f"feature({quote(name)})." for name in _FEATURES if target.has(name))
    opcodes: dict[str, None] = {}
    mentioned: dict[str | None, None] = {}
    for i, shape, stage in shapes:
        yield from (f"in_stage({i},{name})." for name in stage)
        opcodes[shape.opcode] = None
        yield f"instruction({i},{quote(shape.opcode)}).explicit_operands({i},{shape.explicit})."
        yield from (f"overlaps_early_clobber({i},{n})." for n in shape.clobbered)
        for n, banks, overlaps in shape.dual:
            yield from (f"vgpr_bank({i},{n},{bank})." for bank in banks)
            yield f"overlaps_x_result({i},{n})." * overlaps
        for n, operand in enumerate(shape.operands):
            if isinstance(operand, Constant | Other):
                yield _other_facts(f"{i},{n}", n, operand)
            else:
                mentioned[operand[0].register_class] = None
                yield _register_facts(f"{i},{n}", n, operand)
    for name in opcodes:
        yield _opcode_facts(target, name, every_flag)
        mentioned.update(dict.fromkeys(slot.register_class for slot in slots(target, name)))
    yield from (_class_facts(target, name) for name in mentioned if name)


def _register_facts(at: str, n: int, operand: Register) -> str:
    storage, first, is_def, implicit, undef, tied = operand
    facts = f"operand({at},{'def' if is_def else 'use'})."
    if implicit:
        facts += f"implicit({at})."
    if undef:
        facts += f"undef({at})."
    if first != n:
        facts += f"repeats({at},{first})."
    if tied is not None:
        facts += f"tied({at},{min(tied, 1 << 16)})."
    if storage.register_class:
        facts += f"virtual({at},{quote(storage.register_class)})."
    elif storage.bits:
        facts += f"physical({at})."
    if storage.special:
        facts += f"special({at},{quote(storage.special)})."
    if storage.bits:
        facts += f"bits({at},{storage.bits})."
    if storage.span:
        facts += f"span({at},{storage.span[0]},{storage.span[1]})."
    if storage.odd:
        facts += f"odd({at})."
    if storage.outside:
        facts += f"outside({at})."
    if storage.absent:
        facts += f"absent({at})."
    return facts + "".join([f"bank({at},{bank})." for bank in storage.banks])


def _other_facts(at: str, n: int, operand: Constant | Other) -> str:
    facts = f"operand({at},{operand.kind})."
    if isinstance(operand, Other):
        if operand.value is not None:
            facts += f"setting({at},{operand.value})."
        if operand.overflows:
            facts += f"overflows({at})."
        if operand.span:
            facts += f"span({at},{operand.span[0]},{operand.span[1]})."
    elif not operand.inline:
        facts += f"literal({at})." if operand.fits else f"literal({at}).wide({at})."
        if operand.first != n:
            facts += f"repeats({at},{operand.first})."
    return facts


@cache
def _opcode_facts(target: Target, name: str, every_flag: bool) -> str:
    """Without `every_flag`, only the flags that the shipped rules name."""
    opcode = target.opcode(name)
    if opcode is None:
        return ""
    op = quote(name)
    facts = [
        f"opcode({op},{len(opcode.operands)},{opcode.defs}).family({op},{quote(family(name))})."
    ]
    flags = map(quote, sorted(opcode.flags))
    facts += [f"flag({op},{flag})." for flag in flags if every_flag or flag in program().text]
    facts += [f"opcode_reads({op},{quote(register)})." for register in opcode.implicit_uses]
    facts += [f"opcode_writes({op},{quote(register)})." for register in opcode.implicit_defs]
    if "_PSEUDO" not in name and not name.startswith("V_SET_INACTIVE"):  # expanded before encoding
        facts += [f"encoding({op},{quote(flag)})." for flag in _encodings(opcode)]
    facts += _dual_ports(opcode)
    if target.encodable(name) is False:
        facts.append(f"no_encoding({op}).")
    if availability.lacks_opcode(target, name, family(name)):
        facts.append(f"lacks_feature({op}).")
    for n, (slot, info) in enumerate(zip(slots(target, name), opcode.operands, strict=True)):
        facts.append(f"slot({op},{n},{quote(slot.name or '')},{slot.takes}).")
        if slot.register_class:
            facts.append(f"slot_class({op},{n},{quote(slot.register_class)}).")
        if info.tied_to is not None:
            facts.append(f"slot_tied({op},{n},{info.tied_to}).")
    return "".join(facts)


def _encodings(opcode: Opcode) -> list[str]:
    """LLVM's flags, and the groups that it has none for."""
    name = opcode.name
    others = {
        "SMEM": "SMRD" in opcode.flags,
        "VOPD": name.startswith("V_DUAL_"),
        "VOPD3": "_e96" in name,
        "CVT": name.startswith("V_CVT_") and "DPP" in opcode.flags,
    }
    return [*sorted(opcode.flags & _ENCODINGS), *filter(others.get, others)]


def _dual_ports(opcode: Opcode) -> Iterator[str]:
    if opcode.name.startswith("V_DUAL_"):
        op = quote(opcode.name)
        for half, layout in zip("xy", layouts(opcode), strict=True):
            yield f"dual_port({op},{layout.destination},{half},result)."
            if (accumulator := opcode.index.get(f"src2{half.upper()}")) is not None:
                yield f"slot_tied({op},{accumulator},{layout.destination})."  # it is not encoded
            for port, source in enumerate(layout.sources):
                yield f"dual_port({op},{source.value},{half},{port})."


@cache
def _class_facts(target: Target, name: str) -> str:
    found = target.register_class(name)
    if found is None:
        return ""
    facts = [f"class({quote(name)},{found.bits})."]
    facts += [f"class_bank({quote(name)},{bank})." for bank in sorted(found.banks)]
    if found.allocatable:
        facts.append(f"allocatable({quote(name)}).")
    return "".join(facts)


def family(opcode: str) -> str:
    """An opcode without the lower-case suffixes that name its encoding."""
    return "_".join(word for word in opcode.split("_") if not word[:1].islower())
