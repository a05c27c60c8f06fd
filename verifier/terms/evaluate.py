"""Terms compiled to flat programs, and run on a whole concrete wave.

Each operation has a plain function of bits, and a rule for how vague bits spread through it. A rule
is given the arguments' bits, the mask being followed, and all that is vague about each argument. It
must mark every bit of the result that some choice of the followed bits could change, under any
choice of the other vague ones.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from verifier.errors import Undecided
from verifier.terms import ops
from verifier.terms.concrete import (
    WORD,
    Bits,
    Lanes,
    Vague,
    Value,
    bits_of,
    digest,
    in_lane,
    lanes_of,
    lowest,
    mix,
    tidy,
    vague,
)
from verifier.terms.functions import Operation
from verifier.terms.nans import INFINITY, QUIET
from verifier.terms.node import FALSE, TRUE, Term
from verifier.terms.ops import Op
from verifier.terms.words import ones

Plain = Callable[..., Value]
Rule = Callable[[Sequence[Bits], Sequence[Bits], Sequence[Bits]], Bits]
_SCRAMBLE = 0x5A5A_A5A5_5A5A_A5A5


class Node(NamedTuple):
    slot: int
    args: tuple[int, ...]
    plain: Plain
    careful: Callable[[list[Value]], Value]  # for when an argument is vague


class Compiler:
    """Gives each term a slot. The caller fills the slots of `variables`, and runs the nodes."""

    def __init__(self, wave_size: int, picks: bool = False) -> None:
        """With `picks`, for AFTER, an open operation is computed in one way that it may be."""
        self.picks = picks
        self.lanes = lanes_of(wave_size)
        self.start: list[Value] = []  # the slots, with the constants in place
        self.variables: dict[Term, int] = {}
        self._slots: dict[Term, int] = {}
        self._nodes: list[Node] = []

    def slot(self, term: Term) -> int:
        slot = self._slots.get(term)
        if slot is None:
            slot = self._slots[term] = self._compile(term)
        return slot

    def cut(self) -> list[Node]:
        """The nodes added since the last cut."""
        nodes, self._nodes = self._nodes, []
        return nodes

    def _new(self, value: Value = None) -> int:
        self.start.append(value)
        return len(self.start) - 1

    def _add(self, args: tuple[int, ...], plain: Plain, careful: Any) -> int:
        self._nodes.append(Node(self._new(), args, plain, careful))
        return self._nodes[-1].slot

    def _compile(self, term: Term) -> int:
        op, lanes = term.op, self.lanes
        if op is ops.CONST:
            return self._new(term.value if term.width else term.value * lanes.full)
        if op is ops.VAR:
            return self.variables.setdefault(term, self._new())
        if op is ops.LANE:
            return self._new(lanes.numbers)
        if op is ops.HIGH:
            return self._new(lanes.full & ~WORD)
        if op is ops.BDD and term.args[1] is TRUE and term.args[2] is FALSE:
            return self.slot(term.args[0])
        if op is ops.APPLY:
            return self._apply(term)
        if op is ops.FROZEN:
            return self.slot(term.args[0])
        if op in (ops.POISON, ops.IS_POISON):
            plain = (_poisoned if op is ops.POISON else _maybe_poison)(term, lanes)
            return self._add(tuple(map(self.slot, term.args)), plain, lambda values: plain(*values))
        if op not in _OPERATIONS:
            raise Undecided(f"a term with {op.name} has no concrete value")
        plain, rule = _OPERATIONS[op](term, lanes)
        careful = _careful(plain, rule or _anywhere(term, lanes))
        return self._add(tuple(map(self.slot, term.args)), plain, careful)

    def _apply(self, term: Term) -> int:
        operation: Operation = term.operation
        if operation.allows is not None and self.picks and operation.evaluate is not None:
            plain = _on_arrays(operation.evaluate, term, self.lanes)
            careful = _careful(plain, _anywhere(term, self.lanes))
            slot = self._add(tuple(map(self.slot, term.args)), plain, careful)
        elif operation.allows is not None and self.picks:
            slot = self.slot(operation.allows(*term.args)[0].value)
        elif operation.evaluate is None and operation.allows is not None:
            slot = self._open(term, [self.slot(x.value) for x in operation.allows(*term.args)])
        elif operation.evaluate is None and operation.define is not None:
            slot = self.slot(operation.define(*term.args))
        else:
            args = [self.slot(arg) for arg in term.args]
            for index in operation.ignores_payload:
                if term.args[index].width in QUIET:
                    settle = _any_payload(term.args[index].width, self.lanes)
                    args[index] = self._add((args[index],), operator.pos, settle)
            plain = (_computed if operation.evaluate else _uninterpreted)(term, self.lanes)
            slot = self._add(tuple(args), plain, _careful(plain, _anywhere(term, self.lanes)))
        if operation.makes_nan and term.width in QUIET:
            mark = _unspecified_payload(term.width, self.lanes)
            slot = self._add((slot,), mark, lambda values: mark(values[0]))
        return slot

    def _open(self, term: Term, ways: list[int]) -> int:
        """The first way's value, but opaque in each bit that another could make different."""
        operation, lanes, count = term.operation, self.lanes, len(ways)
        cause = "a choice that LLVM has in computing " + operation.name.partition(";")[0]
        disputed = operation.disputed and _on_arrays(operation.disputed, term, lanes)

        def merged(values: list[Value]) -> Value:
            bits, undefined, opaque, why = vague(values[0])
            for other in map(vague, values[1:count]):
                opaque = opaque | bits ^ other.bits | other.opaque
            if disputed:
                opaque = opaque | disputed(*map(bits_of, values[count:]))
            return tidy(bits, undefined, opaque, why or cause)

        args = (*ways, *map(self.slot, term.args))
        return self._add(args, lambda *values: merged(list(values)), merged)


