"""The cheapest route first. Each round takes only the functions that the one before left open."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from verifier.batch.plans import Finished, PairOutcome, WorkSource
from verifier.compare.findings import ELSEWHERE, Evidence
from verifier.compare.inputs import TwoRuns
from verifier.compare.outputs import CodeDifference, OutputPlan, Outputs
from verifier.compare.pipelines import PipelinePlan, Pipelines

Round = Callable[[str, Sequence[WorkSource]], Iterable[Finished]]  # given what it is doing


def compare(inputs: Sequence[TwoRuns | WorkSource], run: Round) -> list[Finished]:
    """Each input, with one outcome for each of its functions."""
    sources = [Outputs(x.runs) if isinstance(x, TwoRuns) else x for x in inputs]
    first = list(run("comparing outputs", sources))
    cases = [
        (source, _evidence(source, done), done.plan)
        for source, done in zip(sources, first, strict=True)
        if isinstance(source, Outputs)
    ]
    for ends_only, doing in ((False, "checking passes"), (True, "checking against the source")):
        work = [(_pipelines(x, found, ends_only), found, plan) for x, found, plan in cases]
        work = [each for each in work if each[0].functions]
        done = run(doing, [each[0] for each in work]) if work else ()
        for (source, found, plan), finished in zip(work, done, strict=True):
            _add(source, finished, found)
            plan.notes += finished.plan.notes
    outcomes = {id(plan): [x.outcome() for x in found.values()] for _, found, plan in cases}
    return [replace(x, outcomes=tuple(outcomes.get(id(x.plan), ()))) for x in first]


def _evidence(source: Outputs, done: Finished) -> dict[str, Evidence]:
    plan, llvm = done.plan, source.runs[1].llc.version or 0
    if not isinstance(plan, OutputPlan):
        return {}
    differences = dict(plan.functions)
    if plan.elsewhere:
        differences[ELSEWHERE] = CodeDifference(doubt=plan.elsewhere, hopeless=True)
    found = {name: Evidence(done.origin, name, llvm, x) for name, x in differences.items()}
    for outcome in done.outcomes:
        found[outcome.result.function].direct[outcome.history] = _light(outcome)
    return found


def _pipelines(source: Outputs, found: dict[str, Evidence], ends_only: bool) -> Pipelines:
    """Where the codes differ, a shared stage might owe that to a false claim of its own."""
    wanted = [x for x in found.values() if (x.needs_ends if ends_only else x.needs_pipelines)]
    first, second = (
        replace(x, settings=replace(x.settings, merge=not ends_only)) for x in source.runs
    )
    differing = frozenset(x.name for x in wanted if x.codes_differ)
    return Pipelines((first, second), tuple(x.name for x in wanted), differing, ends_only)


def _add(source: Pipelines, done: Finished, found: dict[str, Evidence]) -> None:
    plan = done.plan
    for name in () if source.ends_only else source.functions:
        if isinstance(plan, PipelinePlan):
            found[name].join, found[name].obstacle = plan.joins.get(name), plan.obstacles.get(name)
        else:
            found[name].obstacle = plan.failure or str(plan.error)
    for outcome in done.outcomes:
        number, side = divmod(outcome.history, 2)
        evidence = found[source.functions[number]]
        if source.ends_only:
            evidence.ends[side] = _light(outcome)
        else:
            evidence.steps[side].append(_light(outcome))


def _light(outcome: PairOutcome) -> PairOutcome:
    """Only a wrong pair may be asked for later."""
    return replace(outcome, pair=outcome.pair if outcome.result.verdict.wrong else None, stage=0)
