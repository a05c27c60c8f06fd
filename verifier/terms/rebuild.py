"""Terms with other arguments, simplified again."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence

from verifier.terms import arithmetic, lanes, logic, ops, words
from verifier.terms.functions import apply
from verifier.terms.node import FALSE, MEMORY, PLACEHOLDER, POISONED, VARYING, Table, Term, make
from verifier.terms.ops import Op
from verifier.terms.poison import poison

_Builder = Callable[[Term, Sequence[Term]], Term]

_BUILDERS: Mapping[Op, _Builder] = {
    ops.EXTRACT: lambda t, a: words.extract(a[0], t.value, t.width),
    ops.CONCAT: lambda t, a: words.concat(*a),
    ops.REPEAT: lambda t, a: words.repeat(a[0], t.width),
    ops.NOT: lambda t, a: words.not_(a[0]),
    ops.AND: lambda t, a: words.and_(*a),
    ops.OR: lambda t, a: words.or_(*a),
    ops.XOR: lambda t, a: words.xor(*a),
    ops.ITE: lambda t, a: words.ite(*a),
    ops.SELECT: lambda t, a: words.select(*a),
    ops.BALLOT: lambda t, a: words.ballot(a[0], t.value),
    ops.SUM: lambda t, a: words.linear(t.width, list(zip(a, t.factors, strict=True)), t.value),
    ops.MUL: lambda t, a: words.mul(*a),
    ops.SHL: lambda t, a: arithmetic.shl(*a),
    ops.LSHR: lambda t, a: arithmetic.lshr(*a),
    ops.ASHR: lambda t, a: arithmetic.ashr(*a),
    ops.EQ: lambda t, a: arithmetic.eq(*a),
    ops.ULT: lambda t, a: arithmetic.ult(*a),
    ops.SLT: lambda t, a: arithmetic.slt(*a),
    ops.CARRY: lambda t, a: arithmetic.carry(*a),
    ops.ANY: lambda t, a: lanes.any_lane(a[0]),
    ops.FIRST: lambda t, a: lanes.first_lane(a[0]),
    ops.AT: lambda t, a: lanes.at(*a),
    ops.SET_LANE: lambda t, a: lanes.set_lane(*a),
    ops.WAVE: lambda t, a: lanes.whole_wave(a[0]),
    ops.APPLY: lambda t, a: apply(t.operation, t.width, *a),
    ops.POISON: lambda t, a: poison(*a),
    ops.FROZEN: lambda t, a: _strictly(a[0], 0),
    ops.IS_POISON: lambda t, a: _strictly(a[0], 1),
    ops.BDD: lambda t, a: logic.choose(*a),
    ops.BIT: lambda t, a: _bit(a[0]),
}


def _bit(word: Term) -> Term:
    return logic.choose(arithmetic.low_half(), words.lane_bit(word, 0), words.lane_bit(word, 1))


def _strictly(x: Term, part: int) -> Term:
    if not x.flags & (POISONED | PLACEHOLDER):
        return FALSE if part else x
    from verifier.terms import strict  # which rebuilds terms itself

    return strict.is_poison(x) if part else strict.frozen(x)


_UNFLAGGED = Table[Term, Term]()


def _own_flags(term: Term, args: Sequence[Term]) -> tuple[int, int]:
    """Whether a term that no builder makes varies by lane, whatever it inherits."""
    if term.flags & VARYING:
        return VARYING, 0
    uniform = term.op is ops.DECIDE or (term.op in ops.LOADS and not args[-1].flags & VARYING)
    return 0, VARYING if uniform else 0


def rebuild(term: Term, args: Sequence[Term]) -> Term:
    """The same operation on other arguments. An atom comes back as a condition."""
    builder = _BUILDERS.get(term.op)
    if builder is not None:
        return builder(term, args)
    add, drop = _own_flags(term, args)
    made = make(term.op, term.width, tuple(args), term.value, term.label, add, drop)
    return made if term.width else logic.holds(made)


def substitute(term: Term, values: dict[Term, Term], flags: int) -> Term:
    """Replace the keys of `values`, looking only into terms that carry one of the flags.

    A key that is an atom maps to a condition. `values` grows by every term that was visited.
    """
    result = values.get(term)
    if result is None:
        if term.flags & flags and term.args:
            result = rebuild(term, [substitute(arg, values, flags) for arg in term.args])
        elif term.width:
            return term
        else:
            result = as_condition(term)
        values[term] = result
    return result


def as_condition(x: Term) -> Term:
    """The condition that an atom holds. Any other term stays as it is."""
    return logic.holds(x) if x.width == 0 and x.op not in (ops.BDD, ops.CONST) else x


def unflagged(x: Term, results: Container[Term] | None = None) -> Term:
    """The term with its flagged results as plain values, but for those that were stored.

    With `results`, it looks only into those terms: the results, and the way down to them.
    """
    return _plain(x, results, _UNFLAGGED() if results is None else {})


def _plain(x: Term, results: Container[Term] | None, done: dict[Term, Term]) -> Term:
    if not x.flags & POISONED or x.width == MEMORY or (results is not None and x not in results):
        return as_condition(x)
    if x not in done:
        args = [
            _plain(arg, results, done) for arg in (x.args[:1] if x.op is ops.POISON else x.args)
        ]
        done[x] = args[0] if x.op is ops.POISON else rebuild(x, args)
    return done[x]
