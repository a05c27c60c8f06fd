"""Weakens the candidate invariants where a run of both versions breaks them."""

from __future__ import annotations

from itertools import count

from verifier.core.induction import Member, classes, definitions, equations
from verifier.core.invariant import Defect, Iteration, Motion, Part, Region
from verifier.core.kernel import EXACT
from verifier.core.run import Trace
from verifier.search.candidates import CandidateInvariant, CandidatePart, Candidates
from verifier.search.equality import EqualityTactic
from verifier.search.partners import name_in_before, tag_of
from verifier.terms import Term
from verifier.terms.node import MEMORY

_MOST_CANDIDATES = 12

Group = list[Member]


class InvariantCheck:
    """`changed` says whose candidates were weakened: index 0 is BEFORE."""

    def __init__(
        self,
        traces: tuple[Trace, Trace],
        candidates: tuple[Candidates, Candidates],
        tactic: EqualityTactic,
    ) -> None:
        self.traces = traces
        self.candidates = candidates
        self.tactic = tactic
        self.changed = [False, False]

    def mend(self) -> None:
        """Weaken them where the runs themselves show a defect, which takes no proof."""
        for side in (1, 0):
            for loop in self.traces[side].loops:
                self._mend(side, loop, self.candidates[side][loop.header])
        self._share_motions()

    def weaken(self) -> bool:
        """False if the candidates held."""
        self.mend()
        for side in (1, 0):
            for loop in self.traces[side].loops:
                self._invariants(side, loop, self.candidates[side][loop.header])
        if not any(loop.defects for trace in self.traces for loop in trace.loops):
            self._split_classes()
            for member, needed in definitions(*self.traces):
                if not (needed and all(self.tactic.holds(*x, True) for x in needed)):
                    self._part(member).definable, self.changed[1] = False, True
        return any(self.changed)

    def _mend(self, side: int, loop: Iteration, candidate: CandidateInvariant) -> None:
        for defect, part in loop.defects:
            self.changed[side] = True
            if defect is Defect.MOTION:
                candidate.motion = max(candidate.motion, Motion(loop.head.motion + 1))
            elif defect is Defect.INHABITED:
                candidate.inhabited = False
            elif defect is Defect.DISTURBED and part is not None:
                known = candidate.disturbed.get(part.holder, frozenset())
                candidate.disturbed[part.holder] = known | {part.region}

    def _invariants(self, side: int, loop: Iteration, candidate: CandidateInvariant) -> None:
        for x in loop.variables:
            if x.name is None and not self.tactic.holds(x.entry, x.next, x.next_lanes, EXACT, True):
                candidate.parts[x.part].invariant = False
                self.changed[side] = True

    def _share_motions(self) -> None:
        ours = {loop.head.number: loop for loop in self.traces[0].loops}
        for theirs in self.traces[1].loops:
            if theirs.head.number in ours:
                both = (ours[theirs.head.number], theirs)
                motion = max(loop.head.motion for loop in both)
                inhabited = all(loop.path is not loop.entered for loop in both)
                for side, loop in enumerate(both):
                    if loop.head.motion != motion or (
                        loop.path is not loop.entered and not inhabited
                    ):
                        candidate = self.candidates[side][loop.header]
                        candidate.motion = max(candidate.motion, motion)
                        candidate.inhabited &= inhabited
                        self.changed[side] = True

    def _split_classes(self) -> None:
        found = list(classes(*self.traces))
        names = (members[0].variable.name for members in found)
        tags = count(1 + max((tag_of(name) for name in names if name), default=0))
        # Memories cost the most to compare, and must be compared again if anything else splits.
        for members in sorted(found, key=_of_memory):
            if _of_memory(members) and any(self.changed):
                break
            for group in self._groups(members)[1:] if len(members) > 1 else ():
                tag = next(tags)
                for member in group:
                    self._part(member).tag = tag
                    self.changed[member.of_after] = True

    def _part(self, member: Member) -> CandidatePart:
        return self.candidates[member.of_after][member.loop.header].parts[member.variable.part]

    def _name(self, member: Member) -> Part:
        own = member.variable
        return name_in_before(own, self._part(member)) if member.of_after else own.part

    def _groups(self, members: Group) -> list[Group]:
        """Split a class into those that are really equal."""
        groups: list[Group] = []
        identical: dict[tuple[Term, Term], Group] = {}
        for member in members:
            key = (member.variable.entry, member.variable.next)
            group = identical.get(key)
            if group is None or not self._joins(member, group, False):
                group = self._find_group(groups, member)
            if group is None:
                group = identical[key] = []
                groups.append(group)
            group.append(member)
        return groups

    def _find_group(self, groups: list[Group], member: Member) -> Group | None:
        name = self._name(member)

        def distance(group: Group) -> tuple[bool, bool]:
            named = name in map(self._name, group)
            return not named, any(other.of_after == member.of_after for other in group)

        ranked = sorted(groups, key=distance)
        across = [group for group in ranked if group[0].of_after != member.of_after]
        own = [x for x in ranked if x[0].of_after == member.of_after and x[0].whole != member.whole]
        unmatched = [group for group in across if distance(group) != (True, True)]
        for solving, options in ((False, across + own), (True, unmatched[:_MOST_CANDIDATES])):
            for group in options:
                if self._joins(member, group, solving):
                    return group
        return None

    def _joins(self, member: Member, group: Group, solving: bool) -> bool:
        if solving and member.variable.part.region is not Region.ACTIVE:  # mostly leftovers
            return all(self.tactic.seems_to_refine(*x) for x in equations(member, group))
        return all(self.tactic.holds(*equation, solving) for equation in equations(member, group))


def _of_memory(members: Group) -> bool:
    return members[0].variable.entry.width == MEMORY
