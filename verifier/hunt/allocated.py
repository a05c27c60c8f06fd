"""Patterns for code in physical registers: copies, pseudos and stack frames."""

from __future__ import annotations

from verifier.hunt import basics, constants, opcodes
from verifier.hunt.builder import FunctionBuilder, Value, tuple_name
from verifier.hunt.emit import Given, choose, ensure, op


def copy(b: FunctionBuilder) -> None:
    """Between any two banks that allow it. The register file is small, so tuples often overlap."""
    banks = ["sgpr", "vgpr", "vgpr", *["agpr"] * 2 * b.target.has("mai-insts")]
    source, bank = b.one(*banks), b.one(*banks)
    bits = b.one(32, 32, 64, 64, 96, 128, 160, 256)
    if b.target.has("real-true16") and source == "vgpr" and b.chance(0.4):
        bits = 16
    if "agpr" in (source, bank) and not b.target.has("gfx90a-insts"):
        b.info["vgprForAGPRCopy"] = "'$vgpr32'"
    value = b.pick(source, bits)
    b.copy(value, "vgpr" if bank == "sgpr" and source != "sgpr" else bank)


def forwarded(b: FunctionBuilder) -> None:
    """A copy whose readers might read its source."""
    source = b.pick(b.one("sgpr", "vgpr"), b.one(32, 32, 64))
    value = b.copy(source, b.one(source.bank, "vgpr"))
    b.noise(0.5)
    basics.users(b, b.copy(value) if b.chance(0.3) else value)


def flag_copy(b: FunctionBuilder) -> None:
    if b.chance(0.5):
        ensure(b, "$scc")
        b.define("sgpr", b.one(32, 64), "COPY $scc")
    else:
        b.line(f"$scc = COPY {b.read(b.pick('sgpr', b.one(32, 64)))}")
        b.defined.add("$scc")
        basics.select(b)


def wide_move(b: FunctionBuilder) -> None:
    way = b.one("constant", "constant", "register", "shuffle", "either")
    if way == "constant":
        basics.constant(b, bits=64)
    elif way == "register":
        op(b, "V_MOV_B64_PSEUDO", src0=b.pick(b.one("sgpr", "vgpr"), 64))
    elif way == "shuffle":
        op(b, "V_MOV_B64_DPP_PSEUDO")
    else:
        b.require(b.target.has("mai-insts") and b.target.opcode("AV_MOV_B64_IMM_PSEUDO"))
        low, high = (constants.inline(b.random, 32, b.chance(0.3)) for _ in range(2))
        number = constants.signed(high << 32 | low & 0xFFFFFFFF, 64)
        b.define(b.one("vgpr", "agpr"), 64, f"AV_MOV_B64_IMM_PSEUDO {number}, implicit $exec")


def lane_spill(b: FunctionBuilder) -> None:
    holder, lane = b.pick("vgpr"), b.random.randrange(b.wave)
    b.require(b.target.opcode("SI_SPILL_S32_TO_VGPR"))
    b.line(f"{holder} = SI_SPILL_S32_TO_VGPR {b.read(b.pick('sgpr'))}, {lane}, {b.made(holder)}")
    b.noise()
    b.define("sgpr", 32, f"SI_RESTORE_S32_FROM_VGPR {holder}, {lane}")


def beside_matrix(b: FunctionBuilder) -> None:
    """Packed float operations in the shadow of a matrix instruction, where they are split."""
    b.require(b.target.has("gfx940-insts"))
    result, sources = tuple_name("agpr", 16, 16), "$vgpr22, $vgpr23"
    name = "V_MFMA_F32_16X16X1F32_mac_e64"
    b.line(f"{result} = {name} {sources}, {result}, 0, 0, 0, implicit $mode, implicit $exec")
    for _ in range(b.one(1, 2)):
        op(b, choose(b, opcodes.PACKED_WORDS))


def _object(b: FunctionBuilder, size: int, spill: bool = False) -> str:
    """Behind others of any size, so that its offset may be past what an instruction can hold."""
    b.info |= {"stackPtrOffsetReg": "'$sgpr32'", "frameOffsetReg": "'$sgpr33'"}
    if not b.target.flat_scratch:
        b.info["scratchRSrcReg"] = "'$sgpr0_sgpr1_sgpr2_sgpr3'"
    sizes = [b.one(4, 24, 60, 64, 100, 2044, 4092, 4096, 20000)] * b.chance(0.75) + [size]
    for index, each in enumerate(sizes, 1):
        kind = "spill-slot" if spill and index == len(sizes) else "default"
        alignment = b.one(4, 4, 4, 4, 4, 16, 16, 128)
        b.stack.append(
            f"{{id: {len(b.stack)}, type: {kind}, size: {each}, alignment: {alignment}}}"
        )
    return f"%stack.{len(b.stack) - 1}"


