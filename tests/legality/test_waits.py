"""Each rule of waits fires on one function, and not on its near miss."""

from dataclasses import replace

import pytest

from tests.legality.sync_lines import function, target_of
from verifier.legality.waits import rules
from verifier.mir.reader import parse_text

ENTER = "vm(0) lgkm(0) exp(0)"
READ, WRITE = "read-before-wait", "write-before-wait"
CASES = [
    (READ, "gfx900", "load use", "load vm(0) use"),
    (READ, "gfx900", "load load5 vm(2) use", "load load5 vm(1) use"),
    (READ, "gfx900", "load vm(1) use", "load store vm(1) use"),
    (READ, "gfx1030", "load store vm(1) use", "load store vm(0) use"),
    (READ, "gfx900", "load skip 1: load5 2: vm(1) use", "load skip 1: load5 2: store vm(1) use"),
    (READ, "gfx900", "1: use load again 2:", "1: vm(0) use load again 2:"),
    (READ, "gfx900", "read sload lgkm(1) use", "read sload read5 lgkm(1) use"),
    (READ, "gfx900", "sload read lgkm(1) suse", "sload read lgkm(0) suse"),
    (READ, "gfx900", "flat vm(0) use", "flat-global vm(0) use"),
    (READ, "gfx90a", "flat vm(0) use", "flat vm(0) lgkm(0) use"),
    (READ, "gfx900", "flat flat5 vm(1) lgkm(1) use", "flat flat5 vm(0) lgkm(0) use"),
    (READ, "gfx1030", "flat vm(1) lgkm(0) use", "flat flat5 vm(1) lgkm(1) use"),
    (READ, "gfx900", f"read {'write ' * 14} use", f"read {'write ' * 15} use"),
    (READ, "gfx950", "read dma lgkm(1) use", "load dma vm(1) use"),
    (READ, "gfx1200", "load ds(0) km(0) use", "load ginv load(1) use"),
    (READ, "gfx1200", "first select", "first arrived select"),
    (READ, "gfx1100", "parameter interp7", "parameter interp0"),
    (READ, "gfx900", "sload call", "load call use"),
    (READ, "gfx1100", "load use", "load spill"),
    (READ, "gfx900", "exp(0) use vm(0) lgkm(0) return", f"{ENTER} use return"),
    (WRITE, "gfx900", "load set", "load vm(0) set"),
    (WRITE, "gfx900", "load read", "load load"),
    (WRITE, "gfx900", "flat-global flat-global", "read read"),
    (WRITE, "gfx1100", "load sample", "sample sample"),
    (WRITE, "gfx1150", "sample sample", "load load"),
    (WRITE, "gfx1200", "load load", "load load(0) load"),
    (WRITE, "gfx1200", "low high", "low load(0) high"),
    (WRITE, "gfx1100", "low read", "low high"),
    (WRITE, "gfx900", "load clobber", "load5 clobber"),
    (WRITE, "gfx1030", "flat load", "flat lgkm(0) load"),
    (WRITE, "gfx900", "load flat", "flat-global load"),
    (WRITE, "gfx1100", "low set-high", "low store-high"),
    ("source-overwritten", "gfx900", "export set", "export use"),
    ("source-overwritten", "gfx900", "export position exp(1) set", "export export exp(0) set"),
    ("source-overwritten", "gfx900", "gds set", "gds exp(0) set"),
    ("exec-overwritten", "gfx900", "export mask", "export exp(0) mask"),
    ("lds-access-before-wait", "gfx942", "dma read", "dma store vm(1) read"),
    ("lds-access-before-wait", "gfx942", "dma direct read", "dma vm(0) read"),
    ("lds-access-before-wait", "gfx942", "dma flat", "dma load"),
    ("store-overtakes-scalar-load", "gfx900", "sload store", "constant store"),
    ("return-before-wait", "gfx900", f"{ENTER} store return", f"{ENTER} store vm(0) return"),
    ("return-before-wait", "gfx1030", f"{ENTER} write return", f"{ENTER} store return"),
    ("return-before-wait", "gfx900", "vm(0) lgkm(0) return", f"{ENTER} l1 return"),
    ("scratch-freed-before-wait", "gfx1100", "spill message3", "store message3"),
    ("scratch-freed-before-wait", "gfx1100", "call message3", "call vs(0) message3"),
    ("gs-done-before-wait", "gfx900", "store message3", "store vm(0) message3"),
    (
        "source-overwritten",
        "gfx900",
        f"export {'position ' * 6} set",
        f"export {'position ' * 7} set",
    ),
    ("stale-vccz", "gfx900", "half-vcc on-vcc 1: 2:", "half-vcc all-vcc on-vcc 1: 2:"),
    ("scalar-store-not-flushed", "gfx803", "flush sstore", "sstore flush"),
    ("gds-not-awaited", "gfx900", "gws other", "gws lgkm(0) other"),
]


