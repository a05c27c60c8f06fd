"""Each rule of the memory model fires on one function, and not on its near miss."""

import itertools

import pytest

from tests.legality.sync_lines import function, target_of
from verifier.legality.memory_model import rules
from verifier.legality.memory_model.orderings import Fences, Scope
from verifier.legality.waits.operations import MemoryKind
from verifier.mir.reader import parse_text

RELEASE, WRITE_BACK = "release-before-wait", "release-without-write-back"
ACQUIRE, INVALIDATE = "acquire-before-wait", "acquire-without-invalidate"
GROUP, AGENT = "store/release/workgroup", "store/release/agent"
SPLIT, CU = "gfx90a,+tgsplit", "gfx1100,+cumode"
TAKE = "load/acquire/agent"
CASES = [
    (RELEASE, "gfx900", f"store {AGENT}", f"store vm(0) other {AGENT}"),
    (RELEASE, "gfx900", f"write {GROUP}", f"store {GROUP}"),
    (RELEASE, "gfx900", f"write {AGENT}", f"write {AGENT}-one-as"),
    (RELEASE, SPLIT, f"store {GROUP}", "store store/release/wavefront"),
    (RELEASE, CU, f"store vm(0) {GROUP}", f"store vs(0) {GROUP}"),
    (RELEASE, "gfx1030", f"load vs(0) {GROUP}", f"spill constant {GROUP}"),
    (RELEASE, "gfx1030", f"call {GROUP}", f"call vs(0) {GROUP}"),
    (RELEASE, "gfx90a", f"dma lgkm(0) {GROUP}", f"dma direct {GROUP}"),
    (RELEASE, "gfx900", f"1: {AGENT} again 2:", f"1: vm(0) {AGENT} again 2:"),
    (RELEASE, "gfx942", f"wbl2 {AGENT}/16", f"store wbl2 vm(0) {AGENT}/16"),
    (WRITE_BACK, "gfx942", f"wbl2 store vm(0) {AGENT}/16", f"store {GROUP}/1"),
    (WRITE_BACK, "gfx942", "wbl2 vm(0) store/release/system/17", f"wbl2-system vm(0) {AGENT}/16"),
    (WRITE_BACK, "gfx90a", "store/release/system", AGENT),
    (WRITE_BACK, "gfx1200", "store/release/system/24", "wb store(0) store/release/system/24"),
    (ACQUIRE, "gfx900", "read/acquire/workgroup load5", "read/acquire/workgroup lgkm(0) load5"),
    (INVALIDATE, "gfx900", f"{TAKE}/1 vm(0) load5", f"{TAKE}/1 vm(0) l1 load5"),
    (INVALIDATE, "gfx900", f"{TAKE}/1 l1 vm(0) load5", "load/acquire/workgroup load5"),
    (INVALIDATE, "gfx900", "or/monotonic+acquire/agent vm(0) load5", "or/monotonic/agent load5"),
    (INVALIDATE, "gfx90a", "load/acquire/system/1 vm(0) l1 load5", f"{TAKE}/1 vm(0) l1 load5"),
    (INVALIDATE, "gfx942", f"{TAKE}/16 vm(0) inv-group load5", f"{TAKE}/16 vm(0) inv-agent load5"),
    (INVALIDATE, "gfx1100", f"{TAKE}/1 vm(0) gl0 gl1 load5", f"{TAKE}/1 vm(0) gl1 gl0 load5"),
    (INVALIDATE, "gfx1100", "read/acquire/workgroup lgkm(0) barrier", "read/acquire/workgroup"),
    (INVALIDATE, "gfx1200", f"{TAKE}/16 load(0) return", f"{TAKE}/16 load(0) ginv return"),
    (
        "seq-cst-before-wait",
        "gfx900",
        "store/seq_cst/agent load/seq_cst/agent/1",
        "store/seq_cst/agent vm(0) load/seq_cst/agent/1",
    ),
    ("volatile-before-wait", "gfx900", "store/volatile/ load/volatile//1", "store/volatile/ load"),
    (
        "volatile-before-wait",
        "gfx900",
        "buffer/volatile//1 store/volatile/",
        "buffer/volatile//1 vm(0) store/volatile/",
    ),
    ("cache-policy", "gfx1030", "buffer/volatile//1", "buffer/volatile//5"),
    ("system-store-before-wait", "gfx1200", "load store/volatile//24", "write store/volatile//24"),
    ("cache-policy", "gfx900", "load/monotonic/agent", "load/monotonic/workgroup"),
    ("cache-policy", "gfx1030", "load/monotonic/agent/1", "load/monotonic/workgroup/1"),
    ("cache-policy", "gfx942", "store/monotonic/system/16", "or/monotonic/system/16"),
    ("cache-policy", "gfx1200", "or/monotonic/agent/8", "or/monotonic/agent/24"),
    ("cache-policy", "gfx1100", "store/volatile/", "store/volatile//4"),
]


