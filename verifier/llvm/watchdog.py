"""Tells a process that hangs from one that a busy machine keeps waiting."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass

_SLEEPS = 3  # how many times its limit a process may sleep through
_SHORTEST_WAIT = 0.05


@dataclass(frozen=True, slots=True)
class CpuUsage:
    own: float = 0.0  # seconds
    total: float = 0.0  # with its descendants
    runnable: bool = False  # it or a descendant waits for a core or a disk


def cpu_usage(pid: int) -> CpuUsage:
    import psutil

    own, total, runnable = 0.0, 0.0, False
    with contextlib.suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                times = process.cpu_times()
                own += times.user + times.system if process is root else 0.0
                total += times.user + times.system + times.children_user + times.children_system
                runnable |= process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
    return CpuUsage(own, total, runnable)


@dataclass(slots=True)
class Watchdog:
    """Allows `limit` seconds of CPU time beyond `start`, however long they take to come.

    A process that sleeps uses none, so it has hung once several looks in a row find it asleep.
    Looks are counted and not timed, so that pausing the whole machine stops nothing.
    """

    pid: int
    limit: float
    start: float = 0.0
    descendants: bool = False  # their CPU time counts too
    _total: float = -1.0
    _sleeps: int = 0

    def look(self) -> float | None:
        """The seconds to wait before the next look, or None if the process has hung."""
        usage = cpu_usage(self.pid)
        asleep = usage.total == self._total and not usage.runnable
        self._total, self._sleeps = usage.total, self._sleeps + 1 if asleep else 0
        left = self.start + self.limit - (usage.total if self.descendants else usage.own)
        if left <= 0 or self._sleeps >= _SLEEPS:
            return None
        return self.limit if asleep else max(left, _SHORTEST_WAIT)
