"""Turns the text of an idiom into instructions, a little differently each time.

The text is an expression in Python's syntax, which is parsed and never run.

| In the text | Meaning |
| `a`, `b`, `c` | A value, the same at each mention. It may itself be a macro or another idiom |
| `seen` | Any value of the right type that the idiom has made so far |
| `poison` | That constant |
| `K`, `SHIFT`, `MASK` | A constant of that class; with a digit, the same at each mention |
| `op(x, y)` | An operation, a family of them, or a macro |
| `op[i8, i16](x)` | The same, reading one of these types |
| `one(x, y)` | Either |
"""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache, partial
from typing import Any, TypeVar

from verifier.hunt.builder import DoesNotApply
from verifier.hunt.ir import kinds
from verifier.hunt.ir.idioms import CONSTANTS, FAMILIES, FIRST_RELEASE, MACROS
from verifier.hunt.ir.operations import Application, Asked
from verifier.hunt.ir.writer import IrValue, IrWriter
from verifier.ir.model import IrType

T = TypeVar("T")
Bound = Mapping[str, Asked]  # the parameters of a macro

_POWERS = ("pow", "exp", "exp2", "exp10", "log", "log2", "log10")  # llc has none of doubles
_OPERATORS: dict[type, str] = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div"}
_OPERATORS |= {ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor"}
_OPERATORS |= {ast.LShift: "shl", ast.RShift: "lshr"}
_FOLDED: dict[type, Callable[[Any, Any], Any]] = {ast.Add: operator.add, ast.Sub: operator.sub}
_FOLDED |= {ast.LShift: operator.lshift, ast.Mult: operator.mul}


@cache
def _parsed(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


class Expansion:
    """One instance of one idiom. `nested` makes another idiom's value, to stand for a variable."""

    def __init__(self, w: IrWriter, nested: Callable[[IrType], IrValue | None]) -> None:
        self.w, self.nested = w, nested
        self.made: list[IrValue] = []
        self._chosen: dict[Hashable, Any] = {}
        self._tested: IrType = kinds.I32
        self._constants = w.one(*[0.04] * 24, 1.0)  # with nothing else, all is folded

    def expand(self, text: str, kind: IrType, bound: Bound | None = None) -> IrValue:
        return self._value(_parsed(text), bound or {}, kind)

    def _usually(self, key: Hashable, choices: Sequence[T]) -> T:
        """As at the last mention, since most folds want both sides alike."""
        if self._chosen.get(key) not in choices or self.w.chance(0.15):
            self._chosen[key] = self.w.one(*choices)
        chosen: T = self._chosen[key]
        return chosen

    def _value(self, node: ast.expr, bound: Bound, kind: IrType) -> IrValue:
        if kinds.scalar(kind) == kinds.BFLOAT and self.w.target.llvm < FIRST_RELEASE["bfloat"]:
            raise DoesNotApply
        if kinds.width(kind) > 1:
            self._tested = kind
        if (number := self._number(node, kind)) is not None:
            return self.w.number(kind, number)
        match node:
            case ast.Name(name):
                return bound[name](kind) if name in bound else self._variable(name, kind)
            case ast.BinOp(left, sign, right):
                name = "f" * kinds.is_float(kind) + _OPERATORS[type(sign)]
                return self._apply(name, (), [left, right], bound, kind)
            case ast.UnaryOp(ast.Invert(), operand):
                return self._apply("xor", (), [operand, ast.Constant(-1)], bound, kind)
            case ast.UnaryOp(_, operand) if kinds.is_float(kind):
                return self._apply("fneg", (), [operand], bound, kind)
            case ast.UnaryOp(_, operand):
                return self._apply("sub", (), [ast.Constant(0), operand], bound, kind)
            case ast.Call(ast.Name("one"), choices):
                return self._value(self.w.one(*choices), bound, kind)
            case ast.Call(ast.Name(name), operands):
                return self._apply(name, (), operands, bound, kind)
            case ast.Call(ast.Subscript(ast.Name(name), listed), operands):
                names = (x.id for x in ast.walk(listed) if isinstance(x, ast.Name))
                return self._apply(name, tuple(map(kinds.named, names)), operands, bound, kind)
        raise ValueError(f"not an idiom: {ast.unparse(node)}")

    def _number(self, node: ast.expr, kind: IrType) -> float | None:
        """Of a constant, or of arithmetic on constants."""
        match node:
            case ast.Constant(int() | float() as number):
                return number
            case ast.Name(name) if name.rstrip("123") in CONSTANTS:
                drawn = CONSTANTS[name.rstrip("123")](self.w.random, kind)
                key = name, kinds.is_float(kind)
                return self._chosen.setdefault(key, drawn) if name[-1].isdigit() else drawn
            case ast.UnaryOp(ast.USub() | ast.Invert() as sign, operand):
                inner = self._number(operand, kind)
                return inner if inner is None else -inner - isinstance(sign, ast.Invert)
            case ast.BinOp(left, sign, right) if type(sign) in _FOLDED:
                first, second = self._number(left, kind), self._number(right, kind)
                if first is not None and second is not None:
                    second = abs(second) if isinstance(sign, ast.LShift) else second
                    folded: float = _FOLDED[type(sign)](first, second)
                    return folded
        return None

    def _variable(self, name: str, kind: IrType) -> IrValue:
        if name == "poison":
            return IrValue(kind, name)
        if name == "seen":
            made = [value for value in self.made if value.kind == kind]
            return self.w.one(*made) if made else self._variable("a", kind)
        if (name, kind) not in self._chosen:
            self._chosen[name, kind] = value = self._fresh(kind)
            self.made.append(value)
        chosen: IrValue = self._chosen[name, kind]
        return chosen

    def _fresh(self, kind: IrType) -> IrValue:
        w = self.w
        if kinds.width(kind) == 1 and w.chance(0.9):
            return Expansion(w, lambda kind: None).expand("test(a, b)", kind)
        if w.chance(0.15):
            macro = "modified" if kinds.is_float(kind) else "bounded"
            return Expansion(w, lambda kind: None).expand(f"{macro}(a)", kind)
        if w.chance(self._constants):
            return w.constant(kind)
        return self.nested(kind) or w.value(kind)

    def _apply(
        self,
        name: str,
        types: Sequence[IrType],
        nodes: Sequence[ast.expr],
        bound: Bound,
        kind: IrType,
    ) -> IrValue:
        operands = [partial(self._value, node, bound) for node in nodes]
        if name in MACROS:
            return self._value(_parsed(MACROS[name]), dict(zip("xy", operands, strict=False)), kind)
        chosen = self._usually(name, FAMILIES[name]) if name in FAMILIES else name
        lacks = chosen == "amdgcn_fmed3" and kind == kinds.HALF and self.w.target.generation < 9
        lacks |= chosen in ("sin", "cos", *_POWERS) and kinds.width(kind) == 64
        if lacks or FIRST_RELEASE.get(chosen, 0) > self.w.target.llvm:
            raise DoesNotApply

        def source(among: Sequence[IrType]) -> IrType:
            return self._usually((name, kind), types or among)

        tested = self._tested
        value = Application(self.w, chosen, kind, operands, source, tested).build()
        self._tested = tested
        self.made.append(value)
        return value
