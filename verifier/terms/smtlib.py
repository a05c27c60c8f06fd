"""Conditions on terms as SMT-LIB text.

A lane-varying term is translated once for each lane that the query speaks of: the symbolic lane,
lanes that are read across, and one witness for each set that may be non-empty. Facts about all
lanes are stated for just those. That, and leaving terms opaque, only ever allows more models, so
`unsat` holds for the real wave; a model is no more than a hint until it has been replayed.
"""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from itertools import combinations
from types import MappingProxyType
from typing import NamedTuple

from verifier.terms import ops
from verifier.terms.nans import QUIET
from verifier.terms.node import ENTRY_EXEC, VARYING, Term
from verifier.terms.words import origin

LANE = "lane"
_MOST_LANES = 10
_PLAIN = {
    ops.NOT: "bvnot", ops.AND: "bvand", ops.OR: "bvor", ops.XOR: "bvxor", ops.MUL: "bvmul",
    ops.SHL: "bvshl", ops.LSHR: "bvlshr", ops.ASHR: "bvashr", ops.EQ: "=", ops.ULT: "bvult",
    ops.SLT: "bvslt", ops.ITE: "ite", ops.SELECT: "ite", ops.BDD: "ite",
}  # fmt: skip
_SPELLED_OUT = (ops.EXTRACT, ops.CONCAT, ops.REPEAT, ops.SUM, ops.CARRY, ops.BIT, ops.SET_LANE)


class Abstraction(NamedTuple):
    """How much of the terms the solver sees."""

    opaque: Container[Term] = frozenset()  # terms that stand as free variables
    same: Mapping[Term, Term] = MappingProxyType({})  # terms known to equal others
    ieee: bool = False  # give floats their real meaning
    every_lane: bool = False  # spell ballots out lane by lane
    unfolded: bool = False  # unfold float operations, and read memory byte by byte
    any_products: bool = False  # a product, or its high half, is some function of them
    implemented: Mapping[Term, Term] = MappingProxyType({})  # how open operations are computed


def is_product(x: Term) -> bool:
    if x.op is ops.APPLY:
        return x.operation.name == "mul_hi_u"
    return x.op is ops.MUL


def _sort(width: int) -> str:
    return f"(_ BitVec {width})" if width else "Bool"


def _number(value: int, width: int = 32) -> str:
    return f"(_ bv{value} {width})"


def _parts(whole: Term, sums: list[Term]) -> Iterator[tuple[Term, int]]:
    """Those whose summands it has, or has negated, the longest first. None is itself a summand."""
    factors, modulus = dict(zip(whole.args, whole.factors, strict=True)), 1 << whole.width
    near = (x for x in sums if x.args[0] in factors and x is not whole and x not in factors)
    for part in sorted(near, key=lambda x: -len(x.args)):
        for sign in (1, -1):
            own = zip(part.args, part.factors, strict=True)
            if all(factors.get(x) == sign * factor % modulus for x, factor in own):
                yield part, sign


