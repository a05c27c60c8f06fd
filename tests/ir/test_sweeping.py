"""Results that AFTER computes in another way: llc-22's are proved, and a broken twin is not."""

import pytest

from tests.ir.conftest import check_modules, module

RET = "ret i32 %r"
ISEL, GLOBAL = "amdgpu-isel", ["-global-isel"]
POST = "amdgpu-postlegalizer-combiner"
FLOATS = "float @f(float %x, float %y, float %z)"
LONG = "i64 @f(float %x)"
FLUSHED = f'{FLOATS} "denormal-fp-math-f32"="preserve-sign,preserve-sign"'
LANE = "call i32 @llvm.amdgcn.readlane(i32 %a, i32 {})"
MAXIMA = """%m = call float @llvm.maxnum.f32(float %x, float %y)
| %r = call float @llvm.maxnum.f32(float %m, float %z) | ret float %r"""
MFMA = "call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float %{}, float %y,"
MFMA += " <4 x float> zeroinitializer, i32 0, i32 0, i32 0)"

# The pass, the body, how it is compiled, and an edit of the pass's result.
CASES = {
    "a frozen quotient": (
        ISEL, f"%q = udiv i32 %a, %b | %f = freeze i32 %q | %r = xor i32 %f, %a | {RET}", {},
        "V_XOR_B32", "V_OR_B32",
    ),
    "a divisor with known bits": (
        ISEL, f"%q = sdiv i32 %b, 128 | %s = shl i32 %q, 3 | %r = sdiv i32 %a, %s | {RET}",
        {"signature": "i32 @f(i32 inreg %a, i32 inreg %b)"}, "S_LSHL_B32", "S_LSHR_B32",
    ),
    "two lanes of one register": (
        ISEL, f"%l = {LANE.format(15)} | %h = {LANE.format(31)} | %r = sub i32 %h, %l | {RET}", {},
        "S_MOV_B32 31", "S_MOV_B32 15",
    ),
    "one zero for two accumulators": (
        ISEL, f"%u = {MFMA.format('x')} | %v = {MFMA.format('z')} | %s = fsub <4 x float> %u, %v"
        " | %r = extractelement <4 x float> %s, i32 0 | ret float %r",
        {"signature": FLOATS, "mcpu": "gfx942"}, "V_SUB_F32", "V_ADD_F32",
    ),
    "one word of a conversion": (
        ISEL, f"%w = fptosi float %x to i64 | %r = trunc i64 %w to i32 | {RET}", {},
        "V_FLOOR_F32", "V_CEIL_F32",
    ),
    "a half in the low bits of a word": (
        ISEL, "%h = fptrunc double %x to half | %w = bitcast half %h to i16"
        " | %c = fcmp olt half %h, 1.0 | %r = select i1 %c, i16 %w, i16 7 | ret i16 %r",
        {"signature": "i16 @f(double %x)", "mcpu": "gfx803"}, "V_CMP_LT_F16", "V_CMP_GT_F16",
    ),
    "a long integer that is small": (
        ISEL, "%m = mul i64 %a, %a | %s = lshr i64 %m, 40 | %r = uitofp i64 %s to float"
        " | ret float %r", {"signature": "float @f(i64 %a)"}, "V_CVT_F32_U32", "V_CVT_F32_UBYTE0",
    ),
    "a negated median": (
        ISEL, "%m = call nnan nsz float @llvm.amdgcn.fmed3.f32(float %x, float %y, float %z)"
        " | %r = fneg float %m | ret float %r", {"signature": FLOATS},
        "V_MED3_F32_e64 1,", "V_MED3_F32_e64 0,",
    ),
    "a signed conversion by words": (
        "legalizer", "%r = fptosi float %x to i64 | ret i64 %r",
        {"signature": LONG, "flags": GLOBAL}, "G_ASHR", "G_LSHR",
    ),
    "an unsigned conversion by words": (
        "legalizer", "%r = fptoui float %x to i64 | ret i64 %r",
        {"signature": LONG, "flags": GLOBAL}, "G_FPTOUI", "G_FPTOSI",
    ),
    "a maximum needs no quieting": (
        POST, MAXIMA, {"signature": FLOATS, "flags": GLOBAL}, "G_FMAXNUM_IEEE", "G_FMINNUM_IEEE",
    ),
    "a choice of powers as an exponent": (
        "amdgpu-prelegalizer-combiner", "%c = fcmp olt float %x, %y"
        " | %s = select i1 %c, float 0x41F0000000000000, float 1.0 | %r = fmul float %z, %s"
        " | ret float %r", {"signature": FLOATS, "flags": GLOBAL}, "i32 5", "i32 4",
    ),
}  # fmt: skip


