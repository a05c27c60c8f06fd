"""IR passes that replace atomics and allocas: llc-22's result is proved, a broken one is not."""

import pytest

RET = "ret i32 %r"
ATOMICS, EXPAND = "amdgpu-atomic-optimizer", "atomic-expand"
FAT, PROMOTE = "amdgpu-lower-buffer-fat-pointers", "amdgpu-promote-alloca"
UNIFORM = "i32 @f(ptr addrspace(3) inreg %p, i32 inreg %a)"
BYTE = "i8 @f(ptr addrspace(1) %p, i8 %a)"
FLOAT = "float @f(ptr addrspace(1) %p, float %x)"
NAND = f"%r = atomicrmw nand ptr addrspace(1) %p, i32 %a seq_cst | {RET}"
SWAP = "%s = cmpxchg {} ptr addrspace(7) %p, i32 %a, i32 %b acquire acquire"
SWAP += " | %r = extractvalue {{i32, i1}} %s, 1 | ret i1 %r"
OF_SWAP = "i1 @f(ptr addrspace(7) inreg %p, i32 %a, i32 %b)"
ARRAY = f"""%o = alloca [4 x i32], align 4, addrspace(5)
| call void @llvm.memset.p5.i32(ptr addrspace(5) %o, i8 1, i32 16, i1 false)
| %s = getelementptr inbounds i32, ptr addrspace(5) %o, i32 %a | store i32 7, ptr addrspace(5) %s
| %t = getelementptr inbounds i32, ptr addrspace(5) %o, i32 %b
| %r = load i32, ptr addrspace(5) %t | {RET}"""

# The pass, the body and the signature; an edit of its result, and part of the reason against that.
BROKEN = {
    "a float sum in a loop": (
        EXPAND, "%r = atomicrmw fadd ptr addrspace(1) %p, float %x monotonic | ret float %r", FLOAT,
        "fadd float", "fsub float", "data word 0",
    ),
    "a byte in a loop": (
        EXPAND, "%r = atomicrmw add ptr addrspace(1) %p, i8 %a monotonic | ret i8 %r", BYTE,
        "shl i32 255", "shl i32 511", "data word 0",
    ),
    "a byte without a loop": (
        EXPAND, '%r = atomicrmw or ptr addrspace(1) %p, i8 %a syncscope("agent") monotonic'
        " | ret i8 %r", BYTE, "zext i8", "sext i8", "data word 0",
    ),
    "the old value of a loop": (
        EXPAND, NAND, None, "ret i32 %newloaded", "ret i32 %a", "the result",
    ),
    "a sum for all lanes": (
        ATOMICS, "%r = atomicrmw add ptr addrspace(3) %p, i32 %a monotonic | ret i32 0", UNIFORM,
        "mul i32 %a,", "and i32 %a,", "data word 0",
    ),
    "each lane's old value": (
        ATOMICS, f"%r = atomicrmw sub ptr addrspace(3) %p, i32 %a monotonic | {RET}", UNIFORM,
        "= sub i32", "= xor i32 1, 1 ;", "the result",
    ),
    "an exchange in a buffer": (FAT, SWAP.format(""), OF_SWAP, "icmp eq", "icmp ne", "the result"),
    "a variable index": (PROMOTE, ARRAY, None, "i32 7, i32 %a", "i32 7, i32 0", "ret"),
}  # fmt: skip


@pytest.mark.parametrize("case", BROKEN)
def test_it_is_proved_and_its_twin_refuted(selected, case):
    name, body, signature, old, new, cause = BROKEN[case]
    code = selected(body, *[signature] * bool(signature))
    assert code.check(name).verdict == "proved"
    wrong = code.check(name, old, new, timeout=8)
    assert wrong.verdict == "refuted", wrong.reason
    assert cause in wrong.reason


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("i32 %loaded, i32 %new", "i32 %a, i32 %new"),
        ("%atomicrmw.end, label %atomicrmw.start", "%atomicrmw.start, label %atomicrmw.end"),
        ("seq_cst seq_cst", "monotonic monotonic"),
        ("[ %newloaded,", "[ %loaded,"),
    ],
)
def test_another_loop_is_not_one_update(selected, old, new):
    assert selected(NAND).check(EXPAND, old, new, timeout=0.5).verdict != "proved"


def test_one_lane_stands_for_all_only_at_one_address(selected):
    code = selected("%r = atomicrmw add ptr addrspace(3) %p, i32 %a monotonic | ret i32 0", UNIFORM)
    texts = (x.ir.module.text.replace("inreg %p", "%p") for x in code.steps[ATOMICS])
    code.steps[ATOMICS] = tuple(map(code.parsed, texts))
    assert code.check(ATOMICS, timeout=1).verdict == "unknown"


def test_a_buffer_atomic_keeps_its_fences_and_scope(selected):
    code = selected(SWAP.format(""), OF_SWAP)
    assert code.check(FAT, "fence acquire", "", timeout=1).verdict != "proved"
    unscoped = selected(SWAP.format(""), OF_SWAP, mcpu="gfx942").check(FAT, timeout=1)
    assert unscoped.verdict == "unknown"
    assert "keeps its scope" in unscoped.reason


def test_an_alloca_that_escapes_stays_memory(of_ir):
    body = f"""%o = alloca i32, addrspace(5) | store i32 %a, ptr addrspace(5) %o
    | call void @g(ptr addrspace(5) %o) | %r = load i32, ptr addrspace(5) %o | {RET}"""
    after = "call void @g(ptr addrspace(5) null) | ret i32 %a"
    assert of_ir(body, after, "declare void @g(ptr addrspace(5))", 1).verdict != "proved"


def test_one_poison_element_of_an_alloca_does_not_spoil_the_next(of_ir):
    body = f"""%o = alloca i32, addrspace(5)
    | store <2 x i16> <i16 5, i16 poison>, ptr addrspace(5) %o
    | %v = load i16, ptr addrspace(5) %o | %r = zext i16 %v to i32 | {RET}"""
    assert of_ir(body, "ret i32 5").verdict == "proved"
    assert of_ir(body, "ret i32 6").verdict == "refuted"