class QueryBuilder:
    """Names depend only on the order of the walk, so equal questions give equal text."""

    def __init__(self, wave_size: int, abstraction: Abstraction) -> None:
        self.wave_size = wave_size
        self.abstraction = abstraction
        self.lines: list[str] = []
        self.names: dict[tuple[Term, str], str] = {}
        self.free: dict[Term, dict[str, str]] = {}  # a free term's name in each lane
        self.loads: list[tuple[Term, str, str]] = []  # with the text of its address and value
        self.lanes: list[str] = []
        self.has_floats = False
        self._functions: dict[object, str] = {}
        self._inner: set[Term] = set()  # of the definitions that were spelled out
        self._spelling: list[Term] = []  # the operations whose meaning is being named
        self._sums: list[tuple[Term, str]] = []  # of several summands, each with its lane
        self._sets: list[tuple[Term, str]] = []
        self._new_lane(LANE)

    def require(
        self, *facts: Term, unequal: tuple[Term, Term] | None = None, nans_agree: bool = False
    ) -> None:
        asserted = [self.name(fact, LANE) for fact in facts]
        if unequal is not None:
            asserted.append(f"(distinct {' '.join(self.name(x, LANE) for x in unequal)})")
        if unequal is not None and nans_agree:
            quiet = _number(QUIET[unequal[0].width], unequal[0].width)
            nans = (f"(= (bvand {self.name(x, LANE)} {quiet}) {quiet})" for x in unequal)
            asserted.append(f"(not (and {' '.join(nans)}))")
        if self._sets:
            self._assert(self.name(ENTRY_EXEC, self._new_lane()))
        self._close()
        self._join_slices()
        for fact in asserted:
            self._assert(fact)

    def text(self) -> str:
        return "\n".join(self.lines)

    def pin(self, text: str, width: int) -> str:
        """A constant that holds the value of an expression, so that a model shows it."""
        name = self._declare(width)
        self._assert(f"(= {name} {text})")
        return name

    def _assert(self, fact: str) -> None:
        self.lines.append(f"(assert {fact})")

    def _declare(self, width: int, name: str = "") -> str:
        name = name or f"v{len(self.lines)}"
        self.lines.append(f"(declare-const {name} {_sort(width)})")
        return name

    def _new_lane(self, name: str = "") -> str:
        name = self._declare(32, name)
        self._assert(f"(bvult {name} {_number(self.wave_size)})")
        self.lanes.append(name)
        return name

    def _close(self) -> None:
        """State what lane sets mean in each lane so far, and that one lane has one value."""
        lanes = self.lanes[:_MOST_LANES]
        for term, name in self._sets[: 4 * _MOST_LANES]:
            for lane in lanes:
                member = self.name(term.args[0], lane)
                if term.op is ops.ANY:
                    self._assert(f"(=> {member} {name})")
                elif term.op is ops.FIRST:
                    self._assert(
                        f"(=> {member} (and (bvule {name} {lane}) {self.name(term.args[0], name)}))"
                    )
                else:
                    inside = f"(= ((_ extract 5 5) {lane}) #b{term.value})"
                    self._assert(f"(=> {inside} (= {self._bit(name, lane)} {member}))")
        for instances in self.free.values():
            for (one, x), (other, y) in combinations(instances.items(), 2):
                if not (one.startswith("(_") and other.startswith("(_")):
                    self._assert(f"(=> (= {one} {other}) (= {x} {y}))")

    def _join_slices(self) -> None:
        """A narrow sum or product that was cut from a wide one, where both are in the query."""
        for (term, lane), name in self.names.items():
            source, low = origin(term)
            if low >= 0 and (whole := self.names.get((source, lane))):
                self._assert(f"(= {name} ((_ extract {low + term.width - 1} {low}) {whole}))")

    @staticmethod
    def _bit(word: str, lane: str) -> str:
        return f"(= ((_ extract 0 0) (bvlshr {word} (bvand {lane} {_number(31)}))) #b1)"

    def name(self, term: Term, lane: str) -> str:
        twin = self.abstraction.same.get(term, term)
        term = term if twin in self._spelling else twin
        if term.op is ops.CONST:
            return _number(term.value, term.width) if term.width else str(bool(term.value)).lower()
        if term.op is ops.LANE:
            return lane
        if not term.flags & VARYING:
            lane = LANE
        name = self.names.get((term, lane))
        if name is None:
            hidden = term in self.abstraction.opaque and term not in self._inner
            text = None if hidden else self._define(term, lane)
            if text is None:
                name = self.free.setdefault(term, {})[lane] = self._declare(term.width)
            elif text.startswith("("):
                name = f"t{len(self.lines)}"
                self.lines.append(f"(define-fun {name} () {_sort(term.width)} {text})")
            else:
                name = text
            self.names[term, lane] = name
        return name

    def _define(self, term: Term, lane: str) -> str | None:
        op = term.op
        if op in (ops.ANY, ops.FIRST, ops.BALLOT):
            return self._lane_set(term)
        if op is ops.AT:
            other = self.name(term.args[1], lane)
            if other not in self.lanes:
                self.lanes.append(other)
            return self.name(term.args[0], other)
        if op is ops.APPLY:
            return self._apply(term, lane)
        if op in ops.LOADS:
            return self._load(term, lane)
        if op is ops.POISON:
            value, violated = (self.name(arg, lane) for arg in term.args)
            return f"(ite {violated} {self._declare(term.width)} {value})"
        if op is ops.HIGH:
            return f"(bvuge {lane} {_number(32)})"
        if op not in _PLAIN and op not in _SPELLED_OUT:
            return None
        return self._word(term, [self.name(arg, lane) for arg in term.args], lane)

    def _word(self, term: Term, args: list[str], lane: str) -> str:
        op, width = term.op, term.width
        if op is ops.EXTRACT:
            return f"((_ extract {term.value + width - 1} {term.value}) {args[0]})"
        if op is ops.CONCAT:
            return f"(concat {' '.join(reversed(args))})"
        if op is ops.REPEAT:
            return f"((_ repeat {width}) {args[0]})"
        if self.abstraction.any_products and is_product(term):
            one, other = (
                self._call(op, width, [(x, width) for x in y]) for y in (args, args[::-1])
            )
            self._assert(f"(= {one} {other})")
            return one
        if op is ops.SUM:
            return self._sum(term, args, lane)
        if op is ops.CARRY:
            return f"(bvult (bvadd {args[0]} {args[1]}) {args[0]})"
        if op is ops.BIT:
            return self._bit(args[0], lane)
        if op is ops.SET_LANE:
            return f"(ite (= {lane} {args[1]}) {args[2]} {args[0]})"
        return f"({_PLAIN[op]} {' '.join(args)})"

    def _sum(self, term: Term, args: list[str], lane: str) -> str:
        """One that holds an earlier sum is given as that and the rest: adders are hard to match."""
        width, constant = term.width, term.value
        summands = dict(zip(term.args, zip(args, term.factors, strict=True), strict=True))
        for part, sign in _parts(term, [x for x, own in self._sums if own == lane]):
            summands = {x: y for x, y in summands.items() if x not in part.args}
            summands[part] = (self.pin(self.name(part, lane), width), sign % (1 << width))
            constant -= sign * part.value
            break
        self._sums += [(term, lane)] * (len(args) > 1)
        texts = (x if n == 1 else f"(bvmul {_number(n, width)} {x})" for x, n in summands.values())
        return f"(bvadd {' '.join(texts)} {_number(constant % (1 << width), width)})"

    def _lane_set(self, term: Term) -> str:
        members = term.args[0]
        if term.op is ops.BALLOT and self.abstraction.every_lane:
            lanes = [_number(32 * term.value + bit) for bit in reversed(range(32))]
            return f"(concat {' '.join(f'(ite {self.name(members, i)} #b1 #b0)' for i in lanes)})"
        name = self._new_lane() if term.op is ops.FIRST else self._declare(term.width)
        if term.op is ops.ANY:
            self._assert(f"(=> {name} {self.name(members, self._new_lane())})")
        elif term.op is ops.BALLOT:
            witness = self._new_lane()
            inside = f"(= ((_ extract 5 5) {witness}) #b{term.value})"
            self._assert(f"(or (= {name} {_number(0)}) (and {inside} {self._bit(name, witness)}))")
        self._sets.append((term, name))
        return name

    def _call(self, key: object, width: int, args: list[tuple[str, int]]) -> str:
        widths = tuple(arg_width for _, arg_width in args)
        function = self._functions.get((key, width, widths))
        if function is None:
            function = self._functions[key, width, widths] = f"f{len(self.lines)}"
            sorts = " ".join(_sort(arg_width) for arg_width in widths)
            self.lines.append(f"(declare-fun {function} ({sorts}) {_sort(width)})")
        return f"({function} {' '.join(arg for arg, _ in args)})" if args else function

    def _meaning(self, term: Term, meaning: Term, lane: str) -> str:
        """Once unfolding, all of it is shown, down to the operands or what they are made of."""
        below = {z for x in term.args for y in (x, *x.args) for z in (y, *y.args)}
        pending = [meaning] * self.abstraction.unfolded
        while pending:
            x = pending.pop()
            if x not in below and x not in self._inner and x.op in ops.LANE_WISE:
                self._inner.add(x)
                pending += x.args
        self._spelling.append(term)
        name = self.name(meaning, lane)
        self._spelling.pop()
        return name

    def _apply(self, term: Term, lane: str) -> str:
        operation = term.operation
        if term in self.abstraction.implemented:
            return self._meaning(term, self.abstraction.implemented[term], lane)
        if operation.define is not None and not (
            self.abstraction.any_products and is_product(term)
        ):
            return self._meaning(term, operation.define(*term.args), lane)
        if operation.unfold is not None and self.abstraction.unfolded:
            return self._meaning(term, operation.unfold(*term.args), lane)
        args = [(self.name(arg, lane), arg.width) for arg in term.args]
        if operation.ieee is not None:
            self.has_floats = True
            if self.abstraction.ieee:
                return str(operation.ieee(*(arg for arg, _ in args)))
        call = self._call(operation.name, term.width, args)
        if operation.commutes:
            swapped = self._call(operation.name, term.width, [args[1], args[0], *args[2:]])
            self._assert(f"(= {call} {swapped})")
        if is_product(term):
            self.lines += [f"(assert (bvule {call} {arg}))" for arg, _ in args]
            self._assert(f"(distinct {call} {_number((1 << term.width) - 1, term.width)})")
        return call

    def _load(self, term: Term, lane: str) -> str:
        """A function of the address, a different one for each state of memory."""
        *memories, base = term.args
        offset = term.value & (1 << base.width) - 1
        address = f"(bvadd {self.name(base, lane)} {_number(offset, base.width)})"
        args = [(address, base.width)]
        if any(memory.flags & VARYING for memory in memories):
            args.append((lane, 32))
        key = (term.op, term.label, *memories)
        if self.abstraction.unfolded:
            places = (f"(bvadd {address} {_number(n, base.width)})" for n in range(term.width // 8))
            each = [self._call(key, 8, [(x, base.width), *args[1:]]) for x in places]
            call = f"(concat {' '.join(reversed(each))})" if len(each) > 1 else each[0]
        else:
            call = self._call(key, term.width, args)
        self.loads.append((term, address, call))
        return call
