"""Facts about single instructions, and the cache of what rules/operands.lp made of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache

from verifier.legality import engine
from verifier.legality.engine import quote
from verifier.legality.shape import Constant, Other, Register, Shape, shape_of, slots
from verifier.mir.model import Function, Instruction
from verifier.target.subtarget import Target

_FEATURES = ("sdwa", "dpp", "64-bit-literals", "gfx90a-insts")
_REMEMBERED = 50_000  # instructions; a long log must not keep every line alive

Finding = tuple[str, int]  # a rule, and an instruction's number in layout order


def program() -> engine.Program:
    return engine.shipped("operands.lp", "encoding.lp")


def findings(function: Function, target: Target, stage: tuple[str, ...]) -> list[Finding]:
    return _judge(target, stage).findings(function)


class _Judge:
    """Remembers the rules that each shape breaks, on one target and at one kind of stage."""

    def __init__(self, target: Target, stage: tuple[str, ...]) -> None:
        self._target = target
        self._stage = stage
        self._broken: dict[Shape, tuple[str, ...]] = {}
        # A clean instruction's virtual registers, and the classes that they had at the time.
        self._clean: dict[Instruction, tuple[list[str], list[str | None]]] = {}

    def findings(self, function: Function) -> list[Finding]:
        clean, class_of = self._clean, function.classes.get
        instructions = [i for block in function.blocks for i in block.instructions]
        if len(clean) > _REMEMBERED + 2 * len(instructions):
            clean.clear()
        pending = []
        for n, instruction in enumerate(instructions):
            known = clean.get(instruction)
            if known is None or (known[0] and list(map(class_of, known[0])) != known[1]):
                shape = shape_of(instruction, function, self._target)
                pending.append((n, instruction, shape, self._broken.get(shape)))
        self._decide(list(dict.fromkeys(shape for _, _, shape, seen in pending if seen is None)))
        found: list[Finding] = []
        for n, instruction, shape, broken in pending:
            if rules := self._broken[shape] if broken is None else broken:
                found += [(rule, n) for rule in rules]
            else:
                names = [r.name for r in instruction.registers() if r.name[0] == "%"]
                clean[instruction] = (names, list(map(class_of, names)))
        return found

    def _decide(self, shapes: list[Shape]) -> None:
        if not shapes:
            return
        facts = list(shape_facts(enumerate(shapes), self._target, self._stage))
        rows = engine.derive(program(), facts, [("violation", 2)])["violation"]
        self._broken.update(dict.fromkeys(shapes, ()))
        for rule, n in rows:
            self._broken[shapes[int(n)]] += (str(rule),)


_judge = cache(_Judge)


def shape_facts(
    shapes: Iterable[tuple[int, Shape]], target: Target, stage: tuple[str, ...]
) -> Iterator[str]:
    """The facts of numbered shapes, with those of the opcodes and classes that they mention."""
    yield f"generation({target.generation}).wave_size({target.wave_size}).llvm({target.llvm})."
    yield from (f"stage({name})." for name in stage)
    yield from (f"feature({quote(name)})." for name in _FEATURES if target.has(name))
    opcodes: dict[str, None] = {}
    mentioned: dict[str | None, None] = {}
    for i, shape in shapes:
        opcodes[shape.opcode] = None
        yield f"instruction({i},{quote(shape.opcode)}).explicit_operands({i},{shape.explicit})."
        yield from (f"overlaps_early_clobber({i},{n})." for n in shape.clobbered)
        for n, operand in enumerate(shape.operands):
            if isinstance(operand, Register):
                mentioned[operand.storage.register_class] = None
                yield _register_facts(f"{i},{n}", n, operand)
            else:
                yield _other_facts(f"{i},{n}", n, operand)
    for name in opcodes:
        yield _opcode_facts(target, name)
        mentioned.update(dict.fromkeys(slot.register_class for slot in slots(target, name)))
    yield from (_class_facts(target, name) for name in mentioned if name)


def _register_facts(at: str, n: int, operand: Register) -> str:
    storage = operand.storage
    facts = f"operand({at},{'def' if operand.is_def else 'use'})."
    if operand.implicit:
        facts += f"implicit({at})."
    if operand.undef:
        facts += f"undef({at})."
    if operand.first != n:
        facts += f"repeats({at},{operand.first})."
    if operand.tied is not None:
        facts += f"tied({at},{min(operand.tied, 1 << 16)})."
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
    return facts + "".join([f"bank({at},{bank})." for bank in storage.banks])


def _other_facts(at: str, n: int, operand: Constant | Other) -> str:
    facts = f"operand({at},{operand.kind})."
    if isinstance(operand, Other):
        if operand.value is not None:
            facts += f"setting({at},{operand.value})."
        if operand.span:
            facts += f"span({at},{operand.span[0]},{operand.span[1]})."
    elif not operand.inline:
        facts += f"literal({at})." if operand.fits else f"literal({at}).wide({at})."
        if operand.first != n:
            facts += f"repeats({at},{operand.first})."
    return facts


@cache
def _opcode_facts(target: Target, name: str) -> str:
    opcode = target.opcode(name)
    if opcode is None:
        return ""
    op = quote(name)
    facts = [
        f"opcode({op},{len(opcode.operands)},{opcode.defs}).family({op},{quote(family(name))})."
    ]
    facts += [f"flag({op},{quote(flag)})." for flag in sorted(opcode.flags)]
    facts += [f"opcode_reads({op},{quote(register)})." for register in opcode.implicit_uses]
    if "_PSEUDO" in name or name.startswith("V_SET_INACTIVE"):
        facts.append(f"expanded_later({op}).")
    if target.encodable(name) is False:
        facts.append(f"no_encoding({op}).")
    for n, (slot, info) in enumerate(zip(slots(target, name), opcode.operands, strict=True)):
        facts.append(f"slot({op},{n},{quote(slot.name or '')},{slot.takes}).")
        if slot.register_class:
            facts.append(f"slot_class({op},{n},{quote(slot.register_class)}).")
        if info.tied_to is not None:
            facts.append(f"slot_tied({op},{n},{info.tied_to}).")
    return "".join(facts)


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
