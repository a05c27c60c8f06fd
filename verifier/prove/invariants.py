"""Checks a round of each loop against its guess, and corrects the guess where it fails.

This is induction over both versions at once. If paired loops are entered by the same lanes, repeat
together with the same lanes, and all pieces that share a variable are equal on entry and again at
the back edge, then the guess holds in every round. How the guesses were made plays no part in that.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import count

from verifier.prove.comparison import Comparison, Gap
from verifier.prove.guesses import Piece, Round, amend
from verifier.prove.run import Outcome
from verifier.terms import TRUE, Term, both
from verifier.terms.node import VARYING

Change = Callable[[], object]
_MOST_CANDIDATES = 12
_SOLVED_CANDIDATES = 3


class Matcher:
    """Finds, as AFTER runs, BEFORE's loop for each of its loops and a variable for each piece."""

    def __init__(self, before: Outcome, comparison: Comparison) -> None:
        self.loops = [loop for loop in before.rounds if not loop.alone]
        self.comparison = comparison
        self._by_entry: dict[Round, dict[Term, list[Piece]]] = {}

    def partner(self, loop: Round, earlier: list[Round]) -> Round | None:
        parent = loop.parent and loop.parent.partner
        if loop.parent is not None and parent is None:
            return None
        taken = {other.partner for other in earlier}
        siblings = [x for x in self.loops if x.parent is parent and x not in taken]
        # Only a guess: the review requires that the two are entered alike.
        other = min(siblings, key=lambda x: x.entered is not loop.entered, default=None)
        if other is not None:
            self.comparison.equality.rounds[other.index] = both(other.path, other.lanes)
        return other

    def _entries(self, loop: Round) -> dict[Term, list[Piece]]:
        if loop not in self._by_entry:
            by_entry = self._by_entry[loop] = {}
            for piece in loop.pieces:
                if not piece.guess.invariant:
                    by_entry.setdefault(piece.entry, []).append(piece)
        return self._by_entry[loop]

    def adopt(self, loop: Round, piece: Piece) -> Term | None:
        assert loop.partner is not None
        by_entry = self._entries(loop.partner)
        found = [other for other in by_entry.get(piece.entry, ()) if _suits(other, piece)]
        namesake = loop.partner.by_key.get(piece.key)
        named = [namesake] if namesake is not None and _suits(namesake, piece) else []
        if named and (piece.key.slot.cell[0] == "@" or self._enters_alike(named[0], piece)):
            found = named
        if not found:
            others = [x[0] for x in (_suiting(y, piece) for y in by_entry.values()) if x]
            others.sort(key=lambda x: (x.entry.op != piece.entry.op, x.value in loop.adopted))
            found = _first(others, partial(self._enters_alike, b=piece)) or named
            unclaimed = [x for x in others if x.value not in loop.adopted][:_SOLVED_CANDIDATES]
            found = found or _first(unclaimed, partial(self._enters_alike, b=piece, solving=True))
        if not found:
            return None
        other = min(found, key=lambda other: other.value in loop.adopted)
        piece.guess.tag = other.guess.tag
        loop.adopted.add(other.value)
        return other.value

    def _enters_alike(self, a: Piece, b: Piece, solving: bool = False) -> bool:
        care = b.entry_care if a.wide else a.entry_care
        equality = self.comparison.equality
        if solving and not self.comparison.deep:
            return equality.seems_to_refine(a.entry, b.entry, care)
        return equality.refines(a.entry, b.entry, care, solving)


def _first(pieces: list[Piece], test: Callable[[Piece], bool]) -> list[Piece]:
    return next(([piece] for piece in pieces if test(piece)), [])


def _suiting(others: list[Piece], piece: Piece) -> list[Piece]:
    return [other for other in others if _suits(other, piece)]


def _suits(other: Piece, piece: Piece) -> bool:
    width = piece.entry.width
    if other.guess.invariant or other.key.region != piece.key.region or other.entry.width != width:
        return False
    if piece.guess.tag not in (None, other.guess.tag) or (width == 0 and other.kind != piece.kind):
        return False
    if width <= 0:
        return True
    return not piece.wide if other.value.flags & VARYING else piece.guess.uniform


