"""Whole functions. Short ones keep a fold in view and are cheap to check; the machine passes need
longer ones, in which values live across one another."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from random import Random

from verifier.hunt.builder import GeneratedFunction
from verifier.hunt.ir import accesses, flow
from verifier.hunt.ir.expressions import attempt, idiom, operand
from verifier.hunt.ir.kinds import several
from verifier.hunt.ir.writer import IrWriter
from verifier.target.subtarget import Target

_MODES = (
    *['"denormal-fp-math-f32"="preserve-sign,preserve-sign"'] * 2,
    '"denormal-fp-math"="preserve-sign,preserve-sign"',
    '"amdgpu-ieee"="false"',
    '"amdgpu-dx10-clamp"="false"',
)
_PASSED = several("i1 i8 i16 i32 i48 i64 f16 v2i8 v3i8 v2i16 v3i16 v3f16 v2i1 v3i32")
_SIZES = '"amdgpu-flat-work-group-size"="{0},{0}"'


def program(name: str, random: Random, target: Target, short: bool = False) -> GeneratedFunction:
    w = IrWriter(random, target, long=short)
    if w.chance(0.12):
        w.attributes[w.one(*_MODES)] = None
    if w.kernel and w.chance(0.3):
        w.attributes[_SIZES.format(w.one(32, 64, 96, 128, 256))] = None
    for _ in range(w.one(1, 1, 1, 1, 2) if short else random.randrange(3, 7)):
        _statement(w, short)
    return w.finish(name)


def _statement(w: IrWriter, short: bool) -> None:
    inner = partial(_statement, short=short)
    regions = [partial(flow.branches, body=inner)] * 3 + [partial(flow.loop, body=inner)] * 2
    memory = [accesses.access] * 4 + [accesses.atomic, accesses.stack] * 2 + [accesses.copy]
    memory += [accesses.overlapping, accesses.pieces, accesses.related] * 2
    memory += [accesses.buffer, accesses.pointers, _call]
    memory = memory if short else [accesses.access] * 7 + [accesses.frame] * 2
    choices: list[Callable[[IrWriter], None]] = [_expression] * (70 if short else 25)
    choices += [*memory, *regions * (w.depth < 2)]
    chosen = w.random.choice(choices)
    w.depth += 1
    attempt(w, lambda: chosen(w))
    w.depth -= 1


def _call(w: IrWriter) -> None:
    arguments = [operand(w, w.one(*_PASSED)) for _ in range(w.one(1, 2))]
    w.offer(w.external(w.one(*_PASSED), *arguments))


def _expression(w: IrWriter) -> None:
    if value := idiom(w) or idiom(w):
        w.offer(value)
