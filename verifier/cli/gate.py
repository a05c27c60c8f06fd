"""How a run of many checks ends: its baseline, its reports and its exit status."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from verifier.batch.baseline import Baseline, BaselineDiff, compare, read_baseline
from verifier.batch.plans import Finished
from verifier.cli import output
from verifier.errors import InputError
from verifier.report import data, summary


@dataclass(frozen=True, slots=True)
class Gate:
    baseline: Baseline | None
    strict: bool
    junit: str | None
    as_json: bool

    @classmethod
    def open(cls, baseline: str | None, strict: bool, junit: str | None, as_json: bool) -> Gate:
        """Before the work starts, so that a bad path costs none."""
        if strict and baseline is None:
            raise InputError("--strict needs --baseline FILE")
        if junit is not None:
            output.require_writable(junit)
        return cls(None if baseline is None else read_baseline(baseline), strict, junit, as_json)

    def close(
        self, sources: Sequence[Finished], summed_up: Callable[[Sequence[Finished]], Iterable[str]]
    ) -> int:
        """Writes the reports, and gives the exit status."""
        diff = compare(self.baseline, sources, self.strict) if self.baseline else None
        if self.junit:
            from verifier.report.junit import junit

            output.write_file(self.junit, junit(sources, diff))
        if self.as_json:
            output.print_json(data.run_document(sources, diff))
        else:
            output.say(summed_up(sources))
            output.say(summary.of_comparison(diff, sources) if diff else ())
        output.warn_of_internal_errors(each.result for each in summary.outcomes_of(sources))
        return _status(sources, diff)


def _status(sources: Sequence[Finished], diff: BaselineDiff | None) -> int:
    status = output.run_status(sources)
    if diff is None:
        return status
    if diff.newly_wrong:
        return output.WRONG
    if diff.undecided or any(x.result.internal_error for x in summary.outcomes_of(sources)):
        return output.UNDECIDED
    return status if status == output.UNUSABLE else output.PROVED
