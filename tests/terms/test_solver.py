"""The solver stops a query at the limit."""

import pytest
import z3

from verifier.budget import Budget
from verifier.errors import BudgetExhausted
from verifier.terms.solver import QUICK, Satisfiable, Solver

HARD = """(declare-const x (_ BitVec 64)) (declare-const y (_ BitVec 64))
(assert (not (= (bvadd (bvmul (bvudiv x y) y) (bvurem x y)) x)))"""


def test_a_long_query_is_stopped_and_not_asked_again(monkeypatch):
    refunds = []
    monkeypatch.setattr(Budget, "refund", lambda self, seconds: refunds.append(seconds))
    with pytest.raises(BudgetExhausted):
        Solver(Budget(0.3)).check(HARD, 10**9)
    assert not refunds


def test_what_other_contexts_hold_is_not_charged_to_a_query():
    others = []
    while z3.Z3_get_estimated_alloc_size() < 300 << 20:
        others.append(z3.Context())
    absorbed = """(declare-const x (_ BitVec 32)) (declare-const y (_ BitVec 32))
        (assert (distinct (bvadd x y) (bvadd (bvor x y) (bvand x y))))"""
    assert Solver(Budget(60)).check(absorbed, QUICK) is Satisfiable.UNSAT
