"""The later rounds: each compiler's passes, from the last stage that the two have in common."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from verifier.batch.compilations import LlcRun
from verifier.batch.plans import Item, WorkPlan
from verifier.compare.inputs import SIDES, TwoRuns
from verifier.errors import InputError
from verifier.llvm.pipeline import is_mir
from verifier.llvm.stages import LogSpan, Version, text_of
from verifier.results import Level

SOURCE = "the source"
_FILE_NAME = re.compile(r"^(?:; ModuleID|source_filename) = .*", re.MULTILINE)


@dataclass(slots=True)
class PipelinePlan(WorkPlan):
    """An item's `history` is odd if it is of the second compiler."""

    joins: dict[str, str] = field(default_factory=dict)  # by function: where both items start
    obstacles: dict[str, str] = field(default_factory=dict)  # for the others


@dataclass(frozen=True, slots=True)
class Pipelines(TwoRuns):
    functions: tuple[str, ...] = ()
    from_source: frozenset[str] = frozenset()  # those that may not start at a shared stage
    ends_only: bool = False  # one pair for each side: the source and the finished code

    def plan(self, scratch: Path) -> WorkPlan:
        runs = self.prepared(scratch)[0]
        plans = [_compiled(run, scratch / side) for run, side in zip(runs, SIDES, strict=True)]
        by_name = [_by_function(each) for each in plans]
        whole = is_mir(runs[0].path, runs[0].arguments) or not any(x.unchecked for x in plans)
        plan = PipelinePlan(notes=[note for each in plans for note in each.notes])
        for number, name in enumerate(self.functions):
            both = [each.get(name, []) for each in by_name]
            shared = 0 if name in self.from_source or self.ends_only else _shared(*both)
            if obstacle := _obstacle(plans, both, shared, whole):
                plan.obstacles[name] = obstacle
                continue
            last = both[0][shared - 1].pair if shared else None
            plan.joins[name] = f"the stage after {last.options.pass_name}" if last else SOURCE
            for side, items in enumerate(both):
                chosen = _ends(items) if self.ends_only else items[shared:]
                plan.items += (replace(x, history=2 * number + side, silent=False) for x in chosen)
        return plan


def _compiled(run: LlcRun, scratch: Path) -> WorkPlan:
    try:
        return replace(run, settings=replace(run.settings, start=Level.IR)).plan(scratch)
    except InputError as error:
        return WorkPlan(failure=error.cause)


def _by_function(plan: WorkPlan) -> dict[str, list[Item]]:
    found: dict[str, list[Item]] = {}
    for item in plan.items:
        if item.pair:
            found.setdefault(item.pair.after.name, []).append(item)
    return found


def _obstacle(
    plans: list[WorkPlan], both: list[list[Item]], shared: int, whole: bool
) -> str | None:
    if failure := next((x.failure for x in plans if x.failure), None):
        return f"with the dump flags, {failure}"
    if not any(both):
        skips = (x.detail or x.reason for plan in plans for x in plan.skipped)
        return next(skips, "llc prints no stage of it")
    if not (whole or shared):
        return "llc does not print the stages before the first that differs"
    if shared == len(both[0]) == len(both[1]):
        return "every pass makes the same of it, and yet the outputs differ"
    return None


def _shared(ours: list[Item], theirs: list[Item]) -> int:
    """How many steps the two have in common, from the first on."""

    @cache
    def text(source: str | LogSpan) -> str:
        return _FILE_NAME.sub("", text_of(source))

    def alike(a: Version, b: Version) -> bool:
        facts = (a.facts.info, a.facts.frame) == (b.facts.info, b.facts.frame)
        return facts and text(a.text) == text(b.text)

    for count, (one, other) in enumerate(zip(ours, theirs, strict=False)):
        a, b = one.pair, other.pair
        if not (a and b and (a.target, a.options) == (b.target, b.options)):
            return count
        if not (alike(a.before, b.before) and alike(a.after, b.after)):
            return count
    return min(len(ours), len(theirs))


def _ends(items: list[Item]) -> Iterator[Item]:
    if items and (first := items[0].pair) and (last := items[-1].pair):
        yield replace(items[-1], pair=replace(last, before=first.before))
