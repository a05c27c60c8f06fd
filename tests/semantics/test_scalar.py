"""Scalar opcodes on numbers, against values worked out from the ISA manuals."""

import pytest

from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa.effects import NOTHING, lift
from verifier.isa.lifter import Context
from verifier.mir.syntax import parse_instruction
from verifier.program.effect import Mode
from verifier.target.abi import FloatMode
from verifier.target.select import target_for
from verifier.terms import node
from verifier.terms.evaluate import evaluate
from verifier.terms.rebuild import substitute

KEPT = "kept"
ALL = 0xFFFFFFFF


def effect_of(text, mcpu="gfx900", classes=None):
    context = Context(target_for(None, mcpu, None, 22), FloatMode())
    return lift(parse_instruction(text), classes or {}, context)


def run(text, cells, mcpu="gfx900"):
    effect = effect_of(text, mcpu)
    assert all(read.mode is Mode.WHOLE for read in effect.reads)
    known = {read.placeholder: t.const(cells[read.locations[0].name]) for read in effect.reads}
    return {
        w.location.name: evaluate(substitute(w.value, known, node.PLACEHOLDER), {}, 64)
        for w in effect.writes
    }


@pytest.mark.parametrize(
    ("opcode", "a", "b", "value", "scc"),
    [
        ("S_ADD_U32", ALL, 2, 1, 1),
        ("S_ADD_I32", ALL, 2, 1, 0),
        ("S_ADD_I32", 0x7FFFFFFF, 1, 0x80000000, 1),
        ("S_SUB_U32", 1, 2, ALL, 1),
        ("S_SUB_I32", 1, 2, ALL, 0),
        ("S_SUB_I32", 0x80000000, 1, 0x7FFFFFFF, 1),
        ("S_ADDC_U32", ALL, 0, 0, 1),
        ("S_SUBB_U32", 5, 5, ALL, 1),
        ("S_MIN_I32", ALL, 1, ALL, 1),
        ("S_MIN_U32", ALL, 1, 1, 0),
        ("S_MAX_U32", ALL, 1, ALL, 1),
        ("S_AND_B32", 0xF0, 0x0F, 0, 0),
        ("S_ANDN2_B32", 0xFF, 0x0F, 0xF0, 1),
        ("S_ORN2_B32", 0, ALL, 0, 0),
        ("S_XNOR_B32", 5, 5, ALL, 1),
        ("S_NAND_B32", ALL, ALL, 0, 0),
        ("S_LSHL_B32", 1, 33, 2, 1),
        ("S_ASHR_I32", 0x80000000, 31, ALL, 1),
        ("S_LSHR_B32", 1, 1, 0, 0),
        ("S_LSHL2_ADD_U32", 0x40000001, 1, 5, 1),
        ("S_LSHL2_ADD_U32", 1, 1, 5, 0),
        ("S_BFE_U32", 0xABCD, 0x80004, 0xBC, 1),
        ("S_BFE_I32", 0xABCD, 0x80004, 0xFFFFFFBC, 1),
        ("S_BFE_U32", 0xABCD, 0x200004, 0xABC, 1),
        ("S_BFE_U32", 0xABCD, 4, 0, 0),
        ("S_ABSDIFF_I32", 2, 7, 5, 1),
        ("S_ABSDIFF_I32", 0x80000000, 1, 0x7FFFFFFF, 1),
        ("S_BFM_B32", 4, 8, 0xF00, KEPT),
        ("S_MUL_I32", ALL, 3, ALL - 2, KEPT),
        ("S_MUL_HI_U32", ALL, 3, 2, KEPT),
        ("S_MUL_HI_I32", ALL, 3, ALL, KEPT),
        ("S_CSELECT_B32", 4, 5, 4, KEPT),
        ("S_PACK_LH_B32_B16", 0x11112222, 0x33334444, 0x33332222, KEPT),
        ("S_PACK_HH_B32_B16", 0x11112222, 0x33334444, 0x33331111, KEPT),
        ("S_BITSET0_B32", 33, 7, 5, KEPT),
    ],
)
def test_two_sources(opcode, a, b, value, scc):
    got = run(f"$sgpr0 = {opcode} $sgpr1, $sgpr2", {"$sgpr1": a, "$sgpr2": b, "$scc": 1})
    assert (got["$sgpr0"], got.get("$scc", KEPT)) == (value, scc)


