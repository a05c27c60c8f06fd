"""One rule of the LangRef each: a rewrite that it allows, and a twin that it does not."""

import pytest

RET = "ret i32 %r"
BITS = f"%r = bitcast float %v to i32 | {RET}"
LOAD = "load i32, ptr addrspace(1) %p"
BALLOT = "call i32 @llvm.amdgcn.ballot.i32(i1 %c)"
DIAMOND = "e: | %c = icmp eq i32 %a, 0 | {} | br i1 %c, label %t, label %j | t: | {} | br label %j"
DIAMOND += f" | j: | %r = phi i32 [%v, %t], [0, %e] | {RET}"
LOOP = "e: | br label %l | l: | %i = phi i32 [0, %e], [%n, %l] | {} | %n = add i32 %i, 1"
LOOP += " | store i32 %v, ptr addrspace(1) %p | %c = icmp ult i32 %n, %b"
LOOP += " | br i1 %c, label %l, label %d | d: | ret i32 0"
NARROW = "%v = load i{bits}, ptr addrspace(1) %p | %w = xor i{bits} %v, {}"
NARROW += " | store i{bits} %w, ptr addrspace(1) %p | ret i32 0"
STRIDE = "%v = phi i32 [%a, %e], [%w, %l] | %w = add i32 %v, {}"

# BEFORE, a right AFTER, a wrong one, and part of the reason against it.
RULES = {
    "flags may be dropped and not added": (
        f"%s = add nuw i32 %a, %b | %r = mul i32 %s, 3 | {RET}",
        f"%s = add i32 %b, %a | %r = mul i32 %s, 3 | {RET}",
        f"%s = add nuw nsw i32 %a, %b | %r = mul i32 %s, 3 | {RET}",
        "the result of `ret`",
    ),
    "a flag may be used": (
        f"%s = add nsw i32 %a, 1 | %c = icmp sgt i32 %s, %a | %r = zext i1 %c to i32 | {RET}",
        "ret i32 1",
        "ret i32 0",
        "the result of `ret`",
    ),
    "a select hides poison": (
        "%s = shl i32 1, %a | %c = icmp ult i32 %a, 32 | %r = select i1 %c, i32 %s, i32 0 | " + RET,
        "%s = shl i32 1, %a | %c = icmp ugt i32 %a, 31 | %r = select i1 %c, i32 0, i32 %s | " + RET,
        f"%r = shl i32 1, %a | {RET}",
        "the result of `ret`",
    ),
    "odd widths wrap": (
        "%s = trunc i32 %a to i7 | %t = add i7 %s, 1 | %r = zext i7 %t to i32 | " + RET,
        f"%s = add i32 %a, 1 | %r = and i32 %s, 127 | {RET}",
        f"%s = and i32 %a, 127 | %r = add i32 %s, 1 | {RET}",
        "the result of `ret`",
    ),
    "vectors are little-endian": (
        "%v = bitcast i32 %a to <4 x i8> | %e = extractelement <4 x i8> %v, i32 1"
        f" | %r = zext i8 %e to i32 | {RET}",
        f"%s = lshr i32 %a, 8 | %r = and i32 %s, 255 | {RET}",
        f"%s = lshr i32 %a, 16 | %r = and i32 %s, 255 | {RET}",
        "the result of `ret`",
    ),
    "zero has a sign": (
        f"%v = fadd float %x, %y | {BITS}",
        f"%n = fneg float %y | %v = fsub float %x, %n | {BITS}",
        "%m = fneg float %x | %w = fsub float %m, %y | %v = fneg float %w | " + BITS,
        "the result of `ret`",
    ),
    "fusing needs `contract`": (
        f"%m = fmul float %x, %y | %v = fadd float %m, %x | {BITS}",
        f"%m = fmul float %y, %x | %v = fadd float %x, %m | {BITS}",
        f"%v = call float @llvm.fma.f32(float %x, float %y, float %x) | {BITS}",
        "the result of `ret`",
    ),
    "a store is forwarded": (
        f"store i32 %a, ptr addrspace(1) %p | %r = {LOAD} | {RET}",
        f"%r = {LOAD} | store i32 %a, ptr addrspace(1) %p | %s = {LOAD} | ret i32 %s",
        f"%r = {LOAD} | store i32 %a, ptr addrspace(1) %p | {RET}",
        "the result of `ret`",
    ),
    "arithmetic may be hoisted, and a load may not": (
        DIAMOND.format("", f"%w = add i32 %b, 1 | %u = {LOAD} | %v = xor i32 %u, %w"),
        DIAMOND.format("%w = add i32 %b, 1", f"%u = {LOAD} | %v = xor i32 %u, %w"),
        DIAMOND.format(f"%u = {LOAD}", "%w = add i32 %b, 1 | %v = xor i32 %u, %w"),
        "not accessed in BEFORE",
    ),
    "a ballot sees the lanes that are there": (
        DIAMOND.format("", "%d = icmp ne i32 %b, 0 | %v = " + BALLOT.replace("%c", "%d")),
        DIAMOND.format("%d = icmp ne i32 %b, 0", "%v = " + BALLOT.replace("%c", "%d")),
        DIAMOND.format("%d = icmp ne i32 %b, 0 | %v = " + BALLOT.replace("%c", "%d"), ""),
        "the result of `ret`",
    ),
    "a product of the counter becomes a stride": (
        LOOP.format("%m = mul i32 %i, 12 | %v = add i32 %m, %a"),
        LOOP.format(STRIDE.format(12)),
        LOOP.format(STRIDE.format(16)),
        "the word at global",
    ),
    "products distribute": (
        f"%s = add i32 %a, 5 | %t = add i32 %b, %a | %r = mul i32 %s, %t | {RET}",
        "%t = add i32 %b, %a | %u = mul i32 %a, %t | %v = mul i32 %t, 5 | %r = add i32 %u, %v | "
        + RET,
        "%t = add i32 %b, %a | %u = mul i32 %a, %t | %v = mul i32 %b, 5 | %r = add i32 %u, %v | "
        + RET,
        "the result of `ret`",
    ),
    "a store may leave out the bytes that it does not change": (
        f"%v = {LOAD} | %w = xor i32 %v, 12345 | store i32 %w, ptr addrspace(1) %p | ret i32 0",
        NARROW.format(12345, bits=16),
        NARROW.format(57, bits=8),
        "the word at global",
    ),
    "a memset is its stores": (
        "call void @llvm.memset.p1.i32(ptr addrspace(1) %p, i8 1, i32 4, i1 false) | ret i32 0",
        "store i32 16843009, ptr addrspace(1) %p, align 1 | ret i32 0",
        "store i16 257, ptr addrspace(1) %p, align 1 | ret i32 0",
        "the word at global",
    ),
}


