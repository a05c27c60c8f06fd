"""The obligations on what the outside sees: the same events, with the same operands and memory."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import repeat

from verifier.core.kernel import EXACT, FREE
from verifier.core.memory import bytes_of
from verifier.core.run import Trace
from verifier.core.session import Session
from verifier.core.state import lanes_on
from verifier.core.stores import without_stores
from verifier.core.trace import TraceEvent, Unproved, UnprovedPremise
from verifier.core.undefined import plainly_undefined
from verifier.program.claims import Described
from verifier.program.effect import Channel, Space
from verifier.program.location import EXEC, SCRATCH
from verifier.terms import FALSE, TRUE, Term, both, either, mask_bit, without
from verifier.terms.assuming import implies, possible, under
from verifier.terms.node import VARYING

Match = tuple[TraceEvent, TraceEvent, Term]  # of BEFORE, of AFTER, and in which waves


class EventMatcher:
    """`within` leaves out the waves that an unrolled run did not finish."""

    def __init__(self, session: Session, within: Term = TRUE) -> None:
        self.session = session
        self.pair = session.pair
        self.holds = session.kernel.holds
        self.within = within
        self.matches: list[Match] = []

    def check(self, after: Trace) -> list[Match]:
        for channel in Channel:
            ours, theirs = (
                [x for x in trace.events if x.event.channel is channel]
                for trace in (self.session.before, after)
            )
            self._channel(ours, theirs)
        return self.matches

    def _channel(self, ours: Sequence[TraceEvent], theirs: Sequence[TraceEvent]) -> None:
        matched = [FALSE] * len(theirs)
        for position, event in enumerate(ours):
            rest = both(event.when, self.within)
            for index in self.session.tactic.events(event, position, theirs):
                rest = self._match(event, rest, theirs[index], matched, index % len(theirs))
                if not possible(rest):
                    break
            if not self.holds(rest, FALSE, self.within):
                what = f"not shown that AFTER has a match for {_name(event)} of BEFORE"
                raise Unproved(what, event.step, (rest, FALSE, self.within))
        for other, covered in zip(theirs, matched, strict=True):
            if not self.holds(covered, either(covered, other.when), self.within):
                what = f"not shown that BEFORE has a match for {_name(other)}"
                raise Unproved(what, other.step, (covered, other.when, self.within))

    def _match(
        self, ours: TraceEvent, rest: Term, theirs: TraceEvent, matched: list[Term], index: int
    ) -> Term:
        """Compare an event with one that takes its place. Returns the waves still unmatched.

        After a loop its variables mean the last iteration, so both must lie in the same loops.
        """
        alike = theirs.event.kind == ours.event.kind and theirs.loop == ours.loop
        if not alike or matched[index] is theirs.when:
            return rest
        whole = self.holds(ours.when, theirs.when, self.within)
        overlap = rest if whole else both(rest, theirs.when)
        if not possible(overlap) or not self.holds(ours.earlier, theirs.earlier, overlap):
            return rest
        if not all(map(self.holds, ours.counts, theirs.counts, repeat(overlap))):
            what = f"an event may have moved across {_name(theirs)}, which need not return"
            raise UnprovedPremise(what, theirs.step)
        self._operands(ours, theirs, overlap)
        self._claims(ours, theirs)
        self._memories(ours, theirs, overlap)
        self._preserved(ours, theirs, overlap)
        self.matches.append((ours, theirs, overlap))
        complete = whole and rest is both(ours.when, self.within)
        matched[index] = theirs.when if complete else either(matched[index], overlap)
        return without(rest, overlap)

    def _operands(self, ours: TraceEvent, theirs: TraceEvent, when: Term) -> None:
        goal, name = (ours.active, theirs.active, when), _name(theirs)
        if (ours.event.sees_exec or ours.event.needs_lanes) and not self.holds(*goal):
            raise Unproved(f"not shown that EXEC is the same at {name}", theirs.step, goal)
        if lost := ours.event.declares - theirs.event.declares:
            raise Unproved(f"{name} no longer declares that {min(lost)}", theirs.step)
        lanes = lanes_on(when, ours.active)
        given = {operand.label: operand.value for operand in theirs.operands}
        for label, value, masked in ours.operands:
            where, other = lanes if masked else when, given.get(label)
            if other is None:
                if not plainly_undefined(under(value, where)):
                    raise Unproved(f"{name} lacks {label}", theirs.step)
                continue
            if self.pair.before.divergent_scalars and (value.flags | other.flags) & VARYING:
                where = lanes
            goal = (TRUE, theirs.active, lanes)
            narrower = where is lanes and not implies(lanes, theirs.active)
            if narrower and not plainly_undefined(under(value, where)) and not self.holds(*goal):
                raise Unproved(f"not shown that the same lanes reach {name}", theirs.step, goal)
            if not self.holds(value, other, where, FREE):
                what = f"not shown that {label} of {name} is the same"
                raise Unproved(what, theirs.step, (value, other, where))

    def _claims(self, ours: TraceEvent, theirs: TraceEvent) -> None:
        if ours.event.claims != theirs.event.claims:
            old, new = (Described(x.event.claims, 0, 0, 0) for x in (ours, theirs))
            if added := self.pair.facts.added(old, new, [old]):
                what = f"{_name(theirs)} claims {added}, and BEFORE does not"
                raise Unproved(what, theirs.step)

    def _memories(self, ours: TraceEvent, theirs: TraceEvent, when: Term) -> None:
        """What lies in the function's own frame is dead at its return."""
        stacks, name = (self.pair.before.stack, self.pair.after.stack), _name(theirs)

        def dead(store: Term) -> bool:
            space, base, offset, _ = bytes_of(store)
            return space is Space.SCRATCH and any(x.owns(base, offset) for x in stacks)

        if ours.memories.keys() != theirs.memories.keys():
            raise Unproved(f"{name} orders other kinds of memory than in BEFORE", theirs.step)
        for location, a in ours.memories.items():
            b = theirs.memories[location]
            if a is not b and location == SCRATCH and ours.event.returns:
                a, b = without_stores(a, dead), without_stores(b, dead)
            if not self.holds(a, b, when):
                what = f"not shown that {location} memory is the same at {name}"
                raise Unproved(what, theirs.step, (a, b, when))

    def _preserved(self, ours: TraceEvent, theirs: TraceEvent, when: Term) -> None:
        if theirs.values is None:
            return
        pair, initial = self.pair, self.pair.after.initial
        entry = mask_bit(*map(initial, EXEC[: pair.after.wave_size // 32]))
        for register in pair.preserved:
            location, owed = register.location, initial(register.location)
            where = without(when, entry) if register.inactive_only else when
            now = under(theirs.values.get(location, owed), where)
            if self.holds(owed, now, where, EXACT):
                continue
            if not pair.establishes and ours.values is not None:
                earlier = under(ours.values.get(location, owed), where)
                if earlier is not owed and self.holds(earlier, now, where, FREE):
                    continue
            what = pair.doubt or f"not shown that {location} is preserved for the caller"
            raise Unproved(what, theirs.step, (owed, now, where))


def _name(event: TraceEvent) -> str:
    return event.step.instruction.opcode
