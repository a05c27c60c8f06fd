"""Plans sources and checks their pairs on many processes, and hands results back in order.

A source is planned only when the workers run short of checks, so few logs exist at a time. The
cache is read while planning and written here, which keeps it on this machine under Dask too.
"""

from __future__ import annotations

import contextlib
import itertools
import resource
import shutil
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from verifier.batch import ends, steps
from verifier.batch.cache import Cache, KeyMaker, size_limit
from verifier.batch.jobs import CheckReply, Job, check_job
from verifier.batch.plans import Finished, Item, PairOutcome, WorkPlan, WorkSource
from verifier.batch.pool import Pool, Task, TaskEvent, Worker
from verifier.batch.snapshots import Snapshots
from verifier.errors import InputError
from verifier.llvm import names
from verifier.results import Result, Verdict

_SMALLEST_SHARE = 1 << 19  # bytes of MIR worth a worker of their own
_LARGEST_SHARE = 1 << 25
_JOBS_PER_WORKER = 8  # at most, of one source: each job parses the module of IR anew
_LOOKAHEAD = 256  # sources that may finish while an earlier one holds up the output


class Checkers(Protocol):
    """Where checks run: the local pool, or a cluster."""

    @property
    def size(self) -> int: ...

    @property
    def hungry(self) -> bool: ...

    def submit(self, task: Task, first: bool = False) -> None: ...

    def poll(self, timeout: float | None = None) -> Iterator[TaskEvent]: ...


@dataclass(slots=True)
class _Work:
    source: WorkSource
    scratch: Path
    plan: WorkPlan | None = None
    outcomes: list[PairOutcome] = field(default_factory=list)
    shown: int = 0  # items that have been handed back
    keys: KeyMaker | None = None  # for the parts of steps that were split
    untested: int | None = None  # functions whose ends are being tested, once all steps are done

    @property
    def share_done(self) -> float:
        items = self.plan.items if self.plan else []
        return sum(item.answer is not None for item in items) / max(len(items), 1)


def run(
    sources: Iterable[WorkSource],
    workers: int,
    scheduler: str | None = None,
    progress: Callable[[float], None] | None = None,
    spare: Worker | None = None,
) -> Iterator[PairOutcome | Finished]:
    """Each source's outcomes in order, then its `Finished`. `progress` gets the sources done."""
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="waveproof-")))
        checkers: Checkers = stack.enter_context(pool := Pool(workers, spare))
        if scheduler:
            checkers = stack.enter_context(_cluster(scheduler))
        runner = _Runner(iter(sources), pool, checkers, Snapshots(scratch), scratch, progress)
        stack.callback(runner.trim_caches, size_limit())
        yield from runner.run()


def _cluster(address: str) -> contextlib.AbstractContextManager[Checkers]:
    try:
        from verifier.batch.cluster import Cluster
    except ImportError:
        raise InputError("--scheduler needs Dask: install waveproof's 'dask' extra") from None
    return Cluster(address)


def run_all(
    sources: Iterable[WorkSource], workers: int, spare: Worker | None = None
) -> list[Finished]:
    return [event for event in run(sources, workers, spare=spare) if isinstance(event, Finished)]


