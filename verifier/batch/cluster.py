"""Checks on a Dask cluster.

llc runs here, and a job carries all its text, rules and tables, so a Dask worker needs nothing but
the same waveproof. It checks in a process of its own, so that a crash in a check costs one pair
there too. When a Dask worker dies, the scheduler gives its jobs to another, and each job's answers
are taken once, whole.
"""

from __future__ import annotations

import contextlib
import queue
import tempfile
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import distributed

from verifier.batch.cache import product_digest
from verifier.batch.jobs import Job, TextPair, check_job
from verifier.batch.pool import Pool, Task, TaskEvent
from verifier.batch.snapshots import Snapshots
from verifier.batch.worker import Ending
from verifier.errors import InputError
from verifier.llvm.stages import Version, text_of

_CONNECT_SECONDS = 10


@dataclass(frozen=True, slots=True)
class _Parcel:
    job: Job
    files: dict[str, bytes]  # the user's rules and tables, by their path on the client
    product: str


class _Processes(distributed.WorkerPlugin):
    """On a Dask worker: the processes that check, and the user's files, kept between jobs."""

    name = "waveproof"
    idempotent = True

    def setup(self, worker: distributed.Worker) -> None:
        self.idle: queue.SimpleQueue[tuple[Pool, Snapshots]] = queue.SimpleQueue()
        self.stack = contextlib.ExitStack()
        for _ in range(worker.state.nthreads):
            folder = self.stack.enter_context(tempfile.TemporaryDirectory(prefix="waveproof-"))
            self.idle.put((self.stack.enter_context(Pool(1)), Snapshots(Path(folder))))

    def teardown(self, worker: distributed.Worker) -> None:
        self.stack.close()


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            self._client: Any = distributed.Client(  # type: ignore[no-untyped-call]
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach the Dask scheduler at {address}: {error}") from None
        try:
            self._client.register_plugin(_Processes())
        except Exception as error:  # whatever it raised on a worker
            self.__exit__()
            raise InputError(f"a Dask worker cannot load waveproof: {error!r}") from None
        self._queue: deque[Task] = deque()
        self._running: dict[Any, Task] = {}
        self._done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.size = self._threads()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._client.close()

    def _threads(self) -> int:
        try:
            return max(1, sum(self._client.nthreads().values()))
        except (OSError, RuntimeError) as error:
            raise InputError(f"lost the Dask scheduler; a rerun resumes ({error})") from None

    @property
    def hungry(self) -> bool:
        return len(self._queue) + len(self._running) < 4 * self.size

    def submit(self, task: Task, first: bool = False) -> None:
        (self._queue.appendleft if first else self._queue.append)(task)

    def poll(self, timeout: float | None = None) -> Iterator[TaskEvent]:
        while self._queue and len(self._running) < 4 * self.size:
            task = self._queue.popleft()
            future = self._client.submit(check_remotely, _parcel(task.argument), pure=False)
            self._running[future] = task
            future.add_done_callback(self._done.put)
        try:
            future = self._done.get(timeout=timeout)
        except queue.Empty:
            return
        self.size = self._threads()  # workers come and go
        task = self._running.pop(future)
        try:
            answers, ending = future.result()
        except Exception as error:  # Dask gave up on the job, or could not run it at all
            answers, ending = [], Ending(lost=f"the Dask task failed: {error!r}"[:300])
        yield from (TaskEvent(task, answer) for answer in answers)
        yield TaskEvent(task, ending=ending)


def _parcel(job: Job) -> _Parcel:
    first = job.pairs[0]
    paths = [*first.options.rules, *filter(None, [first.target.tables])]
    pairs: list[TextPair] = []
    read = cache(text_of)  # one string for each module, which is then sent once

    def inline(version: Version) -> Version:
        facts = replace(version.facts, module=read(version.facts.module))
        return replace(version, text=text_of(version.text), facts=facts)

    for index, pair in enumerate(job.pairs):
        follows = index > 0 and job.pairs[index - 1].after is pair.before
        before = pairs[-1].after if follows else inline(pair.before)
        after = inline(pair.after)
        pairs.append(replace(pair, before=before, after=after))
    files = {path: Path(path).read_bytes() for path in paths}
    return _Parcel(replace(job, pairs=tuple(pairs)), files, product_digest())


def check_remotely(parcel: _Parcel) -> tuple[list[Any], Ending]:
    """Runs on a Dask worker. The answers may stop short, where the ending says why."""
    if parcel.product != product_digest():
        return [], Ending(error=InputError("a Dask worker has another build of waveproof"))
    processes = distributed.get_worker().plugins[_Processes.name]
    assert isinstance(processes, _Processes)
    pool, snapshots = processes.idle.get()
    try:
        return _check(parcel, pool, snapshots)
    finally:
        processes.idle.put((pool, snapshots))


def _check(parcel: _Parcel, pool: Pool, snapshots: Snapshots) -> tuple[list[Any], Ending]:
    for path, content in parcel.files.items():
        snapshots.add(path, content)
    job = replace(parcel.job, pairs=tuple(map(snapshots.relocated, parcel.job.pairs)))
    pool.submit(Task(check_job, job, job.patience))
    answers: list[Any] = []
    while True:
        for event in pool.poll():
            if event.ending is not None:
                return answers, event.ending
            answers.append(snapshots.restored(event.item, parcel.job.pairs[len(answers)]))
