"""Terms that look across lanes: emptiness tests, and reads and writes of one lane."""

from __future__ import annotations

from verifier.terms import logic, ops, words
from verifier.terms.node import (
    ANY,
    ENTRY_EXEC,
    HIGH_HALF,
    LANE,
    LANES,
    TRUE,
    VARYING,
    Term,
    const,
    context,
    make,
)

_MOST_UNIFORM_ATOMS = 5


def mask_bit(low: Term, high: Term | None = None) -> Term:
    """The symbolic lane's bit of a lane mask: one word in wave32, two in wave64."""
    bit = words.lane_bit(low, 0)
    return settle(bit if high is None else logic.choose(HIGH_HALF, words.lane_bit(high, 1), bit))


def any_lane(condition: Term) -> Term:
    """Whether the condition holds in some lane of the wave, active or not."""
    if not condition.flags & VARYING:
        return condition
    result = context().tests.get(condition)
    if result is None:
        uniform = [atom for atom in logic.atoms(condition) if not atom.flags & VARYING]
        if logic.subset(ENTRY_EXEC, condition):
            result = TRUE
        elif 0 < len(uniform) <= _MOST_UNIFORM_ATOMS:
            high, low = (logic.cofactor(condition, uniform[-1], value) for value in (True, False))
            result = logic.choose(logic.holds(uniform[-1]), any_lane(high), any_lane(low))
        elif uniform and (parts := _factors(condition, uniform)):
            result = logic.both(parts[0], any_lane(parts[1]))
        else:
            result = logic.holds(make(ops.ANY, 0, (condition,), add=ANY, drop=VARYING))
        context().tests[condition] = result
    return result


def _factors(condition: Term, uniform: list[Term]) -> tuple[Term, Term] | None:
    """What it asks of the wave and what of the lane, if the two have nothing to do with another."""
    wave, lane = logic.exists(condition, VARYING), condition
    for atom in uniform:
        lane = logic.either(*(logic.cofactor(lane, atom, value) for value in (True, False)))
    return (wave, lane) if logic.both(wave, lane) is condition else None


def settle(condition: Term, assumption: Term = TRUE) -> Term:
    """Drop the emptiness tests that make no difference, such as those of skip branches.

    Where a set is empty this lane is not in it. So if, outside the set, the condition is the same
    whether or not the set is empty, it may as well be taken as non-empty.
    """
    if not condition.flags & ANY or not condition.flags & VARYING:
        return condition
    result = context().settled.get((condition, assumption))
    if result is None:
        result = condition
        for atom in reversed(logic.atoms(condition)):
            if atom.op is ops.ANY:
                high, low = (logic.cofactor(result, atom, value) for value in (True, False))
                if logic.subset(logic.both(logic.differ(high, low), assumption), atom.args[0]):
                    result = high
        context().settled[condition, assumption] = result
    return result


def first_lane(condition: Term) -> Term:
    """The number of the lowest lane in a set, or 0 if it is empty."""
    if not condition.flags & VARYING:
        return const(0)
    return make(ops.FIRST, 32, (condition,), drop=VARYING)


def at(x: Term, lane: Term) -> Term:
    """The value of a word or condition in another lane. `lane` must be below the wave size."""
    if not x.flags & VARYING or lane is LANE:
        return x
    key = (x, lane)
    result = context().reads.get(key)
    if result is None:
        result = context().reads[key] = _at(x, lane)
    return result


def _at(x: Term, lane: Term) -> Term:
    if x is LANE:
        return lane
    drop = 0 if lane.flags & VARYING else VARYING
    if x.width == 0:
        if lane.op is ops.FIRST and logic.subset(lane.args[0], x):
            rest = logic.holds(make(ops.AT, 0, (x, lane), drop=drop))
            return logic.either(any_lane(lane.args[0]), rest)
        return logic.holds(make(ops.AT, 0, (x, lane), drop=drop))
    if x.op is ops.SET_LANE:
        old, written, value = x.args
        if written is lane:
            return at(value, lane)
        if written.op is ops.CONST is lane.op:
            return at(old, lane)
    if x.op is ops.ITE and (x.flags & LANES or not x.args[0].flags & VARYING):
        return words.ite(at(x.args[0], lane), at(x.args[1], lane), at(x.args[2], lane))
    return make(ops.AT, x.width, (x, lane), drop=drop)


def set_lane(old: Term, lane: Term, value: Term) -> Term:
    """`old`, with `value` in the one lane whose number is `lane`."""
    if old.op is ops.SET_LANE and old.args[1] is lane:
        old = old.args[0]
    return make(ops.SET_LANE, 32, (old, lane, value), add=VARYING | LANES)


def whole_wave(x: Term) -> Term:
    """All lanes of a word or condition as one argument of an uninterpreted function."""
    if x.width == 0:
        x = words.from_condition(x)
    return make(ops.WAVE, 32, (x,), drop=VARYING)
