"""What `compare` found, for a person to read: only what is left to review, then the totals."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from verifier.batch.plans import Finished
from verifier.report import summary, text
from verifier.report.terminal import counted, paint, plain
from verifier.results import Verdict

_ROUTES = {
    "outputs": "each code refines the other",
    "stage": "both refine a stage that they share",
    "source": "both refine the source",
}


def report(sources: Sequence[Finished]) -> Iterator[str]:
    for source in sources:
        yield from _left_to_review(source)
    outcomes = summary.outcomes_of(sources)
    differing = [x.result for x in outcomes if x.result.changed]
    routes = Counter(
        _ROUTES[x.route] for x in outcomes if x.result.verdict is Verdict.PROVED and x.route
    )
    yield from summary.ranked("Proved, since:", routes.most_common(), len(routes))
    skipped = Counter(skip.reason for source in sources for skip in source.plan.skipped)
    yield from summary.ranked("Not compared:", skipped.most_common(), len(skipped))
    yield from summary.caveats(differing, "function")
    yield ""
    yield from summary.remarks(sources)
    yield f"{counted(len(outcomes) - len(differing), 'function')} with the same code"
    yield from summary.totals(differing, "difference")
    changed = {
        x.origin.file for x in sources if x.broken or any(y.result.changed for y in x.outcomes)
    }
    left = {x.origin.file for x in sources if x.broken or x.verdict not in (None, Verdict.PROVED)}
    if changed:
        yield f"{len(left):,} of {counted(len(changed), 'changed file')} left to review"


def _left_to_review(source: Finished) -> Iterator[str]:
    origin, plan = source.origin, source.plan
    results = [x.result for x in source.outcomes if x.result.verdict is not Verdict.PROVED]
    failure = plan.failure or (plan.error and plan.error.cause)
    if results or failure:
        where = f"{origin.file}:{origin.line}" if origin.line else origin.file
        yield paint(where, "bold") + plain(f" {origin.run}".rstrip())
        yield from [plain(f"  {failure}")] * bool(failure)
        yield from (f"  {line}".rstrip() for result in results for line in text.full(result))
