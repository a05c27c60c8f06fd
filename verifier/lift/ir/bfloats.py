"""Results in bfloat that a float cannot stand in for, since rounding twice changes some."""

from __future__ import annotations

from functools import partial
from typing import Any

from verifier import terms as t
from verifier.isa.float_formats import Type, infinity, sign_bit
from verifier.terms import Operation, Term

_LEAST_NORMAL = 0x80


def _nearest(kind: str, inputs: tuple[Type, ...], *args: Any) -> Any:
    """By way of a float that is rounded to odd, which keeps what the last rounding needs."""
    import numpy as np

    from verifier.isa.float_values import compute

    exact = compute(kind, inputs, Type("f", 64), args).view(np.float64)
    near = exact.astype(np.float32)
    other = np.nextafter(near, np.where(exact > near, np.inf, -np.inf).astype(np.float32))
    odd = np.where((near != exact) & (near.view(np.uint32) & 1 == 0), other, near)
    bits = odd.view(np.uint32).astype(np.uint64)
    return np.where(np.isnan(exact), np.uint64(0x7FC0), bits + (bits >> 16 & 1) + 0x7FFF >> 16)


def _disputed(kind: str, inputs: tuple[Type, ...], *args: Any) -> Any:
    """The payload of a NaN, and all of a result that denormals bear on."""
    size = _nearest(kind, inputs, *args) & 0x7FFF
    tiny = size <= _LEAST_NORMAL
    for x, type_ in zip(args, inputs, strict=True):
        if type_ == Type("f", 32):
            tiny |= (x & sign_bit(32) - 1) - 1 < _LEAST_NORMAL << 16
    return (size > infinity(32) >> 16).astype(size.dtype) * 0x807F | tiny.astype(
        size.dtype
    ) * 0xFFFF


def rounded_once(kind: str, source: str, *args: Term) -> Term:
    """`kind` is `convert` or `fma`, and `source` the kind of its operands' `Type`."""
    inputs = tuple([Type(source, x.width) for x in args])
    operation = Operation(
        f"{kind} {inputs[0]} to bfloat",
        evaluate=partial(_nearest, kind, inputs),
        disputed=partial(_disputed, kind, inputs),
    )
    return t.apply(operation, 16, *args)
