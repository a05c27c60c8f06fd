"""Terms with other arguments, simplified again."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from verifier.terms import arithmetic, lanes, logic, words
from verifier.terms.functions import apply
from verifier.terms.node import VARYING, Term, make

_Builder = Callable[[Term, Sequence[Term]], Term]

_BUILDERS: dict[str, _Builder] = {
    "extract": lambda t, a: words.extract(a[0], t.attr, t.width),
    "concat": lambda t, a: words.concat(*a),
    "repeat": lambda t, a: words.repeat(a[0], t.width),
    "not": lambda t, a: words.not_(a[0]),
    "and": lambda t, a: words.and_(*a),
    "or": lambda t, a: words.or_(*a),
    "xor": lambda t, a: words.xor(*a),
    "ite": lambda t, a: words.ite(*a),
    "select": lambda t, a: words.select(*a),
    "ballot": lambda t, a: words.ballot(a[0], t.attr),
    "sum": lambda t, a: arithmetic.linear(t.width, list(zip(a, t.attr[0], strict=True)), t.attr[1]),
    "mul": lambda t, a: arithmetic.mul(*a),
    "shl": lambda t, a: arithmetic.shl(*a),
    "lshr": lambda t, a: arithmetic.lshr(*a),
    "ashr": lambda t, a: arithmetic.ashr(*a),
    "eq": lambda t, a: arithmetic.eq(*a),
    "ult": lambda t, a: arithmetic.ult(*a),
    "slt": lambda t, a: arithmetic.slt(*a),
    "carry": lambda t, a: arithmetic.carry(*a),
    "any": lambda t, a: lanes.any_lane(a[0]),
    "first": lambda t, a: lanes.first_lane(a[0]),
    "at": lambda t, a: lanes.at(*a),
    "setlane": lambda t, a: lanes.set_lane(*a),
    "wave": lambda t, a: lanes.whole_wave(a[0]),
    "apply": lambda t, a: apply(t.attr, t.width, *a),
    "bdd": lambda t, a: logic.choose(*a),
    "bit": lambda t, a: _bit(a[0]),
}


def _bit(word: Term) -> Term:
    return logic.choose(arithmetic.low_half(), words.lane_bit(word, 0), words.lane_bit(word, 1))


def rebuild(term: Term, args: Sequence[Term]) -> Term:
    """The same operation on other arguments. An atom comes back as a condition."""
    builder = _BUILDERS.get(term.op)
    if builder is not None:
        return builder(term, args)
    own = VARYING if term.op == "last" else 0
    made = make(term.op, term.width, tuple(args), term.attr, own)
    return made if term.width else logic.holds(made)


def substitute(term: Term, values: dict[Term, Term], flags: int) -> Term:
    """Replace the keys of `values`, looking only into terms that carry one of the flags.

    A key that is an atom maps to a condition. `values` grows by every term that was visited.
    """
    result = values.get(term)
    if result is None:
        if term.flags & flags and term.args:
            result = rebuild(term, [substitute(arg, values, flags) for arg in term.args])
        elif term.width == 0 and term.op not in ("bdd", "const"):
            result = logic.holds(term)
        else:
            return term
        values[term] = result
    return result
