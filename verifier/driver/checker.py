"""The verdict on a pair of functions: rules, then a proof, then a wave that tells them apart."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from verifier.budget import Budget
from verifier.driver.decide import Decision, decide
from verifier.driver.deep_stack import on_a_deep_stack
from verifier.driver.merging import excess, obstacle
from verifier.driver.suspects import suspects
from verifier.errors import Undecided
from verifier.legality import lint, sync
from verifier.legality.shape import require_operands
from verifier.mir.model import Function, Instruction, Reg, level_of
from verifier.mir.snapshot import same_content, snapshot
from verifier.results import NOT_ONE_STEP, Level, Options, Result, Verdict, Violation
from verifier.search.candidates import PreviousStage
from verifier.target.subtarget import Target
from verifier.terms.node import TermContext
from verifier.terms.solver import Solver

_MOST_TERMS = 300_000  # kept from earlier pairs
_SAFE = "safe for every wave"
_SAFE_IN_PART = "the same values for every wave, but not all that changed was checked"


class _Versions(NamedTuple):
    before: Function
    after: Function
    target: Target
    options: Options


class Checker:
    """Checks pairs one at a time, and keeps its work while each goes on from the one before.

    It works on copies, so the functions may be edited between calls. Threads may share one checker,
    and then take turns.
    """

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._solver = Solver(Budget())
        self._last: _Versions | None = None
        self._terms = TermContext(64)
        self._previous = PreviousStage()
        self._needed = 0  # the terms of the first large proof; freeing fewer would only repeat it

    def check(self, before: Function, after: Function, target: Target, options: Options) -> Result:
        """Is `after` a safe rewrite of `before`? Raises only InputError."""
        if "asm" in (before.form, after.form):
            from verifier.driver import assembly

            return assembly.check(before, after, target, options, self._check_as_given)
        return self._check_as_given(before, after, target, options)

    def _check_as_given(
        self, before: Function, after: Function, target: Target, options: Options
    ) -> Result:
        return on_a_deep_stack(
            lambda: self._check_in_turn(before, after, target, options), self._solver.interrupt
        )

    def _check_in_turn(
        self, before: Function, after: Function, target: Target, options: Options
    ) -> Result:
        with self._turn:
            started, solver = time.monotonic(), self._solver
            solver.budget, solver.seconds = Budget(options.timeout), 0.0
            last, self._last = self._last, None  # so that a check which fails leaves nothing behind
            goes_on = (
                last is not None and last.target is target and same_content(last.after, before)
            )
            old = last.after if last and goes_on else snapshot(before)
            versions = _Versions(old, snapshot(after), target, options)
            self._keep_terms(goes_on, target)
            self._terms.age()
            with self._terms.active():
                result = self._judge(versions, goes_on)
            if self._terms.size > _MOST_TERMS / 3:
                self._needed = self._needed or self._terms.size
                if result.verdict is not Verdict.PROVED:  # most came of attempts that failed
                    self._drop_terms(target)
            self._last = versions
            return replace(result, seconds=time.monotonic() - started)

    def _keep_terms(self, goes_on: bool, target: Target) -> None:
        if not goes_on:
            self._terms, self._previous = TermContext(target.wave_size), PreviousStage()
            self._needed = 0
        elif self._terms.size > max(_MOST_TERMS, 1.4 * self._needed):
            self._drop_terms(target)

    def _drop_terms(self, target: Target) -> None:
        self._terms, self._previous.run, self._needed = TermContext(target.wave_size), None, 0

    def _judge(self, versions: _Versions, goes_on: bool) -> Result:
        before, after, target, options = versions
        started = time.thread_time()
        if not goes_on:
            require_operands(before, target)
        require_operands(after, target, None if before.generic else before)
        violations, review = _legality(*versions)
        if options.earlier_passes and review.undecided:
            refusal = Decision(Verdict.UNKNOWN, NOT_ONE_STEP + review.undecided)
            return _result(versions, refusal, (), {"rules": time.thread_time() - started})
        judged = time.thread_time()
        decision = self._decide(versions, violations)
        if options.earlier_passes:
            review = review._replace(undecided=excess(decision.unchecked))
        if not decision.verdict.wrong:
            decision = replace(decision, unchecked=(*decision.unchecked, *review.unchecked))
            if review.undecided is not None and decision.verdict is not Verdict.UNKNOWN:
                decision = replace(decision, verdict=Verdict.UNKNOWN, reason=review.undecided)
        solving = self._solver.seconds
        symbolic = time.thread_time() - judged - solving
        phases = {"rules": judged - started, "symbolic": symbolic, "solver": solving}
        return _result(versions, decision, violations, phases)

    def _decide(self, versions: _Versions, violations: tuple[Violation, ...]) -> Decision:
        first = min(violations, key=lambda x: x.rule not in lint.ENCODING, default=None)
        illegal = first and Decision(Verdict.ILLEGAL, f"{first.rule}: {first.reason}")
        if first and illegal and first.rule in lint.ENCODING:
            return illegal
        try:
            decision = decide(*versions, self._solver, self._previous, bool(violations))
        except RecursionError:
            decision = Decision(Verdict.UNKNOWN, "values are nested too deeply")
        if illegal and decision.verdict is not Verdict.REFUTED:
            decision = illegal
        if self._solver.budget.exhausted and decision.verdict is not Verdict.PROVED:
            return replace(decision, complete=False)
        return decision


def _legality(
    before: Function, after: Function, target: Target, options: Options
) -> tuple[tuple[Violation, ...], sync.Review]:
    rules, passes = options.rules, options.passes
    if level_of(before, after) is not Level.MACHINE:
        return (), sync.Review(None, ())
    if not options.earlier_passes:
        name, established = options.pass_name, options.established
        violations = tuple(lint.introduced(before, after, target, rules, name, established))
        return violations, sync.review(before, after, target, name, rules, established)
    if cause := obstacle(before, after, target, options):
        return (), sync.Review(cause, ())
    if broken := lint.of_step(before, after, target, rules, passes):
        return (), sync.Review(f"AFTER breaks {broken[0].rule}, and some pass may be to blame", ())
    return (), sync.review_step(before, after, target, passes, rules)


def check_pair(before: Function, after: Function, target: Target, options: Options) -> Result:
    """Is `after` a safe rewrite of `before`? Raises only InputError."""
    return Checker().check(before, after, target, options)


def _result(
    versions: _Versions,
    decision: Decision,
    violations: tuple[Violation, ...],
    phases: dict[str, float],
) -> Result:
    before, after, target, options = versions
    partly = decision.unchecked and decision.reason == _SAFE
    reason = _SAFE_IN_PART if partly else decision.reason
    if options.earlier_passes and decision.verdict is Verdict.PROVED:
        reason = f"the ends of the step agree: {reason}"
    if not any(decision.places) and decision.verdict in (Verdict.UNKNOWN, Verdict.BOUNDED):
        decision = replace(decision, places=suspects(before, after, reason))
    if decision.counterexample is not None:
        from verifier.interp.wording import explained

        example = explained(decision.counterexample, before, after, target)
        decision = replace(decision, counterexample=example)
    return Result(
        after.file,
        after.name,
        decision.verdict,
        reason,
        target.llvm,
        target.mcpu,
        options.pass_name,
        changed=instructions_differ(before, after),
        vacuous=decision.vacuous,
        violations=violations,
        hazards=_diagnoses(before, after, target) if decision.verdict is Verdict.REFUTED else (),
        assumptions=tuple(dict.fromkeys((*target.notes, *decision.assumptions))),
        unchecked=decision.unchecked,
        counterexample=decision.counterexample,
        phases=phases,
        complete=decision.complete,
        places=decision.places,
        earlier_passes=options.earlier_passes,
        level=level_of(before, after),
    )


def _diagnoses(before: Function, after: Function, target: Target) -> tuple[str, ...]:
    from verifier.legality.diagnosis import explain

    with suppress(Undecided):
        if level_of(before, after) is Level.MACHINE:
            return tuple(dict.fromkeys(found.rule for found in explain(before, after, target)))
    return ()


def instructions_differ(before: Function, after: Function) -> bool:
    """False if only flags and annotations moved."""
    if before.form == "ir" and before.ir and after.ir:
        return after.form != "ir" or before.ir.body != after.ir.body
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
