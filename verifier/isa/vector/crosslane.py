"""Opcodes that read or write other lanes."""

from __future__ import annotations

from functools import partial
from typing import Any

from verifier import terms as t
from verifier.isa import opaque
from verifier.isa.lifter import Lifter, Meaning
from verifier.isa.vector.dpp import from_table, in_group, shuffle
from verifier.isa.vector.sources import OP_SEL_0
from verifier.terms import LANE, Operation, Term


def _lane_number(lifter: Lifter, which: int) -> Term:
    return t.and_(lifter.read(which, whole=True), lifter.wave_size - 1)


def _read_lane(lifter: Lifter) -> None:
    lifter.write(0, t.at(lifter.read(1, whole=True), _lane_number(lifter, 2)))


def _write_lane(lifter: Lifter) -> None:
    """LLVM marks the old value of a spill register `undef`, and counts on its other lanes."""
    old = lifter.register(3)
    kept = lifter.read(old if old.virtual else old._replace(undef=False), whole=True)
    value = t.set_lane(kept, _lane_number(lifter, 2), lifter.read(1, whole=True))
    lifter.write(0, value, whole=True)


def _read_first_lane(lifter: Lifter) -> None:
    bits = 16 if lifter.span(lifter.register(0)).bits == 16 else 32
    first = t.at(lifter.read(1, bits), t.first_lane(lifter.active()))
    otherwise = t.at(lifter.read(1, bits, whole=True), t.const(0))
    lifter.write(0, t.ite(lifter.some_active(), first, otherwise))


def _permute_rows(lifter: Lifter, across: bool) -> None:
    """op_sel holds FI on the first source and bound_ctrl on the second."""
    if lifter.has("src2"):
        column = from_table(t.concat(lifter.read("src1"), lifter.read("src2")), 4)
    else:
        column = t.extract(lifter.read("src1"), 0, 4)
    inactive, zero_fill = (
        bool(lifter.immediate(f"src{index}_modifiers") & OP_SEL_0) for index in (0, 1)
    )
    found = shuffle(lifter, t.xor(in_group(column), 16 * across), inactive, zero_fill)
    value = found.fetch(lifter.read("src0", whole=inactive))
    lifter.write(0, t.select(found.written, value, lifter.read("vdst_in")))


def _swap_halves(lifter: Lifter) -> None:
    if lifter.wave_size == 64:
        lifter.write(0, t.at(lifter.read(1, whole=True), t.xor(LANE, 32)))


def _swap_rows(lifter: Lifter, size: int) -> None:
    """The odd groups of the first register change places with the even groups of the second."""
    inactive, zero_fill = (bool(lifter.immediate(name, 0)) for name in ("fi", "bound_ctrl"))
    inactive |= lifter.target.has("gfx1250-insts")  # CDNA5 7.9
    found = shuffle(lifter, t.xor(LANE, size % lifter.wave_size), inactive, zero_fill)
    odd = t.ne(t.and_(LANE, size), 0)
    for index, takes, own, other in ((0, odd, 2, 3), (1, t.negate(odd), 3, 2)):
        value = found.fetch(lifter.read(other, whole=inactive))
        lifter.write(index, t.select(t.both(takes, found.written), value, lifter.read(own)))


def _addressed_lane(lifter: Lifter) -> Term:
    """gfx10 and gfx11 permute each half of a wave64 by itself (supportsWaveWideBPermute)."""
    wide = lifter.wave_size == 64 and lifter.target.generation not in (10, 11)
    address = t.add(lifter.read("addr"), lifter.immediate("offset") & 0xFFFF)
    number = t.extract(address, 2, 6 if wide else 5)
    return t.zext(number, 32) if wide or lifter.wave_size == 32 else in_group(number)


def _pull(lifter: Lifter, inactive: bool) -> None:
    found = shuffle(lifter, _addressed_lane(lifter), inactive, zero_fill=True)
    lifter.write(0, found.fetch(lifter.read("data0", whole=inactive)))


def _scatter(_: Any, __: Any, data: Any, goals: Any, lanes: Any) -> list[int]:
    received = dict(zip(goals.tolist(), data.tolist(), strict=True))
    return [received.get(lane, 0) for lane in lanes.tolist()]


# The first two arguments tell the prover that every lane matters. The others are for evaluation.
_PUSH = Operation("DS_PERMUTE_B32", evaluate=_scatter)


def _push(lifter: Lifter) -> None:
    """The highest of the lanes that send to one lane wins. One that none sends to gets 0."""
    data = t.ite(lifter.active(), lifter.read("data0"), t.const(0))
    goals = t.ite(lifter.active(), _addressed_lane(lifter), t.const(-1))
    lifter.write(0, t.apply(_PUSH, 32, t.whole_wave(data), t.whole_wave(goals), data, goals, LANE))


def _swizzle(lifter: Lifter) -> None:
    pattern = lifter.immediate("offset") & 0xFFFF
    if pattern >= 0xC000 or lifter.immediate("gds", 0):
        opaque.function(lifter, lanewise=False)
        return
    if pattern & 0x8000:
        low = from_table(t.const(pattern), 2)
    else:
        low = t.xor(t.or_(t.and_(t.extract(LANE, 0, 5), pattern), pattern >> 5), pattern >> 10)
    found = shuffle(lifter, in_group(low), inactive=False, zero_fill=True)
    lifter.write(0, found.fetch(lifter.read("addr")))


MEANINGS: dict[str, Meaning] = {
    "V_READLANE_B32": _read_lane,
    "SI_RESTORE_S32_FROM_VGPR": _read_lane,
    "V_WRITELANE_B32": _write_lane,
    "SI_SPILL_S32_TO_VGPR": _write_lane,
    "V_READFIRSTLANE_B32": _read_first_lane,
    "V_PERMLANE16_B32_e64": partial(_permute_rows, across=False),
    "V_PERMLANE16_VAR_B32_e64": partial(_permute_rows, across=False),
    "V_PERMLANEX16_B32_e64": partial(_permute_rows, across=True),
    "V_PERMLANEX16_VAR_B32_e64": partial(_permute_rows, across=True),
    "V_PERMLANE64_B32": _swap_halves,
    **{
        f"V_PERMLANE{size}_SWAP_B32_{encoding}": partial(_swap_rows, size=size)
        for size in (16, 32)
        for encoding in ("e32", "e64")
    },
    "DS_BPERMUTE_B32": partial(_pull, inactive=False),
    "DS_BPERMUTE_FI_B32": partial(_pull, inactive=True),
    "DS_PERMUTE_B32": _push,
    "DS_SWIZZLE_B32": _swizzle,
}