@pytest.mark.parametrize(("rule", "name", "broken", "kept"), CASES)
def test_rule(rule, name, broken, kept):
    target = target_of(name)
    assert {v.rule for v in rules.violations(function(broken, target), target)} == {rule}
    assert rules.violations(function(kept, target), target) == []


def test_every_rule_has_a_case():
    assert {case[0] for case in CASES} == set(rules.REASONS)


@pytest.mark.parametrize(
    ("rule", "name", "before", "broken", "kept"),
    [
        (RELEASE, "gfx900", "write {} barrier", "", "lgkm(0)"),
        (RELEASE, "gfx1030", "store {} or/monotonic/agent", "vm(0)", "vs(0)"),
        (RELEASE, "gfx900", "1: {} barrier write again 2:", "", "soft-lgkm(0)"),
        (INVALIDATE, "gfx1030", "barrier {} load", "vm(0)", "gl0"),
        (INVALIDATE, "gfx1030", "or/monotonic/agent {} load", "gl0 vs(0)", "vs(0) gl0"),
    ],
)
def test_fences_come_from_before(rule, name, before, broken, kept):
    target = target_of(name)
    fence = "fence/release/agent" if rule == RELEASE else "fence/acquire/workgroup"
    old, wrong, right = (function(before.format(x), target) for x in (fence, broken, kept))
    assert {violation.rule for violation in rules.of_fences(old, wrong, target)} == {rule}
    assert rules.of_fences(old, right, target) == []
    assert rules.unchecked_fences(old, right, target) == ()


NUMBERED = """--- |
  define amdgpu_kernel void @f() {{
  a:
    fence syncscope("workgroup") release, !mmra !0
    br label %b
  b:
    fence syncscope("agent") release
    ret void
  }}
  !0 = !{{!"amdgpu-synchronize-as", !"local"}}
...
---
name: f
body: |
  bb.0{}:
    ATOMIC_FENCE 5, 7, mmra !0
  bb.1{}:
    ATOMIC_FENCE 5, 2
    S_ENDPGM 0
...
"""


def test_a_scope_number_is_read_from_the_fences_of_the_ir():
    named = parse_text(NUMBERED.format(".a", ".b"))[0]
    first, second = (Fences(named).ordering(block.instructions[0]) for block in named.blocks)
    assert (first[0].scope, first[0].spaces, first[1]) == (Scope.WORKGROUP, {MemoryKind.LDS}, True)
    assert (second[0].scope, second[1]) == (Scope.AGENT, True)
    bare = parse_text(NUMBERED.format("", ""))[0]
    weakest, certain = Fences(bare).ordering(bare.blocks[1].instructions[0])
    assert (weakest.scope, certain) == (Scope.WORKGROUP, False)


def test_a_target_without_a_table_is_named():
    target = target_of("gfx1250")
    code = function(f"store {AGENT}", target)
    assert rules.violations(code, target) == []
    assert list(rules.unchecked(code, target)) == ["the memory model on gfx1250"]


@pytest.mark.parametrize("mcpu", ["gfx900", "gfx1100", "gfx1200"])
def test_what_llc_makes_of_each_ordering_is_accepted(mcpu, llc22, waveproof, tmp_path):
    lines = []
    for scope, space in itertools.product(["workgroup", "agent-one-as", ""], [0, 1, 3]):
        sync, pointer = f'syncscope("{scope}")', f"ptr addrspace({space}) %p{space}"
        lines += [f"store i32 1, {pointer}", f"fence {sync} acq_rel"]
        lines += [f"atomicrmw or {pointer}, i32 1 {sync} acq_rel"]
        lines += [f"load atomic volatile i32, {pointer} {sync} seq_cst, align 4"]
    pointers = ", ".join(f"ptr addrspace({space}) %p{space}" for space in (0, 1, 3))
    (source := tmp_path / "f.ll").write_text(
        "\n".join([f"define void @f({pointers}) {{", *lines, "ret void", "}"])
    )
    passes = ("--pass", "si-memory-legalizer", "--pass", "si-insert-waitcnts")
    ran = waveproof("passes", source, "--mcpu", mcpu, "--llc", llc22, *passes, "-j0", "--json")
    assert ran.column("verdict") == ["proved", "proved"]
