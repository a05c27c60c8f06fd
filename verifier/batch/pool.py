"""Worker processes whose death, hang or exhausted memory costs only the task at hand.

`concurrent.futures` gives up on a whole pool when one worker dies, and cannot stop one that hangs.
A task here is a generator, so that the pool knows how far it got and can time each step.
"""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, Self

from verifier.batch.worker import Ending, perform
from verifier.llvm.watchdog import Watchdog


@dataclass(frozen=True, slots=True, eq=False)
class Task:
    """`function` must be importable, and yield. `patience` is CPU seconds for each item."""

    function: Callable[[Any], Iterable[Any]]
    argument: Any
    patience: float
    tag: Any = None  # the caller's own; it stays in this process


@dataclass(frozen=True, slots=True)
class TaskEvent:
    """An item that a task yielded or, with `ending`, the last word on that task."""

    task: Task
    item: Any = None
    ending: Ending | None = None


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Worker:
    """A fresh interpreter, since a fork would inherit the threads of Dask or of a progress bar."""

    def __init__(self, preload: str = "") -> None:
        ours, theirs = socket.socketpair()
        root = str(Path(__file__).parents[2])
        settings = {"PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"}
        # glibc would map the tables of each Z3 context anew, which costs more than most queries.
        settings |= {
            "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
            "MALLOC_TRIM_THRESHOLD_": str(32 << 20),
        }
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", _SERVE, root, str(theirs.fileno()), preload],
                stdin=subprocess.DEVNULL,
                stdout=2,  # nothing but the report may reach standard output
                pass_fds=[theirs.fileno()],
                env={**os.environ, **settings},
                start_new_session=True,
            )
        self.connection = Connection(ours.detach())
        self.task: Task | None = None
        self.watchdog = Watchdog(self.process.pid, 0.0)
        self.next_look = 0.0  # on the wall clock

    def watch(self, patience: float, used: float) -> None:
        """Allows `patience` CPU seconds beyond those `used`. They cannot pass any sooner."""
        self.watchdog = Watchdog(self.process.pid, patience, used)
        self.next_look = time.monotonic() + patience

    def hangs(self) -> bool:
        if time.monotonic() < self.next_look:
            return False
        pause = self.watchdog.look()
        self.next_look = time.monotonic() + (pause or 0.0)
        return pause is None

    def stop(self) -> int:
        """Ends the worker and any llc that it runs, and gives its exit status."""
        if self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.connection.close()
        return self.process.wait()


_SERVE = (
    "import gc, sys; gc.set_threshold(2_000_000); "
    "sys.argv[1] in sys.path or sys.path.insert(0, sys.argv[1]); "
    "from verifier.batch.worker import serve; serve(int(sys.argv[2]), sys.argv[3])"
)

# What a spare imports, in this order, until its first task comes.
_LIKELY = "verifier.driver.checker verifier.batch.runner verifier.llvm.loader clingo networkx"


def start_spare() -> Worker:
    """A worker that does its imports ahead of the pool which takes it over."""
    return Worker(preload=_LIKELY)


class Pool:
    """With no workers, tasks run in this process, unguarded: for debuggers and profilers."""

    def __init__(self, workers: int, spare: Worker | None = None) -> None:
        self.size = workers
        self._workers: list[Worker] = (
            [spare] if spare and workers and not spare.connection.closed else []
        )
        self._queue: deque[Task] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for worker in self._workers:
            worker.stop()
        self._workers.clear()

    @property
    def load(self) -> int:
        """Tasks that wait or run."""
        return len(self._queue) + sum(worker.task is not None for worker in self._workers)

    @property
    def hungry(self) -> bool:
        return self.load < max(self.size, 1)

    def submit(self, task: Task, first: bool = False) -> None:
        (self._queue.appendleft if first else self._queue.append)(task)

    def poll(self, timeout: float | None = None) -> Iterator[TaskEvent]:
        """Start what can start, then wait until something happens or `timeout` passes."""
        if self.size == 0 and self._queue:
            task = self._queue.popleft()
            yield from (_event(task, message) for message in perform(task.function, task.argument))
            return
        self._start_tasks()
        busy = [(worker, worker.task) for worker in self._workers if worker.task]
        if not busy:
            return
        remaining = max(0.0, min(worker.next_look for worker, _ in busy) - time.monotonic())
        connections = [worker.connection for worker, _ in busy]
        wait(connections, min(remaining, 3600.0 if timeout is None else timeout))
        for worker, task in busy:
            if worker.connection.poll():
                yield self._receive(worker, task)
            elif worker.hangs():
                self._dismiss(worker)
                cause = f"the worker hung, and was stopped (its limit is {task.patience:.0f} s)"
                yield TaskEvent(task, ending=Ending(lost=cause))

    def _start_tasks(self) -> None:
        while self._queue:
            worker = next((worker for worker in self._workers if worker.task is None), None)
            if worker is not None and worker.connection.poll():  # it died while idle
                self._dismiss(worker)
                continue
            if worker is None:
                if len(self._workers) >= self.size:
                    return
                self._workers.append(worker := Worker())
            worker.task = task = self._queue.popleft()
            worker.watch(task.patience, worker.watchdog.start)
            with contextlib.suppress(OSError):  # its death shows when we read
                worker.connection.send((task.function, task.argument))

    def _receive(self, worker: Worker, task: Task) -> TaskEvent:
        try:
            message, used = worker.connection.recv()
        except (EOFError, OSError):
            return TaskEvent(task, ending=Ending(lost=_death(self._dismiss(worker))))
        worker.watch(task.patience, used)
        event = _event(task, message)
        if event.ending is not None:
            worker.task = None
            if event.ending.retire:
                self._dismiss(worker)
        return event

    def _dismiss(self, worker: Worker) -> int:
        self._workers.remove(worker)
        return worker.stop()


def _event(task: Task, message: Any) -> TaskEvent:
    return (
        TaskEvent(task, ending=message) if isinstance(message, Ending) else TaskEvent(task, message)
    )


def _death(status: int) -> str:
    if status == -signal.SIGKILL:
        return "the worker was killed, perhaps for lack of memory"
    if status < 0:
        return f"the worker crashed ({signal.strsignal(-status)})"
    return f"the worker crashed (exit status {status})"


def run_each(
    function: Callable[[Any], Iterable[Any]],
    arguments: Iterable[Any],
    workers: int,
    patience: float,
    spare: Worker | None = None,
) -> Iterator[tuple[Any, list[Any], Ending]]:
    """Each argument, in order, with the items that `function` yielded for it and how it ended."""
    waiting = iter(arguments)
    tasks: deque[Task] = deque()
    endings: dict[Task, Ending] = {}
    with Pool(workers, spare) as pool:
        while True:
            while pool.hungry and (argument := next(waiting, waiting)) is not waiting:
                tasks.append(Task(function, argument, patience, tag=[]))
                pool.submit(tasks[-1])
            if not tasks:
                return
            for event in pool.poll():
                if event.ending is None:
                    event.task.tag.append(event.item)
                else:
                    endings[event.task] = event.ending
            while tasks and tasks[0] in endings:
                task = tasks.popleft()
                yield task.argument, task.tag, endings.pop(task)
