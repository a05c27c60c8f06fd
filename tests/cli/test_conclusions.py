"""Nothing is called proved from source to final code while a part of the way is unchecked."""

import subprocess

import pytest

TRIPLE = 'target triple = "amdgcn-amd-amdhsa"\n'
IR = """\
define i32 @f(ptr addrspace(1) %p) {
  %x = load i32, ptr addrspace(1) %p
  %y = xor i32 %x, 12345
  ret i32 %y
}
"""
ASSEMBLY = """\
define amdgpu_kernel void @f() {
  call void asm sideeffect "s_nop 0", ""()
  ret void
}
"""
OPTIONS = ("--from", "ir", "--merge", "-j0", "--json")
SOURCE = "-print-before=pre-isel-intrinsic-lowering"
LATE = "si-memory-legalizer,si-insert-waitcnts,post-RA-hazard-rec"
FILTERED = f"-print-changed -print-after={LATE} -filter-passes=amdgpu-isel,{LATE}"


@pytest.fixture
def log_of(samples, llc22):
    def compiled(flags, mcpu="gfx900"):
        command = [llc22, f"-mcpu={mcpu}", "-print-isel-input", "-print-module-scope", "-o", "-"]
        command += [*flags.split(), samples.write("k.ll", TRIPLE + IR)]
        return subprocess.run(command, capture_output=True, text=True).stderr

    return compiled


@pytest.mark.parametrize(
    ("flags", "mcpu", "gap"),
    [
        (f"{SOURCE} -print-changed", "gfx1200", None),
        (f"{SOURCE} -print-changed=quiet -print-after={LATE}", "gfx900", None),
        (f"{SOURCE} -print-changed=quiet -print-after={LATE}", "gfx1200", "the last passes"),
        (f"{SOURCE} {FILTERED}", "gfx900", "the last passes"),
        ("-print-changed", "gfx900", "not checked: IR passes"),
        ("-print-after-all", "gfx900", "the source"),
    ],
    ids=["whole", "quiet", "quiet-gfx12", "filtered", "no-ir-passes", "no-source"],
)
def test_a_log_must_show_both_ends(samples, waveproof, log_of, flags, mcpu, gap):
    log = log_of(flags, mcpu)
    if "quiet" in flags:  # as if that pass had done nothing
        log = log.partition("*** IR Dump After AMDGPU Insert waits for SGPR")[0]
    (ended,) = waveproof("passes", samples.write("k.log", log), *OPTIONS).data["functions"]
    assert ended["proved"] is (gap is None)
    assert gap is None or any(gap in words for words in ended["gaps"])


def test_a_pass_that_changes_nothing_still_says_what_is_unchecked(samples, waveproof, llc22):
    path = samples.write("k.ll", TRIPLE + ASSEMBLY)
    ran = waveproof("passes", path, "--llc", llc22, "--mcpu", "gfx90a", *OPTIONS)
    assert not ran.data["functions"][0]["proved"]
    assert any("assembly" in what for own in ran.column("unchecked") for what in own)


@pytest.mark.parametrize(
    ("name", "verdict"), [("si-pre-emit-peephole", "illegal"), ("my-late-pass", "proved")]
)
def test_a_late_pass_of_an_unknown_name_leaves_waits_unchecked(
    samples, waveproof, log_of, name, verdict
):
    earlier, heading, later = log_of(f"{SOURCE} -print-changed").partition("(si-insert-waitcnts)")
    dump = later[: later.index("***", later.index("# End machine code"))]
    lines = dump.splitlines(keepends=True)
    use = next(n for n, line in enumerate(lines) if "V_XOR" in line)
    lines[use - 1], lines[use] = lines[use], lines[use - 1]
    added = f"*** IR Dump After Some Pass ({name}){''.join(lines)}"
    log = earlier + heading + dump + added + later[len(dump) :]
    data = waveproof("passes", samples.write("k.log", log), *OPTIONS).data
    (result,) = (x for x in data["results"] if name in x["passes"])
    assert (result["verdict"], data["functions"][0]["proved"]) == (verdict, False)
    assert verdict == "illegal" or "waits and hazards" in result["unchecked"][0]


def test_a_compilation_that_prints_only_some_passes_has_a_gap(samples, waveproof, llc22):
    path, only = samples.write("k.ll", TRIPLE + IR), f"-filter-passes=amdgpu-isel,{LATE}"
    ran = waveproof("passes", path, "--llc", llc22, "--mcpu", "gfx900", *OPTIONS, "--", only)
    assert ran.data["functions"][0]["gaps"] == ["llc printed only some of its passes"]
