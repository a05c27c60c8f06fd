"""Single instructions, constants and copies: what patterns are made of, and interrupted by."""

from __future__ import annotations

from verifier.hunt import constants, opcodes
from verifier.hunt.builder import FunctionBuilder, Value, subregister
from verifier.hunt.emit import choose, ensure, mask, op


def vector(b: FunctionBuilder, feed: Value | None = None, names: str = opcodes.VECTOR) -> Value:
    """Any VALU instruction. Given a value to read, one that can read it."""
    for _ in range(8):
        name = choose(b, names, "_e32" if b.chance(0.2) and "V_ADD_F32" in names else "_e64")
        opcode = b.target.opcode(name)
        assert opcode is not None
        source = opcode.operands[opcode.index["src0"]].register_class or ""
        width = next((bits for bits in (16, 64) if f"_{bits}" in source), 32)
        halves = name.endswith("16_e32") and b.target.has("true16")  # these take few registers
        fits = feed is None or width == feed.bits or (width < feed.bits and b.chance(0.15))
        if fits and not halves:
            return op(b, name, feed=feed)
    b.require(feed is None or feed.bits >= 32)
    return op(b, "V_XOR_B32_e64", feed=feed)


def scalar(b: FunctionBuilder, feed: Value | None = None, names: str = opcodes.SCALAR) -> Value:
    wide = feed is not None and feed.bits == 64 and b.chance(0.7)
    return op(b, choose(b, opcodes.LOGIC_WIDE if wide else names), feed=feed)


def user(b: FunctionBuilder, value: Value) -> Value:
    if value.bank == "sgpr" and b.chance(0.4):
        return scalar(b, value)
    return vector(b, value, opcodes.WIDE if value.bits == 64 and b.chance(0.7) else opcodes.VECTOR)


def users(b: FunctionBuilder, value: Value) -> None:
    for _ in range(b.one(1, 1, 1, 2)):
        b.noise()
        user(b, value)


def move(b: FunctionBuilder, bank: str, number: int) -> Value:
    opcode = {"sgpr": "S_MOV_B32", "vgpr": "V_MOV_B32_e32", "agpr": "V_ACCVGPR_WRITE_B32_e64"}[bank]
    return op(b, opcode, src0=number)


def constant(b: FunctionBuilder, bank: str = "", bits: int = 0) -> Value:
    bank, bits = bank or b.one("sgpr", "vgpr"), bits or b.one(32, 32, 64)
    if bits == 32:
        return move(b, bank, constants.word(b.random))
    number = constants.double_word(b.random)
    if b.ssa and b.chance(0.3):
        halves = (constants.signed(number >> shift, 32) for shift in (0, 32))
        return sequence(b, bank, [move(b, bank, half) for half in halves])
    if bank == "vgpr":
        return b.define(bank, 64, f"V_MOV_B64_PSEUDO {number}, implicit $exec")
    # S_MOV_B64 zero-extends its literal, so it takes only numbers that both extensions agree on.
    exact = -16 <= number < 1 << 31 and b.chance(0.7)
    return b.define(bank, 64, f"S_MOV_B64{'' if exact else '_IMM_PSEUDO'} {number}")


def sequence(b: FunctionBuilder, bank: str, parts: list[Value]) -> Value:
    operands, first = [], 0
    for part in parts:
        operands.append(f"{b.read(part)}, %subreg.{subregister(first, part.bits)}")
        first += part.bits // 32
    return b.define(bank, 32 * first, f"REG_SEQUENCE {', '.join(operands)}")


def passed_on(b: FunctionBuilder, value: Value) -> Value:
    """The value, or part of it, after the copies that instruction selection leaves behind."""
    while b.chance(0.4):
        step = b.one("same", "same", "vector", "part", "pair", "accumulator")
        if step == "part" and value.bits > 32:
            value = b.copy(b.part(b.read(value), 32))
        elif step == "part" and value.bits == 32 and b.target.has("real-true16"):
            whole = value if value.bank == "vgpr" else b.copy(value, "vgpr")
            return b.copy(b.part(b.read(whole), 16))
        elif step == "pair" and value.bits == 32 and b.ssa:
            parts = [value, value if b.chance(0.4) else b.pick(value.bank)]
            value = sequence(b, value.bank, parts[:: b.one(1, -1)])
        elif step == "accumulator" and b.target.has("mai-insts"):
            value = b.copy(b.copy(value, "agpr"), "vgpr")
        else:
            value = b.copy(value, "vgpr" if step == "vector" else value.bank)
    return value


