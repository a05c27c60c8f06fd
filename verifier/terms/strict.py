"""Poison as LLVM IR has it: it reaches every result that depends on it, but past a choice.

Such a term has a normal form, its plain value and the one condition under which it is poison. Two
versions that flag different instructions then still compute identical plain values.
"""

from __future__ import annotations

from verifier.terms import lanes, logic, ops, words
from verifier.terms.node import (
    FALSE,
    HIGH_HALF,
    MEMORY,
    PLACEHOLDER,
    POISONED,
    TRUE,
    Table,
    Term,
    make,
)
from verifier.terms.poison import is_licence, poison
from verifier.terms.rebuild import as_condition, rebuild

Split = tuple[Term, Term]  # the plain value, and where it is poison

_SPLITS = Table[Term, Split]()
_OF_MEMORY = frozenset([*ops.LOADS, ops.SYNCED, ops.RESULT, ops.LAST])


def frozen(x: Term) -> Term:
    """The plain value. Of a placeholder, that of whatever fills it."""
    if x.flags & PLACEHOLDER:
        return as_condition(make(ops.FROZEN, x.width, (x,)))
    return split(x)[0]


def is_poison(x: Term) -> Term:
    if x.flags & PLACEHOLDER:
        return logic.holds(make(ops.IS_POISON, 0, (x,)))
    return split(x)[1]


def joined(value: Term, violated: Term) -> Term:
    """The normal form. A condition keeps its structure, and is flipped by a poison bit."""
    if value.width or violated is FALSE:
        return poison(value, violated) if value.width != 32 else _word(value, violated)
    return logic.differ(value, poison(FALSE, violated))


def _word(value: Term, violated: Term) -> Term:
    half = words.mask_half(value, value)
    if half is None:
        return poison(value, violated)
    return words.ballot(joined(words.lane_bit(value, half), violated), half)


def normal(x: Term) -> Term:
    if not x.flags & POISONED:
        return x
    if x.op is ops.CONCAT:
        return words.concat(*map(normal, x.args))
    half = words.mask_half(x, x) if x.width == 32 else None
    if half is None:
        return joined(*split(x))
    return words.ballot(joined(*split(words.lane_bit(x, half))), half)


def all_poison(x: Term) -> Term:
    """Where every bit is sure to be poison. The elements of a packed word are so one by one."""
    if not x.flags & POISONED or x.width == MEMORY:
        return FALSE
    if x.width == 0:
        return split(x)[1]
    if x.op is ops.POISON:
        own = FALSE if is_licence(x.args[1]) else frozen(x.args[1])
        return logic.either(own, all_poison(x.args[0]))
    return all_poison(x.args[0]) if x.op is ops.EXTRACT else FALSE


def split(x: Term) -> Split:
    """What was stored is not followed: a load gives whatever bits the store left."""
    if not x.flags & POISONED or x.width == MEMORY or x.op in _OF_MEMORY:
        return as_condition(x), FALSE
    known = _SPLITS()
    found = known.get(x)
    if found is None:
        found = known[x] = _split(x)
    return found


def _split(x: Term) -> Split:
    if x.op is ops.POISON:
        value, violated = split(x.args[0])
        own = FALSE if is_licence(x.args[1]) else logic.either(*split(x.args[1]))
        return value, logic.either(violated, own)
    if x.op is ops.BIT:
        word, violated = split(x.args[0])
        return rebuild(x, [word]), violated
    values, violations = zip(*map(split, x.args), strict=True)
    if x.op in ops.CHOICES or x.op is ops.BDD:
        return _of_choice(x, values, violations)
    violated = logic.some(violations)
    if x.op is ops.AT:
        violated = logic.either(lanes.at(violations[0], values[1]), violations[1])
    elif x.op is ops.BALLOT:
        violated = lanes.any_lane(logic.cofactor(violated, HIGH_HALF.args[0], bool(x.value)))
    elif x.op in ops.ACROSS:
        violated = lanes.any_lane(violated)
    return rebuild(x, values), violated


def _of_choice(x: Term, values: tuple[Term, ...], violations: tuple[Term, ...]) -> Split:
    """An arm that is always poison may be taken for the other. A bit matters if it can decide."""
    (condition, a, b), (unsure, of_a, of_b) = values, violations
    if x.op is ops.BDD:
        unsure = unsure if unsure is FALSE else logic.both(unsure, _may_differ(a, b, of_a, of_b))
    violated = logic.either(unsure, logic.choose(condition, of_a, of_b))
    if x.op is not ops.BDD and TRUE in (of_a, of_b):
        return b if of_a is TRUE else a, violated
    return rebuild(x, values), violated


def _may_differ(a: Term, b: Term, of_a: Term, of_b: Term) -> Term:
    return logic.some((logic.differ(a, b), of_a, of_b))
