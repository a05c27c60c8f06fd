"""Rewrites of atomics, allocas and fat pointers that lie just outside what a pass makes."""

import pytest

from tests.ir.conftest import check_modules, module

P, RET, FAT = "ptr addrspace(1) %p", "ret i32 %r", "ptr addrspace(7) %p"
PRIVATE = "ptr addrspace(5)"
NODES = "declare void @g() | !0 = !{} | !1 = !{i32 0, i32 2}"
REPLACED, GATHERED = "replaced by others", "one lane makes the atomic access of all"


def check(before, after, signature=f"i32 @f({P}, i32 %a, i1 %c)", rest=NODES, timeout=0.2):
    return check_modules(*(module(x, signature, rest) for x in (before, after)), timeout)


def assert_unknown(result, cause):
    assert result.verdict == "unknown", result.reason
    assert cause in result.reason


def update(ordering="monotonic"):
    return f"%r = atomicrmw add {P}, i32 %a {ordering} | {RET}"


def loop(guess=f"%g = load i32, {P}", orderings="monotonic monotonic"):
    return f"""{guess} | br label %l | l: | %o = phi i32 [%g, %e], [%r, %l] | %n = add i32 %o, %a
    | %s = cmpxchg {P}, i32 %o, i32 %n {orderings} | %k = extractvalue {{i32, i1}} %s, 1
    | %r = extractvalue {{i32, i1}} %s, 0 | br i1 %k, label %d, label %l | d: | {RET}"""


def test_a_loop_is_one_update():
    assert check(update(), f"e: | {loop()}", timeout=20).verdict == "proved"


@pytest.mark.parametrize("claim", ["align 64", "!range !1", "!invariant.load !0"])
def test_its_first_load_claims_nothing(claim):
    assert_unknown(check(update(), "e: | " + loop(f"%g = load i32, {P}, {claim}")), REPLACED)


@pytest.mark.parametrize(
    "way",
    ["br i1 %c, label %e, label %z | z: | ret i32 0 | e:", "br label %e | e: | call void @g()"],
)
def test_its_first_load_does_not_rise(way):
    assert_unknown(check(f"{way} | {update()}", loop(f"%g = load i32, {P} | {way}")), REPLACED)


@pytest.mark.parametrize(
    ("ordering", "orderings"), [("acq_rel", "release acquire"), ("seq_cst", "acquire seq_cst")]
)
def test_the_ordering_of_a_failure_does_not_serve_a_success(ordering, orderings):
    result = check(update(ordering), f"e: | {loop(orderings=orderings)}", timeout=20)
    assert_unknown(result, "a cmpxchg that succeeds as")


def test_a_word_is_not_narrowed():
    text = f"%r = atomicrmw volatile or {P}, {{}} 1 seq_cst | ret i32 0"
    assert_unknown(check(text.format("i32"), text.format("i8")), REPLACED)


def test_a_widened_atomic_lists_what_it_assumes():
    text = f"%r = atomicrmw or {P}, {{}} 1 monotonic, align 4 | ret i32 0"
    result = check(text.format("i8"), text.format("i32"), timeout=20)
    assert result.verdict == "proved"
    assert any("is widened" in x for x in result.assumptions)


def test_an_update_is_as_aligned_as_it_says():
    after = f"""%q = call ptr addrspace(1) @llvm.ptrmask.p1.i64({P}, i64 -4) | %n = sub i32 0, %a
    | %r = atomicrmw sub ptr addrspace(1) %q, i32 %n monotonic | {RET}"""
    assert_unknown(check(update(), after), "address of update")


def test_an_update_of_private_memory_may_know_the_old_value():
    text = f"""%o = alloca i32, addrspace(5) | store i32 0, {PRIVATE} %o
    | %r = atomicrmw {{}} {PRIVATE} %o, i32 %a monotonic | {RET}"""
    assert_unknown(check(text.format("add"), text.format("or")), REPLACED)


def gathered(space, convention="", lane="0", total="%t", timeout=0.2):
    atomic = f"%r = atomicrmw add ptr addrspace({space}) %p, i32 {{}} monotonic"
    after = f"""%w = call i64 @llvm.amdgcn.ballot.i64(i1 true) | %lo = trunc i64 %w to i32
    | %up = lshr i64 %w, 32 | %hi = trunc i64 %up to i32
    | %low = call i32 @llvm.amdgcn.mbcnt.lo(i32 %lo, i32 0)
    | %below = call i32 @llvm.amdgcn.mbcnt.hi(i32 %hi, i32 %low)
    | %count = call i64 @llvm.ctpop.i64(i64 %w) | %n = trunc i64 %count to i32
    | %t = mul i32 %a, %n | %last = sub i32 %n, 1 | %c = icmp eq i32 %below, {lane}
    | br i1 %c, label %one, label %d | one: | {atomic.format(total)} | br label %d
    | d: | ret i32 0"""
    signature = f"{convention} i32 @f(ptr addrspace({space}) inreg %p, i32 inreg %a)"
    return check(atomic.format("%a") + " | ret i32 0", after, signature, timeout=timeout)


def test_the_first_lane_adds_for_all():
    result = gathered(1, timeout=20)
    assert result.verdict == "proved"
    assert any("is not poison" in x for x in result.assumptions)
    wrong = gathered(1, total="%a", timeout=20)
    assert wrong.verdict == "refuted"
    assert "data word 0" in wrong.reason


@pytest.mark.parametrize(
    "how",
    [(5,), (0,), (1, "amdgpu_ps"), (1, "", "%last")],
    ids=["private", "flat", "helper lanes", "the last lane, rightly"],
)
def test_another_gathering_is_left_open(how):
    assert_unknown(gathered(*how), GATHERED)


