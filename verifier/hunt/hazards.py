"""Patterns for the hazard passes: finished code in which few registers are used again and again."""

from __future__ import annotations

from verifier.hunt import basics, control, opcodes
from verifier.hunt.builder import FunctionBuilder, Pattern, Value, tuple_name
from verifier.hunt.emit import Given, choose, ensure, op

_LONG = """V_RCP_F32 V_SQRT_F32 V_EXP_F32 V_RCP_F64 V_LOG_F16 V_DIV_SCALE_F32 V_DIV_FMAS_F32
V_DOT2_F32_F16:dot2-insts V_DOT4_U32_U8:dot7-insts V_FMA_F64 V_ADD_CO_U32 V_ADDC_U32 V_CNDMASK_B32
V_CMP_LT_U32 V_PERMLANE16_SWAP_B32:gfx950-insts V_ACCVGPR_READ_B32:mai-insts
V_ACCVGPR_WRITE_B32:mai-insts V_S_RCP_F32:gfx12"""
_SHORT = "V_ADDC_U32 V_CNDMASK_B32 V_CMP_LT_U32 V_MOV_B32 V_NOP"
_SUBWORD = "V_ADD_F32:sdwa V_AND_B32:sdwa V_MOV_B32:sdwa"
_MATRIX = """V_MFMA_F32_4X4X1F32 V_MFMA_F32_4X4X4F16 V_MFMA_F32_16X16X4F32 V_MFMA_F32_16X16X16F16
V_MFMA_F32_32X32X8F16 V_MFMA_F32_32X32X2F32 V_MFMA_F32_32X32X4F16 V_MFMA_I32_16X16X4I8
V_MFMA_F64_4X4X4F64:gfx90a-insts V_MFMA_F64_16X16X4F64:gfx90a-insts
V_SMFMAC_F32_16X16X32_F16:gfx940-insts V_MFMA_F32_16X16X32_F16:gfx950-insts"""
_DEPENDENCY_WAITS = (0xFFFE, 0xFFFD, 0xF1FF, 0xFFE3, 0x0FFF, 0x2FFF)


def valu(b: FunctionBuilder) -> None:
    names, encoding = b.one((_LONG, "_e64"), (_LONG, "_e64"), (_SHORT, "_e32"), (_SUBWORD, "_sdwa"))
    name = choose(b, names, encoding)
    given: dict[str, Given] = {"dst_unused": 0} if encoding == "_sdwa" else {}
    # V_DIV_SCALE's first source must be one of the others, and gfx908 moves only VGPRs to AGPRs.
    if "DIV_SCALE" in name or "ACCVGPR_WRITE" in name:
        given = dict.fromkeys(("src0", "src1", "src2"), b.pick("vgpr"))
    op(b, name, given, plain=True)


def lanes(b: FunctionBuilder) -> None:
    if b.chance(0.7):
        basics.cross_lane(b)
    else:
        op(b, "V_READLANE_B32", src0=b.pick("vgpr"), src1=b.pick("sgpr"))


def scalar(b: FunctionBuilder) -> None:
    way = b.one("any", "any", "mask", "m0", "register")
    if way == "any":
        basics.scalar(b, names=opcodes.LOGIC)
    elif way == "mask":
        basics.mask_logic(b)
    elif way == "m0":
        b.line(f"$m0 = S_MOV_B32 {b.read(b.pick('sgpr'))}")
        b.defined.add("$m0")
    else:
        op(b, "S_GETREG_B32", simm16=1)


def set_exec(b: FunctionBuilder) -> None:
    if b.chance(0.5):
        control.write_exec(b)
    else:
        op(b, "V_CMPX_LT_U32_nosdst_e32" if b.target.generation >= 10 else "V_CMPX_LT_U32_e32")


def access(b: FunctionBuilder) -> None:
    name = b.one("BUFFER_LOAD_DWORD", "BUFFER_STORE_DWORDX4", "S_LOAD_DWORD_IMM", "DS_READ_B32")
    if name.startswith("BUFFER"):
        offset = b.pick("sgpr") if b.target.generation >= 12 or b.chance(0.5) else 0
        op(b, name + "_VBUFFER" * (b.target.generation >= 12) + "_OFFEN", soffset=offset)
    else:
        op(b, name)


def parameter(b: FunctionBuilder) -> None:
    b.require(b.target.generation >= 11)
    name = "DS_PARAM_LOAD" if b.target.generation >= 12 else "LDS_PARAM_LOAD"
    op(b, name, waitvdst=15, waitvsrc=1)


def matrix(b: FunctionBuilder) -> None:
    """Accumulators are the same registers, overlap or lie apart."""
    b.require(b.target.has("mai-insts"))
    name = choose(b, _MATRIX)
    opcode = b.target.opcode(name)
    kind = b.target.register_class(opcode.operands[0].register_class or "") if opcode else None
    assert kind is not None
    tile = Value(tuple_name("agpr", b.one(0, 0, 4, 32), kind.bits // 32), "agpr", kind.bits)
    op(b, name, into=tile, src2=tile, plain=True)


def pause(b: FunctionBuilder) -> None:
    if b.target.generation >= 10 and b.chance(0.6):
        b.line(f"S_WAITCNT_DEPCTR {b.one(*_DEPENDENCY_WAITS)}")
    else:
        b.line(f"S_NOP {b.one(0, 0, 1, 3, 7)}")


INSTRUCTIONS: tuple[Pattern, ...] = (
    *(valu, valu, valu, valu, lanes, lanes, scalar, scalar, set_exec),
    *(access, access, parameter, matrix, matrix, pause),
)


def burst(b: FunctionBuilder) -> None:
    for _ in range(b.one(1, 2, 3, 5)):
        b.attempt(b.one(*INSTRUCTIONS))


def diamond(b: FunctionBuilder) -> None:
    """Two arms of different lengths, between instructions that may clash."""
    burst(b)
    ensure(b, "$scc")
    first, second, join = b.new_block(), b.new_block(), b.new_block()
    b.line(f"S_CBRANCH_SCC1 %bb.{second.number}, implicit $scc")
    b.enter(first, first, second)
    with b.scope():
        burst(b)
    b.line(f"S_BRANCH %bb.{join.number}")
    b.enter(second, join)
    with b.scope():
        burst(b)
    b.enter(join)
    burst(b)


def short_loop(b: FunctionBuilder) -> None:
    """Two rounds, so that the end of the body meets its start."""
    header, after = b.new_block(), b.new_block()
    b.line(f"$sgpr{40 + b.depth} = S_MOV_B32 2")
    b.defined.discard("$scc")
    b.enter(header)
    burst(b)
    b.line(f"$sgpr{40 + b.depth} = S_LSHR_B32 $sgpr{40 + b.depth}, 1, implicit-def $scc")
    b.line(f"S_CBRANCH_SCC1 %bb.{header.number}, implicit $scc")
    b.enter(after, header, after)
    burst(b)
