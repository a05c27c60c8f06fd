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


def with_late_passes(log, names, edit):
    """They follow the waits, and the first edits the lines at the use of the load."""
    earlier, heading, later = log.partition("(si-insert-waitcnts)")
    dump = later[: later.index("***", later.index("# End machine code"))]
    lines = dump.splitlines(keepends=True)
    use = next(n for n, line in enumerate(lines) if "V_XOR" in line)
    edited = "".join([*lines[: use - 1], *edit(*lines[use - 1 : use + 1]), *lines[use + 1 :]])
    dumps = (edited, edited.replace("S_SETPC", "S_NOP 0\n  S_SETPC"))
    added = (f"*** IR Dump After Some Pass ({x}){y}" for x, y in zip(names, dumps, strict=False))
    return earlier + heading + dump + "".join(added) + later[len(dump) :]


def swapped(wait, use):
    return use, wait


@pytest.mark.parametrize(
    ("names", "edit", "verdict"),
    [
        (["si-pre-emit-peephole"], swapped, "illegal"),
        (["my-late-pass"], swapped, "illegal"),
        (["my-late-pass", "my-other-pass"], swapped, "illegal"),
        (["my-late-pass"], lambda wait, use: (wait, wait, use), "proved"),
        (["my-late-pass", "si-insert-waitcnts"], swapped, "proved"),
    ],
    ids=["known", "unknown", "two-unknown", "right", "waits-inserted-again"],
)
def test_a_late_pass_keeps_the_waits_whatever_its_name(
    samples, waveproof, log_of, names, edit, verdict
):
    log = with_late_passes(log_of(f"{SOURCE} -print-changed"), names, edit)
    data = waveproof("passes", samples.write("k.log", log), *OPTIONS).data
    (result,) = (x for x in data["results"] if names[0] in x["passes"])
    assert result["verdict"] == verdict
    assert ("read-before-wait" in result["reason"]) is (verdict == "illegal")


def test_a_compilation_that_prints_only_some_passes_has_a_gap(samples, waveproof, llc22):
    path, only = samples.write("k.ll", TRIPLE + IR), f"-filter-passes=amdgpu-isel,{LATE}"
    ran = waveproof("passes", path, "--llc", llc22, "--mcpu", "gfx900", *OPTIONS, "--", only)
    assert ran.data["functions"][0]["gaps"] == ["llc printed only some of its passes"]
