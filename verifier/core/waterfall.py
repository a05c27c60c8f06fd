"""Loops that only one version has: waterfalls, which serve lanes in groups that agree on a value.

Each iteration reads some values from the first active lane, and the lanes whose own values equal
those do their work and leave. In the iteration in which a lane leaves, then, what was read is the
lane's own value. And the loop ends, because the first lane always equals itself.
"""

from __future__ import annotations

from verifier.core.invariant import Iteration, Motion, Rewrite
from verifier.terms import Term, any_lane, both, first_lane, logic, ops, without
from verifier.terms.assuming import implies, possible
from verifier.terms.rebuild import as_condition, rebuild
from verifier.terms.words import parts


def own_values(loop: Iteration) -> Rewrite | None:
    """A rewrite that holds for each lane in its last iteration. None if the loop may not end."""
    own = loop.own_flag
    leaving = both(loop.path, without(loop.lanes, loop.next_lanes))
    first = first_lane(loop.lanes)
    values: dict[Term, Term] = {}
    for atom in logic.atoms(loop.next_lanes):
        if atom.op is ops.EQ and implies(leaving, logic.holds(atom)):
            for one, other in (atom.args, atom.args[::-1]):
                for read, held in zip(parts(one), parts(other), strict=False):
                    if read.width != held.width:
                        break
                    if read.op is ops.AT and read.args == (held, first) and not held.flags & own:
                        values[read] = held

    def rewrite(x: Term) -> Term:
        if x not in values:
            if not (x.flags & own and x.args and x.op not in ops.ACROSS):
                return as_condition(x)
            values[x] = rebuild(x, [rewrite(arg) for arg in x.args])
        return values[x]

    staying = rewrite(both(loop.path, loop.next_lanes))
    shrinks = loop.head.motion is Motion.SHRINKING and not possible(staying)
    ends = shrinks and implies(loop.repeats, any_lane(loop.next_lanes))
    return rewrite if ends or not possible(loop.repeats) else None
