"""From the results of the rounds to one verdict for each function.

Refinement has a direction, so `proved` needs one of these:

- Each finished code refines the other.
- Both refine one stage: the source, or a later stage that the two compilers have in common.
- One refines such a stage, and the other refines that one.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from verifier.batch.plans import Origin, PairOutcome
from verifier.compare.inputs import SIDES
from verifier.compare.outputs import CodeDifference
from verifier.compare.pipelines import SOURCE
from verifier.results import Result, Verdict

ELSEWHERE = "(outside the functions)"

Steps = list[PairOutcome]


@dataclass(slots=True)
class Evidence:
    """All that is known of one function. Each list is by side."""

    origin: Origin
    name: str
    llvm: int
    difference: CodeDifference
    direct: list[PairOutcome | None] = field(default_factory=lambda: [None, None])  # as AFTER
    join: str | None = None
    obstacle: str | None = None  # why there is none
    steps: tuple[Steps, Steps] = field(default_factory=lambda: ([], []))
    ends: list[PairOutcome | None] = field(default_factory=lambda: [None, None])

    @property
    def codes_differ(self) -> bool:
        """On some wave, for which the source may be undefined."""
        return any(_is(x, Verdict.REFUTED) for x in self.direct)

    @property
    def needs_pipelines(self) -> bool:
        settled = self.difference.same or self.difference.hopeless
        return not settled and not all(_is(x, Verdict.PROVED) for x in self.direct)

    @property
    def needs_ends(self) -> bool:
        """A wave counts only if the source is defined on it."""
        refuted = any(self._first(side, Verdict.REFUTED) for side in (0, 1))
        return self.join is not None and not self._proof() and (refuted or self.codes_differ)

    def outcome(self) -> PairOutcome:
        difference = self.difference
        if difference.same:
            same = self._result(Verdict.PROVED, "the same code")
            return PairOutcome(replace(same, changed=False), self.origin)
        if difference.hopeless:
            return PairOutcome(self._result(Verdict.UNKNOWN, difference.doubt or ""), self.origin)
        every = (*self.steps[1], *self.steps[0], *self.direct, *self.ends)
        if failed := next((x for x in every if x and x.result.internal_error), None):
            return self._refutation() or failed
        proof = self._proof()
        if proof and difference.doubt:
            reason = f"{difference.doubt}; as for its instructions, {proof.result.reason}"
            return PairOutcome(self._result(Verdict.UNKNOWN, reason), self.origin)
        return proof or self._refutation() or self._illegal() or self._undecided()

    def _result(self, verdict: Verdict, reason: str) -> Result:
        mcpu = next((x.result.mcpu for x in self.steps[1]), self.difference.mcpu)
        return Result(self.origin.file, self.name, verdict, reason, self.llvm, mcpu)

    def _unlike(self) -> str:
        """What a wave showed of the two codes, held against each other."""
        side, found = next(
            (n, x) for n, x in enumerate(self.direct) if x and _is(x, Verdict.REFUTED)
        )
        reason = found.result.reason.replace("AFTER", f"the {SIDES[side]}")
        return reason.replace("BEFORE", f"the {SIDES[1 - side]}")

    def _first(self, side: int, verdict: Verdict) -> PairOutcome | None:
        return next((x for x in self.steps[side] if _is(x, verdict)), None)

    def _refines_join(self, side: int) -> bool:
        return self.join is not None and all(_is(x, Verdict.PROVED) for x in self.steps[side])

    def _proof(self) -> PairOutcome | None:
        direct = [x if _is(x, Verdict.PROVED) else None for x in self.direct]
        if direct[0] and direct[1]:
            return self._proved("outputs", "each code refines the other", [direct[0], direct[1]])
        route = "source" if self.join == SOURCE else "stage"
        reason = f"both refine {self.join}" + ", which they share" * (route == "stage")
        if self.codes_differ:
            reason += f", and differ only where it leaves them a choice: {self._unlike()}"
        if self._refines_join(0) and self._refines_join(1):
            return self._proved(route, reason, [*self.steps[0], *self.steps[1]])
        for side, last in enumerate(direct):
            faulty = any(x.result.verdict is Verdict.ILLEGAL for x in self.steps[side])
            if last and self._refines_join(1 - side) and not faulty:
                return self._proved(route, reason, [*self.steps[1 - side], last])
        return None

    def _proved(self, route: str, reason: str, parts: Sequence[PairOutcome]) -> PairOutcome:
        results = [x.result for x in parts]
        result = replace(
            self._result(Verdict.PROVED, reason),
            vacuous=all(x.vacuous for x in results),
            assumptions=tuple(dict.fromkeys(y for x in results for y in x.assumptions)),
            unchecked=tuple(dict.fromkeys(y for x in results for y in x.unchecked)),
            seconds=sum(x.seconds for x in results),
        )
        return PairOutcome(result, self.origin, cached=all(x.cached for x in parts), route=route)

    def _refutation(self) -> PairOutcome | None:
        """The ends lie further apart than any contract foresees, so a wave between them counts only
        if the other side stands the same trial, and a second wave bears it out."""
        for side, outcome in enumerate(self.ends):
            other, guilty = self.ends[1 - side], self._first(side, Verdict.REFUTED)
            if not (outcome and _is(outcome, Verdict.REFUTED)) or _is(other, Verdict.REFUTED):
                continue
            if guilty or (self.codes_differ and _is(other, Verdict.PROVED)):
                result = replace(
                    outcome.result,
                    reason=f"the {SIDES[side]} disagrees with the source: {outcome.result.reason}",
                    pass_name=guilty.result.pass_name if guilty else None,
                    level=(guilty or outcome).result.level,
                )
                return replace(outcome, result=result, route="source", side=SIDES[side])
        return None

    def _illegal(self) -> PairOutcome | None:
        """A rule that both break in the same pass is no difference."""
        broken = [
            {
                (x.result.pass_name, violation.rule): x
                for x in steps
                for violation in x.result.violations
                if _is(x, Verdict.ILLEGAL)
            }
            for steps in self.steps
        ]
        for side in (1, 0):
            for key, outcome in broken[side].items():
                if key not in broken[1 - side]:
                    reason = f"only the {SIDES[side]} breaks a rule: {outcome.result.reason}"
                    result = replace(outcome.result, reason=reason)
                    return replace(outcome, result=result, route="stage", side=SIDES[side])
        return None

    def _undecided(self) -> PairOutcome:
        """The first step that is wrong, or else open, with what is known besides."""
        open_steps = [
            (side, x) for side in (1, 0) for x in self.steps[side] if not _is(x, Verdict.PROVED)
        ]
        open_steps.sort(key=lambda x: not x[1].result.verdict.wrong)
        known = "".join(f"; {fact}" for fact in self._known())
        if not open_steps:
            cause = self.obstacle or "its passes were not checked"
            return PairOutcome(self._result(Verdict.UNKNOWN, cause + known), self.origin)
        side, outcome = open_steps[0]
        step = outcome.result
        state = f"is {step.verdict}" if step.verdict.wrong else "is not proved"
        if step.verdict.wrong and self._first(1 - side, step.verdict):
            state += f", as a pass of the {SIDES[1 - side]} is"
        elif step.verdict is Verdict.REFUTED:
            state += ", though no wave was found on which the output disagrees with the source"
        reason = f"in the {SIDES[side]}, {step.pass_name} {state}: {step.reason}{known}"
        result = replace(step, verdict=Verdict.UNKNOWN, reason=reason, changed=True, vacuous=False)
        result = replace(result, pass_name=None, counterexample=None, violations=(), hazards=())
        return PairOutcome(result, self.origin, side=SIDES[side])

    def _known(self) -> list[str]:
        facts = [f"the {SIDES[x]} refines {self.join}" for x in (1, 0) if self._refines_join(x)]
        for side in (1, 0):
            if _is(self.direct[side], Verdict.PROVED):
                facts.append(f"the {SIDES[side]}'s code refines the {SIDES[1 - side]}'s")
        if self.codes_differ:
            facts.append(
                f"the codes differ, perhaps where the source leaves a choice: {self._unlike()}"
            )
        elif self.difference.obstacle:
            facts.append(f"the codes cannot be compared directly: {self.difference.obstacle}")
        return facts


def _is(outcome: PairOutcome | None, verdict: Verdict) -> bool:
    return outcome is not None and outcome.result.verdict is verdict