def run(nodes: list[Node], slots: list[Value]) -> None:
    for slot, args, plain, careful in nodes:
        values = [slots[arg] for arg in args]
        slots[slot] = careful(values) if Vague in map(type, values) else plain(*values)


def evaluate(
    term: Term, values: Mapping[Term, Value] | Callable[[Term], Value], size: int
) -> Value:
    """One term's value, given those of its variables."""
    compiler = Compiler(size)
    slot = compiler.slot(term)
    for variable, place in compiler.variables.items():
        compiler.start[place] = values(variable) if callable(values) else values[variable]
    run(compiler.cut(), compiler.start)
    return compiler.start[slot]


def _careful(plain: Plain, rule: Rule) -> Callable[[list[Value]], Value]:
    def careful(values: list[Value]) -> Value:
        bits, undefined, opaque, causes = zip(*map(vague, values), strict=True)
        result = vague(plain(*bits))
        cause = next(filter(None, causes), None)
        if cause is None:
            return tidy(result.bits, rule(bits, undefined, undefined), result.opaque, result.cause)
        either = [u | o for u, o in zip(undefined, opaque, strict=True)]
        hidden = rule(bits, opaque, either) | result.opaque
        return tidy(result.bits, rule(bits, undefined, either), hidden, cause)

    return careful


def _anywhere(term: Term, lanes: Lanes) -> Rule:
    """The rule of last resort: one vague bit makes a lane's whole result vague."""

    def rule(_: Sequence[Bits], masks: Sequence[Bits], __: Sequence[Bits]) -> Bits:
        touched = 0
        for arg, mask in zip(term.args, masks, strict=True):
            touched |= lanes.where(mask) if arg.width else mask
        return lanes.pick(touched, ones(term.width), 0) if term.width else touched

    return rule


