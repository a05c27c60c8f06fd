"""Rounding up, down and toward zero, against exact fractions and a search of all halves."""

from bisect import bisect_left, bisect_right
from fractions import Fraction

import numpy as np
import pytest

from verifier.isa.float_formats import Type
from verifier.isa.float_values import compute

UP, DOWN, ZERO = 1, 2, 3
HALF = Type("f", 16)
EXACT = {
    "add": lambda a, b: a + b,
    "mul": lambda a, b: a * b,
    "fma": lambda a, b, c: a * b + c,
    "convert": lambda x: x,
}


@pytest.fixture(scope="module")
def halves():
    positive = np.arange(0x7C01, dtype=np.uint16).view(np.float16).tolist()
    return [-x for x in reversed(positive)] + positive


def run(kind, inputs, output, *lanes):
    with np.errstate(all="ignore"):
        return compute(kind, inputs, output, [np.array(x, np.uint64) for x in lanes])


@pytest.mark.parametrize("rounding", [UP, DOWN, ZERO])
@pytest.mark.parametrize(("kind", "count"), [("add", 2), ("mul", 2), ("fma", 3), ("convert", 1)])
def test_a_result_is_the_neighbour_on_the_side_asked_for(kind, count, rounding, halves):
    random, width = np.random.default_rng(1), 32 if kind == "convert" else 16
    sizes = random.integers(
        *((0x32000000, 0x48000000) if width == 32 else (1, 0x7C00)), (count, 99)
    )
    bits = sizes | random.integers(0, 2, (count, 99)) << width - 1
    made = run(kind, [Type("f", width)] * count, HALF._replace(rounding=rounding), *bits)
    sources = bits.astype(f"u{width // 8}").view(f"f{width // 8}").T.tolist()
    for lane, result in zip(sources, made.astype(np.uint16).view(np.float16), strict=True):
        true = EXACT[kind](*map(Fraction, lane))
        up = rounding == UP or (rounding == ZERO and true < 0)
        assert result == halves[bisect_left(halves, true) if up else bisect_right(halves, true) - 1]


@pytest.mark.parametrize(("rounding", "zero"), [(UP, 0), (DOWN, 0x8000), (ZERO, 0)])
def test_a_sum_that_cancels_is_negative_only_when_rounding_down(rounding, zero):
    made = run("add", [HALF] * 2, HALF._replace(rounding=rounding), [0x3C00], [0xBC00])
    assert made.tolist() == [zero]


def test_doubles_overflow_and_pass_nans_on():
    double, largest, nan = Type("f", 64), 0x7FEFFFFFFFFFFFFF, 0x7FF8 << 48
    lanes = [largest, nan, 0x3FF << 52], [largest, 0, 1]
    assert run("add", [double] * 2, double._replace(rounding=ZERO), *lanes).tolist() == [
        largest,
        nan,
        0x3FF << 52,
    ]
    assert run("add", [double] * 2, double._replace(rounding=UP), *lanes).tolist() == [
        0x7FF << 52,
        nan,
        0x3FF << 52 | 1,
    ]
