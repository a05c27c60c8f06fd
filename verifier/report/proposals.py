"""Proposed rewrites and the audit of a guard, as text and as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from verifier.batch.plans import Skip
from verifier.batch.proposals import Judged
from verifier.report import data, summary, text
from verifier.report.terminal import counted, paint, paint_verdict, plain, table
from verifier.results import Verdict
from verifier.rewrites.build import label
from verifier.rewrites.catalogue import line_of

_IN_FULL = 3  # counterexamples that an audit prints
_LISTED = 20


@dataclass(frozen=True, slots=True)
class SiteEntry:
    """A judged site, and where it was written."""

    judged: Judged
    case: Path | None = None
    dump: Path | None = None


def _name(judged: Judged) -> str:
    site = judged.proposal.site
    line = line_of(judged.proposal.survey, site.position)
    return f"{site.form} {site.register} at {label(site.position)} (line {line}): {site.summary}"


def site_line(entry: SiteEntry) -> Iterator[str]:
    result, decision = entry.judged.result, entry.judged.proposal.decision
    ruling = "" if decision is None else "allowed   " if decision.allowed else "forbidden "
    remarks = [*result.hazards, *["vacuous"] * result.vacuous]
    suffix = f" [{', '.join(remarks)}]" if remarks else ""
    yield f"  {paint_verdict(result.verdict, 7)} {ruling}{plain(_name(entry.judged) + suffix)}"
    if result.verdict != Verdict.PROVED:
        yield f"          {text.reason(result)}"
    yield from text.caveat_lines(result, 10)


def in_full(entry: SiteEntry) -> Iterator[str]:
    yield ""
    yield paint(f"{entry.judged.result.file}: {_name(entry.judged)}", "bold")
    yield from text.full(entry.judged.result)
    yield from text.replay_hint(entry.dump)
    if entry.case:
        yield f"  {paint('case'.ljust(10), 'bold')} {plain(str(entry.case))}"


def closing(
    entries: Sequence[SiteEntry], guard: str | None, skipped: Sequence[Skip]
) -> Iterator[str]:
    results = [entry.judged.result for entry in entries]
    if guard is not None:
        yield from _audit(entries, guard)
    else:
        wrong = [entry for entry in entries if entry.judged.result.verdict.wrong]
        yield from in_full(wrong[0]) if wrong else ()
        if len(wrong) > 1:
            yield ""
            yield "To see another counterexample, name its site with --register, --at and --form."
    yield from summary.caveats(results, "site")
    yield ""
    yield from map(text.skip_line, skipped)
    yield from summary.totals(results, "site")


def _audit(entries: Sequence[SiteEntry], guard: str) -> Iterator[str]:
    wrong = [entry for entry in entries if entry.judged.allowed_but_wrong]
    missed = [entry for entry in entries if entry.judged.forbidden_but_safe]
    yield ""
    yield paint(f"Allowed but wrong: {counted(len(wrong), 'site')}", "red" if wrong else "bold")
    yield from _listed(wrong)
    for entry in wrong[:_IN_FULL]:
        yield from in_full(entry)
    yield ""
    yield paint(f"Forbidden but safe: {counted(len(missed), 'site')}", "bold")
    yield from _listed(missed)
    yield from summary.ranked("Safe sites that each reason forbids:", _costs(missed), _LISTED)
    yield ""
    counts = _counts(entries)
    rows = [[ruling, *(n or "." for n in row.values())] for ruling, row in counts.items()]
    yield from table([[guard, *Verdict], *rows])


def _listed(entries: Sequence[SiteEntry]) -> Iterator[str]:
    for entry in entries[:_LISTED]:
        result, decision = entry.judged.result, entry.judged.proposal.decision
        why = f" [{', '.join(decision.reasons)}]" if decision and decision.reasons else ""
        yield plain(f"  {result.file}: {result.function}: {_name(entry.judged)}{why}")
    if len(entries) > _LISTED:
        yield f"  and {len(entries) - _LISTED:,} more; --json lists all"


def _costs(missed: Sequence[SiteEntry]) -> list[tuple[str, int]]:
    decisions = (entry.judged.proposal.decision for entry in missed)
    return Counter(name for d in decisions if d for name in d.reasons).most_common()


def _counts(entries: Sequence[SiteEntry]) -> dict[str, dict[str, int]]:
    counts = {ruling: {v.value: 0 for v in Verdict} for ruling in ("allowed", "forbidden")}
    for entry in entries:
        if decision := entry.judged.proposal.decision:
            counts["allowed" if decision.allowed else "forbidden"][entry.judged.result.verdict] += 1
    return counts


def document(entries: Sequence[SiteEntry], guard: str | None, skipped: Sequence[Skip]) -> data.Data:
    found = data.document(list(map(_entry_data, entries)), list(map(data.skip_data, skipped)))
    if guard is not None:
        found["audit"] = {
            "guard": guard,
            "allowed_but_wrong": sum(entry.judged.allowed_but_wrong for entry in entries),
            "forbidden_but_safe": sum(entry.judged.forbidden_but_safe for entry in entries),
            **_counts(entries),
        }
    return found


def _entry_data(entry: SiteEntry) -> data.Data:
    judged, proposal = entry.judged, entry.judged.proposal
    site, decision = proposal.site, proposal.decision
    found = data.result_data(judged.result)
    found["case"] = entry.case.name if entry.case else None
    found["site"] = {
        "kind": proposal.subject.choice.kind,
        "form": site.form,
        "register": site.register,
        "at": label(site.position),
        "line": line_of(proposal.survey, site.position),
        "summary": site.summary,
    }
    if decision is not None:
        disagreements = {
            "allowed-but-wrong": judged.allowed_but_wrong,
            "forbidden-but-safe": judged.forbidden_but_safe,
        }
        found["guard"] = {
            "allowed": decision.allowed,
            "reasons": list(decision.reasons),
            "disagreement": next((name for name, holds in disagreements.items() if holds), None),
        }
    return found
