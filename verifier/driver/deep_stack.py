"""Work on terms, which are as deep as a function is long, in a thread with room for that."""

from __future__ import annotations

import gc
import sys
import threading
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

_STACK_BYTES = 256 << 20
_RECURSION = 200_000
# The recursion limit, the stack size and the collector belong to the whole process.
_SETTINGS_LOCK = threading.Lock()

_T = TypeVar("_T")


class _Settings(NamedTuple):
    recursion: int
    collecting: bool


class _DeepThread(threading.Thread, Generic[_T]):
    """Each holds the settings from before the first of them, and the last restores those."""

    def __init__(self, work: Callable[[], _T], settings: _Settings) -> None:
        super().__init__(daemon=True)
        self.work = work
        self.settings: _Settings | None = settings
        self.outcome: list[_T] = []
        self.error: BaseException | None = None

    def run(self) -> None:
        try:
            self.outcome.append(self.work())
        except BaseException as error:
            self.error = error
        with _SETTINGS_LOCK:
            settings, self.settings = self.settings, None
            if settings is not None and _held_settings() is None:
                _restore(settings)


def _held_settings() -> _Settings | None:
    held = (x.settings for x in threading.enumerate() if isinstance(x, _DeepThread))
    return next(filter(None, held), None)


def _restore(settings: _Settings) -> None:
    sys.setrecursionlimit(settings.recursion)
    if settings.collecting:
        gc.enable()


def on_a_deep_stack(work: Callable[[], _T], interrupt: Callable[[], None]) -> _T:
    """Terms form no cycles, so the collector rests meanwhile. Ctrl-C calls `interrupt` first."""
    with _SETTINGS_LOCK:
        held = _held_settings()
        settings = held or _Settings(sys.getrecursionlimit(), gc.isenabled())
        thread = _DeepThread(work, settings)
        sys.setrecursionlimit(max(settings.recursion, _RECURSION))
        gc.disable()
        size = threading.stack_size(_STACK_BYTES)
        try:
            thread.start()
        except RuntimeError:
            if held is None:
                _restore(settings)
            raise
        finally:
            threading.stack_size(size)
    try:
        thread.join()
    except BaseException:
        interrupt()
        raise
    if thread.error is not None:
        raise thread.error
    return thread.outcome[0]
