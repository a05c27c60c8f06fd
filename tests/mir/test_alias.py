import pytest

from verifier.ir.module import parse_module
from verifier.mir.alias import could_be_apart, no_alias
from verifier.mir.memory import parse_memory

MODULE = parse_module("""
target triple = "amdgcn-amd-amdhsa"
%pair = type { i8, <3 x i32>, [2 x i16] }
@a = addrspace(3) global [8 x i32] poison
@b = addrspace(3) global [8 x i32] poison
@other_name = alias i32, ptr addrspace(3) @a
@dynamic0 = external addrspace(3) global [0 x i32]
@dynamic1 = external addrspace(3) global [0 x i32]

define amdgpu_kernel void @f(ptr noalias %own, ptr noalias %leaked, ptr %p, ptr %q, i64 %i, i64 %j,
                             i1 %c, ptr addrspace(4) %k, ptr addrspace(3) %shared, ptr) {
entry:
  %x = alloca i32, addrspace(5)
  %y = alloca i32, addrspace(5)
  %short0 = alloca i32, addrspace(5)
  %short1 = alloca i32, addrspace(5)
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %short0)
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %short1)
  %1 = getelementptr inbounds nuw i8, ptr %own, i64 %i
  %flat_a = addrspacecast ptr addrspace(3) @a to ptr
  %either = select i1 %c, ptr %own, ptr %p
  %field = getelementptr %pair, ptr %p, i64 1, i32 2, i64 1 ; 48 + 32 + 2
  %p_i = getelementptr i32, ptr %p, i64 %i
  %p_i1 = getelementptr i8, ptr %p_i, i64 4
  %p_j = getelementptr i32, ptr %p, i64 %j
  %small = and i64 %i, 255
  %p_small = getelementptr i32, ptr %p, i64 %small
  %inside = getelementptr i8, ptr %leaked, i64 4
  store ptr %inside, ptr %q
  store i32 0, ptr %own
  %loaded = load ptr, ptr %q
  %from_host = load ptr, ptr addrspace(4) %k
  %made = inttoptr i64 %i to ptr
  br label %loop
loop:
  %walk = phi ptr [ %own, %entry ], [ %step, %loop ]
  %mixed = phi ptr [ %own, %entry ], [ %q, %loop ]
  %step = getelementptr i32, ptr %walk, i64 1
  br label %loop
}

define void @gaps(ptr noalias %0, ptr %5) { ret void }
define void @tagged() {
  store i32 0, ptr null, !tbaa !10
  ret void
}
define weak_odr cc 89 <2 x float> @"a b"() #1 section "norecurse" { ret void }
attributes #1 = { nounwind memory(argmem: read) "amdgpu-ieee"="false" "flag" }

!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!"two", !2, i64 0, !2, i64 4}
!5 = !{!"int", !1, i64 0}
!6 = !{!"other root"}
!7 = !{!"float", !6, i64 0}
!10 = !{!2, !2, i64 0}
!11 = !{!3, !3, i64 0}
!12 = !{!1, !1, i64 0}
!13 = !{!4, !2, i64 0}
!14 = !{!4, !2, i64 4}
!15 = !{!5, !5, i64 0}
!16 = !{!7, !7, i64 0}
!20 = distinct !{!20}
!21 = distinct !{!21, !20}
!22 = distinct !{!22, !20}
!23 = !{!21}
!24 = !{!22}
!25 = !{!21, !22}
!30 = !{i32 5, i32 6}
""")
IR = MODULE.functions["f"]


def accesses(load, store):
    load = load if "load (" in load else f"load (s32) from {load}"
    return parse_memory(f"({load}), (store (s32) into {store})")


def answer(ir, a, b):
    return "apart" if no_alias(ir, a, b) else "doubt" if could_be_apart(ir, a, b) else "may"