def found(words, name):
    target = target_of(name)
    return rules.violations(function(words, target), target)


@pytest.mark.parametrize(("rule", "name", "broken", "kept"), CASES)
def test_rule(rule, name, broken, kept):
    assert {violation.rule for violation in found(broken, name)} == {rule}
    assert found(kept, name) == []


def test_every_rule_has_a_case():
    assert {case[0] for case in CASES} == set(rules.REASONS)


def test_a_report_names_both_instructions_the_path_and_the_cure():
    (violation,) = found("load load5 skip 1: vm(0) 2: use", "gfx900")
    assert "GLOBAL_LOAD_DWORD" in violation.earlier.text
    assert "V_NOT_B32" in violation.place.text
    assert (violation.path, violation.cure) == ((0, 2), "a wait for vmcnt(1)")
    (violation,) = found("1: use flat again 2: vm(0) lgkm(0)", "gfx900")[:1]
    assert (violation.path, violation.cure) == ((1, 1), "a wait for lgkmcnt(0) and vmcnt(0)")


TILES = """--- |
  define amdgpu_kernel void @f() {{ ret void }}
  !0 = distinct !{{!0}}
  !1 = distinct !{{!1, !0}}
  !2 = distinct !{{!2, !0}}
  !3 = !{{!1}}
  !4 = !{{!2}}
...
---
name: f
body: |
  bb.0:
    GLOBAL_LOAD_LDS_DWORD $vgpr0_vgpr1, 0, 0, implicit $m0, implicit $exec :: \
(load (s32), addrspace 1), (store (s32), !alias.scope !3, !noalias !4, addrspace 3)
    $vgpr2 = DS_READ_B32_gfx9 $vgpr0, 0, 0, implicit $exec :: (load (s32), {}, addrspace 3)
    S_ENDPGM 0
...
"""


@pytest.mark.parametrize(
    ("scopes", "broken", "doubted"),
    [
        ("!alias.scope !3", True, False),
        ("!alias.scope !4", False, False),
        ("!noalias !9", False, True),
    ],
)
def test_alias_scopes_keep_tiles_apart(scopes, broken, doubted):
    tiles, target = parse_text(TILES.format(scopes))[0], target_of("gfx942")
    assert bool(rules.violations(tiles, target)) == broken
    assert any("alias facts" in note for note in rules.unchecked(tiles, target)) == doubted


@pytest.mark.parametrize(
    ("name", "words", "form", "note"),
    [
        ("gfx1250", "other", "body", "XCNT"),
        ("gfx900", "asm", "body", "inline assembly"),
        ("gfx942", "dma read", "asm", "where a load into it is outstanding"),
        ("gfx803", "flat vm(0) lgkm(0)", "asm", "reaches LDS"),
    ],
)
def test_what_is_left_out_is_said(name, words, form, note):
    target = target_of(name)
    code = replace(function(words, target), form=form)
    assert rules.violations(code, target) == []
    assert [note in said for said in rules.unchecked(code, target)] == [True]
