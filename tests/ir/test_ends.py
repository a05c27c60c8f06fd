"""From the source to the final code: the closing line, and waves where a step is undecided."""

from dataclasses import replace
from pathlib import Path

import pytest

from verifier.batch import jobs
from verifier.results import Verdict

CASES = Path(__file__).parents[2] / "corpus" / "selection"
OPTIONS = ("--mcpu", "gfx900", "--from", "ir", "-j0", "--no-cache")


@pytest.fixture
def passes(waveproof, llc22):
    return lambda case, *more: waveproof(
        "passes", CASES / case / "source.ll", "--llc", llc22, *OPTIONS, *more
    )


@pytest.fixture
def selection_undecided(monkeypatch):
    check = jobs._check

    def amended(*given):
        result = check(*given)
        undecided = replace(result, verdict=Verdict.UNKNOWN, counterexample=None)
        return undecided if result.pass_name == "amdgpu-isel" else result

    monkeypatch.setattr(jobs, "_check", amended)


def test_a_function_is_proved_from_source_to_final_code(passes):
    ran = passes("sdag-mad24-drops-mask-ok")
    assert ran.status == 0
    assert "proved from source to final code" in ran.out


def test_agreement_is_tested_and_not_proved(passes, selection_undecided):
    ran = passes("sdag-mad24-drops-mask-ok")
    assert ran.status == 3
    assert "tested, not proved" in ran.out


def test_a_difference_of_the_ends_is_pinned_on_its_pass(passes, selection_undecided):
    ran = passes("sdag-zero-minus-x-as-negation", "--json")
    verdicts = zip(ran.column("pass"), ran.column("verdict"), strict=True)
    assert [name for name, verdict in verdicts if verdict == "refuted"] == ["amdgpu-isel"]
    assert ran.status == 1


def test_the_page_shows_a_counterexample_in_ir(passes, tmp_path):
    ran = passes("ir-udiv24-one-too-many", "--html", tmp_path / "page.html")
    assert ran.status == 1
    assert "udiv i32" in (tmp_path / "page.html").read_text()
