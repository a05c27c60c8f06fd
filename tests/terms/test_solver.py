"""The solver stops a query at the limit."""

import pytest

from verifier.budget import Budget
from verifier.errors import BudgetExhausted
from verifier.terms.solver import Solver

HARD = """(declare-const x (_ BitVec 64)) (declare-const y (_ BitVec 64))
(assert (not (= (bvadd (bvmul (bvudiv x y) y) (bvurem x y)) x)))"""


def test_a_long_query_is_stopped_and_not_asked_again(monkeypatch):
    refunds = []
    monkeypatch.setattr(Budget, "refund", lambda self, seconds: refunds.append(seconds))
    with pytest.raises(BudgetExhausted):
        Solver(Budget(0.3)).check(HARD, 10**9)
    assert not refunds
