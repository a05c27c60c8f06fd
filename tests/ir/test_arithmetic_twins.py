"""Rewrites at the edge of what an open float operation allows, each beside a twin."""

import pytest

from verifier import Options, check_pair, target_for
from verifier.llvm.loader import file_versions

FLOATS = "float @f(float %x, float %y, float %z)"
DOUBLE, HALF, BFLOAT = "double @f(double %x)", "half @f(double %x)", "bfloat @f()"
MATRIX = "<4 x float> @f(float %x, float %y, <4 x float> %c)"
HALVES = "<16 x half> @f(<16 x half> %a, <16 x half> %c)"
FLUSHING, RESULTS, OPERANDS = (
    f' "denormal-fp-math"="{x}"'
    for x in ("preserve-sign,preserve-sign", "preserve-sign,ieee", "ieee,preserve-sign")
)
SIGNALLING, NAN = "float 0x7FF4000000000000", "ret float 0x7FF8000000000000"
DENORMAL, XYZ = "float 0x3800000000000000", "float %x, float %y, float %z"
PRODUCT = "%m = fmul contract float %x, %y | %r = fadd contract float %m, "
ROOT = "%s = call contract {0} @llvm.sqrt({0} %x) | %r = fdiv contract {1} {0} 1.0, %s"
RSQ = "%r = call {0} @llvm.amdgcn.rsq({0} %x)"
MFMA = "%r = call {} <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float %x, float %y,"
MFMA += " <4 x float> %c, i32 0, i32 0, i32 0)"
WMMA = "%r = call <16 x half> @llvm.amdgcn.wmma.f16.16x16x16.f16{}(<16 x half> %a,"
WMMA += " <16 x half> %a, <16 x half> %c, i1 true)"


def call(name, operands, flags=""):
    return f"%r = call {flags} float @llvm.{name}.f32({operands})"


def canonical(instruction, kind="float"):
    """With and without the canonicalize."""
    return f"%v = {instruction} | %r = call {kind} @llvm.canonicalize({kind} %v)", (
        f"%r = {instruction}"
    )


def check(signature, before, after, mcpu="gfx900", llvm=22, timeout=20):
    def version(body):
        end = "" if "ret " in body else f"ret {signature.split(' @')[0]} %r"
        text = f'target triple = "amdgcn-amd-amdhsa" | define {signature} {{ | {body} | {end} | }}'
        return file_versions(text.replace("|", "\n"), "f.ll")[0][1]

    old, new = version(before), version(after)
    return check_pair(old, new, target_for(old, mcpu, None, llvm), Options(timeout=timeout))


