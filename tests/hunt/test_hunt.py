"""`waveproof hunt`, and the generators behind it."""

import subprocess
from random import Random

import pytest

from verifier.hunt.builder import file_of
from verifier.hunt.ir.programs import program
from verifier.hunt.recipes import RECIPES
from verifier.mir.reader import parse_text
from verifier.target.select import target_for


def generated(recipe, target, count):
    return file_of([recipe.sample(f"f{n}", target, Random(n)) for n in range(count)])


def compiled(llc, text, target, *arguments):
    command = [llc, "-mtriple=amdgcn-amd-amdpal", f"-mcpu={target.mcpu}", f"-mattr={target.mattr}"]
    done = subprocess.run([*command, *arguments], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-800:]
    return done.stdout


@pytest.mark.parametrize("name", RECIPES)
def test_inputs_pass_the_verifier_and_observe_something(name, llc22):
    for recipe in RECIPES[name]:
        target = target_for(None, *recipe.processors[len(name) % 4], 22)
        text = generated(recipe, target, 8)
        compiled(llc22, text, target, "-x", "mir", "-run-pass=none")
        bodies = [function.partition("body:")[2] for function in text.split("\n---\n")[1:]]
        observers = ("S_ENDPGM 0, implicit", "SI_RETURN implicit", "S_NOP", "STORE", "DS_WRITE")
        assert len(bodies) == 8
        assert sum(any(word in body for word in observers) for body in bodies) >= 7


def test_generated_ir_compiles(llc22):
    target = target_for(None, "gfx1030", None, 22)
    text = file_of([program(f"f{n}", Random(n), target) for n in range(8)])
    code, kernels = compiled(llc22, text, target), text.count("amdgpu_kernel")
    assert 0 < kernels < 8
    assert (code.count("s_endpgm"), code.count("s_setpc_b64")) == (kernels, 8 - kernels)


def test_a_seed_gives_the_same_varied_inputs_each_time():
    (recipe,), target = RECIPES["si-fold-operands"], target_for(None, "gfx90a", None, 22)
    text = generated(recipe, target, 60)
    assert text == generated(recipe, target, 60)
    assert len({i.opcode for f in parse_text(text) for i in f.instructions()}) > 50


@pytest.fixture
def patched(samples, llc22):
    """An llc that runs `script` whenever it has run the pass, with $in and $out its files."""

    def make(script):
        files = 'for word; do out=$in; in=$word; done\ncase "$*" in *=none*) exit;; esac'
        return samples.llc(f'{llc22} "$@" || exit\n{files}\n[ -f "$in" ] || exit 0\n{script}')

    return make


def test_a_planted_fault_is_found_once_and_reduced(waveproof, patched, tmp_path):
    llc = patched("sed -i 's/S_CSELECT_B32 [^,]*,/S_CSELECT_B32 7,/' $out")
    ran = waveproof(
        *("hunt", "--pass=peephole-opt", "--mcpu=gfx900", "-j0", "--count=6", "--json"),
        *("--llc", llc, "--out", tmp_path / "found"),
    )
    (fault,) = ran.data["results"]
    assert ran.status == 1 and fault["alarms"] > 1
    (case,) = (tmp_path / "found").iterdir()
    assert "S_CSELECT_B32 7," in (case / "after.mir").read_text()
    assert len(list(parse_text((case / "before.mir").read_text())[0].instructions())) <= 6
    assert (case / "test.mir").read_text().startswith("# RUN: llc")
    assert waveproof("batch", case, "-j0").status == 0


def test_a_crash_is_reported_apart_and_costs_one_function(waveproof, patched, tmp_path):
    llc = patched("grep -q 'name: f3$' $in && kill -SEGV $$; exit 0")
    out = tmp_path / "found"
    ran = waveproof(
        "hunt", "--pass=machine-sink", "-j0", "--count=6", "--json", "--llc", llc, "--out", out
    )
    (crash,) = ran.data["crashes"]
    assert (ran.status, ran.data["results"], crash["count"]) == (3, [], 1)
    assert ran.data["summary"]["verdicts"]["proved"] > 1
    assert [f.name for f in parse_text((out / "crashes/machine-sink/input.mir").read_text())] == [
        "f3"
    ]


def test_a_pass_with_no_generator_is_reached_through_ir(waveproof, llc22, tmp_path):
    ran = waveproof(
        "hunt", "--pass=virtregrewriter", "--count=2", "-j0", "--llc", llc22, "--out", tmp_path
    )
    assert ran.status == 0 and "2 functions of IR" in ran.out and "0 distinct faults" in ran.out


def test_an_unknown_pass_is_a_usage_error(waveproof, llc22, tmp_path):
    ran = waveproof("hunt", "--pass=si-fold", "--llc", llc22, "--out", tmp_path / "found")
    assert ran.status == 2 and "si-fold-operands" in ran.err
    assert not (tmp_path / "found").exists()
