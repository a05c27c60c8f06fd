"""Our interpreter against lli, on a few random functions. bench/oracles.py runs many."""

import shutil

import pytest

from bench.evidence import lli
from verifier.llvm.llc import find_llc


@pytest.fixture
def tools(llc22):
    return find_llc(llc22), shutil.which("lli-22") or pytest.skip("needs lli-22")


@pytest.mark.parametrize("seed", range(len(lli.TARGETS)))
def test_the_stages_give_what_lli_gives(tools, seed, tmp_path):
    (outcome,) = lli.check_seed(*tools, seed, 1, 4, tmp_path)
    assert outcome.mismatches == []
    assert outcome.stages >= 3


def test_one_wrong_word_is_noticed(tools, tmp_path, monkeypatch):
    right = lli.Subject.by_lli
    monkeypatch.setattr(lli.Subject, "by_lli", lambda *args: [x ^ 1 for x in right(*args)])
    (outcome,) = lli.check_seed(*tools, 0, 1, 2, tmp_path)
    assert outcome.mismatches
    assert outcome.stages == 0
