"""Sets a run against an earlier one's `--json` output.

Results are matched by test, RUN line arguments, function, pass and processor. A pass that runs
several times is counted and not numbered, since a patch can change which of its runs do anything.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from verifier.batch.plans import Finished, Origin, PairOutcome
from verifier.errors import InputError
from verifier.llvm.stages import read_text
from verifier.results import Verdict

SCHEMA = 1

Key = tuple[str, str, str, str | None, str]


@dataclass(slots=True)
class Baseline:
    failing: Counter[Key] = field(default_factory=Counter)
    unproved: Counter[Key] = field(default_factory=Counter)
    proved: Counter[Key] = field(default_factory=Counter)
    broken: set[tuple[str, str]] = field(default_factory=set)  # where llc failed


@dataclass(slots=True)
class BaselineDiff:
    newly_wrong: list[PairOutcome] = field(default_factory=list)
    no_longer_proved: list[PairOutcome] = field(default_factory=list)
    newly_broken: list[Origin] = field(default_factory=list)  # llc fails here, and did not
    known_wrong: int = 0
    fixed: int = 0


def read_baseline(path: str) -> Baseline:
    baseline = Baseline()
    try:
        data = json.loads(read_text(path))
        if data["schema"] != SCHEMA:
            raise InputError(f"schema {data['schema']} is not {SCHEMA}, which we read", path)
        if "error" in data:
            raise InputError(f"the run that wrote this baseline failed: {data['error']}", path)
        for entry in data["results"]:
            test = entry.get("test", entry["file"]), entry.get("run", "")
            key = (*test, entry["function"], entry["pass"], entry["mcpu"])
            verdict = Verdict(entry["verdict"])
            baseline.failing[key] += bool(entry.get("fails", verdict.wrong))
            (baseline.proved if verdict == Verdict.PROVED else baseline.unproved)[key] += 1
        baseline.broken = {(entry["test"], entry["run"]) for entry in data.get("failures", ())}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError("not a baseline: save one with `waveproof batch --json`", path) from None
    return baseline


def compare(baseline: Baseline, sources: Iterable[Finished]) -> BaselineDiff:
    comparison = BaselineDiff()
    failing, unproved = baseline.failing.copy(), baseline.unproved.copy()
    checked = set()
    for source in sources:
        test = source.origin.name, source.origin.run
        had_results = (
            any(key[:2] == test for key in baseline.proved) if source.plan.error else False
        )
        if (source.plan.failure and test not in baseline.broken) or had_results:
            comparison.newly_broken.append(source.origin)
        elif not source.plan.failure:
            checked.add(test)
        for outcome in source.outcomes:
            result = outcome.result
            key = (*test, result.function, result.pass_name, result.mcpu)
            if source.fails(outcome):
                failing[key] -= 1
                if failing[key] < 0:
                    comparison.newly_wrong.append(outcome)
                else:
                    comparison.known_wrong += 1
            if result.verdict != Verdict.PROVED:
                unproved[key] -= 1
                if unproved[key] < 0 and baseline.proved[key]:
                    comparison.no_longer_proved.append(outcome)
    comparison.fixed = sum(n for key, n in failing.items() if n > 0 and key[:2] in checked)
    return comparison