@pytest.mark.parametrize("access", [f"%r = load i32, {FAT}", f"store i32 1, {FAT}"])
def test_a_fat_pointer_gains_no_alignment(access):
    low, high = (f"{access}, align {n} | ret i32 0" for n in (4, 64))
    assert check(high, low, f"i32 @f({FAT})", timeout=20).verdict == "proved"
    assert_unknown(check(low, high, f"i32 @f({FAT})"), "more alignment")


def test_an_access_that_llc_splits_does_not_wrap_round_its_buffer(selected):
    body = f"%r = load <3 x i16>, {FAT}, align 2 | ret <3 x i16> %r"
    code = selected(body, "<3 x i16> @f(ptr addrspace(7) inreg %p)")
    name = "amdgpu-lower-buffer-fat-pointers"
    assert code.check(name).verdict == "proved"
    wrong = code.check(name, "%p.off, 4", "%p.off, 2")
    assert wrong.verdict == "refuted"
    assert "ret" in wrong.reason


def test_atomics_through_fat_pointers_do_not_swap_scopes():
    text = f"""br i1 %c, label %t, label %u | {{}}: | %r = atomicrmw add {FAT}, i32 1 monotonic
    | {RET} | {{}}: | %s = atomicrmw add {FAT}, i32 1 syncscope("wavefront") monotonic
    | ret i32 %s"""
    result = check(text.format(*"tu"), text.format(*"ut"), f"i32 @f({FAT}, i1 %c)", timeout=1)
    assert_unknown(result, "keeps its ordering")


def test_a_minimum_of_two_halves_is_not_that_of_a_float():
    before = f"""%p = addrspacecast ptr addrspace(8) %d to ptr addrspace(7)
    | %r = atomicrmw fmin {FAT}, <2 x half> %h monotonic | ret void"""
    after = """%f = bitcast <2 x half> %h to float
    | %r = call float @llvm.amdgcn.raw.ptr.buffer.atomic.fmin.f32(float %f, ptr addrspace(8) %d,
    i32 0, i32 0, i32 0) | ret void""".replace(",\n", ",")
    result = check(before, after, "void @f(ptr addrspace(8) inreg %d, <2 x half> %h)", timeout=20)
    assert_unknown(result, "a buffer atomic on <2 x half>")


def test_either_of_two_unnamed_allocas_may_be_the_one_that_stays():
    before = f"""%1 = alloca i32, addrspace(5) | %2 = alloca i32, addrspace(5)
    | store i32 %a, {PRIVATE} %1 | call void @h({PRIVATE} %2) | %r = load i32, {PRIVATE} %1
    | {RET}"""
    after = f"%1 = alloca i32, addrspace(5) | call void @h({PRIVATE} %1) | ret i32 %a"
    assert_unknown(
        check(before, after, rest=f"declare void @h({PRIVATE})"), "where objects may lie"
    )


def test_an_alloca_forgets_when_its_life_begins():
    before = f"""%o = alloca i32, addrspace(5)
    | call void @llvm.memset.p5.i32({PRIVATE} %o, i8 1, i32 4, i1 false)
    | call void @llvm.lifetime.start.p5({PRIVATE} %o) | %r = load i32, {PRIVATE} %o | {RET}"""
    assert_unknown(check(before, "ret i32 0"), "an object's life")


@pytest.mark.parametrize(("align", "is_refuted"), [(4, True), (8, False)])
def test_a_misaligned_access_of_an_alloca_is_undefined(align, is_refuted):
    before = f"""%o = alloca i64, align 8, addrspace(5) | %q = getelementptr i8, {PRIVATE} %o, i32 4
    | store i32 1, {PRIVATE} %q, align {align} | %r = load i32, {PRIVATE} %q | {RET}"""
    assert (check(before, "ret i32 0", timeout=2).verdict == "refuted") == is_refuted


def test_a_load_that_stays_may_be_bypassed_past_a_pure_call():
    text = f"%u = load i32, {P} | call void @g() | %v = load i32, {P} | ret i32 "
    result = check(text + "%v", text + "%u", rest="declare void @g() memory(none)")
    assert_unknown(result, "what a callee does")


CAST = f"%q = addrspacecast ptr addrspace(3) %l to ptr | store ptr %q, {P} | ret void"
OF_CAST = f"void @f(ptr addrspace(3) %l, {P})"


def test_a_flag_may_put_the_apertures_in_the_queue(selected):
    flags = ("-amdhsa-code-object-version=4",)
    code = selected(CAST, f"amdgpu_kernel {OF_CAST}", mcpu="gfx803", flags=flags)
    assert_unknown(code.check("amdgpu-isel", timeout=1), "a version the IR does not give")


def test_llc_loads_the_aperture_of_a_callable_function_from_a_null_pointer(selected):
    result = selected(CAST, OF_CAST, mcpu="gfx803").check("amdgpu-isel")
    assert result.verdict == "refuted"
    assert "the word at global" in result.reason


def test_a_misaligned_atomic_is_undefined(of_ir):
    def add(mask):
        return f"""%q = call ptr addrspace(1) @llvm.ptrmask.p1.i64(ptr addrspace(1) %p, i64 {mask})
        | %r = atomicrmw add ptr addrspace(1) %q, i32 %a monotonic | ret i32 %r"""

    assert of_ir(add(-1), add(-4), timeout=1).verdict in ("proved", "unknown")
    assert of_ir(add(-1), add(-8)).verdict == "refuted"
