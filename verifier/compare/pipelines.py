"""The later rounds: each compiler's passes, from the last stage that the two have in common."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path

from verifier.batch.compilations import UNEXPLAINED_CHANGE, LlcRun
from verifier.batch.jobs import TextPair
from verifier.batch.plans import Item, WorkPlan
from verifier.compare.inputs import SIDES, TwoRuns
from verifier.compare.reader import OutputReader
from verifier.contracts.finished import as_selected
from verifier.errors import InputError, Undecided
from verifier.llvm.loader import Loader
from verifier.llvm.pipeline import is_mir
from verifier.llvm.stages import LogSpan, Version, text_of
from verifier.mir.model import Imm, Operand, Reg
from verifier.results import Level

SOURCE = "the source"
_READER = "the reading of the input"
_OF_THE_TARGET = ("target-cpu", "target-features", "frame-pointer")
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
        ends = [_Ends(run, scratch / side) for run, side in zip(runs, SIDES, strict=True)]
        for number, name in enumerate(self.functions):
            both = [each.get(name, []) for each in by_name]
            shared = 0 if name in self.from_source or self.ends_only else _shared(*both)
            obstacle = _obstacle(plans, both, shared, whole) or _gap(plans, name, both, ends)
            if obstacle:
                plan.obstacles[name] = obstacle
                continue
            last = both[0][shared - 1].pair if shared else None
            plan.joins[name] = f"the stage after {last.options.pass_name}" if last else SOURCE
            for side, items in enumerate((both[0], [*_link(*both), *both[1]])):
                chosen = ends[side].of(items) if self.ends_only else items[shared:]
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


def _gap(plans: list[WorkPlan], name: str, both: list[list[Item]], ends: list[_Ends]) -> str | None:
    """Why the steps do not lead all the way from one source to both outputs."""
    chains = (x for plan in plans for x in plan.chains.values() if x.function == name)
    if any(UNEXPLAINED_CHANGE in x.gaps for x in chains):
        return UNEXPLAINED_CHANGE
    pairs = [[x.pair for x in items if x.pair] for items in both]
    for own, other, end in zip(pairs, reversed(pairs), ends, strict=True):
        last, pair = (own[-1].after, own[-1]) if own else (other[0].before, other[0])
        if not end.is_output(last, pair.target.loader()):
            return "the stages that llc prints do not end in its output"
    ours, theirs = (_attributes(x[0] if x else y[0]) for x, y in (pairs, pairs[::-1]))
    if unlike := dict(ours.items() ^ theirs.items()):
        return f"the two compilers read it with different attributes: {min(unlike)}"
    return None


def _attributes(pair: TextPair) -> dict[str, str]:
    """llc turns some of its options into attributes, and so changes what the source means."""
    ir = pair.target.loader().ir_of(pair.before)
    return {key: x for key, x in (ir.attributes if ir else {}).items() if key not in _OF_THE_TARGET}


def _link(ours: list[Item], theirs: list[Item]) -> Iterator[Item]:
    """The step from the source as the first compiler reads it to the second's reading of it."""
    one, other = (items[0].pair if items else None for items in (ours, theirs))
    if one and other and _reading(one) != _reading(other):
        options = replace(other.options, pass_name=_READER, earlier_passes=())
        yield replace(theirs[0], pair=TextPair(one.before, other.before, other.target, options))


def _reading(pair: TextPair) -> str:
    ir = pair.target.loader().ir_of(pair.before) if pair.before.form == "ir" else None
    return ir.body if ir else text_of(pair.before.text)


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


class _Ends:
    def __init__(self, run: LlcRun, scratch: Path) -> None:
        self._reader = OutputReader(run, scratch)

    @cached_property
    def _finished(self) -> dict[str, Version]:
        return self._reader.finished_versions()

    def is_output(self, last: Version, loader: Loader) -> bool:
        """It comes from another run of llc, which must have gone the same way."""
        if last.form == "ir":
            return self._reader.prints_mir
        if (version := self._finished.get(last.name)) is None or last.form != "dump":
            return version is not None and version.text == last.text
        try:
            return _outline(loader, version) == _outline(loader, last)
        except (InputError, Undecided):
            return False

    def of(self, items: list[Item]) -> Iterator[Item]:
        """IR is held against the YAML form, which says where the arguments are."""
        first, last = (items[0].pair, items[-1].pair) if items else (None, None)
        if first is None or last is None:
            return
        licence = next((x.licence for x in items if x.licence), "")
        if first.before.form != "ir" or last.after.form == "ir":
            yield replace(items[-1], pair=replace(last, before=first.before), licence=licence)
        elif version := self._finished.get(last.after.name):
            code = self._reader.load(version)
            after = code.rewritten(as_selected(code.function))
            options = replace(last.options, pass_name=None, earlier_passes=())
            yield Item(TextPair(first.before, after, last.target, options), licence=licence)


def _outline(loader: Loader, version: Version) -> list[tuple[str | int, ...]]:
    """What the debug form and the YAML form spell alike."""

    def word(x: Operand) -> str | int:
        if isinstance(x, Imm):
            return x.value
        return x.name if isinstance(x, Reg) and not x.virtual else ""

    return [(x.opcode, *map(word, x.operands)) for x in loader.parse(version).instructions()]
