"""`waveproof reduce`: the result is small, still wrong in the same way, and its BEFORE is legal."""

import shlex
import shutil
import subprocess
from pathlib import Path
from random import Random

import pytest

from verifier.mir.reader import read_functions

CORPUS = Path(__file__).parents[2] / "corpus"
OPERATIONS = ("V_XOR_B32_e64 {}, {}", "V_ADD_U32_e64 {}, {}, 0", "V_SUB_U32_e64 {}, {}, 0")
STORE = "GLOBAL_STORE_DWORD {}, {}, {}, 0, implicit $exec :: (store (s32), addrspace 1)"


def document(lines, liveins="$vgpr0, $vgpr1, $vgpr2_vgpr3, $sgpr8"):
    body = "".join(f"  {line}\n" if line.startswith("bb.") else f"    {line}\n" for line in lines)
    heading = "---\nname: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n"
    return f"{heading}    liveins: {liveins}\n{body}...\n"


def chain(length, physical=False):
    """Every value goes into the next, so no instruction is dead and slicing removes nothing."""
    random = Random(length)
    names = [f"$vgpr{4 + n % 7}" if physical else f"%{n + 1}" for n in range(length)]
    kind, pointer = ("", "$vgpr2_vgpr3") if physical else (":vgpr_32", "%0")
    lines = [] if physical else ["%0:vreg_64 = COPY $vgpr2_vgpr3"]
    lines += [f"{names[n]}{kind} = COPY $vgpr{n}" for n in (0, 1)]
    for n in range(2, length):
        operation = random.choice(OPERATIONS).format(names[n - 1], names[max(n - 5, 0)])
        lines.append(f"{names[n]}{kind} = {operation}, implicit $exec")
    return [*lines, STORE.format(pointer, names[-1], 0), "S_ENDPGM 0"]


def planted(lines, old, new, start=150):
    at = next(n for n in range(start, len(lines)) if old in lines[n])
    return [*lines[:at], lines[at].replace(old, new), *lines[at + 1 :]]


def commuted(lines):
    """A right rewrite of every V_XOR_B32."""
    result = []
    for line in lines:
        head, found, rest = line.partition("V_XOR_B32_e64 ")
        first, second, *_ = rest.split(", ") if found else ("", "")
        result.append(f"{head}V_XOR_B32_e32 {second}, {first}, implicit $exec" if found else line)
    return result


@pytest.fixture
def reduced(waveproof, samples, tmp_path):
    def run(before, after, *arguments):
        if isinstance(before, list):
            before = samples.write("before.mir", document(before))
            after = samples.write("after.mir", document(after))
            arguments = ("--mcpu=gfx900", *arguments)
        out = tmp_path / "out"
        ran = waveproof("reduce", before, after, "--out", out, "-j0", "--json", *arguments)
        assert ran.status == 0, ran.err
        assert waveproof("batch", out, "-j0").status == 0
        assert waveproof("lint", out / "before.mir", "--mcpu", ran.column("mcpu")[0]).status == 0
        ran.before, ran.after = (
            [item.opcode for item in read_functions(str(out / name))[0].instructions()]
            for name in ("before.mir", "after.mir")
        )
        ran.folder = out
        return ran

    return run


@pytest.mark.parametrize("physical", [False, True])
def test_a_fault_in_300_instructions_comes_down_to_20(reduced, physical):
    before = chain(300, physical)
    ran = reduced(before, planted(before, "V_ADD_U32", "V_SUBREV_U32"))
    assert ran.data["reduction"]["instructions"]["original"] >= 300
    assert max(len(ran.before), len(ran.after)) <= 20
    assert ran.column("verdict") == ["refuted"]
    assert "V_ADD_U32_e64" in ran.before and "V_SUBREV_U32_e64" in ran.after


def test_right_rewrites_around_the_fault_are_taken_back(reduced):
    before = chain(60)
    ran = reduced(before, commuted(planted(before, "V_ADD_U32", "V_SUBREV_U32", 30)))
    assert len(ran.before) <= 10
    assert "V_SUBREV_U32_e64" in ran.after and "V_XOR_B32_e32" not in ran.after


def test_a_right_fold_is_not_made_wrong_by_deleting_its_constant(reduced):
    before = [
        "%0:vgpr_32 = COPY $vgpr0",
        "%1:sreg_32 = S_MOV_B32 5",
        "%2:vgpr_32 = COPY %1",
        "%3:vgpr_32 = V_MUL_LO_U32_e64 %2, %0, implicit $exec",
        "S_ENDPGM 0, implicit %3",
    ]
    after = planted(before, "V_MUL_LO_U32_e64 %2", "V_MUL_U32_U24_e32 5", 0)
    ran = reduced(before, after)
    assert "S_MOV_B32" in ran.before
    (value,) = ran.data["results"][0]["counterexample"]["inputs"].values()
    assert int(value.split()[0], 16) >= 1 << 24


