"""Our interpreter against lli, on a few random functions. bench/oracles.py runs many."""

import shutil

import pytest

from bench.evidence import lli
from verifier.isa.memory import buffer, lds
from verifier.isa.memory.transfer import Address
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


@pytest.mark.parametrize("seed", [1, 4, 7])
def test_accesses_and_atomics_give_what_lli_gives(tools, seed, tmp_path):
    (outcome,) = lli.check_seed(*tools, seed, 1, 2, tmp_path, memory=True)
    assert outcome.mismatches == []
    assert outcome.stages >= 1


def test_a_wrong_offset_in_the_model_is_noticed(tools, tmp_path, monkeypatch):
    right = Address.piece
    monkeypatch.setattr(Address, "piece", lambda self, start, *rest: right(self, start & 4, *rest))
    (outcome,) = lli.check_seed(*tools, 1, 1, 2, tmp_path, memory=True)
    assert outcome.mismatches


def form_on(tools, form, mcpu, folder):
    (outcome,) = lli.check_form(*tools, form, [(mcpu, None)], folder)
    return outcome


@pytest.mark.parametrize(("form", "mcpu"), [("buffer-index", "gfx1250"), ("lds-pairs", "gfx900")])
def test_each_access_of_a_form_runs_as_in_lli(tools, form, mcpu, tmp_path):
    outcome = form_on(tools, form, mcpu, tmp_path)
    assert outcome.mismatches == []
    assert len(outcome.emitted) > 10
    assert outcome.emitted <= outcome.opcodes


def test_a_stride_from_the_wrong_dword_is_noticed(tools, tmp_path, monkeypatch):
    monkeypatch.setattr(buffer, "_WIDE_STRUCTURED", buffer._STRUCTURED)
    assert form_on(tools, "buffer-index", "gfx1250", tmp_path).mismatches


def test_paired_offsets_in_the_wrong_unit_are_noticed(tools, tmp_path, monkeypatch):
    right = lds._places
    monkeypatch.setattr(
        lds, "_places", lambda x, kind, size: right(x, kind.replace("64", ""), size)
    )
    assert form_on(tools, "lds-pairs", "gfx900", tmp_path).mismatches


@pytest.mark.parametrize("seed", [1, 2])
def test_ir_and_generic_mir_give_what_lli_gives(tools, seed, tmp_path):
    (outcome,) = lli.check_source(*tools, seed, 1, tmp_path)
    assert outcome.mismatches == []
    assert outcome.stages >= 3