def frame_address(b: FunctionBuilder) -> None:
    """The address of a stack object as an operand, perhaps while SCC or VCC is live."""
    readers = [reader for reader in (basics.select, basics.carry_user) if b.chance(0.35)]
    for reader in readers:
        ensure(b, "$scc" if reader is basics.select else "$vcc")
    names = "V_ADD_U32 V_ADD_CO_U32 V_ADD_CO_U32 V_OR_B32 V_AND_B32 V_SUB_U32 V_MOV_B32"
    name = b.one(
        choose(b, names, "_e32"),
        choose(b, names),
        choose(b, "S_ADD_I32 S_ADD_I32 S_ADD_U32 S_MOV_B32 S_MOV_B32 S_OR_B32 S_CSELECT_B32"),
    )
    source = "src0" if name.endswith(("_e32", "MOV_B32", "MOV_B32_e64")) else b.one("src0", "src1")
    given: dict[str, Given] = {source: _object(b, b.one(4, 16))}
    if "MOV" not in name and not name.endswith("_e32") and b.chance(0.5):
        other = b.one(0, 4, 64, -16, *[100, 5000] * (name[0] == "S"))
        given["src1" if source == "src0" else "src0"] = other
    op(b, name, given, plain=b.chance(0.8))
    for reader in readers + [basics.select] * (name[0] == "S" and b.chance(0.15)):
        reader(b)


def frame_access(b: FunctionBuilder) -> None:
    slot, offset = _object(b, 32), b.one(0, 0, 4, 28)
    for verb, towards in (("store", "into"), ("load", "from")):
        tail = f" :: ({verb} (s32) {towards} {slot} + {offset}, addrspace 5)"
        if b.target.flat_scratch:
            op(b, f"SCRATCH_{verb.upper()}_DWORD_SADDR", saddr=slot, offset=offset, tail=tail)
        else:
            descriptor = "$sgpr0_sgpr1_sgpr2_sgpr3"
            name = f"BUFFER_{verb.upper()}_DWORD_OFFEN"
            op(b, name, vaddr=slot, srsrc=descriptor, soffset=0, offset=offset, tail=tail)
        b.noise(0.5)


def spill(b: FunctionBuilder) -> None:
    bank = b.one("vgpr", "vgpr", *["agpr"] * b.target.has("gfx90a-insts"))
    value = b.pick(bank, b.one(32, 64, 96, 128, 160))
    slot, name = _object(b, value.bits // 8, spill=True), f"SI_SPILL_{bank[0].upper()}{value.bits}"
    place, access = f"{slot}, $sgpr32, 0, implicit $exec", f"{slot}, align 4, addrspace 5)"
    b.line(f"{name}_SAVE {b.read(value)}, {place} :: (store (s{value.bits}) into {access}")
    b.noise(0.6)
    b.define(bank, value.bits, f"{name}_RESTORE {place} :: (load (s{value.bits}) from {access}")


def callee_saved(b: FunctionBuilder) -> None:
    """A write that the prologue has to make room for."""
    _object(b, 4)
    into = Value(f"$vgpr{b.one(40, 41, 47, 56)}", "vgpr", 32)
    value = op(b, "V_XOR_B32_e32", into=into)
    b.values.remove(value)
    op(b, "V_ADD_F32_e32", src0=value)


def crowded(b: FunctionBuilder) -> None:
    """Every scalar register that the function may clobber is live, so none is to be had."""
    for first in (4, 8, 12, 16, 20, 24):
        b.unread[Value(tuple_name("sgpr", first, 4), "sgpr", 128)] = None
    others = [28, 29, *(n for n in range(40, 96) if n % 16 >= 8)] * (b.target.llvm >= 21) or [
        28,
        29,
    ]
    for first in others[: len(others) - b.one(0, 0, 1, 2)]:
        b.unread[Value(f"$sgpr{first}", "sgpr", 32)] = None
    if b.chance(0.7):
        ensure(b, "$vcc")
        b.made(b.vcc)
    frame_address(b) if b.chance(0.6) else spill(b)
