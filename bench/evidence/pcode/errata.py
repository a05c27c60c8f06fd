"""Inputs on which we do not follow the pseudocode, each with the reason."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from bench.evidence.pcode.expected import Expected
from bench.evidence.pcode.numbers import FUNCTIONS, Number, binary, integer, real


class Erratum(NamedTuple):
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
        r"._RNDNE_F(\d+)",
        "`floor(x + 0.5)` rounds twice and loses the sign of a zero; we follow IEEE 754",
        _rounds_twice,
    ),
    Erratum(
        r"V_FRACT_F(\d+)",
        "it omits the clamp to below 1, on which LLVM's `llvm.amdgcn.fract` relies",
        _rounds_to_one,
    ),
    Erratum(
        r"V_FREXP_EXP_I\d+_F(\d+)",
        "it takes the raw exponent of a zero or denormal; we follow C's `frexp`, as LLVM does",
        lambda run, width: not FUNCTIONS["exponent"](_source(run, width)).bits,
    ),
    Erratum(
        r"V_FREXP_MANT_F(\d+)",
        "it passes a signalling NaN through; we quiet it, as LLVM assumes",
        lambda run, width: _source(run, width).nan,
    ),
    Erratum(
        r"V_MA(?:C|D|DAK|DMK|D_LEGACY|D_MIX|D_MIXLO|D_MIXHI)_F(\d+)",
        "it omits that these flush denormals",
        lambda run, _: run.machine.met_denormal,
    ),
    Erratum(
        r"V_DIV_FMAS_F(\d+)",
        "its scale factor does not undo `V_DIV_SCALE`; whole divisions are checked against lli",
        lambda run, _: run.given["VCC"].bits >> run.lane & 1,
    ),
    Erratum(
        r"V_DIV_FIXUP_F(\d+)",
        "it omits that a quotient which overflowed to a NaN becomes infinite",
        lambda run, width: _source(run, width).nan,
    ),
)


def excused(name: str, run: Expected) -> bool:
    matches = ((re.fullmatch(erratum.names, name), erratum) for erratum in ERRATA)
    return any(match and erratum.applies(run, int(match[1])) for match, erratum in matches)
