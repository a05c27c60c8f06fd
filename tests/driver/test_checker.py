"""A verdict depends on the pair alone: not on edits, other threads, the load or earlier pairs."""

import gc
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.core.harness import END, RETURN
from tests.core.test_induction import COUNTING
from tests.prove.pairs import edited, function
from verifier import Checker, Options, check_pair, target_for
from verifier.core import obligations
from verifier.core.events import EventMatcher
from verifier.errors import InputError
from verifier.isa.effects import Effects
from verifier.search.equality import EqualityTactic
from verifier.terms.solver import THOROUGH, Solver

GFX900, GFX1030 = (target_for(None, mcpu, None, 22) for mcpu in ("gfx900", "gfx1030"))
SUM = f"%r:v = V_ADD_U32_e32 %a, %b!x; {RETURN}"
RIGHT, WRONG = edited(SUM, "%a, %b => %b, %a"), edited(SUM, "V_ADD => V_SUB")


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("side", [0, 1])
def test_a_function_may_be_edited_between_checks(shared, side):
    check = Checker().check if shared else check_pair
    first, kept = function(SUM), function(RIGHT)
    assert check(first, kept, GFX900, Options()).verdict == "proved"
    right = kept.blocks[0].instructions[-3]
    kept.blocks[0].instructions[-3] = function(WRONG).blocks[0].instructions[-3]
    pair = (kept, first) if side == 0 else (first, kept)
    assert check(*pair, GFX900, Options()).verdict == "refuted"
    kept.blocks[0].instructions[-3] = right
    assert check(*pair, GFX900, Options()).verdict == "proved"


def test_an_edited_register_class_is_seen():
    checker, first, kept = Checker(), function(SUM), function(RIGHT)
    assert checker.check(first, kept, GFX900, Options()).verdict == "proved"
    kept.classes["%r"] = "sreg_32"
    assert checker.check(first, kept, GFX900, Options()).verdict == "illegal"


@pytest.mark.parametrize("shared", [False, True])
def test_threads_change_no_verdict(shared):
    masks = f"%k:s = V_CMP_EQ_U32_e64 %a, %b!x; %l:s = S_AND_B32 %k, $exec_lo!s; {END}, implicit %l"
    work = [
        (SUM, RIGHT, GFX900, "proved"),
        (SUM, WRONG, GFX900, "refuted"),
        (COUNTING, edited(COUNTING, "%b, %x => %x, %b"), GFX900, "proved"),
        (masks, edited(masks, "implicit %l => implicit %k"), GFX1030, "proved"),
        (masks, edited(masks, "S_AND => S_OR"), GFX1030, "refuted"),
    ] * 4
    check = Checker().check if shared else check_pair
    settings, interval = (sys.getrecursionlimit(), gc.isenabled()), sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    try:
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(lambda x: check(*map(function, x[:2]), x[2], Options()), work))
    finally:
        sys.setswitchinterval(interval)
    assert [result.verdict for result in results] == [x[3] for x in work]
    assert (sys.getrecursionlimit(), gc.isenabled()) == settings


def test_waiting_costs_no_time(monkeypatch):
    start = EqualityTactic.start
    monkeypatch.setattr(EqualityTactic, "start", lambda *x: time.sleep(1.5) or start(*x))
    versions = function(COUNTING), function(edited(COUNTING, "%b, %x => %x, %b"))
    result = check_pair(*versions, GFX900, Options(timeout=1, cross_check=False))
    assert (result.verdict, result.complete) == ("proved", True)


def test_a_check_that_is_cut_short_says_so():
    result = check_pair(function(SUM), function(WRONG), GFX900, Options(timeout=1e-9))
    assert (result.verdict, result.reason, result.complete) == (
        "unknown",
        "the time limit passed",
        False,
    )


def test_a_wave_outranks_a_proof(monkeypatch):
    monkeypatch.setattr(EventMatcher, "check", lambda self, after: [])
    versions = function(SUM), function(WRONG)
    assert check_pair(*versions, GFX900, Options(cross_check=False)).verdict == "proved"
    result = check_pair(*versions, GFX900, Options())
    assert (result.verdict, result.complete) == ("unknown", False)
    assert result.reason.startswith("internal error: a proof was found, yet on one wave $vgpr0")


def test_safe_is_said_only_if_all_was_checked():
    added = edited(SUM, "%r:v = => S_SETPRIO 1; %r:v =")
    result = check_pair(function(SUM), function(added), GFX900, Options("amdgpu-set-wave-priority"))
    assert (result.verdict, bool(result.unchecked)) == ("proved", True)
    assert "safe" not in result.reason
    assert (
        check_pair(function(SUM), function(RIGHT), GFX900, Options()).reason
        == "safe for every wave"
    )


@pytest.fixture
def ctrl_c():
    """A shell starts background jobs with the signal ignored."""
    old = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, old)


def test_ctrl_c_in_the_solver_ends_the_check(monkeypatch, ctrl_c):
    factors = """(declare-const a (_ BitVec 128)) (declare-const b (_ BitVec 128))
        (declare-const c (_ BitVec 128)) (assert (distinct (bvmul a (bvor b c))
        (bvsub (bvadd (bvmul a b) (bvmul a c)) (bvmul a (bvand b c)))))"""

    def hard(session, *arguments):
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        Solver.check(session.tactic.solver, factors, 1000 * THOROUGH // 8)

    checker, versions = Checker(), (function(SUM), function(RIGHT))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(obligations, "check_descriptors", hard)
        checker.check(*versions, GFX900, Options(timeout=30))
    assert checker.check(*versions, GFX900, replace(Options(), timeout=60)).verdict == "proved"


@pytest.mark.parametrize(("source", "expected"), [("%a, %b", "proved"), ("%a, %a", "refuted")])
def test_instructions_that_differ_only_in_their_registers_keep_their_own(source, expected):
    checker, code = Checker(), f"%r:v = V_SUB_U32_e32 %a, %b!x; {RETURN}"
    stages = [code, edited(code, "V_SUB_U32_e32 %a, %b => V_SUBREV_U32_e32 %b, %a")]
    stages.append(edited(code, f"V_SUB_U32_e32 %a, %b => V_SUB_U32_e64 {source}, 0"))
    first, second, third = map(function, stages)
    assert checker.check(first, second, GFX900, Options()).verdict == "proved"
    assert checker.check(second, third, GFX900, Options()).verdict == expected


def test_no_cycle_keeps_the_effects_of_a_function():
    gc.collect()
    gc.disable()
    try:
        assert check_pair(function(SUM), function(RIGHT), GFX900, Options()).verdict == "proved"
        alive = sum(isinstance(x, Effects) for x in gc.get_objects())
        gc.collect()
        assert sum(isinstance(x, Effects) for x in gc.get_objects()) == alive
    finally:
        gc.enable()


@pytest.mark.parametrize("sides", [(0, 1), (1, 0), (1, 1)])
def test_a_missing_operand_is_an_error_in_either_version_and_each_time(sides):
    versions = function(SUM), function(edited(SUM, "%a, %b => %a"))
    checker = Checker()
    assert checker.check(versions[0], versions[0], GFX900, Options()).verdict == "proved"
    for pair in (sides, (1, 1)):
        with pytest.raises(InputError, match="explicit operands"):
            checker.check(*(versions[n] for n in pair), GFX900, Options())