def test_branches_that_the_fault_does_not_need_go(reduced):
    steers = "implicit-def dead $exec, implicit-def dead $scc, implicit $exec"
    before = [
        "%0:vgpr_32 = COPY $vgpr0",
        "%1:vgpr_32 = COPY $vgpr1",
        "%2:sreg_64 = V_CMP_LT_U32_e64 %0, %1, implicit $exec",
        f"%3:sreg_64 = SI_IF %2, %bb.2, {steers}",
        "bb.1:",
        "%4:vgpr_32 = V_ADD_U32_e64 %0, %1, 0, implicit $exec",
        "bb.2:",
        "%5:vgpr_32 = PHI %0, %bb.0, %4, %bb.1",
        f"SI_END_CF %3, {steers}",
        "S_ENDPGM 0, implicit %5",
    ]
    ran = reduced(before, planted(before, "V_ADD_U32", "V_SUB_U32", 0))
    assert not {"SI_IF", "SI_END_CF", "PHI"} & set(ran.before)


def test_the_loop_that_a_fault_needs_stays(reduced):
    case = CORPUS / "founding/sdwa-move-out-of-loop"
    ran = reduced(case / "before.mir", case / "after.mir")
    assert {"SI_IF_BREAK", "SI_LOOP", "SI_END_CF"} <= set(ran.before)


def test_an_illegal_pair_keeps_its_rule(reduced):
    before = chain(40)
    after = planted(before, "V_XOR_B32_e64 %", "V_XOR_B32_e64 1000, 2000, implicit %", 20)
    after = [line.replace(", %", ", implicit %") if "2000" in line else line for line in after]
    ran = reduced(before, after)
    assert ran.column("verdict") == ["illegal"] and len(ran.before) <= 5


def test_with_a_pass_llc_makes_the_result_and_the_lit_test_fails(reduced, llc22, waveproof):
    case = CORPUS / "data/sdwa-high-word-twice"
    ran = reduced(
        case / "before.mir", case / "after.mir", "--pass=si-peephole-sdwa", "--llc", llc22
    )
    test = ran.folder / "test.mir"
    run, check = test.read_text().splitlines()[0].removeprefix("# RUN: llc ").split(" | ")
    assert "-run-pass=si-peephole-sdwa" in run and check == "FileCheck %s"
    command = [llc22, *(str(test) if word == "%s" else word for word in shlex.split(run))]
    made = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    (printed := ran.folder / "printed").write_text(made)
    assert waveproof("verify", ran.folder / "after.mir", printed, "-j0").status == 0
    assert waveproof("batch", test, "--llc", llc22, "-j0", "--json").column("verdict") == [
        "refuted"
    ]
    assert "should be" in (ran.folder / "report.md").read_text()
    assert waveproof("replay", ran.folder / "wave.json").status == 1
    if file_check := shutil.which("FileCheck-22"):
        for output, status in ((made, 1), ((ran.folder / "before.mir").read_text(), 0)):
            checked = subprocess.run([file_check, test], input=output.encode(), capture_output=True)
            assert checked.returncode == status


def test_a_fault_that_llc_does_not_make_is_reduced_without_it(reduced, llc22):
    before = chain(12)
    ran = reduced(
        before, planted(before, "V_ADD", "V_SUB", 0), "--pass=machine-cse", "--llc", llc22
    )
    assert "no lit test" in ran.err and not (ran.folder / "test.mir").exists()


def test_no_time_still_writes_the_pair(reduced):
    before = chain(12)
    ran = reduced(before, planted(before, "V_ADD", "V_SUB", 0), "--seconds=0")
    assert len(ran.before) == len(before) and not ran.data["reduction"]["finished"]


def test_a_right_pair_and_a_used_folder_are_refused(waveproof, samples, tmp_path):
    out = ("--mcpu=gfx900", "-j0", "--out", tmp_path / "out")
    ran = waveproof("reduce", *samples.pair(samples.RIGHT), *out)
    assert ran.status == 2 and "proved" in ran.err and not (tmp_path / "out").exists()
    assert "came down to" in waveproof("reduce", *samples.pair(samples.WRONG), *out).out
    kept = (tmp_path / "out/before.mir").read_text()
    ran = waveproof("reduce", *samples.pair(samples.WRONG), *out)
    assert ran.status == 2 and (tmp_path / "out/before.mir").read_text() == kept
