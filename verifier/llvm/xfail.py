"""Is a lit test expected to fail? lit's features belong to a build, so most are unknown here."""

from __future__ import annotations

import re

_TOKEN = re.compile(r"&&|\|\||[!(),]|(?:\{\{.*?\}\}|[^\s&|!(),])+")
# Three-valued logic, in which `not` negates, `and` is the minimum and `or` the maximum.
_UNKNOWN, _TRUE = 0, 1


def holds(conditions: str) -> bool:
    """True if one of an XFAIL line's conditions holds for any build that compiles for AMDGPU."""
    tokens = _TOKEN.findall(conditions)[::-1]
    try:
        return _either(tokens) == _TRUE
    except (IndexError, RecursionError):
        return False


def _either(tokens: list[str]) -> int:
    value = _both(tokens)
    while tokens and tokens[-1] in ("||", ","):
        tokens.pop()
        value = max(value, _both(tokens)) if tokens else value
    return value


def _both(tokens: list[str]) -> int:
    value = _operand(tokens)
    while tokens and tokens[-1] == "&&":
        tokens.pop()
        value = min(value, _operand(tokens))
    return value


def _operand(tokens: list[str]) -> int:
    token = tokens.pop()
    if token == "!":
        return -_operand(tokens)
    if token == "(":
        value = _either(tokens)
        tokens.pop()
        return value
    if token in ("*", "true") or "amdg" in token:
        return _TRUE
    return _UNKNOWN
