"""Loops that only one version has: waterfalls, which serve lanes in groups that agree on a value.

Each round reads some values from the first active lane, and the lanes whose own values equal those
do their work and leave. In the round in which a lane leaves, then, what was read is the lane's own
value. And the loop ends, because the first lane always equals itself.
"""

from __future__ import annotations

from collections.abc import Callable

from verifier.errors import Undecided
from verifier.prove.cone import ACROSS
from verifier.prove.guesses import Motion, Round, own_flag
from verifier.terms import Term, any_lane, both, first_lane, logic, without
from verifier.terms.assuming import implies, possible
from verifier.terms.rebuild import rebuild
from verifier.terms.words import parts


def own_values(loop: Round) -> Callable[[Term], Term]:
    """A rewrite that holds for each lane in its last round. Undecided if the loop may not end."""
    own = own_flag(loop)
    leaving = both(loop.path, without(loop.lanes, loop.next_lanes))
    first = first_lane(loop.lanes)
    values: dict[Term, Term] = {}
    for atom in logic.atoms(loop.next_lanes):
        if atom.op == "eq" and implies(leaving, logic.holds(atom)):
            for one, other in (atom.args, atom.args[::-1]):
                for read, held in zip(parts(one), parts(other), strict=False):
                    if read.op == "at" and read.args == (held, first) and not held.flags & own:
                        values[read] = held

    def rewrite(x: Term) -> Term:
        if x not in values:
            if x.flags & own and x.args and x.op not in ACROSS:
                values[x] = rebuild(x, [rewrite(arg) for arg in x.args])
            else:
                return logic.holds(x) if x.width == 0 and x.op not in ("bdd", "const") else x
        return values[x]

    staying = rewrite(both(loop.path, loop.next_lanes))
    ends = not possible(staying) and implies(loop.repeats, any_lane(loop.next_lanes))
    if possible(loop.repeats) and (loop.guess.motion is not Motion.SHRINKING or not ends):
        raise Undecided("a loop of one version has no counterpart in the other")
    return rewrite
