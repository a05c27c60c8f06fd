"""A cell as one region of a loop's lanes sees it: a word, or one half of a lane mask."""

from __future__ import annotations

from verifier.prove.guesses import Kind
from verifier.terms import FALSE, Term, both, differ
from verifier.terms.arithmetic import low_half
from verifier.terms.assuming import possible, simplify, under
from verifier.terms.node import LANES, MASK, MASK_LOW, VARYING
from verifier.terms.words import HIGH_HALF, lane_bit

_NUMERIC = frozenset({"at", "sum", "mul", "shl", "lshr", "ashr", "concat", "load", "result"})


def view(x: Term, care: Term) -> Term:
    return simplify(x, care) if x.width == 0 else under(x, care)


def written_lanes(x: Term) -> set[int]:
    lanes, seen, pending = set(), set(), [x]
    while pending:
        x = pending.pop()
        if x.flags & LANES and x not in seen:
            seen.add(x)
            if x.op != "setlane":
                pending += x.args[1:]
            elif x.args[1].op == "const":
                lanes.add(x.args[1].attr)
                pending.append(x.args[0])
    return lanes


def kind_of(x: Term) -> Kind:
    if x.flags & VARYING:
        return Kind.VECTOR
    if not x.flags & MASK or (x.op == "ite" and _mostly_a_number(x)):
        return Kind.SCALAR
    return Kind.MASK_LOW if x.flags & MASK_LOW else Kind.MASK_HIGH


def _mostly_a_number(x: Term) -> bool:
    """A physical register may still hold some old mask on a path where its value is not needed.

    Taking a number for a mask is sound, but makes one lane set of all the paths' conditions.
    """
    lead, seen, pending = 0, set(), [x]
    while pending:
        x = pending.pop()
        if x not in seen:
            seen.add(x)
            if x.op == "ite":
                pending += x.args[1:]
            else:
                lead += -1 if x.flags & MASK else x.op in _NUMERIC
    return lead > 0


def as_kind(x: Term, kind: Kind, path: Term) -> Term:
    if kind < Kind.MASK_LOW:
        return x
    return simplify(lane_bit(under(x, path), kind - Kind.MASK_LOW), path)


def in_half(care: Term, kind: Kind) -> Term:
    if kind < Kind.MASK_LOW:
        return care
    return both(care, HIGH_HALF if kind is Kind.MASK_HIGH else low_half())


def same_where(a: Term, b: Term, care: Term) -> bool:
    if a.width == 0:
        return not possible(both(care, differ(a, b)))
    return care is FALSE or under(a, care) is under(b, care)
