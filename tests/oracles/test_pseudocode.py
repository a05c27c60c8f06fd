"""Our opcodes against AMD's pseudocode. bench/oracles.py runs the same with many more values."""

import re

import pytest

from bench.evidence.pcode import names
from bench.evidence.pcode.compare import check_opcode, covered
from bench.evidence.pcode.machine import Machine
from bench.evidence.pcode.numbers import Number, real
from tests.semantics.vector_wave import run
from verifier.terms.concrete import vague

pytest.importorskip("tinygrad")

MANUALS = list(names.PROCESSORS)


@pytest.mark.parametrize("manual", MANUALS)
def test_each_exact_operation_agrees(manual):
    """One encoding of each operation, taken in turn, so that every encoding comes up."""
    forms = {}
    for opcode, name in covered(manual):
        forms.setdefault(name, []).append(opcode)
    outcomes = [
        check_opcode(manual, opcodes[number % len(opcodes)], name, 0, 1, 12)
        for number, (name, opcodes) in enumerate(forms.items())
    ]
    assert len(outcomes) > 450
    assert [text for outcome in outcomes for text in outcome.mismatches] == []
    assert [(x.opcode, x.skipped) for x in outcomes if x.skipped] == []


@pytest.mark.parametrize(
    ("opcode", "other"),
    [
        ("V_MIN_I32_e32", "V_MIN_U32"),
        ("S_ADD_I32", "S_ADD_U32"),  # only SCC differs
        ("V_SUB_CO_U32_e64", "V_ADD_CO_U32"),
        ("V_CMP_LT_F32_e64", "V_CMP_NGE_F32"),  # only for a NaN
        ("S_ANDN2_SAVEEXEC_B64", "S_ANDN1_SAVEEXEC_B64"),
        ("V_FMA_F16_gfx9_e64", "V_MUL_F16"),
    ],
)
def test_the_pseudocode_of_another_opcode_does_not_agree(opcode, other):
    assert check_opcode("cdna", opcode, other, 0, 3, 32).mismatches


def test_the_interpreter_follows_loops_slices_and_lambdas():
    text = """
        TWICE = lambda(x) (x + x);
        D0 = 0U;
        for i in 0 : 3 do
            if S0.u32[i] == 1'1U then D0.u32[i * 8 +: 8] = TWICE(S0[7 : 4].i4) endif
        endfor
    """
    machine = Machine({"X": text}, {"S0": Number(0xF5, 32)}).run("X")
    assert machine.variables["D0"].bits == 0x00FE00FE


@pytest.mark.parametrize(
    ("value", "toward_zero", "bits"),
    [
        (65520.0, False, 0x7C00),
        (65520.0, True, 0x7BFF),
        (2.0**-25, False, 0),
        (-1.5, False, 0xBE00),
    ],
)
def test_the_interpreter_rounds_halves(value, toward_zero, bits):
    assert real(value, 16, toward_zero).bits == bits


@pytest.mark.parametrize(
    ("text", "sources", "disputed"),
    [
        ("v0 = V_MADAK_F16 v1, v2, 0", (0x3C00, 0x3C00), 0xFFFF0000),
        ("v0 = V_MED3_F32_e64 0, v1, 0, v2, 0, v3, 0, 0", (0xBF800000, 1 << 31, 0), 0xFFFFFFFF),
        ("v0 = V_MED3_F32_e64 0, v1, 0, v2, 0, v3, 0, 0", (0xBF800000, 0, 0), 0),
    ],
)
def test_what_the_sources_dispute_has_no_value(text, sources, disputed):
    assert vague(run(text, *sources)["$vgpr0"]).opaque == disputed


def test_renamed_opcodes_find_their_pseudocode():
    found = dict(names.described("rdna4"))
    assert found["S_ANDN2_B32"] == "S_AND_NOT1_B32"
    assert found["V_SUBB_U32_e64"] == "V_SUB_CO_CI_U32"
    assert not any(re.search("_(e32|e64)", name) for name in found.values())