def _poisoned(term: Term, lanes: Lanes) -> Plain:
    """Poison is undefined in all its bits, and where it arises they are not the plain value's."""
    top = ones(term.width)

    def spread(where: int, bits: int) -> Bits:
        return lanes.pick(where, bits & top, 0) if term.width else where

    def plain(value: Value, violated: Value) -> Value:
        if type(violated) is int and not violated:
            return value
        (bits, undefined, opaque, cause), where = vague(value), vague(violated)
        bits = bits ^ spread(where.bits & ~(where.undefined | where.opaque), _SCRAMBLE)
        undefined = undefined | spread(where.bits | where.undefined | where.opaque, top)
        return tidy(bits, undefined, opaque, cause)

    return plain


def _maybe_poison(term: Term, lanes: Lanes) -> Plain:
    """A wholly undefined value may be poison. That excuses BEFORE, and changes no bit of AFTER."""
    width = term.args[0].width

    def plain(value: Value) -> Value:
        if type(value) is not Vague:
            return 0
        found = lanes.where(value.undefined == ones(width)) if width else value.undefined
        return Vague(0, found) if found else 0

    return plain


def _upward(mask: Bits, top: int) -> Bits:
    """All bits from the lowest set one up, which is as far as a carry can take it."""
    return (mask | (mask ^ top) + 1) & top


def _computed(term: Term, lanes: Lanes) -> Plain:
    operation: Operation = term.operation
    assert operation.evaluate is not None
    value = _on_arrays(operation.evaluate, term, lanes)
    if operation.disputed is None:
        return value
    disputed = _on_arrays(operation.disputed, term, lanes)
    return lambda *args: tidy(value(*args), 0, disputed(*args), operation.name)


def _on_arrays(compute: Callable[..., Any], term: Term, lanes: Lanes) -> Callable[..., Bits]:
    top, widths = ones(term.width), [arg.width for arg in term.args]

    def plain(*args: Bits) -> Bits:
        pairs = list(zip(widths, args, strict=True))
        uniform = all(type(x) is int and (width or x in (0, lanes.full)) for width, x in pairs)
        arrays = [lanes.spread(x) if width else lanes.flags(x) for width, x in pairs]
        with np.errstate(all="ignore"):
            result = np.asarray(compute(*arrays))
        if not term.width:
            return lanes.where(result)
        return int(result[0]) & top if uniform else result.astype(np.uint64) & top

    return plain


def _uninterpreted(term: Term, lanes: Lanes) -> Plain:
    operation, top = term.operation, ones(term.width)
    name = digest(operation.name)
    keys = [mix(index) for index in range(len(term.args))]

    def plain(*args: Bits) -> Vague:
        words = [
            x if a.width else lanes.pick(x, 1, 0) for a, x in zip(term.args, args, strict=True)
        ]
        if operation.commutes:
            words[:2] = [mix(words[0]) ^ mix(words[1]), words[0] & words[1]]
        # Uniform words first, which keeps most of the work away from arrays.
        keyed = [mix(x ^ key) for x, key in zip(words, keys, strict=True)]
        bits = mix(reduce(operator.xor, sorted(keyed, key=lambda x: type(x) is not int), name))
        if term.width:
            return Vague(bits & top, 0, top, operation.name)
        return Vague(lanes.where(bits & 1), 0, lanes.full, operation.name)

    return plain


def _unspecified_payload(width: int, lanes: Lanes) -> Plain:
    payload, magnitude = ones(width) ^ QUIET[width], ones(width - 1)

    def mark(value: Value) -> Value:
        nans = lanes.where(bits_of(value) & magnitude > INFINITY[width])
        if not nans:
            return value
        known = vague(value)
        return known._replace(undefined=known.undefined | lanes.pick(nans, payload, 0))

    return mark


def _any_payload(width: int, lanes: Lanes) -> Callable[[list[Value]], Value]:
    quiet = QUIET[width]

    def settle(values: list[Value]) -> Value:
        bits, undefined, opaque, cause = values[0]
        nans = lanes.where(bits & ((undefined | opaque) & quiet ^ quiet) == quiet)
        return tidy(bits, lanes.pick(nans, 0, undefined), lanes.pick(nans, 0, opaque), cause)

    return settle


Built = tuple[Plain, Rule | None]