@pytest.mark.parametrize("rule", RULES)
def test_what_the_rule_allows_is_proved_and_its_twin_is_refuted(rule, of_ir):
    before, right, wrong, cause = RULES[rule]
    allowed, broken = of_ir(before, right), of_ir(before, wrong)
    assert allowed.verdict == "proved", allowed.reason
    assert broken.verdict == "refuted", broken.reason
    assert cause in broken.reason


def test_a_division_may_sink_and_may_not_be_hoisted(of_ir):
    early, late = (
        DIAMOND.format(*x) for x in (("%v = udiv i32 7, %b", ""), ("", "%v = udiv i32 7, %b"))
    )
    assert of_ir(early, late).verdict == "proved"
    hoisted = of_ir(late, early, timeout=8)
    assert hoisted.verdict != "proved"
    assert "udiv" in hoisted.reason


def test_a_load_with_padding_that_is_not_zero_may_give_anything(of_ir):
    narrow = f"%v = load i1, ptr addrspace(1) %p | %r = zext i1 %v to i32 | {RET}"
    wide = f"%v = load i8, ptr addrspace(1) %p | %r = zext i8 %v to i32 | {RET}"
    assert of_ir(narrow, wide).verdict == "proved"
    assert of_ir(wide, narrow).verdict == "refuted"


def test_an_unknown_intrinsic_is_uninterpreted(of_ir):
    rest = "declare i32 @llvm.novel(i32) speculatable memory(none)"
    call = f"%r = call i32 @llvm.novel(i32 {{}}) | {RET}"
    doubled = "%s = add i32 %a, %a | " + call.format("%s")
    assert (
        of_ir(doubled, "%s = shl i32 %a, 1 | " + call.format("%s"), rest=rest).verdict == "proved"
    )
    other = of_ir(doubled, call.format("%a"), rest=rest, timeout=8)
    assert other.verdict == "unknown"
    assert "llvm.novel" in other.reason


def test_freeze_stops_poison_and_a_mask_does_not(of_ir):
    frozen = f"%s = shl i32 %b, %a | %z = freeze i32 %s | %r = and i32 %z, 0 | {RET}"
    assert of_ir(frozen, "ret i32 0").verdict == "proved"
    masked = of_ir(frozen, f"%s = shl i32 %b, %a | %r = and i32 %s, 0 | {RET}", timeout=8)
    assert masked.verdict == "unknown"
    assert "under a value flag that may not hold" in masked.reason


def test_what_is_known_of_a_callee_excuses_only_a_change_of_accesses(of_ir):
    rest = "declare void @g() memory(none)"
    body = f"%v = {LOAD} | call void @g() | %w = {LOAD} | %r = sub i32 %v, %w | {RET}"
    early = f"%v = {LOAD} | call void @g() | %r = sub i32 %v, %a | {RET}"
    assert of_ir(early, early.replace("sub", "add"), rest).verdict == "refuted"
    reused = of_ir(body, "call void @g() | ret i32 0", rest, timeout=2)
    assert reused.verdict == "unknown"
    assert "what a callee does" in reused.reason


def test_a_copy_may_not_overlap_across_address_spaces(of_ir):
    flat = "%g = getelementptr i8, ptr addrspace(1) %p, i32 1"
    flat += " | %q = addrspacecast ptr addrspace(1) %g to ptr"
    copy = "call void @llvm.mem{}.p0.p1.i32(ptr %q, ptr addrspace(1) %p, i32 2, i1 0) | ret i32 0"
    for kind, refuted in (("cpy", False), ("move", True)):
        body = f"{flat} | {copy.format(kind)}"
        result = of_ir(body, body.replace("ret i32 0", "ret i32 1"), timeout=1)
        assert (result.verdict == "refuted") == refuted, result.reason