# No wave can show these: IR leaves a `fast` reciprocal open, and the model a matrix product.
NOT_COMPUTED = ("a frozen quotient", "a divisor with known bits", "one zero for two accumulators")


@pytest.mark.parametrize("case", CASES)
def test_it_is_proved_and_its_twin_is_not(selected, case):
    name, body, how, old, new = CASES[case]
    code = selected(body, **how)
    right = code.check(name)
    assert right.verdict == "proved", right.reason
    verdict, timeout = ("unknown", 1) if case in NOT_COMPUTED else ("refuted", 8)
    wrong = code.check(name, old, new, timeout)
    assert wrong.verdict == verdict, wrong.reason


def test_a_freeze_that_selection_drops_is_listed(selected):
    result = selected(CASES["a frozen quotient"][1]).check(ISEL)
    assert any("freezes" in x for x in result.assumptions)


@pytest.mark.parametrize(("mcpu", "flushes"), [("gfx900", True), ("gfx803", False)])
def test_a_maximum_is_canonical_only_if_it_flushes(selected, mcpu, flushes):
    body = """%m = call float @llvm.maxnum.f32(float %x, float %y)
    | %r = call float @llvm.canonicalize.f32(float %m) | ret float %r"""
    code = selected(body, FLUSHED, mcpu=mcpu, flags=GLOBAL)
    for old in ("G_FCANONICALIZE %0", "G_FCANONICALIZE %1"):
        legal = code.edited("legalizer", old, old.replace("G_FCANONICALIZE", "COPY"))
        code.steps["legalizer"] = (legal, legal)
    result = code.check("legalizer", "G_FCANONICALIZE", "COPY", timeout=2)
    assert (result.verdict == "proved") == flushes, result.reason


LOOP = """e: | br label %l | l: | {} | store i32 %v, ptr addrspace(1) %p | %n = add i32 %i, 1
| %c = icmp ult i32 %n, %b | br i1 %c, label %l, label %d | d: | ret i32 0"""
COUNT = "%i = phi i32 [0, %e], [%n, %l]"


def test_a_product_becomes_a_sum_with_a_variable_step(of_ir):
    before = LOOP.format(f"{COUNT} | %v = mul i32 %i, %a")
    after = LOOP.format(f"%v = phi i32 [0, %e], [%w, %l] | {COUNT} | %w = add i32 %v, %a")
    assert of_ir(before, after).verdict == "proved"
    assert of_ir(before, after.replace("%v, %a", "%v, %b")).verdict == "refuted"


def test_variables_that_start_alike_are_paired_by_what_they_become(of_ir):
    def loop(first, second):
        phis = [f"%{x} = phi i32 [1, %e], [%{x}.next, %l]" for x in (first, second)]
        steps = "%s.next = mul i32 %s, %a | %t.next = xor i32 %t, %i | %v = sub i32 %s, %t"
        return LOOP.format(" | ".join([*phis, COUNT, steps]))

    renamed = loop("t", "s").replace("%s", "%u").replace("%t", "%s")
    assert of_ir(loop("s", "t"), renamed).verdict == "proved"
    assert of_ir(loop("s", "t"), renamed.replace("%u, %s", "%s, %u")).verdict == "refuted"


