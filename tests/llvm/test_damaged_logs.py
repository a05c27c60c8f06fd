"""A log that was cut, mixed or pasted gives the clean result or says what is wrong with it."""

import re

import pytest

GFX = ("--mcpu=gfx900", "-j0", "--json")
GUILTY = "si-shrink-instructions"


@pytest.fixture
def log(samples):
    """The pass after the guilty one is right."""
    return samples.log(samples.WRONG) + samples.dump("si-wqm", "V_SUBREV_U32_e32 %1, %0")


@pytest.fixture
def passes(samples, waveproof):
    def run(content, *options):
        path = samples.folder / "x.log"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return waveproof("passes", path, *GFX, *options)

    return run


def blamed(ran):
    return [x["pass"] for x in ran.data["results"] if x["verdict"] in ("refuted", "illegal")]


def each_line(prefix):
    return lambda text: "".join(
        prefix.format(7 * n) + line for n, line in enumerate(text.splitlines(keepends=True))
    )


PASTED = {
    "time stamps": each_line("2026-03-04T10:11:12.{:07}Z "),
    "padded numbers": each_line("#12 [{:4}] "),
    "indented": each_line("    "),
    "quoted": lambda text: re.sub(r" +\n", "\n", each_line("> ")(text)),
    "bold": lambda text: re.sub(r"(.*\*\*\*)", "\x1b[1m\\1\x1b[0m", text),
    "coloured": lambda text: text.replace("V_", "\x1b[31mV_\x1b[m"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with stamps": lambda text: each_line("{:03} | ")(text).encode("utf-16"),
    "a mark": lambda text: text.encode("utf-8-sig"),
    "progress text": lambda text: text.replace("\n# Machine", "\n[12/80] Building a.o# Machine"),
}


@pytest.mark.parametrize("how", PASTED)
def test_a_pasted_log_gives_the_clean_result(log, passes, how):
    clean, ran = passes(log), passes(PASTED[how](log), "--no-cache")
    assert (ran.status, blamed(ran), ran.data["failures"]) == (1, [GUILTY], [])
    assert ran.column("verdict") == clean.column("verdict")
    assert ran.column("counterexample")[1]["parted"] == clean.column("counterexample")[1]["parted"]


def test_a_log_cut_at_any_line_blames_no_other_pass_and_says_so(log, passes):
    lines = log.splitlines(keepends=True)
    for cut in range(1, len(lines) - 1):
        for piece in (lines[:cut], lines[cut:]):
            ran = passes("".join(piece))
            assert set(blamed(ran)) <= {GUILTY}
            between_dumps = lines[cut].startswith(("***", "# Machine")) or "# End" in lines[cut - 1]
            if ran.status == 0:
                assert between_dumps and any("The log" in note for note in ran.data["notes"])


def test_a_function_that_is_cut_after_its_first_dump_is_named(samples, waveproof):
    last = samples.dump("amdgpu-isel", samples.ORIGINAL, "g")
    whole = samples.log().replace("IsSSA", "NoVRegs")
    ran = waveproof("passes", samples.write("k.log", whole + last), "--mcpu=gfx900", "-j0")
    assert "The log leaves g with virtual registers" in ran.out


def test_a_part_that_is_indented_alone_is_not_passed_over(samples, waveproof):
    part = samples.dump("machine-sink", samples.WRONG).replace("\n", "\n ")
    ran = waveproof("passes", samples.write("k.log", samples.log() + part), "--mcpu=gfx900", "-j0")
    assert ran.status == 3 and "indented, or diffs" in ran.err


def test_a_log_cut_in_a_heading(samples, passes):
    ran = passes(samples.log() + "*** IR Dump After Some P")
    assert ran.status == 3 and "breaks off in a heading" in ran.err


@pytest.mark.parametrize(
    "damage",
    [
        lambda dump: dump.partition("\n")[2],
        lambda dump: dump.partition("\n")[0] + "\n",
        lambda dump: dump.replace("Some Pass", "Some [3/9] Linking\n Pass"),
        lambda dump: re.sub("# Machine.*", "", dump),
        lambda dump: re.sub("# End.*", "", dump),
        lambda dump: dump.replace("function f.", "function g."),
    ],
)
def test_a_lost_dump_is_not_blamed_on_the_next_pass(samples, log, passes, damage):
    dump = samples.dump(GUILTY, samples.WRONG)
    ran = passes(log.replace(dump, damage(dump)))
    assert (ran.status, ran.column("pass")) == (3, ["machine-cse"])
    assert re.search(r"line \d+", ran.data["failures"][0]["message"])


@pytest.mark.parametrize("lead", [0, 1, 2, 3])
def test_two_compilations_of_a_name_in_one_log_blame_nothing(samples, passes, lead):
    def compilation(forms):
        steps = ["amdgpu-isel", "machine-cse", "twoaddressinstruction", "si-shrink-instructions"]
        dumps = [samples.dump(step, forms[n % 2]) for n, step in enumerate(steps)]
        return [*dumps[:2], *(dump.replace("IsSSA", "NoPHIs") for dump in dumps[2:])]

    first = compilation([samples.ORIGINAL, samples.RIGHT])
    second = compilation([samples.WRONG, "V_SUBREV_U32_e32 %1, %0"])
    mixed = [x for pair in zip(second, [*first[lead:], *[""] * lead], strict=True) for x in pair]
    ran = passes("".join(first[:lead] + mixed))
    assert (ran.status, blamed(ran)) == (3, [])
    assert "interleaved" in ran.err


IR = "define i32 @f(i32 %x) {\n  %y = xor i32 %x, 5\n  ret i32 %y\n}\n"


@pytest.mark.parametrize("cut", ["head -30", "sed '/^# End/q'", "head -0"])
def test_a_wrapper_that_cuts_llc_s_output_is_noticed(samples, waveproof, llc22, cut):
    whole = samples.folder / "whole"
    wrapper = samples.llc(f'{llc22} "$@" 2> {whole}; {cut} {whole} >&2')
    ran = waveproof("passes", samples.write("k.ll", IR), *GFX, "--llc", wrapper)
    assert ran.status == 3 and "output was lost" in ran.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_ir_and_lit_tests_with_a_byte_order_mark(samples, waveproof, llc22, encoding):
    path = samples.folder / "k.ll"
    path.write_text(f"; RUN: llc -mtriple=amdgcn -mcpu=gfx900 < %s\n{IR}", encoding=encoding)
    for command in ("passes", "batch"):
        ran = waveproof(command, path, *GFX, "--pass=si-fold-operands")
        assert (ran.status, ran.column("verdict")) == (0, ["proved"])


def test_quoted_mir_is_refused_by_its_prefix(samples, waveproof):
    path = samples.write("q.mir", each_line("> ")(samples.yaml(f=samples.RIGHT)))
    ran = waveproof("verify", path, path, *GFX)
    assert ran.status == 2 and "begin with '>" in ran.err
