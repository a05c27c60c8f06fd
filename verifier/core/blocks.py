"""A simulation, one block at a time, for two versions with the same blocks.

The versions run in lockstep. At the top of each block they agree on memory, and on every location
but those in the block's `loose` set, of which nothing is known. A block with the same code in both
that reads no loose location keeps that true, and is not run at all. Any other is run from an
arbitrary state that meets it, and must give the same events, memory and branches; what it leaves
different is loose in its successors.

That needs no loop invariant and no reducible graph, and costs in proportion to what a pass changed.
It cannot follow a value from one block into another, which is left to the proof of whole runs.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Set
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple, Protocol

from verifier.core.invariant import Rewrite
from verifier.core.kernel import FREE
from verifier.core.obligations import discharge
from verifier.core.run import trace_of
from verifier.core.session import Session, Tactic
from verifier.core.state import State
from verifier.core.steps import Stepper
from verifier.core.summary import Locations, code_of, scalars_are_uniform, summary_of
from verifier.core.trace import Unproved
from verifier.core.undefined import shared_bits, undefined_bits
from verifier.flow import dataflow
from verifier.program.location import EXEC, GLOBAL, MEMORIES, SCC, VIRTUAL, Location, Storage
from verifier.program.pair import Pair
from verifier.program.program import Program
from verifier.terms import FALSE, TRUE, Term, ballot, from_condition, logic, some, var
from verifier.terms.node import MEMORY, UNDEFINED, VARYING
from verifier.terms.solver import Solver

_IMPLICIT = (Storage.MEMORY, Storage.COUNTER)


class BlockOracle(Protocol):
    """No answer is trusted."""

    reach: int

    def tactic(self) -> Tactic: ...

    def relaxation(self, before: Set[Term], after: Set[Term]) -> Rewrite | None:
        """Given the results of both versions: how to run BEFORE again with fewer flags."""

    def compare(self, block: int, location: Location, loose: bool, a: Term, b: Term) -> bool:
        """Is it worth showing that a block leaves the two equal? May raise Unproved to give up."""


class BlockRun(NamedTuple):
    used: Locations
    loose: Locations  # those of them that it took to be loose
    loosened: Locations


def changed_blocks(pair: Pair) -> list[int] | None:
    """None if the versions do not have the same blocks, or AFTER owes more than BEFORE."""
    ours, theirs = code_of(pair.before), code_of(pair.after)
    if pair.establishes or ours.keys() != theirs.keys() or next(iter(ours)) != next(iter(theirs)):
        return None
    changed = [number for number, code in theirs.items() if code != ours[number]]
    # Strict poison flows from block to block, and a block's run starts without any.
    return None if changed and pair.before.strict_poison else changed


class Simulation:
    def __init__(self, pair: Pair) -> None:
        changed = changed_blocks(pair)
        if changed is None:
            raise Unproved("the versions do not have the same blocks")
        self.pair = pair
        self.programs = (pair.before, pair.after)
        self.changed = frozenset(changed)
        self.ours, self.theirs = (
            {number: summary_of(code) for number, code in code_of(program).items()}
            for program in self.programs
        )
        summaries = [*self.theirs.values(), *(self.ours[number] for number in changed)]
        self.written = Locations().union(*(x.written for x in summaries))
        self.read = Locations().union(*(x.exposed for x in self.theirs.values()))
        self.owed = frozenset(x.location for x in pair.preserved)
        self._assumptions = dict.fromkeys(note for x in summaries for note in x.assumptions)
        self._chosen: list[Term] = []
        self._runs: dict[int, BlockRun] = {}

    @cached_property
    def _loose_at_entry(self) -> Locations:
        ours, theirs = self.pair.before.initial, self.pair.after.initial
        return frozenset(x for x in self.read.union(self.owed, EXEC) if ours(x) is not theirs(x))

    def identical(self) -> bool:
        """Would a whole run of BEFORE do as one of AFTER?"""
        before, after = self.programs
        if self.changed or self._loose_at_entry or before.stack is not after.stack:
            return False
        unread = (x for x in self.written - self.read if x.storage not in _IMPLICIT)
        return all(before.initial(x) is after.initial(x) for x in unread)

    def check(
        self, oracle: BlockOracle, solver: Solver
    ) -> tuple[tuple[str, ...], tuple[Term, ...]]:
        """The assumptions that it took, and the undefined terms that it chose."""
        self._require_one_frame()
        self._runs.clear()
        start = dict.fromkeys(self.changed, Locations())
        start[next(iter(self.theirs))] = self._loose_at_entry
        if self.changed or self._loose_at_entry:
            successors = {n: summary.targets for n, summary in self.theirs.items()}
            dataflow.forward(
                successors, start, partial(self._through, oracle, solver), Locations.union
            )
        return tuple(self._assumptions), tuple(self._chosen)

    def _require_one_frame(self) -> None:
        ours, theirs = self.pair.before.stack, self.pair.after.stack
        if ours is not theirs:
            old, new = ({x for y in z.values() for x in y.frames} for z in (self.ours, self.theirs))
            if any(ours.address(x) is not theirs.address(x) for x in old & new):
                raise Unproved("stack objects moved")
        if any(location.is_slot for location in self._loose_at_entry):
            raise Unproved("spill slots differ")

    def _through(
        self, oracle: BlockOracle, solver: Solver, number: int, loose: Locations
    ) -> Locations:
        summary = self.theirs[number]
        if not loose.isdisjoint(EXEC):
            raise Unproved("EXEC differs between blocks")
        if number not in self.changed and loose.isdisjoint(summary.exposed):
            leaving = loose - summary.replaced
        else:
            run = self._runs.get(number)
            if run is None or loose & run.used != run.loose:
                run = self._runs[number] = self._run(oracle, solver, number, loose)
            leaving = loose - run.used | run.loosened
        if summary.returns and not leaving.isdisjoint(self.owed):
            raise Unproved("a register that the caller is owed differs")
        return leaving

    @cached_property
    def private(self) -> Locations:
        """Virtual registers that only one block has. They are loose from the start, and stay so.

        A read across lanes may see lanes that the block did not write, so its source is left out.
        """
        blocks: Counter[Location] = Counter()
        for number, summary in self.theirs.items():
            named = summary.exposed | summary.written
            if number in self.changed:
                named |= self.ours[number].exposed | self.ours[number].written
            blocks.update(named)
        once = frozenset(x for x, count in blocks.items() if count == 1 and x.storage is VIRTUAL)
        return once.difference(*(x.read_across for x in self.theirs.values()))

    @cached_property
    def _locals(self) -> tuple[Program, Program]:
        """A block cannot tell a spill slot or the dead frame by an address from another block."""
        if not all(map(scalars_are_uniform, self.programs)):
            raise Unproved("a scalar register may differ by lane")
        named = any(location.is_slot for location in self.written | self.read)

        def local(program: Program) -> Program:
            slot = program.stack.slot if named else lambda base, offset, size=4: None
            stack = replace(program.stack, slot=slot, owns=lambda base, offset: False)
            return replace(program, stack=replace(stack, descriptors={}))

        return local(self.pair.before), local(self.pair.after)

    def _initial(self, side: int, loose: Locations, location: Location) -> Term:
        program = self.programs[side]
        fixed = location not in self.written and not location.is_slot
        if fixed and not (value := program.initial(location)).flags & UNDEFINED:
            return value
        if location in EXEC:  # unlike a function, a block may start with no lane
            return ballot(logic.flag("exec at the top", VARYING), EXEC.index(location))
        name = (location, side if location in loose or location in self.private else "at the top")
        if location == SCC:
            return from_condition(logic.flag(name))
        return var(name, 32, VARYING if program.vector(location) else 0)

    def _run(
        self,
        oracle: BlockOracle,
        solver: Solver,
        number: int,
        loose: Locations,
        relax: Rewrite | None = None,
    ) -> BlockRun:
        before, after = (
            replace(program, initial=partial(self._initial, side, loose))
            for side, program in enumerate(self._locals)
        )
        edges: tuple[dict[int, Term], dict[int, Term]] = ({}, {})
        ours = Stepper(_at_the_top(before), 0, oracle.reach, None, relax)
        ours.block(before.blocks[number], TRUE, edges[0])
        session = Session(
            Pair(before, after, self.pair.facts), trace_of(ours), solver, oracle.tactic()
        )
        theirs = Stepper(_at_the_top(after), 0, oracle.reach, session.align, None)
        theirs.block(after.blocks[number], TRUE, edges[1])
        if relax is None and (relax := oracle.relaxation(ours.results, theirs.results)):
            return self._run(oracle, solver, number, loose, relax)
        holds, goes_on = session.kernel.holds, some(edges[0].values())
        for target in sorted(edges[0].keys() | edges[1].keys()):
            if not holds(edges[0].get(target, FALSE), edges[1].get(target, FALSE), TRUE):
                raise Unproved("the branches differ")
        for location in MEMORIES:
            if not holds(ours.state.values[location], theirs.state.values[location], goes_on):
                raise Unproved("memory differs")
        touched = ours.state.touched() | theirs.state.touched()
        used = frozenset(x for x in touched if x.storage not in _IMPLICIT)
        loosened = self._loosened(oracle, session, number, used, loose, (ours.state, theirs.state))
        self._assumptions.update(dict.fromkeys(discharge(session, trace_of(theirs))))
        if session.kernel.bound:
            raise Unproved("what undefined values are taken for must be judged over the whole run")
        self._chosen += session.kernel.chosen
        return BlockRun(used, loose & used, loosened)

    def _loosened(
        self,
        oracle: BlockOracle,
        session: Session,
        number: int,
        used: Locations,
        loose: Locations,
        ends: tuple[State, State],
    ) -> Locations:
        matter = used if self.theirs[number].targets else used & self.owed
        named = sorted(matter - self.private)
        live = [x for x in named if x in self.read or x in EXEC or x in self.owed or x.is_slot]
        undefined = {x: y for x in (*live, *MEMORIES) if (y := ends[0].get(x)).flags & UNDEFINED}
        loosened, shared = set(), None
        for x in live:
            a, b = (end.get(x) for end in ends)
            if a is b:
                continue
            # A later block may combine two values that hold the same undefined bits.
            shared = shared_bits(undefined.values()) if shared is None else shared
            alone = not any(shared.get(y, 0) & bits for y, bits in undefined_bits(a).items())
            tried = alone and oracle.compare(number, x, x in loose, a, b)
            if tried and session.kernel.holds(a, b, TRUE, FREE):
                continue
            if x.is_slot:
                raise Unproved(f"{x} differs between blocks")
            loosened.add(x)
        return frozenset(loosened)


def _at_the_top(program: Program) -> State:
    """Earlier blocks may have written memory, behind the scalar cache's back too."""
    state = State(program, frozenset())
    state.values[GLOBAL] = var((GLOBAL, "at the top"), MEMORY)
    return state
