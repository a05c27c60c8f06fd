import os
import signal
import time

import pytest

from verifier.batch.pool import run_each, start_spare
from verifier.batch.worker import memory_limit
from verifier.llvm.stages import read_text


@pytest.mark.parametrize("workers", [0, 2])
def test_items_come_back_in_order(workers):
    found = [(n, items) for n, items, _ in run_each(range, [300, 0, 2], workers, 60)]
    assert found == [(300, list(range(300))), (0, []), (2, [0, 1])]


@pytest.mark.parametrize(
    ("function", "argument", "words"),
    [
        (os._exit, 7, "exit status 7"),
        (signal.raise_signal, signal.SIGKILL, "killed"),
        (bytearray, 1 << 60, "out of memory"),
        (int, "x", "internal error: ValueError"),
    ],
)
def test_a_lost_task_has_its_cause_and_the_next_one_runs(function, argument, words):
    endings = [ending for _, _, ending in run_each(function, [argument] * 2, 1, 60)]
    assert [words in ending.lost for ending in endings] == [True, True]


def test_a_worker_that_sleeps_for_ever_is_stopped():
    ((_, _, ending),) = run_each(time.sleep, [600], 1, 0.3)
    assert "hung" in ending.lost


def test_a_worker_that_computes_for_ever_is_stopped():
    ((_, _, ending),) = run_each(sum, [range(1 << 60)], 1, 0.3)
    assert "hung" in ending.lost


def test_a_spare_worker_is_taken_over():
    spare = start_spare()
    ((_, (pid,), _),) = run_each(eval, ["[__import__('os').getpid()]"], 1, 60, spare)
    assert (pid, spare.process.returncode) == (spare.process.pid, -signal.SIGKILL)


def test_an_input_error_arrives_as_one():
    ((_, _, ending),) = run_each(read_text, ["/no/such/file"], 1, 60)
    assert (ending.error.file, ending.lost) == ("/no/such/file", None)


def test_the_memory_limit_holds_and_is_lifted():
    with memory_limit(1), pytest.raises(MemoryError):
        bytearray(64 << 20)
    assert len(bytearray(64 << 20)) == 64 << 20
