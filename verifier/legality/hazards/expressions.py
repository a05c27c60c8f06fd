"""The expressions of hazard tables. They have Python's syntax, and are never run as Python.

A value is a number or a set of registers. A condition is the set of all registers or of none, so
`and` intersects and `or` unites. Whatever the target and the opcode decide is folded away once for
each opcode, which leaves little or nothing to do for each instruction.
"""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from verifier.legality.hazards.accesses import ALL, Accesses, hardware_register, whole_pairs
from verifier.legality.hazards.facts import (
    FACTS,
    INSTRUCTION,
    NUMBER,
    PAIR,
    SET,
    TARGET,
    HazardContext,
    Value,
    truth,
)
from verifier.target.subtarget import Target

_ARITHMETIC: Mapping[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.BitAnd: operator.and_,
    ast.RShift: lambda value, by: value >> max(by, 0),
}
_COMPARISONS: Mapping[type, Callable[[int, int], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_TO_SETS: Mapping[str, tuple[str, Callable[[int], int]]] = {
    "any": (SET, truth),
    "others": (SET, operator.invert),
    "pairs": (SET, whole_pairs),
    "hardware": (NUMBER, hardware_register),
}
_SIDES = ("first", "second")


@dataclass(frozen=True, slots=True, eq=False)
class TableExpression:
    kind: str
    fold: Callable[[HazardContext], Value]

    def of(self, target: Target, subject: Any) -> int:
        """The value for a function, the `Accesses` of an instruction, or a pair of those."""
        context = (
            HazardContext(target, subject.opcode)
            if type(subject) is Accesses
            else HazardContext(target)
        )
        value = folded(self, context)
        return value if isinstance(value, int) else value(subject)


@lru_cache(maxsize=1 << 16)
def folded(expression: TableExpression, context: HazardContext) -> Value:
    return expression.fold(context)


class ExpressionReader:
    """Equal texts give the same expression. A bad text raises ValueError."""

    def __init__(self, definitions: Mapping[str, str]) -> None:
        self._definitions = definitions
        self._read: dict[tuple[str, str], TableExpression] = {}
        self._open: list[str] = []

    def read(self, text: str, about: str, kind: str | None = None) -> TableExpression:
        if (text, about) not in self._read:
            try:
                tree = ast.parse(f"({text}\n)", mode="eval").body
            except SyntaxError as error:
                raise ValueError(f"cannot read `{text.strip()}`: {error.msg}") from None
            self._read[text, about] = self._any(tree, about)
        return _require(self._read[text, about], kind, text)

    def _typed(self, node: ast.expr, about: str, kind: str) -> TableExpression:
        return _require(self._any(node, about), kind, node)

    def _any(self, node: ast.expr, about: str) -> TableExpression:
        match node:
            case ast.Constant(int(number)) if not isinstance(number, bool):
                return TableExpression(NUMBER, lambda context: number)
            case ast.Constant(str(patterns)):
                return _fact("opcode", patterns, about)
            case ast.Name(name):
                return self._name(name, about)
            case ast.Call(ast.Name(name), [argument], []):
                return self._call(name, argument, about)
            case ast.BoolOp(op, values):
                parts = [self._typed(value, about, SET) for value in values]
                return _joined(isinstance(op, ast.And), parts)
            case ast.UnaryOp(ast.Not(), inner):
                return _applied(SET, lambda v: truth(not v), self._typed(inner, about, SET))
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                sides = (self._typed(side, about, NUMBER) for side in (left, right))
                return _applied(NUMBER, _ARITHMETIC[type(op)], *sides)
            case ast.Compare(left, [op], [right]) if type(op) in _COMPARISONS:
                compare, one = _COMPARISONS[type(op)], self._any(left, about)
                other = self._typed(right, about, one.kind)
                return _applied(SET, lambda a, b: truth(compare(a, b)), one, other)
            case ast.IfExp(test, body, otherwise):
                one = self._any(body, about)
                other = self._typed(otherwise, about, one.kind)
                return _chosen(self._typed(test, about, SET), one, other)
        raise ValueError(f"`{ast.unparse(node)}` is not allowed in a table")

    def _name(self, name: str, about: str) -> TableExpression:
        if name not in self._definitions:
            return _fact(name, None, about)
        if name in self._open:
            raise ValueError(f"`{name}` is defined by itself")
        self._open.append(name)
        try:
            defined = self.read(self._definitions[name], about)
        finally:
            self._open.pop()
        return TableExpression(defined.kind, lambda context: folded(defined, context))

    def _call(self, name: str, argument: ast.expr, about: str) -> TableExpression:
        if name in _TO_SETS:
            kind, function = _TO_SETS[name]
            return _applied(SET, function, self._typed(argument, about, kind))
        if name in _SIDES and about == PAIR:
            inner, side = self._any(argument, INSTRUCTION), _SIDES.index(name)
            return TableExpression(
                inner.kind, lambda c: lambda both: inner.of(c.target, both[side])
            )
        if isinstance(argument, ast.Constant) and isinstance(argument.value, str):
            return _fact(name, argument.value, about)
        within = _require(self._name(name, about), SET, name)  # as in `reads(vgpr)`
        return _joined(True, [self._typed(argument, about, SET), within])


def _require(found: TableExpression, kind: str | None, text: str | ast.expr) -> TableExpression:
    if kind not in (None, found.kind):
        shown = text.strip() if isinstance(text, str) else ast.unparse(text)
        raise ValueError(f"`{shown}` is {found.kind}, where {kind} is needed")
    return found


def _fact(name: str, quoted: str | None, about: str) -> TableExpression:
    fact = FACTS.get(name)
    if fact is None:
        raise ValueError(f"`{name}` is neither a fact nor defined")
    if fact.about not in (TARGET, about):
        raise ValueError(f"`{name}` is a fact of the {fact.about}, not of the {about}")
    words = (quoted or "").split()
    if fact.quoted != bool(words):
        raise ValueError(f"`{name}` takes {'a' if fact.quoted else 'no'} quoted argument")
    return TableExpression(fact.kind, lambda context: fact.answer(context, words))


def _callable(value: Value) -> Callable[[Any], int]:
    return (lambda subject: value) if isinstance(value, int) else value


def _applied(kind: str, function: Callable[..., int], *parts: TableExpression) -> TableExpression:
    def fold(context: HazardContext) -> Value:
        values = [part.fold(context) for part in parts]
        if all(isinstance(value, int) for value in values):
            return function(*values)
        asked = list(map(_callable, values))
        return lambda subject: function(*[value(subject) for value in asked])

    return TableExpression(kind, fold)


def _chosen(test: TableExpression, one: TableExpression, other: TableExpression) -> TableExpression:
    def fold(context: HazardContext) -> Value:
        holds = test.fold(context)
        if isinstance(holds, int):
            return (one if holds else other).fold(context)
        then, otherwise = _callable(one.fold(context)), _callable(other.fold(context))
        return lambda subject: (then if holds(subject) else otherwise)(subject)

    return TableExpression(one.kind, fold)


def _joined(intersect: bool, parts: list[TableExpression]) -> TableExpression:
    combine, neutral = (operator.and_, ALL) if intersect else (operator.or_, 0)

    def both(left: Value, right: Callable[[Any], int]) -> Value:
        if isinstance(left, int):
            return right if left == neutral else lambda subject: combine(left, right(subject))
        return lambda subject: combine(left(subject), right(subject))

    def fold(context: HazardContext) -> Value:
        known, asked = neutral, []
        for part in parts:
            value = part.fold(context)
            if not isinstance(value, int):
                asked.append(value)
            elif (known := combine(known, value)) == ~neutral:
                return ~neutral
        result: Value = known
        for value in asked:
            result = both(result, value)
        return result

    return TableExpression(SET, fold)
