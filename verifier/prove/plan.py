"""Effects prepared for symbolic runs.

Holes are numbered in the order of reading, so instructions of one shape share their terms, and a
shape applied to values that it has seen before, in any stage, costs one lookup.
"""

from __future__ import annotations

from verifier.program.effect import EXEC_CELLS, Effect
from verifier.terms import Term
from verifier.terms.node import HOLE, cache
from verifier.terms.rebuild import substitute

Results = dict[tuple[Term, ...], list[Term]]

PLANS: dict[Effect, Plan] = cache()
_shapes: dict[tuple[tuple[Term, ...], tuple[Term, ...]], Results] = cache()


def key_of(hole: Term) -> Term:
    """What `substitute` replaces: for a condition, its atom."""
    return hole.args[0] if hole.op == "bdd" else hole


class Plan:
    __slots__ = (
        "computes",
        "holes",
        "moves_exec",
        "outputs",
        "plain",
        "reads",
        "reads_a_lane",
        "results",
        "writes",
    )

    def __init__(self, effect: Effect) -> None:
        self.reads = [(mode, cells[0] if cells else "", cells) for _, mode, cells in effect.reads]
        self.holes = tuple([key_of(read.hole) for read in effect.reads])
        self.writes = [(cell, masked) for cell, _, masked in effect.writes]
        self.moves_exec = any(cell in EXEC_CELLS for cell, _ in (*self.writes, *effect.clobbers))
        self.plain = not (effect.loads or effect.stores or effect.event)
        outputs = [write.value for write in effect.writes]
        self.computes = bool(outputs) and bool(outputs[0].args)
        self.reads_a_lane = len(outputs) == 1 and outputs[0].op == "at" and not self.writes[0][1]
        if effect.jump is not None:
            outputs.append(effect.jump[0])
        self.outputs = tuple(outputs)
        self.results = _shapes.setdefault((self.holes, self.outputs), {})

    def fill(self, values: tuple[Term, ...]) -> list[Term]:
        """The values written, and last the jump's condition, of a plain effect."""
        known = dict(zip(self.holes, values, strict=True))
        result = self.results[values] = [substitute(x, known, HOLE) for x in self.outputs]
        return result


def plan_for(effect: Effect) -> Plan:
    plan = PLANS.get(effect)
    if plan is None:
        plan = PLANS[effect] = Plan(effect)
    return plan
