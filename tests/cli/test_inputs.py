"""Each command takes the inputs that a user has at hand."""

import os

import pytest

IR = """\
define amdgpu_kernel void @high(ptr addrspace(1) %p) {}{{
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %id
  %x = load i32, ptr addrspace(1) %at
  %h = lshr i32 %x, 16
  %y = xor i32 %h, %x
  store i32 %y, ptr addrspace(1) %at
  ret void
}}
"""


def test_verify_takes_a_case_folder_and_goes_by_the_verdict(samples, waveproof):
    case = samples.case(
        "a", samples.WRONG, 'llvm = 19\npass = "MachineCSEPass"\nexpect = "refuted"'
    )
    for given in (case, case / "case.toml"):
        ran = waveproof("verify", given, "-j0", "--json")
        found = [ran.column(key)[0] for key in ("verdict", "mcpu", "llvm", "pass")]
        assert (ran.status, found) == (1, ["refuted", "gfx900", 19, "machine-cse"])
    assert waveproof("verify", case, "--mcpu=gfx90a", "-j0", "--json").column("mcpu") == ["gfx90a"]


def test_a_case_s_assumptions_count(samples, waveproof):
    case = samples.case("a", samples.WRONG, 'assume = ["$vgpr1=0"]')
    assert waveproof("verify", case, "-j0").status == 0


def test_one_file_is_not_a_pair(samples, waveproof):
    ran = waveproof("verify", samples.pair(samples.RIGHT)[0], "-j0")
    assert ran.status == 2 and "not a case folder" in ran.err


def test_reduce_takes_a_case_folder(samples, waveproof):
    out = samples.folder / "small"
    assert waveproof("reduce", samples.case("a", samples.WRONG), "--out", out, "-j0").status == 0
    assert waveproof("verify", out, "-j0", "--json").column("verdict") == ["refuted"]


def test_propose_compiles_ir(samples, waveproof, llc22):
    source = samples.write("k.ll", IR.format(""))
    ran = waveproof("propose", "sdwa-move", source, "--mcpu=gfx900", "-j0", "--json")
    assert (ran.status, ran.column("verdict")) == (0, ["proved"])
    assert ran.column("file") == [f"{source}@si-peephole-sdwa"]
    ran = waveproof(
        "propose", "sdwa-move", source, "--mcpu=gfx900", "--", "-stop-after=si-peephole-sdwa"
    )
    assert ran.status == 2 and "fits nowhere" in ran.err and "SDWA" not in ran.err
    assert "gfx1100 has no SDWA" in waveproof("propose", "sdwa-move", source, "--mcpu=gfx1100").err
    assert "--mcpu" in waveproof("propose", "sdwa-move", source).err
    ran = waveproof("propose", "remat", samples.write("k.ll", "define nonsense"), "--mcpu=gfx900")
    assert ran.status == 2 and "k.ll:1" in ran.err


def test_batch_takes_logs(samples, waveproof):
    samples.write("a.log", f"{'Building ' * 999}\n" * 500 + samples.log(samples.WRONG))
    samples.write("notes.log", "no dumps here")
    ran = waveproof("batch", samples.folder, "--mcpu=gfx900", "-j0", "--json")
    assert (ran.status, ran.column("verdict")) == (1, ["proved", "refuted"])
    assert [x["reason"] for x in ran.data["skipped"]] == ["a log with no dump"]
    assert (
        waveproof("batch", samples.write("b.txt", samples.log()), "--mcpu=gfx900", "-j0").status
        == 0
    )


@pytest.mark.parametrize(
    ("attribute", "found"), [('"target-cpu"="gfx1030" ', ["gfx1030"]), ("", [])]
)
def test_batch_takes_ir_that_names_its_processor(samples, waveproof, llc22, attribute, found):
    samples.write("k.ll", IR.format(attribute))
    ran = waveproof("batch", samples.folder, "--pass=si-fold-operands", "-j0", "--json")
    assert (ran.status, sorted(set(ran.column("mcpu")))) == (0 if found else 2, found)


def test_batch_passes_over_no_folder_in_silence(samples, waveproof, monkeypatch):
    root = samples.case("s/t", samples.RIGHT).parent
    (root / "more").symlink_to(samples.case("other/t", samples.WRONG).parent)
    ran = waveproof("batch", root, "-j0", "--json")
    assert [x["reason"] for x in ran.data["skipped"]] == ["a link to a folder"]

    def scan(path, scan=os.scandir):
        if path == str(root / "t"):
            raise PermissionError(13, "Permission denied", path)
        return scan(path)

    monkeypatch.setattr(os, "scandir", scan)
    ran = waveproof("batch", root, "-j0")
    assert ran.status == 2 and "Permission denied" in ran.err
