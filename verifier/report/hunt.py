"""What `reduce` and `hunt` print."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from verifier.batch.cases import AFTER, SOURCE
from verifier.batch.tally import causes
from verifier.hunt.alarms import FoundFault
from verifier.hunt.batches import Failed
from verifier.hunt.campaign import Hunt
from verifier.reduce.search import Reduction
from verifier.report import bug, data, text
from verifier.report.summary import caveats
from verifier.report.terminal import counted, paint, paint_verdict, plain
from verifier.results import Verdict

_CAUSES_SHOWN = 5
_STYLES = {"-": "green", "+": "red"}  # the colours of BEFORE and AFTER in a counterexample


def of_reduction(reduction: Reduction, folder: Path) -> Iterator[str]:
    wrong = reduction.wrong
    yield from text.full(wrong.result)
    yield ""
    if reduction.is_of_source:
        yield from map(plain, [*reduction.source.splitlines(), ""])
    for line in bug.body_diff(wrong.before, wrong.after):
        yield paint(line, _STYLES[line[0]]) if line[0] in _STYLES else plain(line)
    how = (
        "llc made each AFTER"
        if reduction.command or reduction.source
        else "both versions were edited"
    )
    late = "" if reduction.finished else "; time ran out (--seconds)"
    yield ""
    yield (
        f"{counted(reduction.original, 'instruction')} came down to {reduction.size}"
        f" in {counted(reduction.tried, 'step')} ({how}{late})"
    )
    yield plain(f"wrote {folder}: {', '.join(sorted(path.name for path in folder.iterdir()))}")


def fault_line(fault: FoundFault) -> str:
    result = fault.reduction.wrong.result
    beside = "".join(f" [{caveat}]" for caveat in text.caveats(result))
    words = f"{text.context(result)}: {result.reason}{beside}"
    return f"{paint_verdict(result.verdict, 7)} {plain(words)}"


def crash_report(crash: Failed) -> str:
    return f"{shlex.join(['llc', *crash.arguments, '-o', '-', crash.file])}\n\n{crash.message}\n"


def summary(hunt: Hunt, cases: Sequence[Path], crashes: Sequence[Path]) -> Iterator[str]:
    changed = [result for result in hunt.results if result.changed or result.verdict.wrong]
    found = {verdict: sum(r.verdict == verdict for r in changed) for verdict in Verdict}
    verdicts = ", ".join(f"{number:,} {verdict}" for verdict, number in found.items() if number)
    made = f"{counted(hunt.generated, 'function')} of {'IR' if hunt.aim.from_ir else 'MIR'}"
    yield (
        f"{made}, seed {hunt.aim.seed}: {counted(len(changed), 'rewrite')}"
        + f" ({verdicts})" * bool(changed)
    )
    if hunt.aim.screens:
        yield f"  {hunt.tested:,} agree with their source on a few waves: tested, not proved"
    for cause, number in hunt.untested.most_common(_CAUSES_SHOWN):
        yield plain(f"  {number:,} not tested: {cause}")
    if hunt.repeated:
        yield f"  {counted(hunt.repeated.total(), 'alarm')} of known faults (--known)"
    if hunt.refused:
        yield plain(
            f"llc refused {len(hunt.refused):,} of them, such as: {hunt.refused[0].message}"
        )
    for cause, number in causes(hunt.results)[:_CAUSES_SHOWN]:
        yield plain(f"  {number:,} undecided: {cause}")
    yield from (plain(f"  work was lost: {cause}") for cause in dict.fromkeys(hunt.lost))
    yield from caveats(changed, "rewrite")
    yield paint(counted(len(hunt.faults), "distinct fault"), "bold")
    for fault, folder in zip(hunt.faults, cases, strict=True):
        length = counted(fault.reduction.size, "instruction")
        yield plain(f"  {folder}: {length}, {counted(fault.alarms, 'alarm')}")
        yield f"    {fault_line(fault)}"
    if hunt.crashes:
        yield paint(f"{counted(len(hunt.crashes), 'way')} in which llc failed", "bold")
    for (key, crash), folder in zip(hunt.crashes.items(), crashes, strict=True):
        yield plain(f"  {folder}: {counted(hunt.crashed[key], 'function')}")
        yield plain(f"    {crash.message}")


def _shown(fault: FoundFault) -> str:
    return SOURCE if fault.reduction.is_of_source else AFTER


def document(hunt: Hunt, cases: Sequence[Path], crashes: Sequence[Path]) -> data.Data:
    """One result for each distinct fault."""
    changed = [result for result in hunt.results if result.changed or result.verdict.wrong]
    return data.document(
        [
            data.result_data(fault.reduction.wrong.result)
            | {"file": str(folder / _shown(fault)), "case": str(folder), "alarms": fault.alarms}
            | {
                "mattr": fault.target.mattr,
                "flags": list(fault.reduction.flags),
                "traits": sorted(fault.traits),
            }
            for fault, folder in zip(hunt.faults, cases, strict=True)
        ],
        crashes=[
            {"file": str(folder / crash.file), "message": crash.message, "count": hunt.crashed[key]}
            for (key, crash), folder in zip(hunt.crashes.items(), crashes, strict=True)
        ],
        summary={
            "seed": hunt.aim.seed,
            "generated": hunt.generated,
            "refused": len(hunt.refused),
            "verdicts": {v.value: sum(r.verdict == v for r in changed) for v in Verdict},
            "causes": dict(causes(hunt.results)),
            "tested": hunt.tested,
            "untested": dict(hunt.untested.most_common()),
            "known": hunt.repeated.total(),
            "lost": hunt.lost,
            **data.caveat_counts(hunt.results),
        },
    )