def test_two_exits_become_one(selected):
    code = selected(
        """e: | br label %l | l: | %i = phi i32 [%a, %e], [%n, %j] | %c = icmp sgt i32 %i, %b
        | br i1 %c, label %d, label %t | t: | %q = getelementptr i32, ptr addrspace(1) %p, i32 %i
        | %v = load i32, ptr addrspace(1) %q | %hit = icmp eq i32 %v, 7
        | br i1 %hit, label %j, label %m | m: | %s = add i32 %i, %v | br label %j
        | j: | %n = phi i32 [%s, %m], [%i, %t] | %w = phi i32 [-1, %m], [%i, %t]
        | br i1 %hit, label %d, label %l | d: | %r = phi i32 [%w, %j], [-1, %l] | ret i32 %r"""
    )
    assert code.check("structurizecfg").verdict == "proved"
    assert code.check("structurizecfg", "[ -1, %l ]", "[ 0, %l ]").verdict == "refuted"


ROW = """e: | br label %l | l: | %i = phi i32 [0, %e], [%n, %l] | %k = add {} i32 %i, %a
| %w = sext i32 %k to i64 | %q = getelementptr inbounds i32, ptr addrspace(1) %p, i64 %w
| store i32 %i, ptr addrspace(1) %q | %n = add nuw nsw i32 %i, 1 | %c = icmp eq i32 %n, %b
| br i1 %c, label %d, label %l | d: | ret i32 0"""
POINTER = """e: | %w = sext i32 %a to i64 | %s = getelementptr i32, ptr addrspace(1) %p, i64 %w
| br label %l | l: | %i = phi i32 [0, %e], [%n, %l] | %q = phi ptr addrspace(1) [%s, %e], [%r, %l]
| store i32 %i, ptr addrspace(1) %q | %r = getelementptr i8, ptr addrspace(1) %q, i64 4
| %n = add nuw nsw i32 %i, 1 | %c = icmp eq i32 %n, %b | br i1 %c, label %d, label %l
| d: | ret i32 0"""


def test_a_signed_index_becomes_a_pointer_only_if_it_cannot_wrap(of_ir):
    assert of_ir(ROW.format("nsw"), POINTER).verdict == "proved"
    assert of_ir(ROW.format(""), POINTER, timeout=2).verdict != "proved"


def test_a_loop_with_a_uniform_exit_and_a_divergent_one(of_ir):
    def search(last):
        return f"""e: | br label %l | l: | %i = phi i32 [0, %e], [%n, %t]
        | %c = icmp eq i32 %i, %a | br i1 %c, label %f, label %t | t: | %n = add i32 %i, 1
        | %end = icmp eq i32 %n, 9 | br i1 %end, label %d, label %l | f: | %h = mul i32 %i, 3
        | br label %d | d: | %r = phi i32 [%h, %f], [%b, %t] | %z = {last}
        | %m = call i32 @llvm.amdgcn.ballot.i32(i1 %z) | ret i32 %m"""

    before = search("icmp eq i32 %r, 6")
    assert of_ir(before, search("icmp eq i32 6, %r")).verdict == "proved"
    assert of_ir(before, search("icmp eq i32 3, %r")).verdict == "refuted"


@pytest.mark.parametrize(("value", "proved"), [("1.5", True), ("0x36A0000000000000", False)])
def test_a_constant_is_canonical_unless_the_mode_flushes_it(value, proved):
    call = f"%r = call float @llvm.canonicalize.f32(float {value}) | ret float %r"
    result = check_modules(module(call, FLUSHED), module(f"ret float {value}", FLUSHED), timeout=1)
    assert (result.verdict == "proved") == proved, result.reason


@pytest.mark.parametrize(("offset", "proved"), [(12, True), (16, False)])
def test_a_constant_gep_is_dereferenceable_only_within_its_global(selected, offset, proved):
    place = f"getelementptr (i8, ptr addrspace(3) @g, i32 {offset})"
    code = selected(
        f"%v = load i32, ptr addrspace(3) {place} | store i32 %v, ptr addrspace(1) %p | ret void",
        "amdgpu_kernel void @f(ptr addrspace(1) %p)",
        "@g = addrspace(3) global [4 x i32] poison",
    )
    claim = "(load" if offset == 16 else "(dereferenceable load"
    result = code.check(ISEL, f"{claim} (s32) from", "(dereferenceable load (s32) from", timeout=1)
    assert (result.verdict == "proved") == proved, result.reason
