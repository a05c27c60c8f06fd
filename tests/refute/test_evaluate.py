"""The evaluator against constant folding, and its masks against other choices of vague bits."""

import random

import numpy as np
import pytest

from verifier import terms as t
from verifier.terms.concrete import Vague, bits_of, in_lane, vague
from verifier.terms.evaluate import evaluate
from verifier.terms.node import VARYING

LANEWISE = {
    "add": t.add,
    "sub": t.sub,
    "mul": t.mul,
    "scaled": lambda a, b: t.add(t.mul(a, 12), b, 7),
    "and": t.and_,
    "or": t.or_,
    "xor": lambda a, b: t.not_(t.xor(a, b)),
    "shl": t.shl,
    "lshr": t.lshr,
    "ashr": t.ashr,
    "fields": lambda a, b: t.sext(t.concat(t.extract(a, 3, 5), t.extract(b, 9, 7)), 64),
    "eq": lambda a, b: t.select(t.eq(a, b), a, t.not_(b)),
    "ult": lambda a, b: t.from_condition(t.ult(a, b)),
    "slt": lambda a, b: t.from_condition(t.differ(t.slt(a, b), t.carry(a, b))),
}
ACROSS = {
    "at": lambda a, b: t.at(a, t.zext(t.extract(b, 0, 6), 32)),
    "first": lambda a, b: t.at(a, t.first_lane(t.ult(a, b))),
    "any": lambda a, b: t.from_condition(t.any_lane(t.both(t.eq(a, b), t.ult(t.LANE, 2)))),
    "ballot": lambda a, b: t.ballot(t.at(t.slt(a, b), t.xor(t.LANE, 1)), 1),
    "setlane": lambda a, b: t.set_lane(a, t.and_(t.at(b, t.const(0)), 63), t.at(b, t.const(1))),
    "bit": lambda a, b: t.from_condition(t.mask_bit(t.at(a, t.const(0)), t.at(b, t.const(0)))),
}


def draw(rng, width):
    def one():
        edges = [0, 1, width - 1, width, 2**width - 1, 2 ** (width - 1), 1 << rng.randrange(width)]
        return rng.choice([*edges, rng.getrandbits(width)])

    return one() if rng.random() < 0.4 else np.array([one() for _ in range(64)], np.uint64)


@pytest.mark.parametrize("width", [16, 32, 64])
@pytest.mark.parametrize("name", LANEWISE)
def test_lanes_agree_with_constant_folding(name, width):
    rng, build = random.Random(1), LANEWISE[name]
    a, b = t.var("a", width, VARYING), t.var("b", width, VARYING)
    for _ in range(20):
        x, y = draw(rng, width), draw(rng, width)
        got = evaluate(build(a, b), {a: x, b: y}, 64)
        for lane in range(0, 64, 9):
            folded = build(t.const(in_lane(x, lane), width), t.const(in_lane(y, lane), width))
            assert in_lane(got, lane) == folded.value


@pytest.mark.parametrize("name", [*LANEWISE, *ACROSS])
def test_unmarked_bits_do_not_depend_on_vague_ones(name):
    rng = random.Random(2)
    a, b = t.var("a", 32, VARYING), t.var("b", 32, VARYING)
    term = {**LANEWISE, **ACROSS}[name](a, b)
    for _ in range(60):
        given = {v: Vague(draw(rng, 32), draw(rng, 32), draw(rng, 32), "f") for v in (a, b)}
        got = vague(evaluate(term, given, 64))
        for followed, other in ((1, 2), (2, 1)):
            one = {v: x.bits ^ x[other] & draw(rng, 32) for v, x in given.items()}
            two = {v: one[v] ^ x[followed] & draw(rng, 32) for v, x in given.items()}
            changed = evaluate(term, one, 64) ^ evaluate(term, two, 64)
            assert not np.any(changed & (got[followed] ^ 2**64 - 1))


def test_undefined_or_exec_is_defined_in_active_lanes():
    junk, mask = t.var("junk"), t.var("mask")
    got = evaluate(t.or_(junk, mask), {junk: Vague(5, 2**32 - 1), mask: 0xF0}, 64)
    assert got.undefined == 0xFFFFFF0F


def test_low_bits_of_a_sum_stay_defined():
    a, b = t.var("a"), t.var("b")
    assert evaluate(t.add(a, b), {a: Vague(1, 0xFF0000), b: 2}, 32) == Vague(3, 0xFFFF0000)


def test_a_nan_has_no_payload_but_is_still_a_nan():
    x = t.var("x")
    same = t.Operation("same", evaluate=lambda a: a, makes_nan=True)
    is_nan = t.Operation("nan", evaluate=lambda a: a << 33 > 0xFF << 56, ignores_payload=(0,))
    made = t.apply(same, 32, x)
    assert evaluate(made, {x: 0x3F800000}, 32) == 0x3F800000
    assert evaluate(made, {x: 0x7FC00001}, 32).undefined == 0x803FFFFF
    assert evaluate(t.apply(is_nan, 0, made), {x: 0x7FC00001}, 32) == 2**32 - 1


def test_an_uninterpreted_result_is_named_and_shared():
    a, b = t.var("a"), t.var("b")
    term = t.apply(t.Operation("mystery", commutes=True), 32, a, b)
    one, swapped, other = (evaluate(term, {a: x, b: y}, 64) for x, y in ((1, 2), (2, 1), (1, 3)))
    assert (one.cause, one.opaque, one.undefined) == ("mystery", 2**32 - 1, 0)
    assert bits_of(one) == bits_of(swapped) != bits_of(other)
