"""Branches and loops around other patterns, as pseudos and in their lowered form."""

from __future__ import annotations

from collections.abc import Callable

from verifier.hunt import basics, constants, opcodes
from verifier.hunt.builder import FunctionBuilder, Pattern, Value
from verifier.hunt.emit import choose, ensure, mask, op
from verifier.mir.model import Block
from verifier.mir.syntax import parse_instruction

Region = Callable[[FunctionBuilder, Pattern], None]

_STEERS = "implicit-def $exec, implicit-def $scc, implicit $exec"


def _saved_mask(b: FunctionBuilder) -> Value:
    """It never comes into scope: passes take it that only the construct's other half reads it."""
    if b.physical:
        first = 24 + 2 * (b.depth % 3)
        return Value(f"$sgpr{first}" + f"_sgpr{first + 1}" * (b.wave == 64), "sgpr", b.wave)
    return b.fresh("sgpr", b.wave, mask=True)


def _arm(b: FunctionBuilder, body: Pattern, like: Value | None) -> Value | None:
    """Code that may not run. Gives a value of it for a PHI."""
    with b.scope():
        b.attempt(body)
        result = like and b.read(b.pick(like.bank, like.bits))
        if result and like and (result.kind != like.kind or "." in result.text):
            result = b.read(b.copy(result, kind=like.kind))
        basics.watch(b)
    return result


def _merged(b: FunctionBuilder, *incoming: tuple[Value | None, Block]) -> Value | None:
    first = incoming[0][0]
    if first is None:
        return None
    operands = ", ".join(f"{value}, %bb.{block.number}" for value, block in incoming)
    return b.define(first.bank, first.bits, f"PHI {operands}", first.kind)


def _carried(b: FunctionBuilder, *banks: str) -> Value | None:
    if not b.ssa or b.chance(0.25):
        return None
    bank, bits = b.one(*banks), b.one(32, 32, 64)
    if bank == "vgpr" and b.target.has("mai-insts") and b.chance(0.2):
        return b.read(b.copy(b.copy(b.pick(bank, bits), "agpr"), bank))
    value = basics.constant(b, bank, bits) if b.chance(0.5) else b.pick(bank, bits)
    return b.read(b.copy(value) if "." in value.text else value)


def _forget_flags(b: FunctionBuilder) -> None:
    b.defined -= {"$scc"} if b.physical else {"$scc", "$vcc"}


def divergent_if(b: FunctionBuilder, body: Pattern) -> None:
    old, condition, saved = _carried(b, "vgpr"), b.read(mask(b)), _saved_mask(b)
    start, then, join = b.block, b.new_block(), b.new_block()
    b.line(f"{saved} = SI_IF {condition}, %bb.{join.number}, {_STEERS}")
    b.line(f"S_BRANCH %bb.{then.number}")
    _forget_flags(b)
    b.enter(then, then, join)
    new, end = _arm(b, body, old), b.block
    b.enter(join)
    merged = _merged(b, (old, start), (new, end))
    if b.chance(0.3):
        other, after, second = b.new_block(), b.new_block(), _saved_mask(b)
        b.line(f"{second} = SI_ELSE {saved}, %bb.{after.number}, {_STEERS}")
        b.line(f"S_BRANCH %bb.{other.number}")
        b.enter(other, other, after)
        if merged:
            b.values.remove(b.read(merged))
        new, end, saved = _arm(b, body, merged), b.block, second
        b.enter(after)
        _merged(b, (merged, join), (new, end))
    b.line(f"SI_END_CF {saved}, {_STEERS}")
    _forget_flags(b)


def uniform_if(b: FunctionBuilder, body: Pattern) -> None:
    old = _carried(b, "vgpr", "sgpr", "sgpr")
    ensure(b, "$scc") if b.chance(0.3) else basics.compare(b)
    start, then, join = b.block, b.new_block(), b.new_block()
    b.line(f"S_CBRANCH_SCC{b.one(0, 1)} %bb.{join.number}, implicit $scc")
    b.line(f"S_BRANCH %bb.{then.number}")
    _forget_flags(b)
    b.enter(then, then, join)
    new, end = _arm(b, body, old), b.block
    b.enter(join)
    _merged(b, (old, start), (new, end))
    _forget_flags(b)


