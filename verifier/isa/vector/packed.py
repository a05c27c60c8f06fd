"""Packed opcodes: a plain one on each half."""

from __future__ import annotations

from typing import Any

from verifier import terms as t
from verifier.isa.vector import floating, integer
from verifier.isa.vector.rules import Compute, Rule, rule
from verifier.terms import Term


def _packed(plain: Rule) -> Rule:
    def on_halves(compute: Compute) -> Compute:
        def both(*args: Any) -> Term:
            context, sources = args[: plain.floating], args[plain.floating :]
            halves = zip(*map(t.halves, sources), strict=True)
            return t.concat(*(compute(*context, *half) for half in halves))

        return both

    return plain._replace(
        results=tuple(f"2{type_}" for type_ in plain.results),
        sources=tuple(f"2{type_}" for type_ in plain.sources),
        compute=plain.compute and on_halves(plain.compute),
        clamped=plain.clamped and on_halves(plain.clamped),
        violations=None,
    )


_PLAIN = integer.RULES | floating.RULES
_NAMES = """
    ADD_F16 MUL_F16 FMA_F16 FMAC_F16 MIN_F16 MAX_F16 MINIMUM_F16 MAXIMUM_F16
    MINIMUM3_F16 MAXIMUM3_F16 MIN3_NUM_F16 MAX3_NUM_F16 ADD_F32 MUL_F32 FMA_F32
    LSHLREV_B16 LSHRREV_B16 ASHRREV_I16 MUL_LO_U16
    ADD_U16 SUB_U16 MAD_U16 MIN_U16 MAX_U16 MIN3_U16 MAX3_U16
    ADD_I16 SUB_I16 MAD_I16 MIN_I16 MAX_I16 MIN3_I16 MAX3_I16
"""

RULES = {f"PK_{name}": _packed(_PLAIN[name]) for name in _NAMES.split()}
RULES["PK_MOV_B32"] = rule("2b32 = 2b32 2b32", lambda *x: t.concat(*(t.halves(v)[0] for v in x)))
