"""Time limits, in CPU time of the calling thread, so that the machine's load changes no verdict."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from verifier.errors import BudgetExhausted


class Budget:
    """Made and spent in one thread. Only `cancel` may be called from another."""

    def __init__(self, seconds: float = math.inf) -> None:
        self.exhausted = False  # some step was cut short
        self._limit = seconds
        self._start = time.thread_time()
        self._cancelled = False
        self._spare_until = 0.0  # on the wall clock, which is far cheaper to read and no slower

    def remaining(self) -> float:
        return max(0.0, self._limit - (time.thread_time() - self._start))

    def check(self) -> None:
        if (now := time.monotonic()) < self._spare_until and not self._cancelled:
            return
        left = self._limit - (time.thread_time() - self._start)
        if self._cancelled or left < 0:
            self.exhausted = True
            raise BudgetExhausted("the time limit passed")
        self._spare_until = now + left

    def refund(self, seconds: float) -> None:
        self._start += seconds

    def cancel(self) -> None:
        self._cancelled = True

    @contextmanager
    def share(self, fraction: float) -> Iterator[None]:
        """Allow a step only part of what is left, so that it does not starve the next."""
        whole = self._limit
        if whole < math.inf:
            self._limit -= (1 - fraction) * self.remaining()
            self._spare_until = 0.0
        try:
            yield
        finally:
            self._limit = whole