def loop(b: FunctionBuilder, body: Pattern) -> None:
    """It runs up to four rounds, as many as an input says: each lane's own, or the wave's."""
    divergent = b.chance(0.65) and not b.selected
    source = b.input("vgpr" if divergent else "sgpr")
    limit = b.read(op(b, "V_AND_B32_e64" if divergent else "S_AND_B32", src0=3, src1=source))
    zero = b.read(b.define("sgpr", 32, "S_MOV_B32 0", "sreg_32"))
    none = b.read(b.define("sgpr", b.wave, f"S_MOV_B{b.wave} 0", mask=True))
    old = _carried(b, "vgpr", "sgpr")
    start, header, after = b.block, b.new_block(), b.new_block()
    _forget_flags(b)
    b.enter(header)
    count, left, carried = b.made(b.fresh("sgpr", 32, "sreg_32")), _saved_mask(b), None
    if old:
        carried = b.made(b.fresh(old.bank, old.bits, old.kind))
    b.attempt(body)
    phis = [(count, zero, op(b, "S_ADD_I32", src0=count, src1=1))]
    if old and carried:
        phis.append((carried, old, b.copy(b.pick(old.bank, old.bits), kind=old.kind)))
    if divergent:
        done, gone = b.read(op(b, "V_CMP_GE_U32_e64", src0=count, src1=limit)), _saved_mask(b)
        b.line(f"{gone} = SI_IF_BREAK {done}, {left}, implicit-def $scc")
        b.line(f"SI_LOOP {gone}, %bb.{header.number}, {_STEERS}")
        phis.append((left, none, gone))
    else:
        op(b, "S_CMP_LT_U32", src0=count, src1=limit)
        b.line(f"S_CBRANCH_SCC1 %bb.{header.number}, implicit $scc")
    b.line(f"S_BRANCH %bb.{after.number}")
    for value, first, later in phis:
        text = f"{value} = PHI {first}, %bb.{start.number}, {b.read(later)}, %bb.{b.block.number}"
        header.instructions.insert(0, parse_instruction(text))
    b.enter(after, header, after)
    # A lane mask leaves a loop only after si-i1-copies has merged the bits of all its rounds.
    b.values = [value for value in b.values if not value.mask]
    b.unread = {value: None for value in b.unread if not value.mask}
    if divergent:
        b.line(f"SI_END_CF {phis[-1][2]}, {_STEERS}")
    _forget_flags(b)


def masked(b: FunctionBuilder, body: Pattern) -> None:
    """Fewer lanes for a while, with no branch."""
    condition, saved = b.read(mask(b)), _saved_mask(b)
    b.line(f"{saved} = S_AND_SAVEEXEC_B{b.wave} {condition}, {_STEERS}")
    _arm(b, body, None)
    b.line(f"{b.exec} = S_MOV_B{b.wave} {saved}")


def lowered_if(b: FunctionBuilder, body: Pattern) -> None:
    """A divergent `if` as si-lower-control-flow leaves it, for the passes that shorten it."""
    condition, saved, size = mask(b), _saved_mask(b), b.wave
    b.noise(0.4)
    narrow = b.fresh("sgpr", size, mask=True)
    b.line(f"{saved} = COPY {b.exec}, implicit-def {b.exec}")
    b.noise(0.15)
    logic = b.one("AND", "AND", "AND", "AND", "ANDN2", "OR", "XOR") if b.physical else "AND"
    operands = [saved.text, b.read(condition).text][:: b.one(1, -1)]
    b.line(f"{narrow} = S_{logic}_B{size} {', '.join(operands)}, implicit-def $scc")
    b.defined.add("$scc")
    if b.physical and b.chance(0.15):
        b.made(narrow)
    b.noise(0.2)
    has_else = b.chance(0.35)
    if has_else:
        b.line(f"{saved} = S_XOR_B{size} {narrow}, {saved}, implicit-def $scc")
    b.line(f"{b.exec} = S_MOV_B{size}_term {narrow}")
    _skippable(b, body)
    if has_else:
        both = _saved_mask(b)
        b.line(f"{both} = S_OR_SAVEEXEC_B{size} {saved}, {_STEERS}")
        b.noise(0.3)
        if not b.physical or b.chance(0.3):
            b.line(f"{saved} = S_AND_B{size} {b.exec}, {both}, implicit-def $scc")
        b.line(f"{b.exec} = S_XOR_B{size}_term {b.exec}, {saved}, implicit-def $scc")
        _skippable(b, body)
    b.line(f"{b.exec} = S_OR_B{size} {b.exec}, {saved}, implicit-def $scc")


