"""A solver's model of an unproved goal, as a partial wave for the interpreter to try."""

from __future__ import annotations

from typing import Any, cast

from verifier.program.effect import Channel
from verifier.terms import Term, both, eq, every, ops
from verifier.terms.node import ENTRY_EXEC, VARYING, reachable
from verifier.terms.smtlib import LANE, Abstraction, QueryBuilder
from verifier.terms.solver import THOROUGH, Solver

Hint = dict[str, Any]

_MOST_TERMS = 20_000
_SMALL = 250


def hint_for(goal: tuple[Term, Term, Term], wave_size: int, solver: Solver) -> Hint | None:
    from verifier.interp.inputs import OF_APERTURES  # which needs numpy

    a, b, assumption = goal
    terms = list(reachable(goal))
    fixed = (x for x in terms if x.op is ops.VAR and x.label in OF_APERTURES)
    assumption = both(assumption, every(eq(x, OF_APERTURES[str(x.label)]) for x in fixed))
    if len(terms) > _MOST_TERMS or a.width != b.width or a.width < 0:
        return None
    small = len(terms) < _SMALL
    for exact in (True, False) if small else (False,):
        query = QueryBuilder(wave_size, Abstraction(ieee=exact, every_lane=exact))
        query.name(ENTRY_EXEC, LANE)
        query.require(assumption, unequal=(a, b))
        used = dict.fromkeys(lane for names in query.free.values() for lane in names)
        lanes = {lane: query.pin(lane, 32) for lane in used}
        loads = [
            (load, query.pin(address, load.args[-1].width), query.pin(value, load.width))
            for load, address, value in query.loads
        ]
        counts = {
            term: query.pin(query.name(term.args[0], LANE), 32)
            for term in list(query.free)
            if term.op is ops.RESULT
        }
        model = solver.model(query.text(), THOROUGH)
        if model is not None:
            hint = _inputs(query, model, lanes, counts)
            hint["memory"] = [
                (str(load.label), model.get(address, 0), load.width // 8, model.get(value, 0))
                for load, address, value in loads
            ]
            return hint
    return None


def _inputs(
    query: QueryBuilder, model: dict[str, int], lanes: dict[str, str], counts: dict[Term, str]
) -> Hint:
    values: dict[Any, Any] = {}
    results = {}
    active = 0
    for term, names in query.free.items():
        by_lane = {
            model.get(lanes.get(lane, LANE), 0): model[name]
            for lane, name in names.items()
            if name in model
        }
        if term is ENTRY_EXEC.args[0]:
            active = sum(on << lane for lane, on in by_lane.items())
        elif term.op is ops.VAR and by_lane:
            values[term.label] = by_lane if term.flags & VARYING else next(iter(by_lane.values()))
        elif term in counts and by_lane:
            key = (
                str(cast("tuple[Channel, bool]", term.label)[0]),
                model.get(counts[term], 0),
                term.value,
            )
            results[key] = next(iter(by_lane.values()))
    lane = model.get(LANE, 0)
    return {"exec": active or 1 << lane, "lane": lane, "values": values, "results": results}
