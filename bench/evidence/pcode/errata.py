"""Inputs on which we do not follow the pseudocode, each with the reason."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from bench.evidence.pcode.expected import Expected
from bench.evidence.pcode.numbers import FUNCTIONS, Number, binary, integer, real


class Erratum(NamedTuple):
    title: str
    names: str  # a pattern
    why: str
    applies: Callable[[Expected, int], object]  # given the width of the floats


def _source(run: Expected, width: int, number: int = 0) -> Number:
    return integer(run.given[f"S{number}"].bits, width, "f")


def _rounds_twice(run: Expected, width: int) -> bool:
    x = _source(run, width)
    inexact = binary("+", x, real(0.5, width)).value - 0.5 != x.value
    return inexact or (bool(x.negative) and x.value >= -0.5)


def _rounds_to_one(run: Expected, width: int) -> bool:
    return FUNCTIONS["fract"](_source(run, width)).value == 1


ERRATA = (
    Erratum(
        "`RNDNE`",
        r"._RNDNE_F(\d+)",
        "uses `floor(x + 0.5)`, which rounds twice and loses a zero's sign; we follow IEEE 754",
        _rounds_twice,
    ),
    Erratum(
        "`V_FRACT`",
        r"V_FRACT_F(\d+)",
        "omits the clamp to below 1, on which LLVM's `llvm.amdgcn.fract` relies",
        _rounds_to_one,
    ),
    Erratum(
        "`V_FREXP_EXP`",
        r"V_FREXP_EXP_I\d+_F(\d+)",
        "takes the raw exponent of a zero or denormal; we follow C's `frexp`, as LLVM does",
        lambda run, width: not FUNCTIONS["exponent"](_source(run, width)).bits,
    ),
    Erratum(
        "`V_FREXP_MANT`",
        r"V_FREXP_MANT_F(\d+)",
        "passes a signalling NaN through; we quiet it, as LLVM assumes",
        lambda run, width: _source(run, width).nan,
    ),
    Erratum(
        "`V_MAD`, `V_MAC` and their forms",
        r"V_MA(?:C|D|DAK|DMK|D_LEGACY|D_MIX|D_MIXLO|D_MIXHI)_F(\d+)",
        "omits that these flush denormals",
        lambda run, _: run.machine.met_denormal,
    ),
    Erratum(
        "`V_FMA_DX9_ZERO_F32`",
        r"V_FMA_(?:LEGACY|DX9_ZERO)_F(32)",
        "omits that RDNA4 flushes denormals here",
        lambda run, _: run.machine.met_denormal,
    ),
)


def excused(name: str, run: Expected) -> bool:
    matches = ((re.fullmatch(erratum.names, name), erratum) for erratum in ERRATA)
    return any(match and erratum.applies(run, int(match[1])) for match, erratum in matches)
