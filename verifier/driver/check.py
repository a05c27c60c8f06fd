"""The verdict on one pair of functions: rules, then a proof, then a wave that tells them apart."""

from __future__ import annotations

import gc
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from verifier.driver.decide import Decision, decide
from verifier.errors import Undecided
from verifier.legality import lint, sync
from verifier.legality.shape import require_operands
from verifier.mir.model import Function, Instruction, Reg
from verifier.prove.prover import forget_terms
from verifier.results import Options, Result, Verdict, Violation
from verifier.target.subtarget import Target
from verifier.terms import arithmetic, node
from verifier.terms.solver import Solver

_MOST_TERMS = 300_000  # kept from earlier pairs
_STACK_BYTES = 256 << 20
_RECURSION = 200_000

# The AFTER of the last pair. Terms are kept while each pair goes on from the one before.
_chain: dict[Function, Target] = node.cache()
# How many terms the first large proof since then took. Freeing fewer would only repeat it.
_needed: dict[Target, int] = node.cache()


def check_pair(before: Function, after: Function, target: Target, options: Options) -> Result:
    """Is `after` a safe rewrite of `before`? Raises only InputError."""
    started = time.monotonic()
    solver = Solver(started + options.timeout)
    phases: dict[str, float] = {}
    if before.generic or after.generic:
        decision = Decision(Verdict.UNKNOWN, "generic (GlobalISel) opcodes are not modelled")
        violations: tuple[Violation, ...] = ()
    else:
        with _timed(phases, "rules"):
            if before not in _chain:
                require_operands(before, target)
            require_operands(after, target)
            found = lint.introduced(before, after, target, options.rules, options.pass_name)
            violations = tuple(found)
        with _timed(phases, "symbolic"):
            decision = _judge(before, after, target, options, violations, solver)
        phases["solver"] = solver.seconds
        phases["symbolic"] -= solver.seconds
    return Result(
        after.file,
        after.name,
        decision.verdict,
        decision.reason,
        target.llvm,
        target.mcpu,
        options.pass_name,
        changed=instructions_differ(before, after),
        vacuous=decision.vacuous,
        violations=violations,
        hazards=_hazards(before, after, target) if decision.verdict is Verdict.REFUTED else (),
        assumptions=tuple(dict.fromkeys((*target.notes, *decision.assumptions))),
        unchecked=decision.unchecked,
        counterexample=decision.counterexample,
        seconds=time.monotonic() - started,
        phases=phases,
    )


@contextmanager
def _timed(phases: dict[str, float], name: str) -> Iterator[None]:
    started = time.process_time()
    yield
    phases[name] = time.process_time() - started


def _judge(
    before: Function,
    after: Function,
    target: Target,
    options: Options,
    violations: tuple[Violation, ...],
    solver: Solver,
) -> Decision:
    if violations:
        first = min(violations, key=lambda violation: violation.rule not in lint.ENCODING)
        illegal = Decision(Verdict.ILLEGAL, f"{first.rule}: {first.reason}")
        if first.rule in lint.ENCODING:
            return illegal
    if _chain.get(before) is not target:
        node.reset()
    elif node.population() > max(_MOST_TERMS, 1.4 * _needed.get(target, 0)):
        forget_terms()
    arithmetic.fix_wave_size(target.wave_size)
    _chain.clear()
    _chain[after] = target
    decision = _on_a_deep_stack(before, after, target, options, solver, bool(violations))
    if decision.verdict is Verdict.PROVED and node.population() > _MOST_TERMS / 3:
        _needed.setdefault(target, node.population())
    if decision.verdict is Verdict.REFUTED:
        return decision
    if violations:
        return illegal
    review = sync.review(before, after, target, options.pass_name)
    if review.undecided is not None and decision.verdict is not Verdict.UNKNOWN:
        return replace(decision, verdict=Verdict.UNKNOWN, reason=review.undecided)
    return replace(decision, unchecked=(*decision.unchecked, *review.unchecked))


def _on_a_deep_stack(
    before: Function,
    after: Function,
    target: Target,
    options: Options,
    solver: Solver,
    only_refute: bool,
) -> Decision:
    """Terms are as deep as a function is long, and form no cycles for the collector to find."""
    outcome: list[Decision | BaseException] = []

    def work() -> None:
        try:
            outcome.append(decide(before, after, target, options, solver, only_refute))
        except RecursionError:
            outcome.append(Decision(Verdict.UNKNOWN, "values are nested too deeply"))
        except BaseException as error:
            outcome.append(error)

    limit, collecting = sys.getrecursionlimit(), gc.isenabled()
    stack = threading.stack_size(_STACK_BYTES)
    sys.setrecursionlimit(max(limit, _RECURSION))
    gc.disable()
    try:
        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        thread.join()
    finally:
        threading.stack_size(stack)
        sys.setrecursionlimit(limit)
        if collecting:
            gc.enable()
    if isinstance(outcome[0], BaseException):
        raise outcome[0]
    return outcome[0]


def _hazards(before: Function, after: Function, target: Target) -> tuple[str, ...]:
    from verifier.legality.diagnosis import explain

    with suppress(Undecided):
        return tuple(dict.fromkeys(hazard.rule for hazard in explain(before, after, target)))
    return ()


def instructions_differ(before: Function, after: Function) -> bool:
    """False if only flags and annotations moved."""
    ours, theirs = ([block.instructions for block in x.blocks] for x in (before, after))
    if [len(block) for block in ours] != [len(block) for block in theirs]:
        return True
    return any(
        a is not b and _essence(a) != _essence(b)
        for one, other in zip(ours, theirs, strict=True)
        for a, b in zip(one, other, strict=True)
    )


def _essence(instruction: Instruction) -> tuple[object, ...]:
    operands = (x[:4] if isinstance(x, Reg) else x for x in instruction.operands)
    return (instruction.opcode, *operands)
