"""Users' own lint rules, which get the facts of the whole function with nothing screened out.

Each file runs alone, so its predicates can meet neither ours nor those of another file.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache

from verifier.errors import InputError
from verifier.flow import cfg, chains
from verifier.legality import engine, operands
from verifier.legality.engine import quote
from verifier.legality.shape import shape_of
from verifier.mir.model import Function, Imm, Instruction, Reg
from verifier.target import registers
from verifier.target.subtarget import Target


def load(path: str) -> engine.RuleSet:
    """Read and check one file of rules. Raises InputError with the line at fault."""
    return _reporting(engine.load(path, engine.shipped("lint/vocabulary.lp")))


@cache
def _reporting(program: engine.RuleSet) -> engine.RuleSet:
    if not engine.defines(program, "violation", 2):
        raise InputError("no rule derives violation(Name, Instruction)", program.file)
    return program


def findings(
    function: Function, target: Target, stage: tuple[str, ...], paths: Sequence[str]
) -> Iterator[tuple[str, str, int | None]]:
    """Each rule, its reason, and the instruction's number; None where it names no instruction."""
    programs = [load(path) for path in paths]
    facts = list(function_facts(function, target, stage))
    count = sum(len(block.instructions) for block in function.blocks)
    for program in programs:
        found = engine.derive(program, facts, [("violation", 2), ("reason", 2)])
        reasons = {name: str(reason) for name, reason in found["reason"]}
        for name, at in found["violation"]:
            number = at if isinstance(at, int) and 0 <= at < count else None
            yield str(name), reasons.get(name, f"a rule in {program.file}"), number


def function_facts(function: Function, target: Target, stage: tuple[str, ...]) -> Iterator[str]:
    instructions = list(function.instructions())
    shapes = ((n, shape_of(x, function.classes, target), stage) for n, x in enumerate(instructions))
    yield from operands.shape_facts(shapes, target)
    yield from (f"stage({name})." for name in stage)
    yield f"mcpu({quote(target.mcpu)}).function({quote(function.name)})."
    yield from (f"feature({quote(name)})." for name in sorted(target.features))
    yield from (f"property({quote(name)})." for name in sorted(function.properties))
    for i, instruction in enumerate(instructions):
        yield from _instruction_facts(i, instruction)
    yield from _flow_facts(function, target)


def _instruction_facts(i: int, instruction: Instruction) -> Iterator[str]:
    yield from (f"instruction_flag({i},{quote(flag)})." for flag in sorted(instruction.flags))
    for access in instruction.memory:
        for kind, happens in (("load", access.load), ("store", access.store)):
            if happens:
                yield f"memory({i},{kind},{access.address_space})."
        yield from (f"memory_flag({i},{quote(flag)})." for flag in sorted(access.flags))
    for n, operand in enumerate(instruction.operands):
        if isinstance(operand, Imm):
            yield f"immediate({i},{n},{engine.number(operand.value)})."
        elif isinstance(operand, Reg):
            yield f"register({i},{n},{quote(operand.name)})."
            if operand.killed or operand.dead:
                yield f"{'dead' if operand.dead else 'killed'}({i},{n})."
            for name in dict.fromkeys((operand.name, *registers.units(operand.name))):
                yield f"{'writes' if operand.is_def else 'reads'}({i},{quote(name)})."


def _flow_facts(function: Function, target: Target) -> Iterator[str]:
    flow = cfg.structure(function)
    numbers: dict[chains.Position, int] = {}
    for block in function.blocks:
        b = block.number
        yield f"block({b})."
        yield from (f"edge({b},{to})." for to in block.successors)
        yield from (f"live_in({b},{quote(name)})." for name in block.liveins)
        if b in flow.idom:
            yield f"entry({b})." if flow.idom[b] == b else f"idom({flow.idom[b]},{b})."
            yield from (f"in_loop({b},{loop.header})." for loop in flow.loops_around(b))
        for index in range(len(block.instructions)):
            i = numbers[b, index] = len(numbers)
            yield f"in_block({i},{b})." + (f"next({i - 1},{i})." if index else "")
    for writer, reader, edge in chains.def_use(function, target).edges(data=True):
        for name in edge["registers"]:
            yield f"def_use({numbers[writer]},{numbers[reader]},{quote(name)})."
