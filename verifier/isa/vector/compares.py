"""Compares, for one lane. V_CMPX differs only in where the mask goes."""

from __future__ import annotations

from functools import partial

from verifier.isa import floats, integers
from verifier.isa.vector.rules import Rule, float_rule, rule
from verifier.terms import Term

_INTEGER = ("F", "LT", "EQ", "LE", "GT", "NE", "GE", "T")
_FLOAT = ("F", "O", "U", "TRU", "LT", "EQ", "LE", "GT", "LG", "GE")
_NEGATED = ("NLT", "NEQ", "NLE", "NGT", "NLG", "NGE")


def _float_compare(condition: str, f: floats.Floats, a: Term, b: Term) -> Term:
    return f.compare(condition, a, b)


def _of_width(width: int) -> dict[str, Rule]:
    rules = {f"CMP_CLASS_F{width}": rule(f"m = f{width} b{min(width, 32)}", floats.in_classes)}
    for condition in _FLOAT + _NEGATED:
        compare = partial(_float_compare, condition)
        rules[f"CMP_{condition}_F{width}"] = float_rule(f"m = f{width} f{width}", compare)
    for sign, type_ in (("U", f"b{width}"), ("I", "i64" if width == 64 else f"b{width}")):
        for condition in _INTEGER:
            compare = partial(integers.compare, condition, signed=sign == "I")
            rules[f"CMP_{condition}_{sign}{width}"] = rule(f"m = {type_} {type_}", compare)
    return rules


RULES = _of_width(16) | _of_width(32) | _of_width(64)
