"""Sets a run against an earlier one's `--json` output.

Results are matched by root, test, RUN line arguments, function, pass and processor. A pass that
runs several times is counted and not numbered, since a patch can change which of its runs do
anything. A merged step, which is always proved, counts for each of its passes.
The root is the folder that was given, which may have moved: see `_match_roots`.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, NamedTuple

from verifier.batch.plans import Finished, Origin, PairOutcome
from verifier.errors import InputError
from verifier.llvm.stages import read_text
from verifier.results import Result, Verdict

SCHEMA = 1

Root = tuple[str, ...]


class InputKey(NamedTuple):
    root: Root | None  # None for one that the baseline lacks
    test: str
    run: str


class ResultKey(NamedTuple):
    input: InputKey
    function: str
    pass_name: str | None
    mcpu: str


class _KnownFault(NamedTuple):
    verdict: Verdict
    rules: frozenset[str]

    def excuses(self, result: Result) -> bool:
        """Not another verdict, nor another broken rule."""
        rules = {violation.rule for violation in result.violations}
        same_rules = result.verdict != Verdict.ILLEGAL or rules <= self.rules
        return result.verdict == self.verdict and same_rules


@dataclass(slots=True)
class Baseline:
    roots: dict[Root, None] = field(default_factory=dict)  # in order
    faults: dict[ResultKey, list[_KnownFault]] = field(default_factory=dict)
    unproved: Counter[ResultKey] = field(default_factory=Counter)
    proved: Counter[ResultKey] = field(default_factory=Counter)
    broken: set[InputKey] = field(default_factory=set)  # unreadable, or llc failed

    def _input(self, entry: dict[str, Any]) -> InputKey:
        test = entry.get("test", entry["file"])
        self.roots[root := _root(entry["file"], test)] = None
        return InputKey(root, test, entry.get("run", ""))

    def add_result(self, entry: dict[str, Any]) -> None:
        key = ResultKey(self._input(entry), entry["function"], entry["pass"], entry["mcpu"])
        verdict = Verdict(entry["verdict"])
        (self.proved if verdict == Verdict.PROVED else self.unproved)[key] += 1
        self.proved.update(key._replace(pass_name=x) for x in entry.get("passes", [])[:-1])
        if entry.get("fails", verdict.wrong):
            fault = _KnownFault(verdict, frozenset(entry.get("rules", ())))
            self.faults.setdefault(key, []).append(fault)
        if entry.get("reason", "").startswith("unreadable: "):
            self.broken.add(key.input)

    def add_failure(self, entry: dict[str, Any]) -> None:
        self.broken.add(self._input(entry))


@dataclass(slots=True)
class BaselineDiff:
    strict: bool = False
    newly_wrong: list[PairOutcome] = field(default_factory=list)
    no_longer_proved: list[PairOutcome] = field(default_factory=list)
    newly_broken: list[Origin] = field(default_factory=list)  # unreadable, or llc fails here
    gone: list[ResultKey] = field(default_factory=list)  # once for each proof with no result now
    known_wrong: int = 0
    fixed: int = 0

    @property
    def undecided(self) -> bool:
        """Does it call for status 3, if nothing is newly wrong?"""
        return bool(self.newly_broken or (self.strict and (self.no_longer_proved or self.gone)))


def read_baseline(path: str) -> Baseline:
    baseline = Baseline()
    try:
        data = json.loads(read_text(path))
        if data["schema"] != SCHEMA:
            raise InputError(f"schema {data['schema']} is not {SCHEMA}, which we read", path)
        if "error" in data:
            raise InputError(f"the run that wrote this baseline failed: {data['error']}", path)
        for entry in data["results"]:
            baseline.add_result(entry)
        for entry in data.get("failures", ()):
            baseline.add_failure(entry)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(
            "not a baseline: save one from the same command with --json", path
        ) from None
    return baseline


def _root(file: str, test: str) -> Root:
    parts = PurePath(file).parts
    return parts[: max(0, len(parts) - len(PurePath(test).parts))]


def _match_roots(now: Collection[Root], then: Collection[Root]) -> dict[Root, Root]:
    """One to one: equal paths, then those that end alike for longest, in order. Paths with nothing
    in common match only if each run has no other."""
    if len(now) == len(then) == 1:
        return dict(zip(now, then, strict=True))
    matched = {root: root for root in now if root in then}
    for length in range(max(map(len, now), default=0), 0, -1):
        taken = set(matched.values())
        free: dict[Root, list[Root]] = {}
        for root in then:
            if root not in taken:
                free.setdefault(root[-length:], []).append(root)
        for root in now:
            if root not in matched and free.get(root[-length:]):
                matched[root] = free[root[-length:]].pop(0)
    return matched


def _keyed(baseline: Baseline, sources: Sequence[Finished]) -> Iterable[tuple[InputKey, Finished]]:
    names = [source.origin.name or source.origin.file for source in sources]
    roots = [_root(source.origin.file, name) for source, name in zip(sources, names, strict=True)]
    pairs = zip(roots, sources, strict=True)
    judged = (root for root, x in pairs if x.outcomes or x.broken or root in baseline.roots)
    matched = _match_roots(dict.fromkeys(judged), baseline.roots)
    for source, root, name in zip(sources, roots, names, strict=True):
        yield InputKey(matched.get(root), name, source.origin.run), source


def compare(baseline: Baseline, sources: Sequence[Finished], strict: bool = False) -> BaselineDiff:
    diff = BaselineDiff(strict)
    faults = {key: list(known) for key, known in baseline.faults.items()}
    proved, unproved = Counter[ResultKey](), Counter[ResultKey]()
    checked = set()
    with_proofs = {key._replace(pass_name=None) for key in baseline.proved}
    for test, source in _keyed(baseline, sources):
        if not source.broken:
            checked.add(test)
        elif test not in baseline.broken:
            diff.newly_broken.append(source.origin)
        for outcome in source.outcomes:
            result = outcome.result
            key = ResultKey(test, result.function, result.pass_name, result.mcpu)
            if source.fails(outcome):
                _judge_fault(diff, outcome, faults.get(key, []))
            (proved if result.verdict == Verdict.PROVED else unproved)[key] += 1
            proved.update(key._replace(pass_name=name) for name in result.earlier_passes)
            worse = result.verdict != Verdict.PROVED and unproved[key] > baseline.unproved[key]
            # A pass that had no result left the function as it was, which needed no proof.
            if worse and key._replace(pass_name=None) in with_proofs:
                diff.no_longer_proved.append(outcome)
    diff.gone = list((baseline.proved - proved - (unproved - baseline.unproved)).elements())
    diff.fixed = sum(
        min(len(known), max(0, baseline.unproved[key] - unproved[key]))
        for key, known in faults.items()
        if key.input in checked
    )
    return diff


def _judge_fault(diff: BaselineDiff, outcome: PairOutcome, known: list[_KnownFault]) -> None:
    """Each known fault excuses one result."""
    excusing = [fault for fault in known if fault.excuses(outcome.result)]
    if excusing:
        known.remove(min(excusing, key=lambda fault: len(fault.rules)))
        diff.known_wrong += 1
    else:
        diff.newly_wrong.append(outcome)
