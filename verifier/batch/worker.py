"""The inside of a worker process."""

from __future__ import annotations

import contextlib
import gc
import importlib
import os
import resource
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from typing import Any

from verifier.errors import InputError
from verifier.results import INTERNAL_ERROR

_RETIRING_BYTES = 430 << 20  # a worker that has grown by this much is replaced, caches and all
_YOUNG_OBJECTS = 400_000  # that are worth a collection between two tasks
# How threads, the dynamic loader and native libraries say it.
_NO_MEMORY = (
    "can't start new thread",
    "failed to map segment",
    "bad_alloc",
    "out of memory",
    "Cannot allocate memory",
)


@dataclass(frozen=True, slots=True)
class Ending:
    """How a task ended: well, unless `error` or `lost` is set."""

    error: InputError | None = None
    lost: str | None = None  # the cause of a crash, a hang or an internal error
    retire: bool = False


def serve(descriptor: int, preload: str) -> None:
    """Each message goes with the CPU time so far, from which the pool times the next step."""
    connection = Connection(descriptor)
    for module in preload.split():
        if connection.poll():
            break
        with contextlib.suppress(Exception):  # the task that needs it will say why
            importlib.import_module(module)
    initial = _peak_memory()
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            for message in perform(*connection.recv()):
                if isinstance(message, Ending) and _peak_memory() - initial > _RETIRING_BYTES:
                    message = replace(message, retire=True)
                connection.send((message, time.process_time()))
            # Now that the task's terms are gone, few young objects are left to walk through.
            if gc.get_count()[0] > _YOUNG_OBJECTS:
                gc.collect(1)


def perform(function: Callable[[Any], Iterable[Any]], argument: Any) -> Iterator[Any]:
    """The task's items, then an `Ending`."""
    try:
        yield from function(argument)
    except InputError as error:
        yield Ending(error=error)
    except Exception as error:
        yield Ending(lost=describe(error), retire=isinstance(error, MemoryError))
    else:
        yield Ending()


def describe(error: Exception) -> str:
    """One line on an exception that should not have happened. WAVEPROOF_DEBUG=1 shows it all."""
    if isinstance(error, MemoryError) or any(words in str(error) for words in _NO_MEMORY):
        return "out of memory (--memory-limit)"
    if os.environ.get("WAVEPROOF_DEBUG"):
        traceback.print_exception(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    words = " ".join(str(error).split())[:200]
    where = f"{os.path.basename(frame.filename)}:{frame.lineno}"
    return f"{INTERNAL_ERROR}: {type(error).__name__} at {where}: {words}"


def _peak_memory() -> int:
    """Bytes."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak << 10


@contextlib.contextmanager
def memory_limit(megabytes: int) -> Iterator[None]:
    """Past the limit allocation fails, before the system has to pick a process to kill."""
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if megabytes and (soft == resource.RLIM_INFINITY or megabytes << 20 < soft):
        with contextlib.suppress(ValueError, OSError):  # macOS refuses
            resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