@dataclass(slots=True)
class _Runner:
    sources: Iterator[WorkSource]
    pool: Pool
    checkers: Checkers
    snapshots: Snapshots
    scratch: Path
    progress: Callable[[float], None] | None
    active: deque[_Work] = field(default_factory=deque)
    started: int = 0
    caches: dict[str, Cache] = field(default_factory=dict)  # by folder

    def run(self) -> Iterator[PairOutcome | Finished]:
        handlers: dict[object, Callable[[TaskEvent], None]] = {
            plan_source: self._planned,
            check_job: self._checked,
            ends.test_ends: self._tested,
        }
        while self._start_sources():
            for event in self._events():
                handlers[event.task.function](event)
                yield from self._ready()
            if self.progress:
                done = self.started - len(self.active)
                self.progress(done + sum(work.share_done for work in self.active))

    def trim_caches(self, limit: int) -> None:
        for cache in self.caches.values():
            cache.trim(limit)

    def _events(self) -> Iterator[TaskEvent]:
        if self.checkers is self.pool:
            return self.pool.poll()
        pause = 0.0 if self.pool.load else 0.05
        return itertools.chain(self.pool.poll(0.05), self.checkers.poll(pause))

    def _start_sources(self) -> bool:
        """False once all is done. A worker may still be winding up when none is active."""
        while self.pool.hungry and self.checkers.hungry and len(self.active) < _LOOKAHEAD:
            source = next(self.sources, None)
            if source is None:
                return bool(self.active)
            self.started += 1
            self.active.append(work := _Work(source, self.scratch / str(self.started)))
            self.snapshots.take(source.settings)
            argument = (source, work.scratch, self.snapshots.digests)
            self.pool.submit(Task(plan_source, argument, source.patience(), work))
        return True

    def _planned(self, event: TaskEvent) -> None:
        work: _Work = event.task.tag
        if event.ending is None:
            work.plan = event.item
            for items in _shares(event.item.items, self.checkers.size):
                self._submit(work, items)
            self._split(work, list(event.item.items))
        elif work.plan is None:
            work.plan = WorkPlan(error=event.ending.error, failure=event.ending.lost)

    def _submit(self, work: _Work, items: list[Item], first: bool = False) -> None:
        pairs = tuple(self.snapshots.relocated(item.pair) for item in items if item.pair)
        job = Job(pairs, work.source.settings.memory_limit)
        self.checkers.submit(Task(check_job, job, job.patience, (work, deque(items))), first)

    def _split(self, work: _Work, items: list[Item]) -> None:
        """Each merged step that was not proved gives way to its parts."""
        for item in filter(steps.must_split, items):
            assert work.plan is not None
            parts = steps.split(item)
            at = next(n for n, other in enumerate(work.plan.items) if other is item)
            work.plan.items[at : at + 1] = parts
            if folder := work.source.settings.cache:
                work.keys = work.keys or KeyMaker(self.snapshots.digests)
                _look_up(parts, Cache(folder), work.keys)
            if waiting := [part for part in parts if part.answer is None]:
                self._submit(work, waiting, first=True)
            self._split(work, parts)

    def _checked(self, event: TaskEvent) -> None:
        work, waiting = event.task.tag
        if waiting:
            self._answer(event, item := waiting.popleft())
            self._split(work, [item])

    def _answer(self, event: TaskEvent, item: Item) -> None:
        assert item.pair is not None
        work, waiting = event.task.tag
        settings = work.source.settings
        if event.ending is None:
            item.answer = self.snapshots.restored(event.item, item.pair)
            if item.key:
                cache = self.caches.setdefault(settings.cache, Cache(settings.cache))
                cache.put(item.key, item.pair, item.answer.result)
            return
        if event.ending.error:
            raise event.ending.error
        cause = event.ending.lost or "no answer"
        if (
            "crashed" in cause and settings.memory_limit
        ):  # as native code does when it has no memory
            cause += f"; it had {settings.memory_limit} MB of memory (--memory-limit)"
        item.answer = CheckReply(item.pair.unknown(cause))
        if waiting:
            self._submit(work, list(waiting), first=True)

    def _test_ends(self, work: _Work, plan: WorkPlan) -> None:
        whole = [number for number, chain in plan.chains.items() if not chain.gaps]
        jobs = list(ends.jobs(plan.items, whole, work.source.settings.memory_limit))
        work.untested = len(jobs)
        for job in jobs:
            self.pool.submit(Task(ends.test_ends, job, job.patience, work), True)

    def _tested(self, event: TaskEvent) -> None:
        work: _Work = event.task.tag
        assert work.plan is not None
        assert work.untested is not None
        chain = work.plan.chains[event.task.argument.history]
        if event.ending is None:
            chain.tested = event.item.words
            work.plan.items += filter(None, [event.item.fault])
            return
        work.untested -= 1
        if cause := event.ending.lost or event.ending.error:
            chain.tested = f"not tested: {cause}"

    def _ready(self) -> Iterator[PairOutcome | Finished]:
        while self.active and (plan := self.active[0].plan) is not None:
            work = self.active[0]
            while work.shown < len(plan.items):
                item = plan.items[work.shown]
                if item.answer is None:
                    return
                work.shown += 1
                outcome = _outcome(work.source, item, item.answer)
                if (
                    not item.silent
                    or outcome.result.verdict.wrong
                    or not outcome.result.complete
                    or outcome.result.internal_error
                    or (outcome.result.verdict is Verdict.PROVED and outcome.result.unchecked)
                ):
                    work.outcomes.append(outcome)
                    yield outcome
                elif outcome.result.verdict != Verdict.PROVED:
                    plan.notes.append(_silence_note(outcome.result))
                    if chain := plan.chains.get(item.history):
                        chain.gaps.append(plan.notes[-1])
            if work.untested is None:
                self._test_ends(work, plan)
            if work.untested:
                return
            self.active.popleft()
            yield Finished(work.source.origin, replace(plan, items=[]), tuple(work.outcomes))
            shutil.rmtree(work.scratch, ignore_errors=True)


