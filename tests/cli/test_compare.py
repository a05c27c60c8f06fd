"""`compare` proves what differs between two compilers, and leaves the rest to review."""

from pathlib import Path

import pytest

IR = """\
@table = addrspace(4) constant i32 777
define i32 @flip(i32 %x, i32 %y) {
  %high = lshr i32 %x, 16
  %both = or i32 %high, %y
  %r = xor i32 %both, 12345
  ret i32 %r
}
define i32 @same(i32 %x) {
  ret i32 %x
}
"""
FUSES = """\
define float @f(float %x, float %y, float %z) {
  %m = fmul float %x, %y
  %r = fadd float %m, %z
  ret float %r
}
"""
NO_SDWA = "-amdgpu-sdwa-peephole=0"
IDLE = "-opt-bisect-limit=0"
RUN = "# RUN: llc -mtriple=amdgcn -mcpu=gfx900 -run-pass=si-peephole-sdwa -o - %s | FileCheck %s\n"
FOUND = Path(__file__).parents[2] / "corpus" / "found"
# What a stand-in runs: `$out` is llc's output, `$in` its input, and the file `log` its dumps.
WRAPPER = """\
for word; do [ "$last" = -o ] && out=$word; last=$word; done; in=$last
{before}
{llc} "$@" 2> log || exit
{after}
cat log >&2
"""
IN_THE_OUTPUT = "sed -i 's/12345/12344/; s/0x39,0x30/0x38,0x30/' $out"
IN_THE_DUMPS = "sed -i '/(si-shrink-instructions)/,$s/12345/12344/' log"


@pytest.fixture
def compare(samples, waveproof, monkeypatch):
    monkeypatch.chdir(samples.folder)

    def command(first, second, *flags, text=IR, name="k.ll"):
        both = ("--llc", first, "--llc", second)
        return waveproof(
            "compare", samples.write(name, text), *both, "--mcpu=gfx900", "-j0", *flags
        )

    return command


@pytest.fixture
def faulty(samples, llc22):
    return lambda after="", before="": samples.llc(
        WRAPPER.format(llc=llc22, before=before, after=after)
    )


def left(ran):
    return [x for x in ran.data["results"] if x["verdict"] != "proved"]


def test_equivalent_code_leaves_nothing_to_review(compare, llc22):
    ran = compare(f"{llc22} {NO_SDWA}", llc22)
    assert ran.status == 0 and "1  each code refines the other" in ran.out
    assert "1 function with the same code\n1 difference: 1 proved\n0 of 1 changed file" in ran.out
    assert "Not checked: the encoding of instructions" in ran.out


@pytest.mark.parametrize("side", ["first", "second"])
def test_the_side_and_the_pass_that_disagree_with_the_source(compare, llc22, faulty, side):
    both = [llc22, faulty(f"{IN_THE_OUTPUT}; {IN_THE_DUMPS}")]
    ran = compare(*both[:: 1 if side == "second" else -1], "--json")
    (found,) = left(ran)
    assert (ran.status, found["verdict"], found["side"]) == (1, "refuted", side)
    assert (found["function"], found["pass"]) == ("flip", "si-shrink-instructions")


def test_both_must_start_from_the_same_source(compare, llc22, faulty):
    misreads = faulty("mv saved $in", "cp $in saved; sed -i s/12345/12344/ $in")
    ran = compare(llc22, misreads, "--json")
    assert (ran.status, [x["pass"] for x in left(ran)]) == (1, ["the reading of the input"])


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (IN_THE_OUTPUT, "do not end in its output"),
        (f"{IN_THE_OUTPUT}; : > log", "output was lost"),
        ("sed -i s/0x39,0x30/0x38,0x30/ $out", "emitted differently"),
        ("sed -i 's/long.777/long 778/' $out", "data or metadata differs"),
        ("sed -i 's/globl.flip/weak flip/' $out", "descriptor or linkage differs"),
        ("sed -i 's/flip.num_vgpr, 2/flip.num_vgpr, 1/' $out", "the code is the same, but"),
    ],
)
def test_a_difference_that_no_pass_shows_is_left_to_review(compare, llc22, faulty, edit, words):
    ran = compare(llc22, faulty(edit), "--json")
    (found,) = left(ran)
    assert (ran.status, found["verdict"], words in found["reason"]) == (3, "unknown", True)


def test_a_compiler_that_prints_no_stage_refines_nothing(compare, llc22, faulty):
    ran = compare(llc22, f"{faulty(f'{IN_THE_OUTPUT}; : > log')} -filter-print-funcs=x", "--json")
    assert ran.status == 3 and "do not end in its output" in left(ran)[0]["reason"]


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("-denormal-fp-math-f32=preserve-sign", "different attributes"),
        ("-fp-contract=fast", "fuse"),
    ],
)
def test_an_option_that_changes_what_the_source_means(compare, llc22, flag, words):
    ran = compare(llc22, f"{llc22} {flag}", "--json", text=FUSES)
    assert (ran.status, words in left(ran)[0]["reason"]) == (3, True)


@pytest.mark.parametrize(
    ("case", "status"), [("sdwa-bfe-width-32", 1), ("sdwa-bfe-width-32-ok", 0)]
)
def test_a_lit_test_of_one_pass(compare, llc22, case, status):
    text = RUN + (FOUND / case / "before.mir").read_text()
    ran = compare(f"{llc22} {IDLE}", llc22, "--json", text=text, name="k.mir")
    assert (ran.status, ran.column("changed"), ran.column("route")) == (status, [True], ["source"])


FENCED = """\
# RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -start-before=si-memory-legalizer -o - %s
---
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $vgpr0_vgpr1, $vgpr2
    GLOBAL_STORE_DWORD $vgpr0_vgpr1, $vgpr2, 0, 0, implicit $exec :: (store (s32), addrspace 1)
    ATOMIC_FENCE 5, 1
    GLOBAL_STORE_DWORD $vgpr0_vgpr1, $vgpr2, 8, 0, implicit $exec :: (store (s32), addrspace 1)
    S_ENDPGM 0
...
"""


def test_finished_code_does_not_speak_for_a_fence(compare, llc22, faulty):
    in_mir = "s/vgpr2, 0, 0/vgpr2, 8, 0/; t; s/vgpr2, 8, 0/vgpr2, 0, 0/"
    swaps = faulty(f"sed -i '{in_mir}; s/0x08,0x80/0x00,0x80/' $out")
    ran = compare(llc22, swaps, "--json", text=FENCED, name="k.mir")
    assert ran.status == 3 and "does not show its fences" in left(ran)[0]["reason"]


def test_a_crash_of_one_compiler_is_not_green(compare, llc22, samples):
    ran = compare(llc22, samples.llc("kill -SEGV $$"))
    assert ran.status == 3 and "only with the second, llc crashed" in ran.out


def test_one_function_alone_says_what_it_leaves_out(compare, llc22, faulty):
    ran = compare(llc22, faulty("sed -i 's/long.777/long 778/' $out"), "--function=flip")
    assert ran.status == 0 and "other functions, data and metadata" in ran.out


def test_what_compare_refuses(compare, waveproof, llc22):
    runs = {
        "nothing to compare": compare(llc22, llc22),
        "give --llc twice": waveproof("compare", "k.ll", "--llc", llc22),
        "k.ll:1": compare(llc22, f"{llc22} -O1", text="define nonsense"),
        "compiled no function": compare(llc22, f"{llc22} -O1", "--function=absent"),
    }
    assert [(ran.status, words in ran.err) for words, ran in runs.items()] == [(2, True)] * 4
