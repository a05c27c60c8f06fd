import os

import pytest

from verifier.llvm import watchdog
from verifier.llvm.watchdog import CpuUsage, Watchdog, cpu_usage


@pytest.fixture
def looks(monkeypatch):
    """Whether each look in turn finds a hang, with 10 s allowed from second 100 on."""

    def hangs(usages, descendants=False):
        dog, remaining = Watchdog(0, 10, 100, descendants), iter(usages)
        monkeypatch.setattr(watchdog, "cpu_usage", lambda pid: next(remaining))
        return [dog.look() is None for _ in usages]

    return hangs


def test_a_process_that_waits_for_a_core_never_hangs(looks):
    assert not any(looks([CpuUsage(101, 101, runnable=True)] * 1000))


def test_cpu_time_past_the_limit_is_a_hang(looks):
    assert looks([CpuUsage(109, 109, True), CpuUsage(111, 111, True)]) == [False, True]


def test_only_an_unbroken_sleep_is_a_hang(looks):
    asleep, later = CpuUsage(101, 101), CpuUsage(102, 102)
    assert looks([asleep] * 3 + [later] * 4) == [False] * 6 + [True]


def test_a_child_s_time_counts_only_if_asked(looks):
    usages = [CpuUsage(101, 200 + n) for n in range(5)]
    assert not any(looks(usages))
    assert all(looks(usages, descendants=True))


def test_the_usage_of_a_real_process():
    usage = cpu_usage(os.getpid())
    assert usage.runnable and 0 < usage.own <= usage.total