def _moves(plain: Plain) -> Built:
    """An operation that only moves bits moves their masks the same way."""
    return plain, lambda _, masks, __: plain(*masks)


def _extract(term: Term, _: Lanes) -> Built:
    low, top = term.value, ones(term.width)
    return _moves((lambda x: x >> low & top) if low else lambda x: x & top)


def _concat(term: Term, _: Lanes) -> Built:
    widths = [arg.width for arg in reversed(term.args[:-1])]

    def plain(*parts: Bits) -> Bits:
        result = parts[-1]
        for width, part in zip(widths, parts[-2::-1], strict=True):
            result = result << width | part
        return result

    return _moves(plain)


def _and(_: Term, __: Lanes) -> Built:
    return operator.and_, lambda x, m, v: m[0] & (x[1] | v[1]) | m[1] & (x[0] | v[0])


def _or(term: Term, _: Lanes) -> Built:
    top = ones(term.width)
    return operator.or_, lambda x, m, v: m[0] & (x[1] ^ top | v[1]) | m[1] & (x[0] ^ top | v[0])


def _choice(term: Term, lanes: Lanes) -> Built:
    def on_lanes(condition: int, a: int, b: int) -> int:
        return condition & a | ~condition & b

    pick = lanes.pick if term.width else on_lanes

    def rule(x: Sequence[Bits], m: Sequence[Bits], v: Sequence[Bits]) -> Bits:
        mask = pick(x[0], m[1], m[2])
        if not v[0]:
            return mask
        return mask | pick(v[0], m[1] | m[2], 0) | pick(m[0], x[1] ^ x[2] | v[1] | v[2], 0)

    return pick, rule


def _sum(term: Term, _: Lanes) -> Built:
    factors, constant, top = term.factors, term.value, ones(term.width)

    def plain(*args: Bits) -> Bits:
        total = constant
        for factor, x in zip(factors, args, strict=True):
            x = x if factor == 1 else x * factor & top
            total = (total + x) & top
        return total

    def rule(_: Sequence[Bits], masks: Sequence[Bits], __: Sequence[Bits]) -> Bits:
        scaled = (m * (f & -f) & top for f, m in zip(factors, masks, strict=True))
        return _upward(reduce(operator.or_, scaled), top)

    return plain, rule


def _mul(term: Term, _: Lanes) -> Built:
    top = ones(term.width)
    return lambda a, b: a * b & top, lambda x, m, v: _upward(m[0] | m[1], top)


def _shift(term: Term, lanes: Lanes) -> Built:
    width, top, op = term.width, ones(term.width), term.op

    def plain(x: Bits, amount: Bits) -> Bits:
        # Numpy, like Python, shifts everything out by an amount of 64.
        amount = min(amount, width) if type(amount) is int else np.minimum(amount, width)
        if op is ops.SHL:
            return x << amount & top
        sign = (x >> width - 1) * top if op is ops.ASHR else 0
        return (x ^ sign) >> amount ^ sign

    def rule(x: Sequence[Bits], m: Sequence[Bits], v: Sequence[Bits]) -> Bits:
        lost = lanes.where(m[1]) | lanes.where(v[1]) & lanes.where(m[0])
        return lanes.pick(lost, top, plain(m[0], x[1]))

    return plain, rule


def _eq(term: Term, lanes: Lanes) -> Built:
    top = ones(term.args[0].width)

    def rule(x: Sequence[Bits], m: Sequence[Bits], v: Sequence[Bits]) -> Bits:
        return lanes.where(m[0] | m[1]) & ~lanes.where((x[0] ^ x[1]) & ((v[0] | v[1]) ^ top))

    return lambda a, b: lanes.where(a == b), rule