@pytest.mark.parametrize(
    ("opcode", "a", "value", "scc"),
    [
        ("S_NOT_B32", ALL, 0, 0),
        ("S_ABS_I32", ALL, 1, 1),
        ("S_BCNT0_I32_B32", 0xFF, 24, 1),
        ("S_BCNT1_I32_B32", 0, 0, 0),
        ("S_WQM_B32", 0x102, 0xF0F, 1),
        ("S_QUADMASK_B32", 0x102, 5, 1),
        ("S_FF1_I32_B32", 0, ALL, KEPT),
        ("S_FF0_I32_B32", 7, 3, KEPT),
        ("S_FLBIT_I32_B32", 0xFFFF, 16, KEPT),
        ("S_FLBIT_I32", 0xFFFF3333, 16, KEPT),
        ("S_BREV_B32", 1, 0x80000000, KEPT),
        ("S_SEXT_I32_I8", 0x180, 0xFFFFFF80, KEPT),
    ],
)
def test_one_source(opcode, a, value, scc):
    got = run(f"$sgpr0 = {opcode} $sgpr1", {"$sgpr1": a})
    assert (got["$sgpr0"], got.get("$scc", KEPT)) == (value, scc)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("S_MOV_B64 -65536", 0xFFFF0000),
        ("S_MOV_B64 -16", 2**64 - 16),
        ("S_MOV_B64_IMM_PSEUDO -65536", 2**64 - 65536),
        ("S_LSHL_B64 $sgpr2_sgpr3, 68", 0x2800000010),
        ("S_ASHR_I64 -65536, 4", 2**64 - 4096),
        ("S_ADD_U64_PSEUDO $sgpr2_sgpr3, 2147483648", 0x300000001),
        ("S_BFE_I64 $sgpr2_sgpr3, 2097152", 0xFFFFFFFF80000001),
        ("S_BFM_B64 8, 28", 0xFF0000000),
        ("S_BITREPLICATE_B64_B32 $sgpr2", 0xC000000000000003),
    ],
)
def test_wide_results(text, value):
    got = run(f"$sgpr0_sgpr1 = {text}", {"$sgpr2": 0x80000001, "$sgpr3": 2})
    assert got["$sgpr1"] << 32 | got["$sgpr0"] == value


@pytest.mark.parametrize(
    ("text", "scc"),
    [
        ("S_CMP_LT_I32 $sgpr0, 0", 1),
        ("S_CMP_LT_U32 $sgpr0, 0", 0),
        ("S_CMPK_EQ_I32 $sgpr0, -1", 1),
        ("S_CMPK_EQ_U32 $sgpr0, 65535", 0),
        ("S_CMP_LG_U64 $sgpr0_sgpr1, -1", 1),
        ("S_BITCMP0_B64 $sgpr0_sgpr1, 32", 1),
        ("S_BITCMP1_B32 $sgpr0, 32", 1),
    ],
)
def test_compares(text, scc):
    assert run(text, {"$sgpr0": ALL, "$sgpr1": 0}) == {"$scc": scc}


@pytest.mark.parametrize(
    ("opcode", "saved", "exec_"),
    [
        ("S_AND_SAVEEXEC_B32", 0b1100, 0b1000),
        ("S_ANDN2_SAVEEXEC_B32", 0b1100, 0b0010),
        ("S_ANDN1_SAVEEXEC_B32", 0b1100, 0b0100),
        ("S_ANDN2_WREXEC_B32", 0b0010, 0b0010),
        ("S_AND_SAVEEXEC_B32_term", 0b1100, 0b1000),
    ],
)
def test_exec_logic(opcode, saved, exec_):
    got = run(f"$sgpr0 = {opcode} $sgpr1", {"$sgpr1": 0b1010, "$exec_lo": 0b1100}, "gfx1030")
    assert got == {"$sgpr0": saved, "$exec_lo": exec_, "$scc": 1}


def test_scalar_floats_clear_the_high_half():
    cells = {"$sgpr1": 0xAAAA3C00, "$sgpr2": 0xBBBB4000}
    assert run("$sgpr0 = S_ADD_F16 $sgpr1, $sgpr2", cells, "gfx1200") == {"$sgpr0": 0x4200}


def test_a_shape_is_shared_only_with_the_same_overlap():
    apart = effect_of("$sgpr0_sgpr1 = COPY $sgpr2_sgpr3")
    moved = effect_of("$sgpr4_sgpr5 = COPY killed $sgpr8_sgpr9")
    assert [write.value for write in apart.writes] == [write.value for write in moved.writes]
    assert [write.location.name for write in moved.writes] == ["$sgpr4", "$sgpr5"]
    assert run("$sgpr0 = S_SUB_U32 $sgpr1, $sgpr1", {"$sgpr1": 3})["$sgpr0"] == 0
    assert run("$sgpr0 = S_SUB_U32 $sgpr1, $sgpr2", {"$sgpr1": 3, "$sgpr2": 1})["$sgpr0"] == 2


def test_one_instruction_follows_its_registers_classes():
    instruction = parse_instruction("%1 = COPY %0")
    context = Context(target_for(None, "gfx900", None, 22), FloatMode())
    for name, masked in (("sreg_32", False), ("vgpr_32", True), ("sreg_32", False)):
        effect = lift(instruction, {"%0": "sreg_32", "%1": name}, context)
        assert [write.masked for write in effect.writes] == [masked]


@pytest.mark.parametrize("text", ["S_NOP 3", "S_WAITCNT 0", "SCHED_BARRIER 0", "KILL $vgpr0"])
def test_idle_instructions(text):
    assert effect_of(text) is NOTHING


def test_a_copy_that_no_instruction_makes():
    with pytest.raises(Undecided, match="no instruction copies"):
        effect_of("$sgpr0 = COPY $vgpr0")
