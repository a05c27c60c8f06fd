"""Results that a violated value flag, such as `nsw`, makes poison.

The mark is part of the term, so it reaches the users of that one result and no equal value.
A licence such as `reassoc` is a flag that may be violated anywhere: so AFTER may keep it only on
what BEFORE computes from a licensed result, and must still give the value.
"""

from __future__ import annotations

from verifier.terms import logic, ops, words
from verifier.terms.node import FALSE, MEMORY, POISONED, TRUE, Term, make, memoized

_LICENCE = object()
_SPREADING = (ops.NOT, ops.XOR, ops.EXTRACT, ops.REPEAT)


def poison(x: Term, violated: Term) -> Term:
    """`x`, but poison where `violated` holds. A lane mask stays one."""
    if violated is FALSE:
        return x
    half = words.mask_half(x, x) if x.width == 32 else None
    if half is not None:
        return words.ballot(poison(words.lane_bit(x, half), violated), half)
    made = make(ops.POISON, x.width, (x, violated), add=POISONED)
    return made if x.width else logic.holds(made)


def unwrapped(x: Term) -> tuple[Term, Term]:
    """A flagged word's value, and where it is poison."""
    violated = FALSE
    while x.op is ops.POISON:
        x, violated = x.args[0], logic.either(violated, x.args[1])
    return x, violated


def licence(flag: str) -> Term:
    return logic.flag((_LICENCE, flag))


def is_licence(violated: Term) -> bool:
    atoms = logic.support(violated)
    return all(
        x.op is ops.VAR and isinstance(x.label, tuple) and x.label[0] is _LICENCE for x in atoms
    ) and bool(atoms)


def spreading(x: Term, depth: int, whole: bool = True) -> Term:
    """Where all of a word is poison, by the flagged results within `depth` operations of its top.

    Only some operations spread a violation to every bit. Any spreads a licence.
    """
    if not x.flags & POISONED or depth < 0 or x.op not in ops.LANE_WISE or x.width == MEMORY:
        return FALSE
    if x.op is ops.POISON:
        own = x.args[1] if whole or is_licence(x.args[1]) else FALSE
        return logic.either(own, spreading(x.args[0], depth, whole))
    spreads = x.op in _SPREADING or (x.op is ops.SUM and all(factor & 1 for factor in x.factors))
    whole = whole and (spreads or (x.op is ops.APPLY and x.operation.evaluate is not None))
    return logic.some([spreading(arg, depth - 1, whole) for arg in x.args])


@memoized
def violations(x: Term) -> tuple[tuple[Term, Term], ...]:
    """Each violation that can make a word poison, and where the choices let it through.

    None passes through memory, and a licence is none.
    """
    if not x.flags & POISONED or x.width == MEMORY:
        return ()
    if x.op is ops.POISON:
        return (*violations(x.args[0]), *(() if is_licence(x.args[1]) else ((x.args[1], TRUE),)))
    sources = [(arg, TRUE) for arg in x.args]
    if x.op in ops.CHOICES:
        chosen = x.args[0]
        sources[1:] = [(x.args[1], chosen), (x.args[2], logic.negate(chosen))]
    found: dict[Term, Term] = {}
    for source, used in sources[x.op is ops.ITE :]:
        for violated, where in violations(source):
            found[violated] = logic.either(found.get(violated, FALSE), logic.both(used, where))
    return tuple(found.items())