def _order(term: Term, lanes: Lanes) -> Built:
    """`ult`, `slt` and `carry`, each as an unsigned comparison with some bits flipped."""
    width = term.args[0].width
    sign = 1 << width - 1
    left, right = {ops.ULT: (0, 0), ops.SLT: (sign, sign), ops.CARRY: (ones(width), 0)}[term.op]

    def rule(x: Sequence[Bits], m: Sequence[Bits], v: Sequence[Bits]) -> Bits:
        a, b = x[0] ^ left | v[0], x[1] ^ right | v[1]
        return lanes.where(m[0] | m[1]) & lanes.where(a ^ v[0] < b) & ~lanes.where(a < b ^ v[1])

    return lambda a, b: lanes.where(a ^ left < b ^ right), rule


def _any(_: Term, lanes: Lanes) -> Built:
    return lanes.where, lambda x, m, v: lanes.where(m[0] and not x[0] & ~v[0])


def _first(_: Term, __: Lanes) -> Built:
    def rule(x: Sequence[Bits], m: Sequence[Bits], v: Sequence[Bits]) -> Bits:
        sure = x[0] & ~v[0]
        return 63 if m[0] & (sure & -sure) - 1 else 0

    return lowest, rule


def _at(term: Term, lanes: Lanes) -> Built:
    last = lanes.size - 1

    def plain(x: Bits, lane: Bits) -> Bits:
        if not term.width:
            return lanes.where(x >> (lane & last) & 1)
        return in_lane(x, lane & last) if type(lane) is int or type(x) is int else x[lane & last]

    def rule(x: Sequence[Bits], m: Sequence[Bits], v: Sequence[Bits]) -> Bits:
        lost = lanes.where(m[1]) | (lanes.where(v[1]) if lanes.where(m[0]) else 0)
        mask = plain(m[0], x[1])
        return lanes.pick(lost, ones(term.width), mask) if term.width else lost | mask

    return plain, rule


def _set_lane(_: Term, lanes: Lanes) -> Built:
    def plain(old: Bits, lane: Bits, value: Bits) -> Bits:
        return lanes.pick(lanes.where(lanes.numbers == lane), value, old)

    def rule(x: Sequence[Bits], m: Sequence[Bits], v: Sequence[Bits]) -> Bits:
        unsure = lanes.pick(lanes.where(v[1]), m[0] | m[2], plain(m[0], x[1], m[2]))
        return lanes.pick(lanes.where(m[1]), WORD, unsure)

    return plain, rule


def _wave(_: Term, lanes: Lanes) -> Built:
    def plain(x: Bits) -> Bits:
        return int(np.bitwise_xor.reduce(mix(mix(lanes.numbers) ^ x))) & WORD

    return plain, lambda x, m, v: WORD if lanes.where(m[0]) else 0


def _bit(_: Term, lanes: Lanes) -> Built:
    def plain(x: Bits) -> Any:
        if type(x) is int:
            return (x | x << 32) & lanes.full
        return lanes.where(x >> (lanes.numbers & 31) & 1)

    return _moves(plain)


def _not(term: Term, _: Lanes) -> Built:
    top = ones(term.width)
    return lambda x: x ^ top, lambda x, m, v: m[0]


_OPERATIONS: Mapping[Op, Callable[[Term, Lanes], Built]] = {
    ops.EXTRACT: _extract,
    ops.CONCAT: _concat,
    ops.REPEAT: lambda term, _: _moves(lambda x: x * ones(term.width)),
    ops.NOT: _not,
    ops.AND: _and,
    ops.OR: _or,
    ops.XOR: lambda term, _: (operator.xor, lambda x, m, v: m[0] | m[1]),
    ops.BALLOT: lambda term, _: _moves(lambda x: x >> 32 * term.value & WORD),
    ops.SUM: _sum,
    ops.MUL: _mul,
    ops.EQ: _eq,
    ops.ANY: _any,
    ops.FIRST: _first,
    ops.AT: _at,
    ops.SET_LANE: _set_lane,
    ops.WAVE: _wave,
    ops.BIT: _bit,
    **dict.fromkeys((ops.ITE, ops.SELECT, ops.BDD), _choice),
    **dict.fromkeys((ops.SHL, ops.LSHR, ops.ASHR), _shift),
    **dict.fromkeys((ops.ULT, ops.SLT, ops.CARRY), _order),
}