@pytest.mark.parametrize(
    ("load", "store", "expected"),
    [
        ("%ir.p", "%ir.q", "may"),
        ("%ir.p", "%ir.0", "may"),
        ("load (s32)", "%ir.own", "may"),
        ("%ir.own", "%ir.p", "apart"),
        ("%ir.1", "%ir.0", "apart"),
        ("%ir.step", "%ir.q", "apart"),
        ("%ir.step", "%ir.own", "doubt"),
        ("%ir.mixed", "%ir.q", "doubt"),
        ("%ir.either", "%ir.q", "may"),
        ("%ir.either", "%ir.leaked", "apart"),
        ("%ir.own", "%ir.loaded", "apart"),
        ("%ir.leaked", "%ir.loaded", "doubt"),
        ("%ir.own", "%ir.made", "doubt"),
        ("%ir.own", "%ir.absent", "doubt"),
        ("@absent", "@absent_too", "doubt"),
        ("%ir.x, addrspace 5", "%ir.y, addrspace 5", "apart"),
        ("%ir.short0, addrspace 5", "%ir.short1, addrspace 5", "doubt"),
        ("%ir.flat_a", "@b, addrspace 3", "apart"),
        ("%ir.flat_a", "@a, addrspace 3", "doubt"),
        ("@other_name, addrspace 3", "@a, addrspace 3", "doubt"),
        ("@dynamic0, addrspace 3", "@dynamic1, addrspace 3", "doubt"),
        ("@dynamic0, addrspace 3", "@a, addrspace 3", "apart"),
        ("%ir.shared, addrspace 3", "@a, addrspace 3", "may"),
        ("%ir.p", "@a, addrspace 3", "apart"),
        ("%ir.from_host", "%ir.shared, addrspace 3", "apart"),
        ("%ir.loaded", "%ir.shared, addrspace 3", "may"),
        ("%ir.p + 4", "%ir.p", "apart"),
        ("%ir.p + 3", "%ir.p", "may"),
        ("%ir.field", "%ir.p + 78", "apart"),
        ("%ir.field", "%ir.p + 79", "may"),
        ("%ir.field", "%ir.p + 85", "may"),
        ("%ir.field", "%ir.p + 86", "apart"),
        ("%ir.p_i1", "%ir.p_i", "apart"),
        ("%ir.p_i1", "%ir.p_j", "may"),
        ("%ir.p_small", "%ir.p + 4096", "doubt"),
        ("%ir.p + 4, addrspace 8", "%ir.p, addrspace 8", "doubt"),
        ("%ir.p + 4294967296, addrspace 3", "%ir.p, addrspace 3", "doubt"),
        ("`ptr addrspace(3) getelementptr (i32, ptr addrspace(3) @a, i32 1)`", "@a", "apart"),
        ("`ptr addrspace(3) getelementptr (i32, ptr addrspace(3) @a, i32 1)`", "@a + 4", "may"),
        ("`ptr addrspace(1) poison` + 8", "`ptr addrspace(1) poison`", "doubt"),
        ("load (s32), addrspace 3", "%ir.p, addrspace 1", "apart"),
        ("load (s32), addrspace 8", "%ir.p, addrspace 1", "may"),
        ("invariant load (s32)", "%ir.p", "apart"),
        ("%ir.k, addrspace 4", "%ir.p, addrspace 1", "apart"),
        ("load (s32), addrspace 4", "%ir.p, addrspace 1", "may"),
        ("got", "%ir.p", "apart"),
        ("%stack.0", "%stack.1", "apart"),
        ("%stack.0", "%stack.0", "may"),
        ("%fixed-stack.0", "%fixed-stack.1", "doubt"),
        ("%stack.0", "%ir.p", "apart"),
        ("%stack.0", "%ir.x", "doubt"),
        ("%ir.p, !tbaa !10", "%ir.q, !tbaa !11", "apart"),
        ("%ir.p, !tbaa !10", "%ir.q, !tbaa !12", "may"),
        ("%ir.p, !tbaa !13", "%ir.q, !tbaa !14", "apart"),
        ("%ir.p, !tbaa !10", "%ir.q, !tbaa !14", "may"),
        ("%ir.p, !tbaa !10", "%ir.q, !tbaa !15", "may"),
        ("%ir.p, !tbaa !10", "%ir.q, !tbaa !16", "may"),
        ("%ir.p, !tbaa !10", "%ir.q, !tbaa !99", "doubt"),
        ("%ir.p, !alias.scope !23", "%ir.q, !noalias !25", "apart"),
        ("%ir.p, !alias.scope !25", "%ir.q, !noalias !23", "may"),
        ("%ir.p, !alias.scope !23", "%ir.q, !noalias !24", "may"),
        ("%ir.p, !alias.scope !23", "%ir.q, !noalias <0x55>", "doubt"),
        ("load (s32), !noalias.addrspace !30", "%ir.x, addrspace 5", "apart"),
        ("load (s32), !noalias.addrspace !30", "@a, addrspace 3", "may"),
    ],
)
def test_with_ir(load, store, expected):
    a, b = accesses(load, store)
    assert answer(IR, a, b) == answer(IR, b, a) == expected


@pytest.mark.parametrize(
    ("load", "store", "expected"),
    [
        ("%ir.p", "%ir.q", "doubt"),
        ("%ir.p", "%ir.p", "may"),
        ("%ir.p", "%ir.p + 4", "apart"),
        ("load (s32)", "%ir.p", "may"),
        ("load (s32), !tbaa !1", "%ir.p, !tbaa !2", "doubt"),
    ],
)
def test_without_ir(load, store, expected):
    assert answer(None, *accesses(load, store)) == expected


def test_noclobber_speaks_only_of_earlier_stores():
    load, store = accesses('"amdgpu-noclobber" load (s32) from %ir.p', "%ir.q")
    assert no_alias(IR, store, load, ordered=True)
    assert not could_be_apart(IR, load, store, ordered=True)
    assert answer(IR, load, store) == answer(IR, store, load) == "doubt"


def test_offsets_say_nothing_across_loop_rounds():
    assert no_alias(IR, *accesses("%ir.step", "%ir.walk"))
    assert no_alias(IR, *accesses("%ir.step", "%ir.walk"), same_round=False) is None
    assert no_alias(IR, *accesses("%ir.step", "%ir.p"), same_round=False) == "%own is noalias"


def test_numbers_that_may_not_be_llvms_give_no_fact():
    assert answer(MODULE.functions["gaps"], *accesses("%ir.0", "%ir.5")) == "doubt"
    tagged = accesses("load (s32), !tbaa !10", "@a, !tbaa !11")
    assert answer(MODULE.functions["tagged"], *tagged) == "doubt"


def test_function_facts():
    function = MODULE.functions["a b"]
    assert MODULE.triple == "amdgcn-amd-amdhsa"
    assert (function.calling_convention, function.linkage) == ("amdgpu_ps", "weak_odr")
    assert function.attributes == {
        "nounwind": "",
        "memory": "argmem: read",
        "amdgpu-ieee": "false",
        "flag": "",
    }
    plain = MODULE.functions["gaps"]
    assert (plain.calling_convention, plain.linkage, plain.attributes) == ("ccc", "external", {})
