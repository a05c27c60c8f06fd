"""Induction over the loops of both versions at once.

If paired loops are entered by the same lanes after the same events, repeat together with the same
lanes, and all parts that share a variable are equal on entry and again at the back edge, then the
invariant holds in every iteration. How it was found plays no part in that.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from verifier.core.invariant import Iteration, LoopVariable, Region, View
from verifier.core.kernel import BOUND, EXACT, FREE, Freedom, Kernel
from verifier.core.run import Trace
from verifier.core.trace import Unproved, UnprovedPremise
from verifier.terms import TRUE, Term, logic, ops, some, without
from verifier.terms.node import UNDEFINED, reachable
from verifier.terms.rebuild import substitute
from verifier.terms.strict import frozen, is_poison

Equation = tuple[Term, Term, Term, Freedom]


class Member(NamedTuple):
    """One of the parts that share a variable."""

    of_after: bool
    loop: Iteration
    variable: LoopVariable

    @property
    def whole(self) -> bool:
        return self.variable.view is View.WHOLE


def check_loops(kernel: Kernel, before: Trace, after: Trace) -> None:
    _check_pairing(kernel, before, after)
    for loop in (*before.loops, *after.loops):
        if loop.defects:
            raise Unproved("a loop does not keep its invariant")
        if loop.head.alone and not loop.ends:
            raise Unproved("a loop of one version has no counterpart in the other")
        for x in loop.variables:
            if x.name is None and not kernel.holds(x.entry, x.next, x.next_lanes, EXACT):
                raise Unproved(f"not shown that a loop leaves {x.part.holder.location} alone")
    for members in classes(before, after):
        for member in members[1:]:
            if not all(kernel.holds(*equation) for equation in equations(member, members)):
                location = member.variable.part.holder.location
                raise Unproved(f"not shown that {location} is the same in each iteration of a loop")
    for member, needed in definitions(before, after):
        if needed is None or not all(kernel.holds(*equation) for equation in needed):
            raise Unproved(f"not shown how {member.variable.part.holder.location} follows a loop")


def definitions(before: Trace, after: Trace) -> Iterator[tuple[Member, list[Equation] | None]]:
    """What each part needs that is a function of BEFORE's variables. None if it cannot be one."""
    firsts: dict[Term, Member] | None = None
    for trace in (before, after):
        for loop in trace.loops:
            for x in loop.variables:
                if x.name is not None and x.name.definition is not None:
                    firsts = firsts or {y[0].variable.value: y[0] for y in classes(before, after)}
                    member = Member(trace is after, loop, x)
                    yield member, _of_definition(member, firsts, before) if trace is after else None


def _of_definition(
    member: Member, firsts: Mapping[Term, Member], before: Trace
) -> list[Equation] | None:
    own, x = member.loop.own_flag, member.variable
    changing = list(reachable([x.value], own))
    sources = [firsts.get(y) for y in changing if y.op not in ops.LANE_WISE]
    used = [y.variable for y in sources if y and y.loop.head.number == member.loop.head.number]
    if len(used) < len(sources) or x.value.flags & UNDEFINED or x.value.width != x.entry.width:
        return None
    if any((y.view, y.part.region) != (View.BY_LANE, Region.ACTIVE) for y in (x, *used)):
        return None
    if any((y.entry.flags | y.next.flags) & UNDEFINED for y in used):
        return None
    first = substitute(x.value, {y.value: frozen(y.entry) for y in used}, own)
    following = substitute(x.value, {y.value: frozen(y.next) for y in used}, own)
    lanes = without(x.next_lanes, _trapped(before, member.loop.head.number, used))
    return [(first, x.entry, x.entry_lanes, BOUND), (following, x.next, lanes, BOUND)]


def _trapped(before: Trace, number: int, variables: Sequence[LoopVariable]) -> Term:
    """Where BEFORE is undefined by the end of the iteration, for the poison of these variables."""
    end = max((n for n, x in enumerate(before.stalls) if x.loop == number), default=-1)
    own = {y.value for y in variables}
    steps = (y.next for x in before.loops for y in x.variables if y.value in own)
    atoms = {atom for x in steps for atom in logic.support(is_poison(x))}
    traps = (x for x in before.traps if x.stalls <= end)
    return some(x.when for x in traps if not atoms.isdisjoint(logic.support(x.violated)))


def classes(before: Trace, after: Trace) -> Iterator[list[Member]]:
    """The parts that share each variable. The first gives it its value: AFTER's, and the widest."""
    found: dict[Term, list[Member]] = {}
    for trace in (after, before):
        for loop in trace.loops:
            for x in loop.variables:
                if x.name is not None and x.name.definition is None:
                    found.setdefault(x.value, []).append(Member(trace is after, loop, x))
    for members in found.values():
        yield sorted(members, key=lambda x: (not x.of_after, not x.whole))


def equations(member: Member, members: Sequence[Member]) -> Iterator[Equation]:
    """A first member that speaks of some lanes alone ties no two whole ones outside those."""
    others = [members[0]]
    if member.whole and not members[0].whole:
        others += [x for x in members if x.whole][:1]
    for other in others:
        ours, theirs = member.variable, other.variable
        narrow = theirs if member.whole else ours
        freedom = EXACT if member.of_after == other.of_after else FREE
        yield ours.entry, theirs.entry, narrow.entry_lanes, freedom
        yield ours.next, theirs.next, narrow.next_lanes, freedom


def _check_pairing(kernel: Kernel, before: Trace, after: Trace) -> None:
    ours, theirs = ({x.head.number: x for x in trace.loops} for trace in (before, after))
    if len(ours) < len(before.loops) or len(theirs) < len(after.loops):
        raise Unproved("two loops of one version have the same number")
    for own, other, names in ((ours, theirs, "BEFORE AFTER"), (theirs, ours, "AFTER BEFORE")):
        if any(loop.head.alone == (number in other) for number, loop in own.items()):
            raise Unproved("a loop of {} has no counterpart in {}".format(*names.split()))
    for number in sorted(ours.keys() & theirs.keys()):
        a, b = ours[number], theirs[number]
        inhabited = (a.path is a.entered) == (b.path is b.entered)
        if a.parent != b.parent or a.head.motion != b.head.motion or not inhabited:
            raise Unproved("two paired loops do not have one invariant")
        outer = TRUE if a.parent is None else ours[a.parent].path
        goals = [
            ("is entered in the same waves", a.entered, b.entered, outer),
            ("is entered by the same lanes", a.entry_lanes, b.entry_lanes, a.entered),
            ("repeats in the same waves", a.repeats, b.repeats, a.path),
            ("goes on with the same lanes", a.next_lanes, b.next_lanes, a.repeats),
        ]
        for what, x, y, assumption in goals:
            if not kernel.holds(x, y, assumption):
                raise Unproved(f"not shown that a loop {what}", None, (x, y, assumption))
        if not all(kernel.holds(x, y, a.entered) for x, y in zip(a.counts, b.counts, strict=True)):
            raise UnprovedPremise("an event may have moved across a loop, which need not end")
