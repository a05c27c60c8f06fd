"""`hunt` before the machine passes: screening, blame, and faults that are known."""

import subprocess
from pathlib import Path
from random import Random

import pytest

from verifier.hunt.builder import file_of
from verifier.hunt.ir.programs import program
from verifier.target.select import target_for

FLAGS = ("-O1", "-global-isel=0")
SUM = """
define i32 @sum(i32 %a, i32 %b, i32 %c) {
  %x = xor i32 %a, %c
  %y = mul i32 %x, %b
  %r = sub i32 %y, %c
  ret i32 %r
}
"""


@pytest.fixture
def hunt(waveproof, tmp_path):
    (tmp_path / "sum.ll").write_text(SUM)
    fixed = ("--mutate", tmp_path / "sum.ll", "--to=isel", "--mcpu=gfx900", "-j0", "--json")
    return lambda llc, *more: waveproof("hunt", *fixed, "--llc", llc, *more, "--", *FLAGS)


@pytest.fixture
def faulty(samples, llc22):
    """An llc whose selection takes XOR for OR, in its dumps and in its output."""
    swap = "s/V_XOR_B32/V_OR_B32/"
    return samples.llc(
        f'for word; do out=$in; in=$word; done\n{llc22} "$@" 2>&1 | sed {swap}\n'
        f'[ -f "$out" ] && sed -i {swap} "$out"; exit 0'
    )


def test_agreement_is_tested_and_never_proved(hunt, llc22, tmp_path):
    ran = hunt(llc22, "--count=3", "--out", tmp_path / "found")
    summary = ran.data["summary"]
    assert (ran.status, summary["tested"], summary["verdicts"]["proved"]) == (3, 3, 0)


def test_prove_checks_each_rewrite(hunt, llc22, tmp_path):
    summary = hunt(llc22, "--count=1", "--prove", "--out", tmp_path / "found").data["summary"]
    assert summary["tested"] == 0 < summary["verdicts"]["proved"]


def test_a_difference_is_blamed_reduced_and_then_known(hunt, faulty, tmp_path):
    ran = hunt(faulty, "--count=2", "--out", tmp_path / "first")
    (fault,) = ran.data["results"]
    assert (ran.status, fault["pass"], fault["verdict"]) == (1, "amdgpu-isel", "refuted")
    source = Path(fault["file"]).read_text()
    assert "xor" in source and "mul" not in source
    again = hunt(faulty, "--count=2", "--known", tmp_path / "first", "--out", tmp_path / "second")
    assert again.data["results"] == [] and again.data["summary"]["known"] > 0


def test_known_needs_a_folder(hunt, llc22, tmp_path):
    ran = hunt(llc22, "--known", tmp_path / "none", "--out", tmp_path / "found")
    assert ran.status == 2 and "--known" in ran.err


def test_generated_ir_is_valid(llc22):
    target = target_for(None, "gfx1030", None, 22)
    text = file_of([program(f"f{n}", Random(n), target, short=True) for n in range(600)])
    command = [llc22, "-mcpu=gfx1030", "-stop-after=pre-isel-intrinsic-lowering", "-o", "-"]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