MULTIPLY_ADD = call("fmuladd", XYZ), call("amdgcn.fmad.ftz", XYZ)
OF_SIGNALLING = call("minnum", f"float 1.0, {SIGNALLING}"), NAN
PROVED = {
    "a fused product": (FLOATS, PRODUCT + "%z", call("fma", XYZ)),
    "a fused product with one": (
        FLOATS, PRODUCT.replace("%y", "1.0") + "%z", "%r = fadd float %x, %z",
    ),
    "a negated sum with zero": (
        FLOATS, "%s = fadd float %x, -0.0 | %r = fneg nsz float %s", "%r = fneg float %x",
    ),
    "a flushed quotient is canonical": (FLOATS + FLUSHING, *canonical("fdiv float %x, %y")),
    "a kept half is canonical": (HALF, *canonical("fptrunc double %x to half", "half")),
    "a mad where all is flushed": (FLOATS + FLUSHING, *MULTIPLY_ADD),
    "rsq where all is flushed": (FLOATS + FLUSHING, ROOT.format("float", ""), RSQ.format("float")),
    "rsq under afn": (DOUBLE, ROOT.format("double", "afn"), RSQ.format("double")),
    "minnum of an sNaN": (FLOATS, *OF_SIGNALLING),
    "minimumnum of an sNaN": (
        FLOATS, call("minimumnum", f"float 1.0, {SIGNALLING}"), "ret float 1.0",
    ),
    "minnum loses nnan in LLVM 20": (
        FLOATS, *(call("minnum", "float %x, float %y", x) for x in ("nnan", "")), "gfx900", 20,
    ),
    "canonicalize loses nsz": (FLOATS, *(call("canonicalize", "float %x", x) for x in ("nsz", ""))),
    "a matrix loses nnan": (MATRIX, MFMA.format("nnan"), MFMA.format(""), "gfx90a"),
    "a quotient whose result is flushed": (
        FLOATS + RESULTS, "%r = fdiv float %x, 4.0", "%r = fmul float %x, 0.25",
    ),
}  # fmt: skip
REFUTED = {
    "a mad where operands are kept": (FLOATS + RESULTS, *MULTIPLY_ADD),
    "minnum of an sNaN in LLVM 20": (FLOATS, *OF_SIGNALLING, "gfx900", 20),
    "minimumnum of an sNaN": (FLOATS, call("minimumnum", f"float 1.0, {SIGNALLING}"), NAN),
    "the sign of a zero": (
        FLOATS, call("copysign", "float %x, float -0.0"), call("fabs", "float %x"),
    ),
    "the sign of a divisor": (FLOATS, "%r = fdiv float 1.0, -0.0", "ret float 0x7FF0000000000000"),
    "a kept remainder": (FLOATS, f"%r = frem {DENORMAL}, 1.0", "ret float 0.0"),
    "a kept half": (HALF, "%r = fptrunc double 0x3EB0000000000000 to half", "ret half 0.0"),
    "a kept bfloat": (BFLOAT, f"%r = fptrunc {DENORMAL} to bfloat", "ret bfloat 0.0"),
    "a bfloat that overflows": (BFLOAT, "%r = fadd bfloat 0xR7F7F, 0xR7B00", "ret bfloat 0.0"),
}  # fmt: skip
# No wave can show that these are wrong.
WRONG = {
    "a doubled product": (FLOATS, PRODUCT + "%m", call("fma", "float %x, float %y, float 2.0")),
    "a kept quotient is canonical": (FLOATS + OPERANDS, *canonical("fdiv float %x, %y")),
    "a half is canonical": (HALF + FLUSHING, *canonical("fptrunc double %x to half", "half")),
    "rsq of a denormal": (FLOATS, ROOT.format("float", ""), RSQ.format("float")),
    "rsq of a double": (DOUBLE, ROOT.format("double", ""), RSQ.format("double")),
    "canonicalize gains nsz": (FLOATS, *(call("canonicalize", "float %x", x) for x in ("", "nsz"))),
    "a matrix gains nnan": (MATRIX, MFMA.format(""), MFMA.format("nnan"), "gfx90a"),
    "a matrix is untied": (HALVES, WMMA.format(".tied"), WMMA.format(""), "gfx1100"),
}
# No listed way shows that these are right. Each is one of REFUTED, with what allows it.
RIGHT = {
    "the sign of a zero": ("call ", "call nsz ", ""),
    "the sign of a divisor": ("fdiv", "fdiv nsz", ""),
    "a kept remainder": ("", "", RESULTS),
    "a kept half": ("", "", FLUSHING),
    "a kept bfloat": ("", "", FLUSHING),
    "a bfloat that overflows": ("fadd", "fadd ninf", ""),
}


@pytest.mark.parametrize("case", PROVED)
def test_an_allowed_way_is_proved(case):
    result = check(*PROVED[case])
    assert result.verdict == "proved", result.reason


@pytest.mark.parametrize("case", REFUTED)
def test_another_value_is_refuted(case):
    result = check(*REFUTED[case])
    assert result.verdict == "refuted" and "the result of `ret`" in result.reason


@pytest.mark.parametrize("case", WRONG)
def test_a_way_that_is_not_allowed_is_not_proved(case):
    result = check(*WRONG[case], timeout=0.4)
    assert result.verdict == "unknown" and "internal error" not in result.reason


@pytest.mark.parametrize("case", RIGHT)
def test_what_a_flag_or_the_mode_allows_is_not_refuted(case):
    (signature, before, after), (old, new, mode) = REFUTED[case], RIGHT[case]
    result = check(signature + mode, before.replace(old, new), after, timeout=0.4)
    assert result.verdict in ("proved", "unknown") and "internal error" not in result.reason


def test_a_tied_matrix_keeps_its_opcode(selected):
    code = selected(WMMA.format(".tied") + " | ret <16 x half> %r", HALVES, mcpu="gfx1100")
    assert code.check("amdgpu-isel").verdict == "proved"
    assert code.check("amdgpu-isel", "_TIED", "", timeout=0.4).verdict == "unknown"


@pytest.mark.parametrize(
    ("last", "verdict"), [("float 2.0, float 4.0", "proved"), ("float %y, float %z", "unknown")]
)
def test_a_median_is_negated_only_where_two_zeros_cannot_meet(selected, last, verdict):
    median = call("amdgcn.fmed3", f"float %x, {last}", "nnan")
    code = selected(f"{median} | %n = fneg float %r | ret float %n", FLOATS)
    assert code.check("amdgpu-isel", timeout=20 if verdict == "proved" else 1).verdict == verdict