def _skippable(
    b: FunctionBuilder, body: Pattern, branch: str = "EXECZ", reads: str = "$exec"
) -> None:
    then, join = b.new_block(), b.new_block()
    b.line(f"S_CBRANCH_{branch} %bb.{join.number}, implicit {reads}")
    if b.chance(0.5):
        b.line(f"S_BRANCH %bb.{then.number}")
    b.enter(then, then, join)
    _arm(b, body, None)
    b.enter(join)


def skipped(b: FunctionBuilder, body: Pattern) -> None:
    """A short region that a wave with no lanes jumps over."""
    condition, saved = b.read(mask(b)), _saved_mask(b)
    b.line(f"{saved} = S_AND_SAVEEXEC_B{b.wave} {condition}, {_STEERS}")
    outside, b.scalars = b.scalars, range(40, 48)
    values = [value for value in b.values if value != b.vcc]
    b.values, b.defined = list(values), set()
    _skippable(b, body)
    b.scalars = outside
    # To LLVM the jump is optional, so no scalar register carries anything out of the region.
    b.values = [value for value in b.values if value in values or value.bank != "sgpr"]
    b.unread = {value: None for value in b.unread if value in b.values}
    b.defined.clear()
    if b.chance(0.3) or not b.unread:  # with no value to carry out, a store shows the lanes
        basics.store(b)
    b.line(f"{b.exec} = S_OR_B{b.wave} {b.exec}, {saved}, implicit-def $scc")


def write_exec(b: FunctionBuilder) -> None:
    name = f"S_{b.one('AND', 'AND', 'ANDN2', 'OR')}_B{b.wave}"
    b.line(f"{b.exec} = {name} {b.exec}, {b.read(mask(b))}, implicit-def $scc")
    b.defined.add("$scc")


def vcc_branch(b: FunctionBuilder, body: Pattern) -> None:
    """A uniform branch on a lane mask, which is first cut down to the active lanes."""
    way = b.one("compare", "constant", "widened", "widened", "any")
    if way == "constant":
        into = b.fresh("sgpr", b.wave, mask=True)
        condition = op(b, f"S_MOV_B{b.wave}", into=into, src0=b.one(0, -1, -1, 1))
    elif way == "widened":
        number = op(b, "V_CNDMASK_B32_e64", src0=0, src1=1, src2=basics.mask_logic(b))
        b.noise()
        condition = op(b, b.one("V_CMP_NE_U32_e64", "V_CMP_NE_U32_e32"), src0=1, src1=number)
    else:
        condition = op(b, choose(b, opcodes.COMPARE)) if way == "compare" else basics.mask_logic(b)
    b.noise()
    operands = [b.exec.text, b.read(condition).text][:: b.one(1, 1, -1)]
    logic = b.one("AND", "AND", "AND", "ANDN2")
    b.line(f"{b.vcc} = S_{logic}_B{b.wave} {', '.join(operands)}, implicit-def $scc")
    b.defined |= {"$scc", "$vcc"}
    b.noise(0.4)
    _skippable(b, body, b.one("VCCZ", "VCCNZ"), b.vcc.text)


def movable(b: FunctionBuilder) -> Value:
    """An instruction that a pass might hoist, sink or compute anew."""
    makers = (basics.vector, basics.vector, basics.scalar, basics.cross_lane, basics.cross_lane)
    return b.one(*makers, basics.load, basics.constant, basics.mask_logic, mask)(b)


def used_later(region: Region) -> Pattern:
    """A value that is made before a region or in it, and read only inside or only after it."""

    def pattern(b: FunctionBuilder) -> None:
        made: list[Value] = []
        leaves = region is loop and b.chance(0.6)

        def make(b: FunctionBuilder) -> None:
            made.append(b.read(movable(b)))
            b.values.remove(made[0])
            b.noise()

        def use(b: FunctionBuilder) -> None:
            b.require(made)
            if made[0].mask:
                b.require(not leaves)
                op(b, "V_CNDMASK_B32_e64", src2=made[0])
                return
            across = (made[0].bank, made[0].bits) == ("vgpr", 32) and b.chance(0.3)
            basics.cross_lane(b, made[0]) if across else basics.user(b, made[0])

        if leaves:
            region(b, make)
            use(b)
        else:
            make(b)
            region(b, use)

    return pattern


def invariant(b: FunctionBuilder) -> None:
    """For a loop's body: an instruction that reads only what was made before the loop."""
    inside, b.values = b.values, []
    try:
        value = movable(b)
    finally:
        b.values += inside
    b.noise()
    op(b, "V_CNDMASK_B32_e64", src2=value) if value.mask else basics.user(b, value)
    basics.watch(b)


