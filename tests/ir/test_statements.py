"""What a pass says of its IR, and what a wave cannot show. `«old¦new»` marks the difference."""
# ruff: noqa: E501

import re

import pytest

from tests.ir.conftest import check_modules

G = "declare i32 @g(i32)"
CALL = "%v = call i32 @g(i32 %a)"
F = "define i32 @f(i32 %a, ptr addrspace(1) %p, ptr addrspace(1) %q, i1 %c)"
LOAD = "%v = load i32, ptr addrspace(1)"
COPY = "call void @llvm.{}.p1.p1.i64(ptr addrspace(1) %p, ptr addrspace(1) %q, i64 8, i1 false)"


def function(body, rest=G, head=F):
    return f"{head} {{ | {body} | }} | {rest}"


def versions(text, backwards=False):
    sides = (2, 1) if backwards else (1, 2)
    return [re.sub("«(.*?)¦(.*?)»", rf"\{side}", text) for side in sides]


# Each may be undone, and not done.
ONE_WAY = {
    "noalias": function("ret i32 %a", head=F.replace("%p", "«¦noalias» %p")),
    "amdgpu-no-dispatch-ptr": function(f"{CALL} | ret i32 %v", head=f'{F} «¦"amdgpu-no-dispatch-ptr"»'),
    "memory(none)": function(f"{CALL} «¦memory(none)» | ret i32 %v"),
    "`tail`": function("%v = «¦tail» call i32 @g(i32 %a) | ret i32 %v"),
    "noundef": function("%v = call «¦noundef» i32 @g(i32 %a) | ret i32 0"),
    "!amdgpu.noclobber": function(f"{LOAD} %p«¦, !amdgpu.noclobber !0» | ret i32 %v", "!0 = !{}"),
    "weak": function("cmpxchg «¦weak» ptr addrspace(1) %p, i32 1, i32 2 acquire acquire | ret i32 0"),
    "fails as": function("cmpxchg ptr addrspace(1) %p, i32 1, i32 2 seq_cst «acquire¦monotonic» | ret i32 0"),
    "alignment of": function("%v = load volatile i32, ptr addrspace(1) %p, align «1¦4» | ret i32 %v"),
    "may be undef": function("%u = select i1 %c, i32 undef, i32 %a | %v = «mul i32 %u, 2¦add i32 %u, %u» | ret i32 %v"),
    "value flag": function(f"{CALL} | %z = freeze i32 %v | ret i32 «%z¦%v»"),
    "poison and defined": function(COPY.format("«memmove¦memcpy»") + " | ret i32 0"),
    "define @k": function(f"{LOAD} @k, align 4 | ret i32 %v", "@k = addrspace(1) global i32 1, align «16¦4»"),
    "less aligned": function("%s = alloca i32, align «16¦4», addrspace(5) | store volatile i32 1, ptr addrspace(5) %s | ret i32 0"),
}  # fmt: skip


@pytest.mark.parametrize("cause", ONE_WAY)
def test_after_may_state_less_and_not_more(cause):
    added = check_modules(*versions(ONE_WAY[cause]), timeout=8)
    assert added.verdict == "unknown"
    assert cause in added.reason
    dropped = check_modules(*versions(ONE_WAY[cause], backwards=True))
    assert dropped.verdict == "proved", dropped.reason


NOT_PROVED = {
    "define @k differently": function(f"{LOAD} @k | ret i32 %v", "@k = addrspace(1) constant i32 «1¦2»"),
    "llvm.amdgcn.kill is not modelled": function("call void @llvm.amdgcn.kill(i1 %c) | ret i32 «0¦1»"),
    "no longer declares": function("call void @h(«<2 x i16>¦{i16, i16}» zeroinitializer) | ret i32 0", "declare void @h()"),
}  # fmt: skip
RIGHT = {
    "where objects may lie": function("%e = icmp eq ptr addrspace(1) @k, null | %v = zext i1 «%e¦false» to i32 | ret i32 %v", "@k = addrspace(1) global i32 0"),
    "what a callee does": function(f"{CALL} | ret i32 «%v¦%a»", "declare i32 @g(i32 returned)"),
    "leave a signalling NaN": function("%w = fpext half %x to float | %v = fptrunc float %w to half | ret half «%v¦%x»", "", "define half @f(half %x)"),
    "one fence standing for two": function("fence seq_cst | «fence seq_cst¦» | ret i32 0"),
    "which lanes make a call": function(f"«¦{CALL}» | br i1 %c, label %t, label %e | t: | «{CALL}¦» | ret i32 1 | e: | «call i32 @g(i32 %a)¦» | ret i32 2"),
}  # fmt: skip


@pytest.mark.parametrize("cause", NOT_PROVED | RIGHT)
def test_what_the_model_lacks_gives_unknown_with_the_cause(cause):
    result = check_modules(*versions((NOT_PROVED | RIGHT)[cause]), timeout=8)
    assert result.verdict == "unknown"
    assert cause in result.reason


def test_a_function_attribute_is_a_flag_on_each_float_operation():
    body = "%o = fcmp ord float %x, %x | %v = select i1 %o, i32 1, i32 2 | ret i32 «%v¦1»"
    plain, promised = (
        check_modules(*versions(function(body, "", f"define i32 @f(float %x) {attribute}")))
        for attribute in ("", '"no-nans-fp-math"="true"')
    )
    assert (plain.verdict, promised.verdict) == ("refuted", "proved")


def test_a_function_may_opt_out_of_an_input_that_it_does_not_use():
    head = f'{F} «¦"amdgpu-no-workitem-id-y"»'
    used = "%v = call i32 @llvm.amdgcn.workitem.id.y() | ret i32 %v"
    assert check_modules(*versions(function("ret i32 %a", head=head))).verdict == "proved"
    assert check_modules(*versions(function(used, head=head))).verdict == "refuted"


@pytest.mark.parametrize(
    "call",
    [
        "readlane.i32(i32 %a, i32 «%u¦%b»)",
        "writelane.i32(i32 7, i32 «%u¦%b», i32 %a)",
        "writelane.i32(i32 «%u¦%b», i32 3, i32 %a)",
        "permlane16.i32(i32 %a, i32 %a, i32 «%u¦%b», i32 0, i1 false, i1 false)",
    ],
)
def test_after_may_not_assume_that_an_operand_is_uniform(call):
    body = f"%u = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %b) | %r = call i32 @llvm.amdgcn.{call} | ret i32 %r"
    text = function(body, "", "define i32 @f(i32 %a, i32 %b)")
    dropped = check_modules(*versions(text))
    assert dropped.verdict == "refuted"
    assert "undefined in AFTER" in dropped.reason
    assert check_modules(*versions(text, backwards=True)).verdict == "proved"
