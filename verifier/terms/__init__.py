"""Terms about one symbolic lane, simplified as they are built. `solver` is the one door to Z3."""

from verifier.terms.arithmetic import (
    add64,
    ashr,
    carry,
    eq,
    halves,
    lshr,
    ne,
    shl,
    slt,
    sub64,
    ult,
)
from verifier.terms.functions import Operation, apply
from verifier.terms.lanes import any_lane, at, first_lane, mask_bit, set_lane, whole_wave
from verifier.terms.logic import both, differ, either, every, negate, some, without
from verifier.terms.node import FALSE, LANE, TRUE, Term, const, var
from verifier.terms.words import (
    add,
    and_,
    ballot,
    concat,
    extract,
    from_condition,
    insert,
    ite,
    mul,
    neg,
    not_,
    or_,
    repeat,
    select,
    sext,
    sub,
    xor,
    zext,
)

__all__ = [
    "FALSE", "LANE", "TRUE", "Operation", "Term", "add", "add64", "and_", "any_lane", "apply",
    "ashr", "at", "ballot", "both", "carry", "concat", "const", "differ", "either", "eq", "every",
    "extract", "first_lane", "from_condition", "halves", "insert", "ite", "lshr", "mask_bit", "mul",
    "ne", "neg", "negate", "not_", "or_", "repeat", "select", "set_lane", "sext", "shl", "slt",
    "some", "sub", "sub64", "ult", "var", "whole_wave", "without", "xor", "zext",
]  # fmt: skip
