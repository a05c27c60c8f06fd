"""Many results, summed up for a person to read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from verifier.batch.baseline import BaselineDiff
from verifier.batch.conclusions import conclusions
from verifier.batch.plans import Finished, PairOutcome
from verifier.batch.tally import Tally, causes, tally, tally_by_pass
from verifier.report import text
from verifier.report.terminal import counted, paint, plain, table
from verifier.results import Result, Verdict

_CAUSES_SHOWN = 15
_GONE_SHOWN = 20


def outcomes_of(sources: Sequence[Finished]) -> list[PairOutcome]:
    return [outcome for source in sources for outcome in source.outcomes]


def _verdicts(counts: Counter[Verdict]) -> str:
    return ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in Verdict if counts[verdict])


def totals(results: Sequence[Result], noun: str) -> Iterator[str]:
    counts = tally(results)
    if counts.verdicts:
        yield f"{counted(counts.verdicts.total(), noun)}: {_verdicts(counts.verdicts)}"
    if counts.vacuous:
        yield f"{counts.vacuous.total():,} vacuous, counted apart: {_verdicts(counts.vacuous)}"
    if counts.unchanged:
        number, verdicts = counts.unchanged.total(), _verdicts(counts.unchanged)
        yield f"{number:,} with no instruction changed, counted apart: {verdicts}"
    if merged := [len(result.passes) for result in results if result.earlier_passes]:
        yield (
            f"{sum(merged):,} pass runs were merged into {counted(len(merged), 'step')}, whose "
            "ends agree; the stages within a step were not checked"
        )
    if partial := sum(
        result.verdict == Verdict.PROVED and bool(result.unchecked) for result in results
    ):
        yield f"{partial:,} of those proved changed something that was not checked"
    if internal := sum(result.internal_error for result in results):
        yield paint(
            f"{counted(internal, 'internal error')} in waveproof, counted as unknown", "red"
        )


def verdict_table(heading: str, groups: Mapping[str, Tally]) -> Iterator[str]:
    rows: list[list[object]] = [[heading, *Verdict, "share", "vacuous"]]
    for name, counts in groups.items():
        if counts.verdicts or counts.vacuous:
            share = "" if counts.share is None else f"{counts.share:.1%}"
            numbers = [counts.verdicts[verdict] or "." for verdict in Verdict]
            rows.append([name, *numbers, share, counts.vacuous.total() or "."])
    if len(rows) > 1:
        yield ""
        yield from table(rows)


def ranked(heading: str, entries: Sequence[tuple[str, int]], limit: int) -> Iterator[str]:
    if entries:
        yield ""
        yield paint(heading, "bold")
        yield from (f"  {number:6,}  {plain(name)}" for name, number in entries[:limit])
    if len(entries) > limit:
        rest = entries[limit:]
        yield f"  {sum(number for _, number in rest):6,}  {counted(len(rest), 'other')}"


def caveats(results: Sequence[Result], noun: str) -> Iterator[str]:
    """Every assumption, and everything that was not checked."""
    assumed = Counter(fact for result in results for fact in result.assumptions)
    yield from ranked(f"Assumed, in this many {noun}s:", assumed.most_common(), len(assumed))
    left = Counter(what for result in results for what in result.unchecked)
    yield from ranked(f"Not checked, in this many {noun}s:", left.most_common(), len(left))


def _notes(sources: Sequence[Finished]) -> Iterator[str]:
    return map(plain, dict.fromkeys(note for source in sources for note in source.plan.notes))


def _unchecked(sources: Sequence[Finished]) -> Iterator[str]:
    if unchecked := dict.fromkeys(what for source in sources for what in source.plan.unchecked):
        yield f"Not checked: {', '.join(unchecked)}."


def remarks(sources: Sequence[Finished]) -> Iterator[str]:
    yield from _notes(sources)
    yield from _unchecked(sources)


def of_passes(sources: Sequence[Finished]) -> Iterator[str]:
    outcomes = outcomes_of(sources)
    results = [outcome.result for outcome in outcomes]
    if not results:
        return
    for source in sources:
        first: dict[int, Result] = {}
        for outcome in source.outcomes:
            if outcome.result.verdict.wrong:
                first.setdefault(outcome.history, outcome.result)
        for result in first.values():
            yield ""
            yield paint(f"First faulty pass: {result.pass_name}, in {result.file}", "red")
            yield from text.full(result)
    yield from caveats(results, "result")
    yield ""
    yield from _notes(sources)
    yield from totals(results, "step" if any(x.earlier_passes for x in results) else "pass run")
    yield from _unchecked(sources)
    yield from (line for x in sources for each in conclusions(x) for line in text.closing(each))


def of_batch(sources: Sequence[Finished]) -> Iterator[str]:
    outcomes = outcomes_of(sources)
    results = [outcome.result for outcome in outcomes]
    yield from verdict_table("pass", tally_by_pass(results, "(none)"))
    heading = "Causes of unknown and bounded:"
    yield from ranked(heading, causes(r for r in results if not r.vacuous), _CAUSES_SHOWN)
    yield from ranked("The same, of vacuous results:", causes(r for r in results if r.vacuous), 5)
    skipped = Counter(skip.reason for source in sources for skip in source.plan.skipped)
    yield from ranked("Skipped:", skipped.most_common(), len(skipped))
    yield from caveats(results, "result")
    yield ""
    yield from remarks(sources)
    yield from totals(results, "result")
    if ends := [each.proved for source in sources for each in conclusions(source)]:
        yield f"{sum(ends):,} of {counted(len(ends), 'function')} proved from source to final code"
    if cached := sum(outcome.cached for outcome in outcomes):
        yield f"{cached:,} from the cache"
    if failures := sum(source.plan.failure is not None for source in sources):
        yield f"{counted(failures, 'run')} of llc failed"
    if cases := [source for source in sources if source.plan.accepted and source.outcomes]:
        met = sum(source.as_expected for source in cases)
        line = f"{met:,} of {counted(len(cases), 'case')} got the expected verdict"
        yield paint(line, "green" if met == len(cases) else "red")


def of_comparison(comparison: BaselineDiff, sources: Sequence[Finished]) -> Iterator[str]:
    source_of = {source.origin: source for source in sources}
    lists = {"newly wrong": comparison.newly_wrong, "no longer proved": comparison.no_longer_proved}
    yield ""
    yield paint("Against the baseline:", "bold")
    for heading, outcomes in lists.items():
        yield f"  {len(outcomes):,} {heading}"
        yield from (f"    {text.batch_line(source_of[o.origin], o)}" for o in outcomes)
    if comparison.newly_broken:
        yield f"  {len(comparison.newly_broken):,} newly unreadable, or on which llc newly fails"
        yield from (plain(f"    {o.file} {o.run}".rstrip()) for o in comparison.newly_broken)
    if comparison.gone:
        yield f"  {len(comparison.gone):,} proved then, with no result now"
        yield from (plain(f"    {text.gone(key)}") for key in comparison.gone[:_GONE_SHOWN])
    if len(comparison.gone) > _GONE_SHOWN:
        yield f"    and {len(comparison.gone) - _GONE_SHOWN:,} more; --json lists all"
    yield f"  {comparison.known_wrong:,} wrong already, {comparison.fixed:,} no longer wrong"
