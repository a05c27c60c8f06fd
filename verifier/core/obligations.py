"""The one list of what two runs must have in common, whether of functions or of single blocks."""

from __future__ import annotations

from collections.abc import Iterable

from verifier.core.accesses import AccessChecker, check_descriptors
from verifier.core.events import EventMatcher
from verifier.core.induction import check_loops
from verifier.core.run import Trace
from verifier.core.session import Session
from verifier.core.trace import Unproved
from verifier.program.location import Location
from verifier.terms import Term
from verifier.terms.node import UNDEFINED, reachable


def discharge(session: Session, after: Trace, left: Iterable[Term] = ()) -> tuple[str, ...]:
    """The assumptions that it took. `left` is what AFTER's run leaves to whatever follows it."""
    check_loops(session.kernel, session.before, after)
    matches = EventMatcher(session).check(after)
    AccessChecker(session, after, matches).check()
    check_descriptors(session, after)
    session.stores.aliasing.check_stores(after)
    bound, owed = session.kernel.bound, [x.location for x in session.pair.preserved]
    if session.kernel.strict:  # what only BEFORE made came into AFTER as the value bound to it
        bound -= session.before.renewed.keys() - after.renewed.keys()
    if bound and not bound.isdisjoint(reachable([*left, *_shown(after, owed)], UNDEFINED)):
        raise Unproved("AFTER uses an undefined value both as BEFORE does and in another way")
    if not after.left_open.isdisjoint(session.kernel.implementations):
        raise Unproved("AFTER both implements an operation and leaves it open")
    used = (*session.before.assumptions, *after.assumptions, *session.stores.aliasing.used)
    used += session.kernel.lemmas
    return tuple(dict.fromkeys(used))


def _shown(trace: Trace, owed: list[Location]) -> list[Term]:
    roots = [term for x in trace.accesses for term in (x.address, x.when)]
    roots += [x.when for x in trace.traps]
    for loop in trace.loops:
        roots += [loop.entered, loop.entry_lanes, loop.repeats, loop.next_lanes]
        roots += [term for x in loop.variables for term in (x.entry, x.next)]
    for event in trace.events:
        roots += [event.when, event.active, *event.memories.values()]
        roots += [operand.value for operand in event.operands]
        roots += [event.values[x] for x in owed if x in event.values] if event.values else []
    return roots
