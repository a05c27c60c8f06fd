"""One intrinsic or operation each: llc-22's selection is proved, and an edit of it is not."""

import pytest

WORDS = "i32 @f(i32 %a, i32 %b, i32 %c)"
BUFFER = "float @f(ptr addrspace(8) inreg %p, i32 %a)"
SHADER = "amdgpu_ps void @f(i32 inreg %m, float %x)"
WMMA = "<8 x i32> @f(<4 x i32> %a, <4 x i32> %b, <8 x i32> %c)"
ASM = 'call i32 asm sideeffect "; $0 $1", "={v4},{v7},~{v3}"(i32 %a)'
EXPORT = """%v = call float @llvm.amdgcn.interp.p1(float %x, i32 1, i32 2, i32 %m) | call void
 @llvm.amdgcn.exp.f32(i32 0, i32 1, float %v, float %x, float %x, float %x, i1 true, i1 true)"""


def amdgcn(result, call):
    return f"call {result} @llvm.amdgcn.{call}"


# The target, the signature and the instruction; an edit, and the verdict on it.
CASES = {
    "reduction": (
        "gfx900", WORDS, amdgcn("i32", "wave.reduce.umax.i32(i32 %a, i32 0)"),
        "_UMAX_", "_UMIN_", "refuted",
    ),
    "shuffle": (
        "gfx900", WORDS, amdgcn("i32", "wave.shuffle.i32(i32 %a, i32 %b)"),
        "COPY $vgpr0", "COPY $vgpr1", "refuted",
    ),
    "dpp8": (
        "gfx1010", WORDS, amdgcn("i32", "mov.dpp8.i32(i32 %a, i32 1234567)"),
        "1234567", "1234560", "refuted",
    ),
    "mixed dot": (
        "gfx1100", WORDS, amdgcn("i32", "sudot4(i1 true, i32 %a, i1 false, i32 %b, i32 %c, i1 0)"),
        "IU8 9,", "IU8 8,", "refuted",
    ),
    "integer matrices": (
        "gfx1100", WMMA, amdgcn("<8 x i32>", "wmma.i32.16x16x16.iu8(i1 true, <4 x i32> %a,"
        " i1 false, <4 x i32> %b, <8 x i32> %c, i1 true)"), "w32 9,", "w32 8,", "unknown",
    ),
    "formatted load": (
        "gfx900", BUFFER,
        amdgcn("float", "raw.ptr.buffer.load.format(ptr addrspace(8) %p, i32 %a, i32 0, i32 0)"),
        "FORMAT_X", "DWORD", "unknown",
    ),
    "buffer atomic": (
        "gfx90a", BUFFER, amdgcn("float", "raw.ptr.buffer.atomic.fadd.f32(float 1.0,"
        " ptr addrspace(8) %p, i32 %a, i32 0, i32 0)"), "1065353216", "0", "refuted",
    ),
    "fixed registers": ("gfx900", WORDS, ASM, "early-clobber $vgpr3", "$vgpr9", "unknown"),
    "a short pointer": (
        "gfx900", "i32 @f(ptr addrspace(6) inreg %p)", "load i32, ptr addrspace(6) %p",
        "S_MOV_B32 0", "S_MOV_B32 1", "refuted",
    ),
    "lround": (
        "gfx900", "i32 @f(float %x)", "call i32 @llvm.lround.i32.f32(float %x)",
        "V_TRUNC", "V_FLOOR", "refuted",
    ),
    "a constant's reciprocal": (
        "gfx900", "float @f()", amdgcn("float", "rcp.f32(float 4.0)"),
        "1048576000", "1048576009", "refuted",
    ),
    "steps": (
        "gfx900", "<2 x i32> @f()", "call <2 x i32> @llvm.stepvector.v2i32()",
        "_e32 1", "_e32 2", "refuted",
    ),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_it_is_proved_and_its_twin_is_not(selected, case):
    mcpu, signature, instruction, old, new, verdict = CASES[case]
    code = selected(f"%r = {instruction} | ret {signature.split(' @')[0]} %r", signature, mcpu=mcpu)
    assert code.check("amdgpu-isel").verdict == "proved"
    wrong = code.check("amdgpu-isel", old, new, timeout=8 if verdict == "refuted" else 0.5)
    assert wrong.verdict == verdict, wrong.reason


def test_an_interpolated_value_is_exported(selected):
    code = selected(EXPORT.replace("\n", "") + " | ret void", SHADER, mcpu="gfx1010")
    assert code.check("amdgpu-isel").verdict == "proved"
    assert code.check("amdgpu-isel", "EXP_DONE 0", "EXP_DONE 1").verdict == "refuted"
    assert code.check("amdgpu-isel", ", 2, 1,", ", 1, 2,", timeout=0.5).verdict == "unknown"


def test_gfx8_fetches_its_apertures(selected):
    body = """%c = call i1 @llvm.amdgcn.is.private(ptr %q) | %z = zext i1 %c to i32
    | store i32 %z, ptr addrspace(1) %p | ret void"""
    code = selected(body, "amdgpu_kernel void @f(ptr %q, ptr addrspace(1) %p)", mcpu="gfx803")
    assert code.check("amdgpu-isel").verdict == "proved"
    assert code.check("amdgpu-isel", ", 208, 0", ", 212, 0").verdict == "refuted"


def test_the_sign_of_a_conversion_is_that_of_its_operand(selected):
    body = """%s = fptrunc float %y to half
    | %r = call half @llvm.copysign.f16(half %x, half %s) | ret half %r"""
    code = selected(body, "half @f(half %x, float %y)")
    assert code.check("amdgpu-isel").verdict == "proved"
    assert code.check("amdgpu-isel", "32767", "32766").verdict == "refuted"


@pytest.mark.parametrize(
    ("signature", "instruction"),
    [
        ("bfloat @f(i32 %a)", "sitofp i32 %a to bfloat"),
        (
            "bfloat @f(bfloat %a, bfloat %b)",
            "call bfloat @llvm.fma(bfloat %a, bfloat %a, bfloat %b)",
        ),
        ("float @f(float %a, float %b)", "call float @llvm.pow.f32(float %a, float %b)"),
    ],
    ids=["sitofp", "fma", "pow"],
)
def test_what_llc_22_computes_wrongly_is_refuted(selected, signature, instruction):
    code = selected(f"%r = {instruction} | ret {signature.split()[0]} %r", signature)
    assert code.check("amdgpu-isel").verdict == "refuted"


def test_a_reduction_counts_the_active_lanes(of_ir):
    total = "%r = call i32 @llvm.amdgcn.wave.reduce.add.i32(i32 {}, i32 0) | ret i32 %r"
    count = """%m = call i64 @llvm.amdgcn.ballot.i64(i1 true)
    | %n = call i64 @llvm.ctpop.i64(i64 %m)
    | %w = trunc i64 %n to i32 | %r = mul i32 %w, {} | ret i32 %r"""
    assert of_ir(total.format(3), count.format(3)).verdict == "proved"
    assert of_ir(total.format("%a"), count.format("%a")).verdict == "refuted"


def test_a_remainder_has_the_sign_of_its_dividend(of_ir):
    body = "%v = frem float {} | %r = bitcast float %v to i32 | ret i32 %r"
    assert of_ir(body.format("%x, %y"), body.format("%y, %x")).verdict == "refuted"
    assert of_ir(body.format("-7.0, 2.0"), "ret i32 1065353216").verdict == "refuted"
    assert of_ir(body.format("-7.0, 2.0"), "ret i32 3212836864", timeout=0.5).verdict != "refuted"


@pytest.mark.parametrize(
    ("body", "old", "new"),
    [
        ("%v = fadd nsz float %x, %y", "V_SUB_F32", "V_ADD_F32"),
        ("%v = call float @llvm.minnum.f32(float %x, float %y)", "COPY $vgpr1", "COPY $vgpr0"),
    ],
    ids=["sum", "minimum"],
)
def test_a_negation_may_move_to_the_operands(selected, body, old, new):
    code = selected(f"{body} | %r = fneg float %v | ret float %r", "float @f(float %x, float %y)")
    assert code.check("amdgpu-isel").verdict == "proved"
    assert code.check("amdgpu-isel", old, new).verdict == "refuted"


def test_a_generic_load_into_one_half(selected):
    body = """%v = load i16, ptr addrspace(1) %p
    | %r = insertelement <2 x i16> %w, i16 %v, i32 1 | store <2 x i16> %r, ptr addrspace(1) %p"""
    signature = "amdgpu_ps void @f(ptr addrspace(1) %p, <2 x i16> %w)"
    flags, name = ("-global-isel", "-new-reg-bank-select"), "amdgpu-regbank-combiner"
    code = selected(f"{body} | ret void", signature, mcpu="gfx1030", flags=flags)
    assert code.check(name).verdict == code.check("instruction-select").verdict == "proved"
    assert code.check(name, "D16_HI", "D16_LO").verdict == "refuted"


def test_a_long_division_rests_on_its_lemma(selected):
    code = selected("%r = udiv i64 %a, %b | ret i64 %r", "i64 @f(i64 %a, i64 %b) optsize")
    result = code.check("amdgpu-isel")
    assert result.verdict == "proved"
    assert "lemma: the division of 64 bits by a refined reciprocal is exact" in result.assumptions
    assert code.check("amdgpu-isel", "S_MOV_B64 1", "S_MOV_B64 3", timeout=1).verdict != "proved"


def test_assembly_of_one_word_is_the_same_without_quotes(selected):
    code = selected('call void asm sideeffect "v_nop", ""() | ret void', "void @f()")
    assert code.check("amdgpu-isel").verdict == "proved"
    assert code.check("amdgpu-isel", "v_nop", "s_nop").verdict == "refuted"
