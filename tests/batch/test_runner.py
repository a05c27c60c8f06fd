import itertools
import os
import signal

import psutil
import pytest

from verifier import Checker
from verifier.batch import runner
from verifier.batch.compilations import SavedLog
from verifier.batch.plans import Origin, PairOutcome, Settings
from verifier.legality import lint


def long_log(samples, stages):
    forms = itertools.cycle([samples.RIGHT, samples.ORIGINAL])
    text = samples.dump("amdgpu-isel", samples.ORIGINAL)
    text += "".join(samples.dump(f"pass-{n}", next(forms)) for n in range(stages))
    path = str(samples.write("x.log", text))
    return SavedLog(Origin(path), Settings(mcpu="gfx900"), path)


def test_a_dead_worker_costs_one_pair(samples):
    """More answers than a socket holds, so the worker cannot finish before it is killed."""
    results = []
    for event in runner.run([long_log(samples, 400)], 1):
        if isinstance(event, PairOutcome):
            if not results:
                (worker,) = (p for p in psutil.Process().children() if "serve" in str(p.cmdline()))
                os.kill(worker.pid, signal.SIGKILL)
            results.append(event.result)
    assert [result.pass_name for result in results] == [f"pass-{n}" for n in range(400)]
    (lost,) = (result for result in results if result.verdict != "proved")
    assert (lost.verdict, "killed" in lost.reason) == ("unknown", True)


@pytest.mark.parametrize("error", [ZeroDivisionError, RecursionError, MemoryError])
def test_an_exception_costs_one_pair_and_is_not_cached(samples, monkeypatch, waveproof, error):
    check_pair = Checker.check

    def faulty(self, before, after, target, options):
        if options.pass_name == "machine-cse":
            raise error
        return check_pair(self, before, after, target, options)

    command = ["passes", samples.write("x.log", samples.log()), "--mcpu=gfx900", "-j0", "--json"]
    with monkeypatch.context() as patch:
        patch.setattr(Checker, "check", faulty)
        ran = waveproof(*command)
    assert (ran.status, ran.column("verdict")) == (3, ["unknown", "proved"])
    assert waveproof(*command).column("cached") == [False, True]


def test_each_stage_is_parsed_once(samples, monkeypatch):
    seen, check_pair = [], Checker.check
    monkeypatch.setattr(Checker, "check", lambda *a: seen.append(a) or check_pair(*a))
    runner.run_all([long_log(samples, 3)], 0)
    assert [first[2] is second[1] for first, second in itertools.pairwise(seen)] == [True, True]


def test_only_a_large_function_is_shared_out(samples, tmp_path):
    small, large = (long_log(samples, n).plan(tmp_path).items for n in (40, 8000))
    assert [len(list(runner._shares(small, workers))) for workers in (1, 2)] == [1, 1]
    assert len(list(runner._shares(large, 1))) == 1
    shares = list(runner._shares(large, 2))
    assert len(shares) == 4
    assert [item for share in shares for item in share] == large


def test_many_small_functions_make_few_jobs(samples, tmp_path):
    steps = [("amdgpu-isel", samples.ORIGINAL), ("machine-cse", samples.RIGHT)]
    text = "".join(samples.dump(*step, function=f"f{n}") for n in range(400) for step in steps)
    path = str(samples.write("x.log", text))
    items = SavedLog(Origin(path), Settings(mcpu="gfx900"), path).plan(tmp_path).items
    shares = list(runner._shares(items, 2))
    assert 8 <= len(shares) <= 17
    assert [item for share in shares for item in share] == items


@pytest.mark.parametrize(
    ("damaged", "verdicts"),
    [
        ("= = (", ["proved", "unknown", "unknown", "proved"]),
        ("V_ADD_U32_e64 1234, %0, 0", ["proved", "illegal"]),
    ],
    ids=["unreadable", "illegal"],
)
def test_a_stage_that_is_read_ahead_harms_only_its_own_pairs(samples, waveproof, damaged, verdicts):
    forms = [samples.ORIGINAL, samples.RIGHT, damaged, samples.ORIGINAL, samples.RIGHT]
    names = ["amdgpu-isel", *(f"pass-{n}" for n in range(4))]
    path = samples.write("x.log", "".join(map(samples.dump, names, forms)))
    ran = waveproof("passes", path, "--mcpu", "gfx900", "-j0", "--json")
    assert ran.column("verdict")[: len(verdicts)] == verdicts
    assert ran.column("verdict")[-1] == "proved"


def test_a_failure_in_preparing_for_later_stages_costs_no_pair(samples, waveproof, monkeypatch):
    monkeypatch.setattr(lint, "foresee", lambda *_: 1 // 0)
    ran = waveproof("passes", samples.write("x.log", samples.log()), "--mcpu", "gfx900", "-j0")
    assert ran.status == 0
