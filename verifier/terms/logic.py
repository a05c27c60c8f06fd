"""Conditions, as reduced ordered decision diagrams over atoms.

EXEC and every lane mask is such a condition on the symbolic lane. The form is canonical, so two
ways to compute one lane set meet in one term, and most subset questions are answered by a lookup.
Atoms are unrelated here; `assuming` adds what emptiness tests mean, and the solver the rest.
Younger atoms sit nearer the root, so narrowing a lane set by a new compare adds one node.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from verifier.errors import Undecided
from verifier.terms.node import (
    FALSE,
    TRUE,
    Term,
    context,
    decision,
    var,
)

_MOST_STEPS = 1_500_000
ENTANGLED = "the lane masks and branch conditions are too entangled"


def holds(atom: Term) -> Term:
    """The condition that an atom is true."""
    return decision(atom, TRUE, FALSE)


def flag(name: Hashable, flags: int = 0) -> Term:
    """A free condition."""
    return holds(var(name, 0, flags))


def choose(c: Term, a: Term, b: Term) -> Term:
    """If `c` then `a` else `b`, on conditions."""
    if c is TRUE or a is b:
        return a
    if c is FALSE:
        return b
    if a is c:
        a = TRUE
    if b is c:
        b = FALSE
    if b is FALSE:
        if a is TRUE:
            return c
        if a.id > c.id:
            a, c = c, a
    elif a is TRUE and b.id > c.id:
        b, c = c, b
    key = (c, a, b)
    chosen = context().chosen
    result = chosen.get(key)
    if result is None:
        if len(chosen) > _MOST_STEPS:
            chosen.clear()
            raise Undecided(ENTANGLED)
        top = c.args[0]
        if a.args and a.args[0].id > top.id:
            top = a.args[0]
        if b.args and b.args[0].id > top.id:
            top = b.args[0]
        _, c1, c0 = c.args if c.args[0] is top else (c, c, c)
        _, a1, a0 = a.args if a.args and a.args[0] is top else (a, a, a)
        _, b1, b0 = b.args if b.args and b.args[0] is top else (b, b, b)
        result = chosen[key] = decision(top, choose(c1, a1, b1), choose(c0, a0, b0))
    return result


def negate(a: Term) -> Term:
    return choose(a, FALSE, TRUE)


def both(a: Term, b: Term) -> Term:
    return choose(a, b, FALSE)


def either(a: Term, b: Term) -> Term:
    return choose(a, TRUE, b)


def differ(a: Term, b: Term) -> Term:
    return FALSE if a is b else choose(a, negate(b), b)


def without(a: Term, b: Term) -> Term:
    return choose(b, FALSE, a)


def every(conditions: Iterable[Term]) -> Term:
    result = TRUE
    for condition in conditions:
        result = both(result, condition)
    return result


def some(conditions: Iterable[Term]) -> Term:
    result = FALSE
    for condition in conditions:
        result = either(result, condition)
    return result


def subset(a: Term, b: Term) -> bool:
    """Does `a` imply `b`, whatever the atoms mean?"""
    if a is b or a is FALSE or b is TRUE:
        return True
    if a is TRUE or b is FALSE:
        return False
    key, known = (a, b), context().subsets
    result = known.get(key)
    if result is None:
        if len(known) > _MOST_STEPS:
            known.clear()
            raise Undecided(ENTANGLED)
        (ours, a1, a0), (theirs, b1, b0) = a.args, b.args
        if ours.id > theirs.id:
            b1 = b0 = b
        elif ours is not theirs:
            a1 = a0 = a
        result = known[key] = subset(a1, b1) and subset(a0, b0)
    return result


def support(condition: Term) -> frozenset[Term]:
    """The atoms that a condition depends on."""
    result = context().supports.get(condition)
    if result is None:
        atoms, seen, stack = set(), set(), [condition]
        while stack:
            node = stack.pop()
            if node.args and node not in seen:
                seen.add(node)
                atoms.add(node.args[0])
                stack += node.args[1:]
        result = context().supports[condition] = frozenset(atoms)
    return result


def atoms(condition: Term) -> list[Term]:
    """The support, oldest first."""
    return sorted(support(condition), key=lambda atom: atom.id)


def cofactor(condition: Term, atom: Term, value: bool) -> Term:
    if not condition.args or condition.args[0].id < atom.id:
        return condition
    top, high, low = condition.args
    if top is atom:
        return high if value else low
    key = (condition, atom, value)
    result = context().cofactors.get(key)
    if result is None:
        result = decision(top, cofactor(high, atom, value), cofactor(low, atom, value))
        context().cofactors[key] = result
    return result


def exists(condition: Term, flags: int) -> Term:
    """Forget the atoms that carry one of the flags. The result is implied by the condition."""
    if not condition.flags & flags:
        return condition
    key = (condition, flags)
    result = context().forgotten.get(key)
    if result is None:
        atom, high, low = condition.args
        high, low = exists(high, flags), exists(low, flags)
        result = either(high, low) if atom.flags & flags else decision(atom, high, low)
        context().forgotten[key] = result
    return result


def restrict(condition: Term, assumption: Term) -> Term:
    """A small condition that agrees with this one under the assumption (Coudert and Madre)."""
    if assumption is TRUE or not condition.args:
        return condition
    if assumption is FALSE:
        return FALSE
    if condition is assumption:
        return TRUE
    key = (condition, assumption)
    result = context().restricted.get(key)
    if result is None:
        atom, high, low = condition.args
        top, assumption1, assumption0 = assumption.args
        if top.id > atom.id:
            result = restrict(condition, either(assumption1, assumption0))
        elif top is not atom:
            result = decision(atom, restrict(high, assumption), restrict(low, assumption))
        elif assumption0 is FALSE:
            result = restrict(high, assumption1)
        elif assumption1 is FALSE:
            result = restrict(low, assumption0)
        else:
            high, low = restrict(high, assumption1), restrict(low, assumption0)
            # Either branch alone may do for both, and then the atom is not needed at all.
            if both(differ(high, low), assumption0) is FALSE:
                result = high
            elif both(differ(high, low), assumption1) is FALSE:
                result = low
            else:
                result = decision(atom, high, low)
        context().restricted[key] = result
    return result
