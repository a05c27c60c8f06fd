"""Reading another lane, and the lane patterns of DPP."""

from __future__ import annotations

from typing import NamedTuple

from verifier import terms as t
from verifier.isa.lifter import Lifter
from verifier.terms import FALSE, LANE, TRUE, Operation, Term

_DPP8_FETCH_INACTIVE = 0xEA


class Shuffle(NamedTuple):
    """Where each lane takes its source from. Where that is not `valid`, it takes 0."""

    lane: Term
    valid: Term
    written: Term
    active: Term | None  # None if inactive lanes are read too
    skipped: Term | None = None  # if given, what the lanes that are not written take

    def fetch(self, x: Term) -> Term:
        """`x` must have been read whole if `active` is None."""
        if x.width == 64:
            others = (None, None) if self.skipped is None else t.halves(self.skipped)
            pairs = zip(t.halves(x), others, strict=True)
            return t.concat(*(self._replace(skipped=other).fetch(half) for half, other in pairs))
        zero = t.const(0, x.width)
        value = t.at(x if self.active is None else t.ite(self.active, x, zero), self.lane)
        if self.skipped is None:
            return t.select(self.valid, value, zero)
        rest = self.skipped if self.valid is TRUE else t.select(self.written, zero, self.skipped)
        return t.select(t.both(self.written, self.valid), value, rest)


def shuffle(
    lifter: Lifter, lane: Term, inactive: bool, zero_fill: bool, exists: Term = TRUE
) -> Shuffle:
    """A lane whose source is missing, or inactive and not fetched, takes 0 or is not written."""
    active = None if inactive else lifter.active()
    valid = exists if active is None else t.both(exists, t.at(active, lane))
    return Shuffle(lane, valid, TRUE, active) if zero_fill else Shuffle(lane, TRUE, valid, active)


def in_group(low: Term) -> Term:
    """The lane whose number has these low bits, and the rest like this lane's."""
    return t.insert(LANE, 0, low)


def from_table(table: Term, bits: int) -> Term:
    """This lane's entry in a table of lane numbers of `bits` bits, one for each lane of a group."""
    position = t.mul(t.zext(t.extract(LANE, 0, bits), 32), bits)
    return t.extract(t.lshr(table, position), 0, bits)


def decode(lifter: Lifter) -> Shuffle | None:
    if lifter.has("dpp8"):
        lane = in_group(from_table(t.const(lifter.immediate("dpp8")), 3))
        return shuffle(lifter, lane, lifter.immediate("fi") in (1, _DPP8_FETCH_INACTIVE), True)
    if not lifter.has("dpp_ctrl"):
        return None
    lane, exists = _pattern(lifter.immediate("dpp_ctrl"), lifter)
    found = shuffle(lifter, lane, False, bool(lifter.immediate("bound_ctrl")), exists)
    rows = _enabled(lifter.immediate("row_mask"), 4, lifter.wave_size // 16)
    banks = _enabled(lifter.immediate("bank_mask"), 2, 4)
    return found._replace(written=t.every((rows, banks, found.written)))


def _enabled(mask: int, low: int, count: int) -> Term:
    """Whether the mask has the bit that two bits of the lane's number name."""
    bits = [t.eq(t.extract(LANE, low + index, 1), 1) for index in range(count // 2)]
    result = FALSE
    for group in range(count):
        if mask >> group & 1:
            named = (bit if group >> index & 1 else t.negate(bit) for index, bit in enumerate(bits))
            result = t.either(result, t.every(named))
    return result


def _pattern(control: int, lifter: Lifter) -> tuple[Term, Term]:
    """The source lane, and whether there is one."""
    kind, count = control >> 4, control & 15
    column, generation = t.extract(LANE, 0, 4), lifter.target.generation
    if 0 <= control <= 0xFF:
        return in_group(from_table(t.const(control), 2)), TRUE
    if kind == 0x10 and count:
        return in_group(t.add(column, count)), t.ult(column, 16 - count)
    if kind in (0x11, 0x12) and count:
        exists = TRUE if kind == 0x12 else t.negate(t.ult(column, count))
        return in_group(t.sub(column, count)), exists
    if control in (0x140, 0x141):
        return t.xor(LANE, 15 if control == 0x140 else 7), TRUE
    if kind == 0x15 and (generation >= 10 or lifter.target.has("gfx90a-insts")):
        return in_group(t.const(count, 4)), TRUE
    if kind == 0x16 and generation >= 10:
        return t.xor(LANE, count), TRUE
    if generation < 10 and control in (0x130, 0x134, 0x138, 0x13C):
        step, edge = (1, 63) if control < 0x138 else (-1, 0)
        number = t.extract(LANE, 0, 6)
        return t.zext(t.add(number, step), 32), TRUE if control & 4 else t.ne(number, edge)
    if generation < 10 and control in (0x142, 0x143):
        return _broadcast(control, lifter.immediate("row_mask"))
    # Library code holds the controls of every generation, in branches that are never taken.
    guess = t.apply(Operation(f"DPP control {control:#x}, which this processor lacks"), 32, LANE)
    return t.and_(guess, lifter.wave_size - 1), t.eq(t.extract(guess, 31, 1), 1)


def _broadcast(control: int, rows: int) -> tuple[Term, Term]:
    """Sources disagree on whether the first rows have no source or read themselves."""
    first = t.ult(LANE, 16 if control == 0x142 else 32)
    last_before = t.sub(t.and_(LANE, 48), 1) if control == 0x142 else t.const(31)
    if not rows & (1 if control == 0x142 else 3):
        return t.and_(last_before, 63), TRUE
    disputed = t.apply(Operation("row_bcast in the rows without a source"), 0, t.const(control))
    return t.select(first, LANE, last_before), t.either(t.negate(first), disputed)
