"""The obligations on what the outside sees: the same events, with the same operands and memory.

What an event gives back is named by its number alone. By induction over time that is sound: up to
the first event that differs both versions were given the same, and so no event differs.
"""

from __future__ import annotations

from verifier.program.effect import EXEC_CELLS, Channel, Space
from verifier.program.program import Pair
from verifier.prove import memory
from verifier.prove.comparison import Comparison, Gap
from verifier.prove.state import lanes_on
from verifier.prove.trace import Happening, Trace
from verifier.prove.undefined import plainly_undefined
from verifier.terms import FALSE, TRUE, Term, both, either, mask_bit, without
from verifier.terms.assuming import implies, possible, under
from verifier.terms.node import VARYING


class Observer:
    """`within` leaves out the waves that an unrolled run did not finish."""

    def __init__(self, pair: Pair, comparison: Comparison, within: Term = TRUE) -> None:
        self.pair = pair
        self.comparison = comparison
        self.within = within
        # Before si-fix-sgpr-copies a scalar operand may hold a value for each active lane.
        self.early = "IsSSA" in pair.before.function.properties

    def check(self, before: Trace, after: Trace) -> None:
        for channel in Channel:
            ours, theirs = (
                [x for x in trace.happenings if x.event.channel is channel]
                for trace in (before, after)
            )
            self._channel(ours, theirs)

    def _channel(self, ours: list[Happening], theirs: list[Happening]) -> None:
        by_count: dict[Term, list[int]] = {}
        for index, other in enumerate(theirs):
            by_count.setdefault(other.earlier, []).append(index)
        matched = [FALSE] * len(theirs)
        for position, happening in enumerate(ours):
            self.comparison.asker.solver.check_time()
            same = by_count.get(happening.earlier, [])
            rest = self._match(happening, happening.when, theirs, same, matched)
            if possible(rest):
                near = sorted(set(range(len(theirs))) - set(same), key=lambda x: abs(x - position))
                rest = self._match(happening, rest, theirs, near, matched)
            if possible(rest) and not self.comparison.agree(rest, FALSE, self.within):
                what = f"not shown that AFTER has a match for {happening.step.instruction.opcode}"
                raise Gap(what + " of BEFORE", happening.step, (rest, FALSE, self.within))
        for other, covered in zip(theirs, matched, strict=True):
            if not self.comparison.agree(covered, either(covered, other.when), self.within):
                what = f"not shown that BEFORE has a match for {other.step.instruction.opcode}"
                raise Gap(what, other.step, (covered, other.when, self.within))

    def _match(
        self,
        ours: Happening,
        rest: Term,
        theirs: list[Happening],
        candidates: list[int],
        matched: list[Term],
    ) -> Term:
        """Compare an event with those that take its place. Returns the waves still unmatched."""
        equality = self.comparison.equality
        rest = both(rest, self.within)
        for index in candidates:
            other = theirs[index]
            if other.event.kind != ours.event.kind or matched[index] is other.when:
                continue
            whole = equality.agree(ours.when, other.when, self.within)
            overlap = rest if whole else both(rest, other.when)
            if not possible(overlap) or not equality.agree(ours.earlier, other.earlier, overlap):
                continue
            self._compare(ours, other, overlap)
            complete = whole and rest is both(ours.when, self.within)
            matched[index] = other.when if complete else either(matched[index], overlap)
            rest = without(rest, overlap)
            if not possible(rest):
                break
        return rest

    def _compare(self, ours: Happening, theirs: Happening, when: Term) -> None:
        comparison, opcode = self.comparison, theirs.step.instruction.opcode
        goal = (ours.active, theirs.active, when)
        if (ours.event.sees_exec or ours.event.needs_lanes) and not comparison.agree(*goal):
            raise Gap(f"not shown that EXEC is the same at {opcode}", theirs.step, goal)
        lanes = lanes_on(when, ours.active)
        given = {operand.label: operand.value for operand in theirs.operands}
        for label, value, masked in ours.operands:
            care = lanes if masked else when
            if label not in given:
                if not plainly_undefined(under(value, care)):
                    raise Gap(f"{opcode} lacks {label}", theirs.step)
                continue
            if self.early and (value.flags | given[label].flags) & VARYING:
                care = lanes
            goal = (TRUE, theirs.active, lanes)
            narrower = masked and given[label].flags & VARYING and not implies(lanes, theirs.active)
            if narrower and not comparison.agree(*goal):
                raise Gap(f"not shown that the same lanes reach {opcode}", theirs.step, goal)
            if not comparison.refines(value, given[label], care):
                what = f"not shown that {label} of {opcode} is the same"
                raise Gap(what, theirs.step, (value, given[label], care))
        self._memories(ours, theirs, when)
        if theirs.cells is not None:
            self._duties(ours, theirs, when)

    def _memories(self, ours: Happening, theirs: Happening, when: Term) -> None:
        stores, opcode = self.comparison.stores, theirs.step.instruction.opcode
        owned = (self.pair.before.stack.owns, self.pair.after.stack.owns)

        def dead(place: memory.Place) -> bool:
            return place.space is Space.SCRATCH and any(x(place.base, place.offset) for x in owned)

        if ours.memories.keys() != theirs.memories.keys():
            raise Gap(f"{opcode} orders other kinds of memory than in BEFORE", theirs.step)
        for cell, contents in ours.memories.items():
            ignore = dead if cell == memory.SCRATCH and ours.event.returns else None
            stores.mismatch = None
            if not stores.same(contents, theirs.memories[cell], when, ignore):
                what = f"not shown that {cell[1:]} memory is the same at {opcode}"
                raise Gap(what, theirs.step, stores.mismatch)

    def _duties(self, ours: Happening, theirs: Happening, when: Term) -> None:
        assert theirs.cells is not None
        pair, comparison = self.pair, self.comparison
        entry = mask_bit(*[pair.after.initial(x) for x in EXEC_CELLS[: pair.after.wave_size // 32]])
        for duty in pair.duties:
            owed = pair.after.initial(duty.cell)
            care = without(when, entry) if duty.inactive_only else when
            now = under(theirs.cells.get(duty.cell, owed), care)
            if comparison.equality.exactly(owed, now, care, solving=True):
                continue
            if not pair.establishes and ours.cells is not None:
                earlier = under(ours.cells.get(duty.cell, owed), care)
                if earlier is not owed and comparison.refines(earlier, now, care):
                    continue
            what = pair.doubt or f"not shown that {duty.cell} is preserved for the caller"
            raise Gap(what, theirs.step, (owed, now, care))
