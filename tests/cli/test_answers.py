"""A result says where to look, what to try, and what its inputs are to the kernel."""

import re
from pathlib import Path

import pytest

CORPUS = Path(__file__).parents[2] / "corpus"
KERNEL = """\
target triple = "amdgcn-amd-amdhsa"
@dynamic = external addrspace(3) global [0 x i32], align 16
define amdgpu_kernel void @k(ptr addrspace(1) {0} %out, i32 {0} %unused, i32 {0} %n) #0 {{
  %big = icmp ugt i32 %n, 12345
  %x = select i1 %big, i32 7, i32 9
  store i32 %x, ptr addrspace(1) %out
  store volatile i32 %x, ptr addrspace(3) @dynamic
  ret void
}}
attributes #0 = {{ "amdgpu-no-dispatch-ptr" "amdgpu-no-queue-ptr" "amdgpu-no-dispatch-id" }}
"""
PROLOG = "amdgpu-preload-kern-arg-prolog"


def planted(samples, waveproof, llc22, inreg, pass_name, edit, *options):
    wrapper = samples.llc(f"""{llc22} "$@" 2>&1 | sed '/({pass_name})/,$s/{edit}/' >&2""")
    source = samples.write("k.ll", KERNEL.format("inreg" * inreg))
    chosen = ["--mcpu=gfx942", "--llc", wrapper, "--pass", pass_name, "-j0", *options]
    return waveproof("passes", source, *chosen)


@pytest.mark.parametrize(("inreg", "holder"), [(False, r"global \w+c"), (True, r"\$sgpr5")])
def test_a_counterexample_names_kernel_arguments(samples, waveproof, llc22, inreg, holder):
    ran = planted(samples, waveproof, llc22, inreg, "si-fold-operands", "12345/12344")
    assert ran.status == 1 and re.search(rf"argument %n \({holder}\) = 0x3039", ran.out)


@pytest.mark.parametrize(
    ("pass_name", "edit", "verdict"),
    [
        ("finalize-isel", "nothing/nothing", "proved"),
        ("finalize-isel", "S_MOV_B32 0/S_MOV_B32 16", "refuted"),
        (PROLOG, "nothing/nothing", "proved"),
        (PROLOG, "_sgpr5 = S_LOAD_DWORDX2_IMM/ = S_LOAD_DWORD_IMM", "refuted"),
    ],
)
def test_the_ir_supplies_what_a_dump_lacks(samples, waveproof, llc22, pass_name, edit, verdict):
    ran = planted(samples, waveproof, llc22, True, pass_name, edit, "--json")
    assert (ran.column("verdict"), ran.column("unchecked")) == ([verdict], [[]])


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("data/dpp-subrev-wrong-operand", "DPP shuffles src1 of a reversed integer subtraction"),
        ("found/sdwa-bfe-width-32", "a width of 32 gives 0"),
        ("found/peephole-mov64-zero-extends", "is zero-extended"),
    ],
)
def test_a_counterexample_quotes_the_hardware_s_habit(waveproof, tmp_path, case, words):
    assert words in waveproof("verify", CORPUS / case, "-j0", "--dump", tmp_path).out
    assert words in waveproof("replay", *tmp_path.glob("*.json")).out


@pytest.mark.parametrize(("mcpu", "facts"), [("gfx1030", 1), ("gfx1100", 0)])
def test_only_a_habit_of_this_processor_is_quoted(samples, waveproof, mcpu, facts):
    shift = "V_LSHLREV_B32_dpp %0, %0, %1, 27, 15, 15, 1"
    before = samples.write("a.mir", samples.yaml(f="V_LSHLREV_B32_e32 %0, %1"))
    after = samples.write("b.mir", samples.yaml(f=shift))
    ran = waveproof("verify", before, after, "--mcpu", mcpu, "-j0", "--json")
    assert len(ran.column("counterexample")[0]["facts"]) == facts


@pytest.mark.parametrize(
    ("before", "after", "options", "advice"),
    [
        ("V_ADD_U32_e32 %0, %1", "V_NEW_B32_e32 %0, %1", ["--llvm=23"], "waveproof tables"),
        ("V_ADD_U32_e32 %0, %1", "V_ADD_U32_e32 %1, %0", ["--timeout=1e-9"], "--timeout"),
        ("V_MQSAD_X %0, %1", "V_ADD_U32_e32 %0, %1", [], "--tables"),
    ],
)
def test_an_unknown_names_an_instruction_and_what_to_try(
    samples, waveproof, before, after, options, advice
):
    files = [samples.write(f"{n}.mir", samples.yaml(f=x)) for n, x in enumerate((before, after))]
    command = ["verify", *files, "--mcpu=gfx900", "-j0", *options]
    (result,) = waveproof(*command, "--json").data["results"]
    place = result["places"]["after"] or result["places"]["before"]
    assert (result["verdict"], place["line"]) == ("unknown", 9) and advice in result["advice"]
    shown = waveproof(*command).out  # from the cache, where the check was complete
    assert f"{place['file']}:9" in shown and place["text"] in shown and advice in shown


@pytest.mark.parametrize("after", ["ir", "mir"])
def test_an_unknown_of_ir_names_the_instruction_of_ir(samples, waveproof, after):
    ir = "define i32 @f(i32 %x) {{\n%a = add i32 {}\n%b = va_arg ptr null, i32\nret i32 %b\n}}\n"
    texts = {"ir": ir.format("1, %x"), "mir": samples.yaml(f=samples.ORIGINAL)}
    files = samples.write("a.ll", ir.format("%x, 1")), samples.write("b", texts[after])
    (result,) = waveproof("verify", *files, "--mcpu=gfx900", "-j0", "--json").data["results"]
    place = result["places"]["before"]
    assert (result["verdict"], place["line"], "va_arg" in place["text"]) == ("unknown", 3, True)
    assert "--from machine" in result["advice"]


def test_only_a_counterexample_assumes_exact_approximations(samples, waveproof):
    def assumed(instruction):
        before = samples.write("a.mir", samples.yaml(f="V_SQRT_F32_e32 %0, implicit $mode"))
        after = samples.write("b.mir", samples.yaml(f=f"{instruction}, implicit $mode"))
        ran = waveproof("verify", before, after, "--mcpu=gfx900", "-j0", "--json")
        return ran.status, "correctly rounded" in str(ran.column("assumptions"))

    assert assumed("V_SQRT_F32_e64 0, %0, 0, 0") == (0, False)
    assert assumed("V_SQRT_F32_e32 %1") == (1, True)
