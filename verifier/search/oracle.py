"""The choices of one symbolic run: a candidate invariant for each loop, reshaped as it runs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from verifier.budget import Budget
from verifier.core.invariant import (
    Defect,
    Description,
    Holder,
    Iteration,
    LoopHead,
    LoopVariable,
    Motion,
    Name,
    Part,
    Region,
    View,
)
from verifier.core.summary import code_of, summary_of
from verifier.core.undefined import plainly_undefined
from verifier.errors import Undecided
from verifier.program.location import EXEC, Location, Storage
from verifier.program.program import Program
from verifier.search.candidates import CandidateInvariant, CandidatePart, Candidates, Strategy
from verifier.search.liveness import LoopLocations, loop_locations
from verifier.search.partners import Partners, by_first_iteration
from verifier.search.views import view_of, written_lanes
from verifier.terms import Term, at, const, logic, ops
from verifier.terms.assuming import possible, under
from verifier.terms.node import LANES, MEMORY, UNDEFINED, VARYING

REACH = 48  # beyond it, the comparison sorts a run of stores out
_MOST_RESHAPINGS = 40
_FREE_RESHAPINGS = 3  # in which a vector register may still be taken for a scalar one
_LANE_BRANCHES = ("SI_LOOP", "SI_WATERFALL_LOOP", "S_CBRANCH_EXECNZ", "S_CBRANCH_EXECZ")
_IMPLICIT = (Storage.MEMORY, Storage.COUNTER)
_UNDISTURBED = frozenset[Region]()
_INACTIVE = frozenset({Region.LEFT, Region.OUTSIDE})


@dataclass(slots=True)
class _Entered:
    number: int
    candidate: CandidateInvariant
    locations: LoopLocations
    partner: Iteration | None
    renaming: Mapping[Location, Location]  # to BEFORE's names
    adopted: set[Name] = field(default_factory=set)


class LoopOracle:
    """The core's `Oracle`. With `partners` it is for AFTER, and shares BEFORE's variables."""

    def __init__(
        self,
        program: Program,
        strategy: Strategy,
        candidates: Candidates,
        partners: Partners | None,
        budget: Budget,
    ) -> None:
        self.program = program
        self.strategy = strategy
        self.candidates = candidates
        self.partners = partners
        self.budget = budget
        self.family = int(partners is not None and not strategy.shared_undefined)
        self.reach = REACH
        self.unroll = strategy.unroll
        self.keeps_values = strategy.keeps_values
        inductive = program.cfg.loops and program.cfg.reducible and not strategy.unroll
        self.locations = loop_locations(program) if inductive else {}
        self.temporaries = frozenset[Location]().union(
            *(x.temporaries for x in self.locations.values())
        )
        self._entered: dict[int, _Entered] = {}  # by header, in the order of the run
        self._reshapings: dict[int, int] = {}
        self._defined: dict[int, dict[Part, Term]] = {}  # for the next run of each loop
        self._trial: int | None = None  # the loop that is run to see how its variables pair

    def check_time(self) -> None:
        self.budget.check()

    def enter(self, header: int, parent: int | None, path: Term) -> LoopHead:
        body = self.program.cfg.loops[header].blocks
        candidate = self.candidates.get(header) or self._first_candidate(body)
        alone = self.strategy.waterfalls and _looks_like_waterfall(self.program, body)
        numbers = {x.number for x in self._entered.values()}
        partner = self.partners.loop(parent, path, numbers) if self.partners and not alone else None
        locations, renaming = self.locations[header], {}
        if partner is not None and self.partners is not None:
            number, theirs = partner.head.number, self.partners.candidates[partner.header]
            live = filter(locations.live_in.__contains__, locations.carried)
            renaming = self.partners.renaming(partner, self.program, header, live)
            if header not in self.candidates and self.program.strict_poison:
                candidate = CandidateInvariant(theirs.motion)
            elif header not in self.candidates and not self.strategy.all_live:
                candidate = theirs.renamed(renaming)
            candidate.motion = max(candidate.motion, theirs.motion)
            candidate.inhabited &= theirs.inhabited
        else:
            # Three series: BEFORE's loops, its waterfalls, and AFTER's loops without a partner.
            series = 2 if self.partners is not None else int(alone)
            number = 3 * sum(other % 3 == series for other in numbers) + series
        self.candidates[header] = candidate
        self._entered[header] = _Entered(number, candidate, locations, partner, renaming)
        if partner is not None and self._needs_trial(header, candidate):
            self._try(header)
        carried = tuple(dict.fromkeys([*locations.carried, *candidate.also_carried]))
        return LoopHead(number, candidate.motion, candidate.inhabited, alone, carried)

    def _needs_trial(self, header: int, candidate: CandidateInvariant) -> bool:
        unsure = self.strategy.apart and (self.strategy.strides or not candidate.paired)
        return unsure and self._trial in (None, header) and header not in self._defined

    def _try(self, header: int | None) -> None:
        """Under a wrong pairing no result has a twin, and looking for them costs the most."""
        assert self.partners is not None
        self._trial, self.partners.tactic.sweeps = header, header is None
        self.partners.tactic.passed_over = False

    def _first_candidate(self, body: frozenset[int]) -> CandidateInvariant:
        """Lanes probably leave one by one if a branch on EXEC decides whether to go on."""
        for block in () if self.strategy.steady else body:
            if set(self.program.cfg.successors[block]).difference(body):
                opcodes = (step.instruction.opcode for step in self.program.blocks[block])
                if any(opcode in _LANE_BRANCHES for opcode in opcodes):
                    return CandidateInvariant(Motion.SHRINKING)
        return CandidateInvariant(Motion.STEADY)

    def _is_live(self, location: Location, live: frozenset[Location]) -> bool:
        if self.strategy.all_live or location in live:
            return True
        addressed = location.is_slot and location not in self._named_slots
        return location.storage in _IMPLICIT or location in EXEC or addressed

    @cached_property
    def _named_slots(self) -> frozenset[Location]:
        """Liveness knows of these. It does not see an access by an address."""
        written = (summary_of(code).written for code in code_of(self.program).values())
        return frozenset(x for locations in written for x in locations if x.is_slot)

    def lanes(self, loop: Iteration, location: Location, old: Term) -> tuple[Iterable[int], bool]:
        """The other lanes of a register that holds spilled scalars seldom hold anything."""
        entered = self._entered[loop.header]
        lanes = entered.candidate.lanes.get(location, ())
        if old.flags & LANES and self._is_live(location, entered.locations.live_in):
            lanes = entered.candidate.lanes[location] = tuple(
                sorted(written_lanes(old).union(lanes))
            )
        return lanes, self.strategy.all_live

    def describe(self, loop: Iteration, holder: Holder, old: Term) -> Description:
        entered, location = self._entered[loop.header], holder.location
        live = holder.lane >= 0 or self._is_live(location, entered.locations.live_in)
        if location.storage in _IMPLICIT:
            view = View.BY_LANE if loop.head.alone and old.width == MEMORY else View.WHOLE
        elif holder.lane < 0 and self.program.vector(location):
            view = View.BY_LANE
        elif location in entered.locations.masks and holder not in entered.candidate.views:
            view = View(View.MASK_LOW + entered.locations.masks[location])
        elif live:
            view = entered.candidate.views.get(holder) or view_of(under(old, loop.entered))
        else:
            view = View.WHOLE
        disturbed = entered.candidate.disturbed.get(holder, _UNDISTURBED)
        if location in entered.locations.everywhere:
            disturbed = _INACTIVE
        return Description(view, live, disturbed, self.strategy.halves)

    def name(self, loop: Iteration, variable: LoopVariable) -> Name | None:
        entered, entry = self._entered[loop.header], variable.entry
        part = entered.candidate.parts.get(variable.part)
        if part is None:
            own = len(entered.candidate.parts) if self.strategy.apart else 0
            part = CandidatePart(None if entered.partner else own)
            entered.candidate.parts[variable.part] = part
        if part.invariant:
            return None
        defined = self._defined.get(loop.header, {}).get(variable.part)
        if defined is not None and part.definable:
            return Name(None, False, defined)
        if entered.partner is not None and self.partners is not None:
            late = self._reshapings.get(loop.header, 0) >= _FREE_RESHAPINGS
            location, lane = variable.part.holder
            part.was = entered.renaming.get(location) if lane < 0 else None
            adopted = self.partners.variable(entered.partner, variable, part, entered.adopted, late)
            if adopted is not None:
                return adopted
            # As a variable it would be of no use. It may be a copy that allocation has added.
            if not (part.was_invariant or self.program.strict_poison or entry.flags & UNDEFINED):
                part.invariant = part.was_invariant = True
                return None
        part.tag = part.tag or 0
        atom = entry.args[0] if entry.op is ops.BDD and len(logic.support(entry)) == 1 else entry
        uniform = entry.width > 0 and part.uniform and not entry.flags & VARYING
        return Name((part.tag, None if plainly_undefined(atom) else entry.id), uniform)

    def accept(self, loop: Iteration, now: Mapping[Location, Term]) -> bool:
        """New shapes are tried at once: until a mask is known as one, what follows is noise."""
        entered = self._entered[loop.header]
        on_trial = loop.header == self._trial
        changed = on_trial and not entered.candidate.paired and _paired_anew(loop, entered)
        changed = changed or self._reshaped(loop, entered, now) or _refined(loop, entered.candidate)
        if not (changed or (on_trial and self._ends_trial(loop, entered))):
            self._defined.pop(loop.header, None)
            self._reshapings.pop(loop.header, None)
            return True
        self._reshapings[loop.header] = tries = self._reshapings.get(loop.header, 0) + changed
        if tries >= _MOST_RESHAPINGS:
            raise Undecided("the loop invariants did not settle")
        while loop.header in self._entered:
            self._entered.popitem()
        return False

    def _ends_trial(self, loop: Iteration, entered: _Entered) -> bool:
        """True if the loop must run again."""
        partner, partners, parts = entered.partner, self.partners, entered.candidate.parts
        assert partner is not None
        assert partners is not None
        again = partners.tactic.passed_over
        self._try(None)
        from verifier.search.strides import definitions

        found = definitions(partner, loop, partners.results) if self.strategy.strides else {}
        self._defined[loop.header] = found
        return again or any(parts[part].definable for part in found)

    def _reshaped(self, loop: Iteration, entered: _Entered, now: Mapping[Location, Term]) -> bool:
        candidate, changed = entered.candidate, False
        for defect, part in loop.defects:
            if part is not None and defect is Defect.NOT_CARRIED:
                candidate.also_carried[part.holder.location], changed = None, True
            elif defect is Defect.MOTION and self.program.strict_poison:
                candidate.motion, changed = Motion(loop.head.motion + 1), True
            elif part is not None and defect is Defect.NOT_A_MASK:
                candidate.views[part.holder], changed = View.BY_LANE, True
        for x in loop.variables:
            location, lane = holder = x.part.holder
            if x.view is View.WHOLE and location.storage not in _IMPLICIT:
                value = under(now[location], loop.repeats)
                view = view_of(value if lane < 0 else under(at(value, const(lane)), loop.repeats))
                if view is not View.WHOLE:
                    candidate.views[holder], changed = view, True
        for location in loop.head.carried:
            if now[location].flags & LANES and self._is_live(location, entered.locations.live_in):
                known = candidate.lanes.get(location, ())
                if (lanes := tuple(sorted(written_lanes(now[location]).union(known)))) != known:
                    candidate.lanes[location], changed = lanes, True
        return changed

    def restate(
        self, loop: Iteration, location: Location, now: Term
    ) -> tuple[Iterable[int], bool] | None:
        if not self._is_live(location, self._entered[loop.header].locations.live_out):
            return None
        return sorted(written_lanes(now)), self.strategy.all_live

    def view_at_exit(self, now: Term) -> View:
        return View.WHOLE if now.width == MEMORY else view_of(now)


def _paired_anew(loop: Iteration, entered: _Entered) -> bool:
    """Where names say little, the first run shows which of BEFORE's variables each part is."""
    tags = by_first_iteration(entered.partner, loop) if entered.partner else {}
    entered.candidate.paired = True
    for part, tag in tags.items():
        entered.candidate.parts[part].tag = tag
    return bool(tags)


def _refined(loop: Iteration, candidate: CandidateInvariant) -> bool:
    """Find the parts that the loop leaves alone, and those that come to differ by lane."""
    changed = False
    for x in loop.variables:
        if x.name is not None and x.name.definition is None:
            part = candidate.parts[x.part]
            still = x.next in (x.value, x.entry) or not possible(x.next_lanes)
            if still and not part.was_invariant:
                part.invariant = part.was_invariant = changed = True
            elif x.name.uniform and (x.entry.flags | x.next.flags) & VARYING:
                part.uniform, changed = False, True
    return changed


def _looks_like_waterfall(program: Program, blocks: frozenset[int]) -> bool:
    opcodes = [step.instruction.opcode for block in blocks for step in program.blocks[block]]
    reads_lane = any(opcode.startswith("V_READFIRSTLANE") for opcode in opcodes)
    return len(blocks) <= 3 and reads_lane and any("SAVEEXEC" in opcode for opcode in opcodes)
