"""Guesses at what a register holds: a number, a lane mask, or scalars spilled to its lanes."""

from __future__ import annotations

from verifier.core.invariant import View
from verifier.terms import Term, ops
from verifier.terms.node import LANES, MASK, MASK_LOW, VARYING

_NUMERIC = frozenset(
    {ops.AT, ops.SUM, ops.MUL, ops.SHL, ops.LSHR, ops.ASHR, ops.CONCAT, ops.RESULT, ops.POISON}
    | ops.LOADS
)


def written_lanes(x: Term) -> set[int]:
    lanes, seen, pending = set(), set(), [x]
    while pending:
        x = pending.pop()
        if x.flags & LANES and x not in seen:
            seen.add(x)
            if x.op is not ops.SET_LANE:
                pending += x.args[1:]
            elif x.args[1].op is ops.CONST:
                lanes.add(x.args[1].value)
                pending.append(x.args[0])
    return lanes


def view_of(x: Term) -> View:
    if x.flags & VARYING:
        return View.BY_LANE
    if not x.flags & MASK or (x.op is ops.ITE and _mostly_a_number(x)):
        return View.WHOLE
    return View.MASK_LOW if x.flags & MASK_LOW else View.MASK_HIGH


def _mostly_a_number(x: Term) -> bool:
    """A physical register may still hold some old mask on a path where its value is not needed.

    Taking a number for a mask is sound, but makes one lane set of all the paths' conditions.
    """
    lead, seen, pending = 0, set(), [x]
    while pending:
        x = pending.pop()
        if x not in seen:
            seen.add(x)
            if x.op is ops.ITE:
                pending += x.args[1:]
            else:
                lead += -1 if x.flags & MASK else x.op in _NUMERIC
    return lead > 0
