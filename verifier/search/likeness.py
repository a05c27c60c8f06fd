"""Quick looks at terms, which decide what a comparison tries first or not at all."""

from __future__ import annotations

from verifier.terms import Term, ops

IDENTICAL = 100


def likeness(a: Term, b: Term, depth: int = 2) -> int:
    """A guess at whether two terms correspond, to decide what to try first."""
    if a is b:
        return IDENTICAL
    if (a.op is ops.POISON) != (b.op is ops.POISON):
        plain = (x.args[0] if x.op is ops.POISON else x for x in (a, b))
        return min(likeness(next(plain), next(plain), depth), IDENTICAL - 1)
    if a.op is not b.op or a.width != b.width:
        return 0
    score = 1 + (a.value == b.value and a.label == b.label)
    if depth and len(a.args) <= 4:
        score += sum(max(likeness(x, y, depth - 1) for y in b.args) for x in a.args if b.args) // 5
    return min(score, IDENTICAL // 2 - 1)


def unrelated(a: Term, b: Term) -> bool:
    """Two different inputs, or the like, which no solver could prove equal."""
    leaves = (ops.VAR, ops.CONST, *ops.LOADS, ops.RESULT, ops.LAST, ops.FETCH)
    return a.width > 0 and a.op in leaves and b.op in leaves
