"""Checks on a Dask cluster.

llc runs here, and a job carries all its text, rules and tables, so a Dask worker needs nothing but
the same waveproof. It checks in a process of its own, so that a crash in a check costs one pair
there too. When a Dask worker dies, the scheduler gives its jobs to another, and each job's answers
are taken once, whole.
"""

from __future__ import annotations

import hashlib
import queue
import tempfile
import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from verifier.batch.cache import product_digest
from verifier.batch.jobs import Job, TextPair, check_job
from verifier.batch.pool import Pool, Task, TaskEvent
from verifier.batch.worker import Ending
from verifier.errors import InputError

_CONNECT_SECONDS = 10
_THREAD = threading.local()  # on a Dask worker: this thread's process and files, kept between jobs


@dataclass(frozen=True, slots=True)
class _Parcel:
    job: Job
    files: dict[str, bytes]  # the user's rules and tables, by their path on the client
    product: str


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError("--scheduler needs Dask: install waveproof's 'dask' extra") from None
        try:
            self._client: Any = distributed.Client(  # type: ignore[no-untyped-call]
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach the Dask scheduler at {address}: {error}") from None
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
    for index, pair in enumerate(job.pairs):
        follows = index > 0 and job.pairs[index - 1].after is pair.before
        before = pairs[-1].after if follows else pair.before.inline()
        after = pair.after.inline()
        after = replace(after, facts=before.facts) if after.facts == before.facts else after
        pairs.append(replace(pair, before=before, after=after))
    files = {path: Path(path).read_bytes() for path in paths}
    return _Parcel(replace(job, pairs=tuple(pairs)), files, product_digest())


def check_remotely(parcel: _Parcel) -> tuple[list[Any], Ending]:
    """Runs on a Dask worker. The answers may stop short, where the ending says why."""
    if parcel.product != product_digest():
        return [], Ending(error=InputError("a Dask worker has another build of waveproof"))
    if not hasattr(_THREAD, "pool"):
        _THREAD.pool, _THREAD.folder = Pool(1), tempfile.TemporaryDirectory(prefix="waveproof-")
    local = {}
    for path, content in parcel.files.items():
        local[path] = str(Path(_THREAD.folder.name, hashlib.sha256(content).hexdigest()))
        Path(local[path]).write_bytes(content)
    job = replace(parcel.job, pairs=tuple(_relocated(pair, local) for pair in parcel.job.pairs))
    _THREAD.pool.submit(Task(check_job, job, job.patience))
    answers: list[Any] = []
    while True:
        for event in _THREAD.pool.poll():
            if event.ending is not None:
                return answers, event.ending
            answers.append(event.item)


def _relocated(pair: TextPair, local: dict[str, str]) -> TextPair:
    target = replace(pair.target, tables=local.get(pair.target.tables or ""))
    options = replace(pair.options, rules=tuple(local[path] for path in pair.options.rules))
    return replace(pair, target=target, options=options)