def compare(b: FunctionBuilder) -> None:
    op(b, choose(b, opcodes.SCALAR_COMPARE))


def select(b: FunctionBuilder) -> Value:
    return op(b, b.one("S_CSELECT_B32", "S_CSELECT_B32", "S_CSELECT_B64"))


def carry_user(b: FunctionBuilder) -> Value:
    """Reads VCC where it stands, which keeps it live across whatever came since it was set."""
    return op(b, "V_CNDMASK_B32_e32")


def set_carry(b: FunctionBuilder) -> None:
    b.defined.discard("$vcc")
    ensure(b, "$vcc")


def mask_logic(b: FunctionBuilder) -> Value:
    name = f"S_{b.one('AND', 'OR', 'XOR', 'ANDN2', 'ORN2')}_B{b.wave}"
    first, second = mask(b), -1 if b.chance(0.3) else b.one(b.exec, mask(b))
    return op(b, name, into=b.fresh("sgpr", b.wave, mask=True), src0=first, src1=second)


def cross_lane(b: FunctionBuilder, feed: Value | None = None) -> Value:
    source = feed if feed and (feed.bank, feed.bits) == ("vgpr", 32) else b.pick("vgpr")
    names = """V_READFIRSTLANE_B32 V_READLANE_B32 V_WRITELANE_B32 V_MOV_B32_dpp V_ADD_F32_dpp
        V_PERMLANE16_B32:gfx10-insts V_PERMLANEX16_B32:gfx10-insts V_PERMLANE64_B32:gfx11-insts
        V_PERMLANE16_VAR_B32:gfx12 V_PERMLANEX16_VAR_B32:gfx12 DS_SWIZZLE_B32 DS_BPERMUTE_B32"""
    name, lane = choose(b, names), b.random.randrange(b.wave)
    if name.startswith("DS_"):
        return op(b, name, data0=source, offset=0x801B if "SWIZZLE" in name else 0)
    if "WRITELANE" in name:
        return op(b, name, vdst_in=source, src1=lane)
    return op(b, name, {"src1": lane} if "READLANE" in name else {}, src0=source)


def watch(b: FunctionBuilder) -> None:
    """Observes the latest values here, under the EXEC of this place."""
    values = [value for value in list(b.unread)[-3:] if value != b.vcc]
    words = [value for value in values if (value.bank, value.bits) == ("vgpr", 32)]
    if words and (b.physical or b.chance(0.6)):
        store(b, words[-1])
    elif values and not b.physical:
        b.line("S_NOP 0, " + ", ".join(f"implicit {b.read(value)}" for value in values))


def store(b: FunctionBuilder, value: Value | None = None) -> None:
    name, space = ("GLOBAL", 1) if b.target.generation >= 9 else ("FLAT", 0)
    tail = f" :: (store (s32), addrspace {space})"
    op(b, f"{name}_STORE_DWORD", vaddr=address(b), vdata=value or b.pick("vgpr"), tail=tail)


def load(b: FunctionBuilder) -> Value:
    name, space = ("GLOBAL", 1) if b.target.generation >= 9 else ("FLAT", 0)
    tail = f" :: (load (s32), addrspace {space})"
    return op(b, f"{name}_LOAD_DWORD", vaddr=address(b), tail=tail)


def address(b: FunctionBuilder) -> Value:
    """A pointer that no instruction computes."""
    if b.physical:
        return Value("$vgpr20_vgpr21", "vgpr", 64)
    known = [value for value in b.values[:4] if (value.bank, value.bits) == ("vgpr", 64)]
    return known[0] if known else b.input("vgpr", 64)


def call(b: FunctionBuilder) -> None:
    b.require(not b.physical and not b.convention)
    b.heading["frameInfo"] = "{hasCalls: true, adjustsStack: true}"
    b.info["stackPtrOffsetReg"] = "'$sgpr32'"
    adjust = "0, 0, implicit-def $scc, implicit-def $sgpr32, implicit $sgpr32"
    saved = "csr_amdgpu_gfx90ainsts" if b.target.has("gfx90a-insts") else "csr_amdgpu"
    callee = b.input("sgpr", 64)
    b.line(f"ADJCALLSTACKUP {adjust}")
    b.line(f"$sgpr30_sgpr31 = SI_CALL {callee}, 0, {saved}")
    b.line(f"ADJCALLSTACKDOWN {adjust}")
    b.defined.clear()
