"""An unproved goal on very many inputs at once, each as a wave of one lane, for a hint."""

from __future__ import annotations

from typing import Any

import numpy as np

from verifier import terms as t
from verifier.budget import Budget
from verifier.search.hints import Hint
from verifier.terms import Term, logic, ops
from verifier.terms.concrete import lanes_of, lowest, vague
from verifier.terms.evaluate import Compiler, run
from verifier.terms.node import ENTRY_EXEC, MEMORY, VARYING, reachable
from verifier.terms.rebuild import as_condition, rebuild
from verifier.terms.words import ones

_SAMPLES, _ROUNDS = 1 << 13, 48
_MOST_TERMS = 2000
_NEAR_EDGES = (
    0,
    1 << 7,
    1 << 8,
    1 << 15,
    1 << 16,
    1 << 23,
    1 << 24,
    1 << 31,
    0x3F800000,
    0x7F800000,
)


class _OneLane:
    """Terms as they are in a wave of lane 0 alone. What comes from outside is a variable."""

    def __init__(self) -> None:
        self.loads: dict[Term, tuple[Term, Term]] = {}  # each with its variable and its base
        self._done: dict[Term, Term] = {}

    def __call__(self, x: Term) -> Term:
        if x not in self._done:
            self._done[x] = self._rewritten(x)
        return self._done[x]

    def _rewritten(self, x: Term) -> Term:
        if x is ENTRY_EXEC.args[0] or x.op is ops.HIGH:
            return t.FALSE if x.op is ops.HIGH else t.TRUE
        if x.op in (ops.LANE, ops.FIRST) or (x.op is ops.BALLOT and x.value):
            return t.const(0)
        if x.op in (ops.ANY, ops.AT, ops.DECIDE):
            return self(x.args[0])
        if x.op is ops.BALLOT:
            return t.from_condition(self(x.args[0]))
        if x.op is ops.BIT:
            return t.eq(t.extract(self(x.args[0]), 0, 1), 1)
        if x.op in ops.LANE_WISE and x.width != MEMORY:
            return rebuild(x, [*map(self, x.args)])
        if not x.args:
            return as_condition(x)
        variable = t.var(x.id, x.width, VARYING)
        if x.op in ops.LOADS:
            self.loads[x] = (variable, self(x.args[-1]))
        return variable if x.width else logic.holds(variable)


def _drawn(random: Any, width: int) -> Any:
    """Uniform, of any magnitude, near an edge, or with long runs of equal bits."""

    def bits() -> Any:
        return random.integers(0, 1 << 64, _SAMPLES, np.uint64, endpoint=False)

    def shifts() -> Any:
        return random.integers(0, width, _SAMPLES).astype(np.uint64)

    top = np.uint64(ones(width))
    edges = random.choice(np.array(_NEAR_EDGES, np.uint64), _SAMPLES) + (bits() & 3) - (bits() & 3)
    run_of_bits = top >> shifts() << shifts()
    kinds = [bits(), (bits() & top) >> shifts(), edges, bits() | run_of_bits, bits() & ~run_of_bits]
    chosen = np.choose(random.choice([0, 0, 1, 1, 2, 3, 4], _SAMPLES), kinds)
    return np.where(bits() & 7 == 0, 0 - chosen, chosen) & top


def hint_for(goal: tuple[Term, Term, Term], budget: Budget) -> Hint | None:
    if goal[0].width < 0 or goal[0].width != goal[1].width:
        return None
    if sum(1 for _ in reachable(goal)) > _MOST_TERMS:
        return None
    alone, lanes, random = _OneLane(), lanes_of(_SAMPLES), np.random.default_rng(0)
    ours, theirs = Compiler(_SAMPLES), Compiler(_SAMPLES, picks=True)
    a, b, where = ours.slot(alone(goal[0])), theirs.slot(alone(goal[1])), ours.slot(alone(goal[2]))
    places = {x: (ours.slot(y), ours.slot(base)) for x, (y, base) in alone.loads.items()}
    programs = [(x, x.cut()) for x in (ours, theirs)]
    for _ in range(_ROUNDS):
        budget.check()
        values = {x: _drawn(random, x.width or 1) for x in ours.variables | theirs.variables}
        for compiler, nodes in programs:
            for x, slot in compiler.variables.items():
                compiler.start[slot] = values[x] if x.width else lanes.where(values[x])
            run(nodes, compiler.start)
        old, new = vague(ours.start[a]), vague(theirs.start[b])
        unsure = old.undefined | old.opaque | new.opaque
        differing = (old.bits ^ new.bits | new.undefined | unsure) ^ unsure
        found = lanes.where(differing) if goal[0].width else differing
        if found := found & vague(ours.start[where]).bits:
            return _hint(lowest(found), values, places, ours.start)
    return None


def _hint(
    sample: int, values: dict[Term, Any], loads: dict[Term, tuple[int, int]], slots: list[Any]
) -> Hint:
    def at(slot: int) -> int:
        return int(np.broadcast_to(vague(slots[slot]).bits, _SAMPLES)[sample])

    named = {x.label: int(y[sample]) for x, y in values.items() if isinstance(x.label, str)}
    memory = [
        (str(x.label), at(base) + x.value & ones(x.args[-1].width), x.width // 8, at(value))
        for x, (value, base) in loads.items()
    ]
    return {"exec": 1, "lane": 0, "values": named, "memory": memory}