class Review:
    """The changes that a run calls for, by version: index 0 is BEFORE."""

    def __init__(self, before: Outcome, after: Outcome, comparison: Comparison) -> None:
        self.outcomes = (before, after)
        self.comparison = comparison
        self.changes: tuple[list[Change], list[Change]] = ([], [])

    def settled(self) -> bool:
        """Correct the guesses. True if they held."""
        self._weaken()
        for change in (*self.changes[0], *self.changes[1]):
            change()
        if not any(self.changes):
            self._require_lockstep()
        return not any(self.changes)

    def _weaken(self) -> None:
        equality = self.comparison.equality
        classes: dict[Term, list[tuple[int, Piece]]] = {}
        for side in (1, 0):
            changes = self.changes[side]
            for loop in self.outcomes[side].rounds:
                changes += loop.downgrades
                for left, value in loop.departed.items():
                    equality.departed[left if left.width else left.args[0]] = (loop.index, value)
                if loop.partner is not None:
                    self._share_motion(loop.partner, loop)
                for piece in loop.pieces:
                    if piece.guess.invariant:
                        if not equality.exactly(piece.entry, piece.next, piece.next_care, True):
                            changes.append(partial(amend, piece.guess, invariant=False))
                    else:
                        classes.setdefault(piece.value, []).append((side, piece))
        if any(loop.downgrades for outcome in self.outcomes for loop in outcome.rounds):
            return
        tags = count(1 + max((p.guess.tag or 0 for x in classes.values() for _, p in x), default=0))
        for members in classes.values():
            groups = self._groups(members) if len(members) > 1 else []
            for group in groups[1:]:
                tag = next(tags)
                for side, piece in group:
                    self.changes[side].append(partial(amend, piece.guess, tag=tag))

    def _share_motion(self, ours: Round, theirs: Round) -> None:
        inhabited = ours.path is not ours.entered and theirs.path is not theirs.entered
        for side, loop in enumerate((ours, theirs)):
            motion = max(ours.guess.motion, theirs.guess.motion)
            if loop.guess.motion != motion or (loop.path is not loop.entered and not inhabited):
                change = partial(amend, loop.guess, motion=motion, inhabited=inhabited)
                self.changes[side].append(change)

    def _groups(self, members: list[tuple[int, Piece]]) -> list[list[tuple[int, Piece]]]:
        """Split a class into those that are really equal. AFTER's pieces come first and lead."""
        groups: list[list[tuple[int, Piece]]] = []
        identical: dict[tuple[Term, Term], list[tuple[int, Piece]]] = {}
        for side, piece in sorted(members, key=lambda member: (-member[0], not member[1].wide)):
            group = identical.get((piece.entry, piece.next))
            if group is None or not self._wide_agree(group, side, piece):
                group = self._find_group(groups, side, piece)
            if group is None:
                group = identical[piece.entry, piece.next] = []
                groups.append(group)
            group.append((side, piece))
        return groups

    def _find_group(
        self, groups: list[list[tuple[int, Piece]]], side: int, piece: Piece
    ) -> list[tuple[int, Piece]] | None:
        def distance(group: list[tuple[int, Piece]]) -> tuple[bool, bool]:
            named = any(other.key == piece.key for _, other in group)
            return not named, any(other_side == side for other_side, _ in group)

        ranked = sorted(groups, key=distance)
        across = [group for group in ranked if group[0][0] != side]
        own = [group for group in ranked if group[0][0] == side and group[0][1].wide != piece.wide]
        unmatched = [group for group in across if distance(group) != (True, True)]
        for solving, candidates in ((False, across + own), (True, unmatched[:_MOST_CANDIDATES])):
            for group in candidates:
                alike = self._alike(piece, group[0][1], group[0][0] != side, solving)
                if alike and self._wide_agree(group, side, piece):
                    return group
        return None

    def _wide_agree(self, group: list[tuple[int, Piece]], side: int, piece: Piece) -> bool:
        """A leader that speaks of active lanes alone ties no two scalars when none is active."""
        if not piece.wide or group[0][1].wide:
            return True
        for other_side, other in group:
            if other.wide:
                return self._alike(piece, other, other_side != side, False)
        return True

    def _alike(self, a: Piece, b: Piece, across: bool, solving: bool) -> bool:
        narrow = b if a.wide and not b.wide else a
        goals = [(a.entry, b.entry, narrow.entry_care), (a.next, b.next, narrow.next_care)]
        equality = self.comparison.equality
        if not across:
            return all(equality.exactly(*goal) for goal in goals)
        if solving:
            return all(self.comparison.refines(*goal) for goal in goals)
        return all(equality.refines(*goal, solving=False) for goal in goals)

    def _require_lockstep(self) -> None:
        before, after = ([x for x in outcome.rounds if not x.alone] for outcome in self.outcomes)
        if len(before) > len(after):
            raise Gap("a loop of BEFORE has no counterpart in AFTER")
        for theirs in after:
            ours = theirs.partner
            if ours is None:
                raise Gap("a loop of AFTER has no counterpart in BEFORE")
            outer = TRUE if ours.parent is None else ours.parent.path
            goals = {
                "is entered in the same waves": (ours.entered, theirs.entered, outer),
                "is entered by the same lanes": (
                    ours.entry_lanes,
                    theirs.entry_lanes,
                    ours.entered,
                ),
                "repeats in the same waves": (ours.repeats, theirs.repeats, ours.path),
                "goes on with the same lanes": (ours.next_lanes, theirs.next_lanes, ours.repeats),
            }
            for what, goal in goals.items():
                if not self.comparison.agree(*goal):
                    raise Gap(f"not shown that a loop {what}", None, goal)