def copied_later(b: FunctionBuilder) -> None:
    """A constant that is copied where fewer lanes are on, and may be made anew there."""
    value = b.read(basics.constant(b))
    b.values.remove(value)

    def use(b: FunctionBuilder) -> None:
        copied = b.copy(value, b.one(value.bank, "vgpr"))
        basics.cross_lane(b, copied) if b.chance(0.4) else basics.user(b, copied)

    skipped(b, use)


def repeated(region: Region) -> Pattern:
    """The same instruction twice, with a region between them or around the second."""

    def pattern(b: FunctionBuilder) -> None:
        first = movable(b)
        b.require(b.block.instructions)
        instruction = b.block.instructions[-1]
        b.require(instruction.text.startswith(f"{first} ="))
        b.require(sum(r.is_def and r.virtual for r in instruction.registers()) == 1)
        b.require(
            not any(
                r.name in ("$scc", b.vcc.text) and not r.is_def for r in instruction.registers()
            )
        )

        def again(b: FunctionBuilder) -> None:
            b.noise(0.5)
            text = instruction.text.partition(" = ")[2]
            b.define(first.bank, first.bits, text, first.kind, first.mask)

        if b.chance(0.6):
            region(b, again)
        else:
            region(b, basics.watch)
            again(b)

    return pattern


def under_pressure(b: FunctionBuilder) -> None:
    """Constants that stay live while so much else is that the scheduler wants them made later."""
    values = [b.read(basics.move(b, "vgpr", constants.word(b.random))) for _ in range(b.one(2, 4))]
    values += [b.read(op(b, "V_CVT_F32_I32_e32", src0=7 if b.chance(0.6) else b.pick("vgpr")))]
    ballast = [b.fresh("vgpr", 32) for _ in range(b.one(20, 24, 28) - b.one(0, 1, 2))]
    for value in values:
        b.values.remove(value)
    for value in ballast:
        b.line(f"{value} = IMPLICIT_DEF")
    b.enter(b.new_block())
    b.line("S_NOP 0, " + ", ".join(f"implicit {value}" for value in ballast))

    def use(b: FunctionBuilder) -> None:
        for value in values:
            basics.cross_lane(b, value) if b.chance(0.4) else basics.user(b, value)

    b.one(skipped, skipped, uniform_if)(b, use)


def whole_wave(b: FunctionBuilder) -> None:
    value = b.pick("vgpr")
    marker = b.one("STRICT_WWM", "STRICT_WWM", "STRICT_WQM", "WQM", "SOFT_WQM")
    if marker == "STRICT_WWM" and b.target.llvm >= 20 and b.chance(0.6):
        spare = _saved_mask(b)
        operands = f"0, {b.read(value)}, 0, {b.one(0, -1)}, undef {spare}"
        value = b.define(
            "vgpr", 32, f"V_SET_INACTIVE_B32 {operands}, implicit $exec, implicit-def $scc"
        )
        b.defined.discard("$scc")
    for _ in range(b.one(1, 2)):
        b.noise()
        value = op(b, choose(b, "V_ADD_F32_dpp V_XOR_B32 V_MAX_U32 V_MOV_B32_dpp"), src0=value)
    result = b.fresh("vgpr", 32)
    early = "early-clobber " * marker.startswith("STRICT")
    b.line(f"{early}{result} = {marker} {b.read(value)}, implicit $exec")
    b.made(result)
    b.noise()
    basics.store(b, result)


def kill(b: FunctionBuilder) -> None:
    """Lanes of a pixel shader that stop, or go on as helpers only."""
    b.require(b.convention == "amdgpu_ps")
    if b.chance(0.5):
        value, number = b.read(b.pick("vgpr")), constants.inline(b.random, 32, True)
        name, operands = (
            "SI_KILL_F32_COND_IMM_TERMINATOR",
            f"{value}, {number}, {b.one(1, 2, 4, 6)}",
        )
    else:
        name, operands = (
            b.one("SI_KILL_I1_TERMINATOR", "SI_DEMOTE_I1"),
            f"{b.read(mask(b))}, {b.one(0, -1)}",
        )
    opcode = b.target.opcode(name)
    assert opcode is not None
    implicit = [f"implicit-def {x}" for x in opcode.implicit_defs]
    implicit += [f"implicit {x}" for x in opcode.implicit_uses]
    b.line(", ".join([f"{name} {operands}", *implicit]))
    b.defined -= set(opcode.implicit_defs)
    b.enter(b.new_block())
    basics.store(b)
