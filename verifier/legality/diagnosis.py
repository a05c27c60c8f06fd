"""Name the likely cause of a counterexample, with rules/diagnosis.lp.

The rules compare the two versions, so each instruction of AFTER is first traced to its origin in
BEFORE. That is a guess from the text, which is why a diagnosis never decides a verdict.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterator

from verifier.flow.chains import Position
from verifier.legality import engine
from verifier.legality.operands import family
from verifier.legality.places import place_of
from verifier.legality.survey import FunctionSurvey
from verifier.mir.model import BlockRef, Function, Instruction, Reg
from verifier.results import Violation
from verifier.target.subtarget import Target

# Past this many instructions the facts would take a good part of a pair's time limit.
LARGEST = 5_000


def program() -> engine.RuleSet:
    return engine.shipped("lanes.lp", "diagnosis.lp")


def explain(before: Function, after: Function, target: Target) -> list[Violation]:
    """The diagnoses that the rewrite runs into, each at its first place in AFTER."""
    sizes = [sum(len(block.instructions) for block in f.blocks) for f in (before, after)]
    if max(sizes) > LARGEST or not min(sizes):
        return []
    old, new = FunctionSurvey(before, target), FunctionSurvey(after, target, first=sizes[0])
    facts = [*old.facts("before"), *new.facts("after"), *_comparison(old, new)]
    found = engine.derive(program(), facts, [("diagnosis", 2), ("reason", 2)])
    reasons = {name: str(reason) for name, reason in found["reason"]}
    positions = list(new.at)
    diagnoses: dict[str, Violation] = {}
    for name, number in found["diagnosis"]:
        block, index = positions[int(number) - sizes[0]]
        place = place_of(after, new.blocks[block], index)
        diagnoses.setdefault(str(name), Violation(str(name), reasons[name], place))
    return list(diagnoses.values())


def _comparison(old: FunctionSurvey, new: FunctionSurvey) -> Iterator[str]:
    origins = _origins(old, new)
    for position, j in new.number.items():
        yield f"after({j})."
        if position in origins:
            yield f"origin({j},{old.number[origins[position]]})."
            writers = {w and origins.get(w, "new") for w in new.exec_writers(position)}
            if writers != old.exec_writers(origins[position]):
                yield f"other_exec({j})."


def _origins(old: FunctionSurvey, new: FunctionSurvey) -> dict[Position, Position]:
    """Pair instructions in order, by ever looser likeness; then trace copies to their originals."""
    origins: dict[Position, Position] = {}
    likenesses: list[Callable[[Instruction], Hashable]] = [_text, _computation, _form, _operation]
    for likeness in likenesses:
        taken = set(origins.values())
        waiting: dict[Hashable, deque[Position]] = {}
        for position, instruction in old.at.items():
            if position not in taken:
                waiting.setdefault(likeness(instruction), deque()).append(position)
        for position, instruction in new.at.items():
            if position not in origins and (queue := waiting.get(likeness(instruction))):
                origins[position] = queue.popleft()
    originals = {_computation(instruction): position for position, instruction in old.at.items()}
    for position, instruction in new.at.items():
        if position not in origins and _computation(instruction) in originals:
            origins[position] = originals[_computation(instruction)]
    return origins


def _key(instruction: Instruction, forget: Callable[[Reg], bool]) -> Hashable:
    return instruction.opcode, *(
        ((None if forget(o) else o.name), o.sub) if isinstance(o, Reg) else o
        for o in instruction.operands
        if not isinstance(o, BlockRef)
    )


def _text(instruction: Instruction) -> Hashable:
    return _key(instruction, lambda register: False)


def _computation(instruction: Instruction) -> Hashable:
    return _key(instruction, lambda register: register.virtual and register.is_def)


def _form(instruction: Instruction) -> Hashable:
    return _key(instruction, lambda register: register.virtual)


def _operation(instruction: Instruction) -> Hashable:
    return family(instruction.opcode)