def _outcome(source: WorkSource, item: Item, answer: CheckReply) -> PairOutcome:
    origin, pair, result = source.origin, item.pair, answer.result
    if item.licence and result.verdict is Verdict.REFUTED:
        reason = f"{item.licence}; otherwise {result.reason}"
        result = replace(result, verdict=Verdict.UNKNOWN, reason=reason, counterexample=None)
    if pair is not None:
        result = replace(result, file=origin.file, function=pair.after.name, level=item.level)
        pair = pair.inline() if result.verdict.wrong else pair
    result = replace(result, changed=False) if item.silent else result
    if passes := steps.changing_passes(item):
        result = replace(result, pass_name=passes[-1], earlier_passes=passes[:-1])
    return PairOutcome(
        result, origin, pair, item.history, item.stage, item.allocated, answer.cached, answer.error
    )


def _silence_note(result: Result) -> str:
    subject = f"{result.pass_name} left {result.function} as it was"
    owed = "the caller a save" if result.pass_name == names.FRAME_LOWERING else "a change"
    return f"{subject}; whether it owed {owed} is undecided: {result.reason}"


def with_failure(source: Finished) -> Finished:
    """What could not be read or compiled gets one `unknown` result, so no count hides it."""
    plan = source.plan
    cause = plan.failure or (plan.error and f"unreadable: {plan.error}")
    if not cause or any(
        outcome.pair is None and not outcome.result.function for outcome in source.outcomes
    ):
        return source
    result = Result(source.origin.file, "", Verdict.UNKNOWN, cause, 0, "", complete=False)
    return replace(source, outcomes=(*source.outcomes, PairOutcome(result, source.origin)))


def plan_source(argument: tuple[WorkSource, Path, dict[str, str]]) -> Iterator[WorkPlan]:
    """Runs in a worker."""
    source, scratch, digests = argument
    scratch.mkdir()
    start, children = time.process_time(), _child_seconds()
    plan = source.plan(scratch)
    if source.settings.merge:
        plan.items = steps.merged(plan.items)
    if folder := source.settings.cache:
        _look_up(plan.items, Cache(folder), KeyMaker(digests))
    plan.own_seconds, plan.llc_seconds = time.process_time() - start, _child_seconds() - children
    yield plan


def _look_up(items: list[Item], cache: Cache, keys: KeyMaker) -> None:
    for item in items:
        if item.pair is not None:
            item.key = keys.key(item.pair)
            result = cache.get(item.key, item.pair)
            item.answer = CheckReply(result, cached=True) if result else None


def _child_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _shares(items: list[Item], workers: int) -> Iterator[list[Item]]:
    """The items of each job. Small functions go together."""
    waiting = [item for item in items if item.answer is None]
    least = min(sum(map(_size, waiting)) // (_JOBS_PER_WORKER * max(workers, 1)), _LARGEST_SHARE)
    share: list[Item] = []
    size = 0
    for piece in _pieces(waiting, workers):
        share += piece
        size += sum(map(_size, piece))
        if size >= least:
            yield share
            share, size = [], 0
    if share:
        yield share


def _pieces(waiting: list[Item], workers: int) -> Iterator[list[Item]]:
    """A function's pairs stay together, unless there is enough text to occupy several workers.

    Each cut costs one stage analysed twice, so there are no more than it takes to balance the load.
    """
    total = sum(map(_size, waiting))
    share = max(_SMALLEST_SHARE, total // (2 * workers)) if workers > 1 else total
    share = min(share, _LARGEST_SHARE)
    for _, group in itertools.groupby(waiting, lambda item: item.history):
        stages = list(group)
        pieces = min(len(stages), max(1, round(sum(map(_size, stages)) / max(share, 1))))
        cuts = [len(stages) * piece // pieces for piece in range(pieces + 1)]
        yield from (stages[start:end] for start, end in itertools.pairwise(cuts))


def _size(item: Item) -> int:
    return item.pair.after.size if item.pair else 0
