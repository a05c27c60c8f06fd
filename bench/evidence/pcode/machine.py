"""Runs one instruction's pseudocode, for one lane."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from bench.evidence.pcode import numbers
from bench.evidence.pcode.numbers import Number, integer, truth
from bench.evidence.pcode.syntax import Node, Unsupported, parse

_TYPE = re.compile(r"([buif])(\d+)")
_CONVERSION = re.compile(r"[uif]\d+_to_([uif]\d+)")
_TOWARD_ZERO = integer(3)
_CONSTANTS = {
    "INF": numbers.real(math.inf, 64),
    "ROUND_MODE": integer(0),
    "ROUND_NEAREST_EVEN": integer(0),
    "ROUND_TOWARD_ZERO": _TOWARD_ZERO,
}


class _Break(Exception):
    pass


class _Return(Exception):
    pass


class Machine:
    """A variable holds a Number, a dict for an array or a record, or a lambda's node."""

    def __init__(self, library: Mapping[str, str], variables: Mapping[str, Any]) -> None:
        self.library = library
        self.variables: dict[str, Any] = {**_CONSTANTS, "TRAPSTS": {}, **variables}
        self.written: dict[str, int] = defaultdict(int)  # the bits of each variable
        self.gave_nan = self.met_denormal = False

    def run(self, name: str) -> Machine:
        self._block(parse(self.library[name]))
        return self

    def _block(self, statements: list[Node]) -> None:
        for kind, *parts in statements:
            getattr(self, f"_do_{kind}")(*parts)

    def _do_if(self, condition: Node, then: list[Node], otherwise: list[Node]) -> None:
        self._block(then if self._value(condition).bits else otherwise)

    def _do_for(self, name: str, first: Node, last: Node, body: list[Node]) -> None:
        try:
            for number in range(self._value(first).bits, self._value(last).bits + 1):
                self.variables[name] = integer(number)
                self._block(body)
        except _Break:
            pass

    def _do_break(self) -> None:
        raise _Break

    def _do_return(self, node: Node) -> None:
        raise _Return(self._value(node))

    def _do_declare(self, name: str, length: Node | None) -> None:
        self.variables.setdefault(name, {} if length else Number(0, 64))

    def _do_assign(self, places: list[Node], node: Node) -> None:
        value = self._value(node)
        self.gave_nan |= isinstance(value, Number) and value.nan
        for place in places:
            self._assign(place, value)

    def _assign(self, place: Node, value: Any) -> None:
        if place[0] == "name":
            self.variables[place[1]] = value
            self.written[place[1]] = (1 << value.width) - 1 if isinstance(value, Number) else 0
        elif place[0] == "join":
            bits = value.bits
            for part in reversed(place[1]):
                width = self._place(part)[3]
                self._assign(part, integer(bits, width, "u"))
                bits >>= width
        else:
            table, key, low, width = self._place(place)
            if width is None:
                table[key] = value
                return
            if value.kind == "f" and value.width > width:
                value = numbers.real(value.value, width)
            mask = (1 << width) - 1 << low
            old = table.get(key, Number(0, 0))
            bits = (value.bits if value.kind == "f" else value.value) << low
            table[key] = Number(old.bits & ~mask | bits & mask, max(old.width, low + width))
            if table is self.variables:
                self.written[key] |= mask

    def _place(self, node: Node) -> tuple[dict[Any, Any], Any, int, int | None]:
        """A table and a key in it, and which bits of that entry are meant, if not all."""
        if node[0] == "name":
            return self.variables, node[1], 0, None
        table, key, low, _ = self._place(node[1])
        if isinstance(table.get(key), dict):
            return table[key], node[2] if node[0] == "field" else self._value(node[2]).bits, 0, None
        if node[0] == "field":
            return table, key, low, self._type(node[2])[0]
        first, last = self._bounds(*node[2:])
        return table, key, low + last, first - last + 1

    def _bounds(self, one: Node, other: Node | None = None, sign: str = ":") -> tuple[int, int]:
        first = self._value(one).bits
        last = first if other is None else self._value(other).bits
        return (first, last) if sign == ":" else (first + last - 1, first)

    @staticmethod
    def _type(name: str) -> tuple[int, str]:
        match = _TYPE.fullmatch(name)
        if match is None:
            raise Unsupported(f"the type {name}")
        return int(match[2]), match[1].replace("b", "u")

    def _value(self, node: Node) -> Any:
        return getattr(self, f"_{node[0]}")(*node[1:])

    def _literal(self, token: str) -> Number:
        return numbers.literal(token)

    def _name(self, name: str) -> Any:
        if name in ("EXEC_LO", "EXEC_HI"):
            return integer(self.variables["EXEC"].bits >> 32 * (name == "EXEC_HI"), 32, "u")
        return _entry(self.variables, name)

    def _field(self, node: Node, name: str) -> Any:
        x = self._value(node)
        if isinstance(x, dict):
            return _entry(x, name)
        width, kind = self._type(name)
        if kind == "f" == x.kind:
            return numbers.cast(x, width, "F")
        return integer(x.bits if x.kind == "f" else x.value, width, kind)

    def _index(self, node: Node, index: Node) -> Any:
        x, at = self._value(node), self._value(index).bits
        return _entry(x, at) if isinstance(x, dict) else truth(x.bits >> at & 1)

    def _slice(self, node: Node, *bounds: Any) -> Number:
        first, last = self._bounds(*bounds)
        # Bits are read from the whole register, whatever type it is given on the way.
        x = self._value(node[1] if node[0] == "field" and _TYPE.fullmatch(node[2]) else node)
        if first >= last:
            return integer(x.bits >> last, first - last + 1, "u")
        backwards = f"{x.bits >> first:0{last - first + 1}b}"[::-1][: last - first + 1]
        return integer(int(backwards, 2), last - first + 1, "u")

    def _join(self, nodes: list[Node]) -> Number:
        bits = width = 0
        for x in map(self._value, nodes):
            bits, width = bits << x.width | x.bits, width + x.width
        return Number(bits, width)

    def _cast(self, width: int, kind: str, node: Node) -> Number:
        return numbers.cast(self._value(node), width, kind)

    def _unary(self, sign: str, node: Node) -> Number:
        return numbers.unary(sign, self._value(node))

    def _binary(self, sign: str, left: Node, right: Node) -> Number:
        a = self._value(left)
        if sign in ("&&", "||"):
            return truth(a.bits if bool(a.bits) == (sign == "||") else self._value(right).bits)
        b = self._value(right)
        if sign == "==" and right[0] == "unary" and b.value == 0:  # `== -0.0` asks for that sign
            return truth(a.value == 0 and a.negative == b.negative)
        result = numbers.binary(sign, a, b)
        self.met_denormal |= a.denormal or b.denormal or result.denormal
        return result

    def _choice(self, condition: Node, then: Node, otherwise: Node) -> Any:
        return self._value(then if self._value(condition).bits else otherwise)

    def _lambda(self, names: list[str], body: list[Node]) -> list[Any]:
        return [names, body]

    def _call(self, name: str, nodes: list[Node]) -> Number:
        args = [self._value(node) for node in nodes]
        if name in self.variables:
            return self._invoke(*self.variables[name], args)
        if name in numbers.FUNCTIONS:
            made = numbers.FUNCTIONS[name](*args)
            self.met_denormal |= name == "fma" and any(x.denormal for x in (*args, made))
            return made
        if match := _CONVERSION.fullmatch(name):
            return numbers.convert(args[0], match[1], self.variables["ROUND_MODE"] == _TOWARD_ZERO)
        if name.upper() not in self.library:
            raise Unsupported(f"the function {name}")
        sources = {f"S{number}": x for number, x in enumerate(args)}
        mode = {"WAVE_MODE": self.variables["WAVE_MODE"]}
        result = Machine(self.library, sources | mode).run(name.upper()).variables["D0"]
        suffix = name.rpartition("_")[2]
        return result if suffix == "u8" else integer(result.bits, *self._type(suffix))

    def _invoke(self, names: list[str], body: list[Node], args: list[Number]) -> Number:
        inner = Machine(self.library, self.variables | dict(zip(names, args, strict=True)))
        if body[-1][:2] == ("assign", []):
            return inner._value(body[-1][2])
        try:
            inner._block(body)
        except _Return as returned:
            return returned.args[0]
        raise Unsupported("a lambda that returns nothing")


def _entry(table: Mapping[Any, Any], key: Any) -> Any:
    if key not in table:
        raise Unsupported(f"the value {key}")
    return table[key]
