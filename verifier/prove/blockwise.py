"""A proof one block at a time, for two versions with the same blocks.

The versions run in lockstep. At the top of each block they agree on memory, and on every cell but
those in the block's `loose` set, of which nothing is known. A block with the same code in both that
reads no loose cell keeps that true, and is not run at all. Any other is run from an arbitrary state
that meets it, and must give the same events, memory and branches; the cells that it leaves
different are loose in its successors. The sets grow until nothing changes.

That needs no loop invariant and no reducible graph, and costs in proportion to what a pass changed.
It cannot follow a value from one block into another, which is left to the proof of whole runs.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain

from verifier.program.effect import EXEC_CELLS, SCC
from verifier.program.program import Pair, Program
from verifier.prove.asking import Asker
from verifier.prove.claims import check_accesses, check_descriptors, check_promises, mistakable
from verifier.prove.comparison import Comparison, Gap
from verifier.prove.observations import Observer
from verifier.prove.state import MEMORIES
from verifier.prove.steps import Stepper
from verifier.prove.summary import code_of, scalars_are_uniform, summary_of
from verifier.target.registers import units
from verifier.terms import FALSE, TRUE, Term, ballot, from_condition, logic, some, var
from verifier.terms.node import UNDEFINED, VARYING

Cells = frozenset[str]
_SLOTS = ("slot:", "sslot:")


def changed_blocks(pair: Pair) -> list[int] | None:
    """None if the versions do not have the same blocks, or AFTER owes more than BEFORE."""
    ours, theirs = code_of(pair.before), code_of(pair.after)
    if pair.establishes or ours.keys() != theirs.keys() or next(iter(ours)) != next(iter(theirs)):
        return None
    return [number for number, code in theirs.items() if code != ours[number]]


class Blockwise:
    def __init__(self, pair: Pair, asker: Asker, changed: list[int]) -> None:
        self.pair = pair
        self.asker = asker
        self.programs = (pair.before, pair.after)
        self.changed = set(changed)
        self.ours, self.theirs = (
            {number: summary_of(code) for number, code in code_of(program).items()}
            for program in self.programs
        )
        summaries = [*self.theirs.values(), *(self.ours[number] for number in changed)]
        self.written = frozenset[str]().union(*(x.written for x in summaries))
        self.read = frozenset[str]().union(*(x.exposed for x in self.theirs.values()))
        self.frames = frozenset[str]().union(*(x.frames for x in self.theirs.values()))
        self.owed = frozenset(duty.cell for duty in pair.duties)
        self.assumptions = dict.fromkeys(note for x in summaries for note in x.assumptions)
        # By block: the cells that its last run used, the loose ones of them, and those it loosened.
        self.runs: dict[int, tuple[Cells, Cells, Cells]] = {}

    @cached_property
    def loose_at_entry(self) -> Cells:
        ours, theirs = self.pair.before.initial, self.pair.after.initial
        cells = self.read.union(self.owed, EXEC_CELLS)
        return frozenset(cell for cell in cells if ours(cell) is not theirs(cell))

    def identical(self) -> bool:
        """Would a whole run of BEFORE do as one of AFTER?"""
        before, after = self.programs
        if self.changed or self.loose_at_entry or before.stack is not after.stack:
            return False
        return all(before.initial(x) is after.initial(x) for x in self.written - self.read)

    def prove(self) -> tuple[str, ...]:
        """The assumptions of the proof. Raises Gap."""
        self._require_one_frame()
        if self._moves_a_def():
            raise Gap("a register is defined in another block")
        entry = next(iter(self.theirs))
        loose = dict.fromkeys(self.theirs, frozenset[str]())
        loose[entry] = self.loose_at_entry
        pending = dict.fromkeys(n for n in loose if n in self.changed or loose[n])
        while pending:
            self.asker.solver.check_time()
            number = next(iter(pending))
            del pending[number]
            if not loose[number].isdisjoint(EXEC_CELLS):
                raise Gap("EXEC differs between blocks")
            leaving = self._through(number, loose[number])
            if self.theirs[number].returns and not leaving.isdisjoint(self.owed):
                raise Gap("a register that the caller is owed differs")
            for target in self.theirs[number].targets:
                if target in loose and not leaving <= loose[target]:
                    loose[target] |= leaving
                    pending[target] = None
        return tuple(self.assumptions)

    def _require_one_frame(self) -> None:
        ours, theirs = self.pair.before.stack, self.pair.after.stack
        if ours is not theirs:
            shared = frozenset[str]().union(*(x.frames for x in self.ours.values()))
            if any(ours.address(x) is not theirs.address(x) for x in self.frames & shared):
                raise Gap("stack objects moved")
        if any(cell.startswith(_SLOTS) for cell in self.loose_at_entry):
            raise Gap("spill slots differ")

    def _moves_a_def(self) -> bool:
        """Only saves the time of a proof that would fail."""
        one_sided = (self.ours[n].written ^ self.theirs[n].written for n in self.changed)
        moved = self.read.intersection(chain.from_iterable(one_sided))
        return any(cell[0] != "$" and cell not in self._private for cell in moved)

    def _through(self, number: int, loose: Cells) -> Cells:
        summary = self.theirs[number]
        if number not in self.changed and loose.isdisjoint(summary.exposed):
            return loose - summary.replaced
        earlier = self.runs.get(number)
        if earlier is None or loose & earlier[0] != earlier[1]:
            earlier = self.runs[number] = self._run(number, loose)
        used, _, loosened = earlier
        return loose - used | loosened

    @cached_property
    def _private(self) -> Cells:
        """Virtual registers that only one block has. They are loose from the start, and stay so.

        A read across lanes may see lanes that the block did not write, so its source is left out.
        """
        blocks: Counter[str] = Counter()
        for number, summary in self.theirs.items():
            cells = summary.exposed | summary.written
            if number in self.changed:
                cells |= self.ours[number].exposed | self.ours[number].written
            blocks.update(cells)
        once = frozenset(cell for cell, count in blocks.items() if count == 1 and cell[0] == "%")
        return once.difference(*(x.read_across for x in self.theirs.values()))

    @cached_property
    def _locals(self) -> tuple[Program, Program]:
        """A block cannot tell a spill slot or the dead frame by an address from another block."""
        if not all(map(scalars_are_uniform, self.programs)):
            raise Gap("a scalar register may differ by lane")
        named = any(cell.startswith(_SLOTS) for cell in self.written | self.read)

        def local(program: Program) -> Program:
            slot = program.stack.slot if named else lambda base, offset, size=4: None
            stack = replace(program.stack, slot=slot, owns=lambda base, offset: False)
            return replace(program, stack=replace(stack, descriptors={}))

        return local(self.pair.before), local(self.pair.after)

    def _initial(self, side: int, loose: Cells, cell: str) -> Term:
        program = self.programs[side]
        if cell not in self.written and not (value := program.initial(cell)).flags & UNDEFINED:
            return value
        if cell in EXEC_CELLS:  # unlike a function, a block may start with no lane
            return ballot(logic.flag("exec at the top", VARYING), EXEC_CELLS.index(cell))
        name = (cell, side if cell in loose or cell in self._private else "at the top")
        if cell == SCC:
            return from_condition(logic.flag(name))
        return var(name, 32, VARYING if program.vector(cell) else 0)

    def _run(self, number: int, loose: Cells) -> tuple[Cells, Cells, Cells]:
        before, after = (
            replace(program, initial=partial(self._initial, side, loose))
            for side, program in enumerate(self._locals)
        )
        edges: tuple[dict[int, Term], dict[int, Term]] = ({}, {})
        ours = Stepper(before, "", None)
        ours.block(before.blocks[number], TRUE, edges[0])
        comparison = Comparison(ours.trace, self.asker, False)
        theirs = Stepper(after, "", comparison.align)
        theirs.block(after.blocks[number], TRUE, edges[1])
        for target in sorted(edges[0].keys() | edges[1].keys()):
            if not comparison.agree(edges[0].get(target, FALSE), edges[1].get(target, FALSE), TRUE):
                raise Gap("the branches differ")
        Observer(Pair(before, after), comparison).check(ours.trace, theirs.trace)
        goes_on = some(edges[0].values())
        for cell in MEMORIES if goes_on is not FALSE else ():
            if not comparison.stores.same(
                ours.state.cells[cell], theirs.state.cells[cell], goes_on
            ):
                raise Gap("memory differs")
        used = frozenset(x for x in ours.state.cells.keys() | theirs.state.cells if x[0] != "@")
        loosened = self._loosened(number, loose, used, (ours, theirs), comparison)
        for check in (check_accesses, check_promises, check_descriptors):
            check(ours.trace, theirs.trace, comparison)
        if mistakable(ours.trace, theirs.trace, comparison):
            raise Gap("a flagged value must be told from an equal one over the whole run")
        equality = comparison.equality
        if equality.chosen or (equality.took_undefined and before.function.form != "debug"):
            raise Gap("what undefined values are taken for must be judged over the whole run")
        self.assumptions.update(comparison.aliasing.used)
        return used, loose & used, loosened

    def _loosened(
        self,
        number: int,
        loose: Cells,
        used: Cells,
        runs: tuple[Stepper, Stepper],
        comparison: Comparison,
    ) -> Cells:
        """Gives up on a difference that later blocks seem to need, since it would only spread."""
        summary = self.theirs[number]
        matter = used if summary.targets else used & self.owed
        ends = [_cells_at_the_end(run) for run in runs]
        loosened = set()
        for cell in sorted(matter - self._private):
            vital = cell in EXEC_CELLS or cell in self.owed or cell.startswith(_SLOTS)
            if not vital and cell not in self.read:
                continue
            a, b = (
                end.get(cell) or run.state.initial(cell)
                for end, run in zip(ends, runs, strict=True)
            )
            if a is b:
                continue
            needed = cell not in loose and self._seems_needed(number, cell)
            if not comparison.equality.refines(a, b, TRUE, solving=needed):
                if needed or cell.startswith(_SLOTS):
                    raise Gap(f"{cell} differs between blocks")
                loosened.add(cell)
        return frozenset(loosened)

    def _seems_needed(self, number: int, cell: str) -> bool:
        if cell[0] != "$" or cell in EXEC_CELLS:
            return True
        lists = (self._live_in.get(target, ()) for target in self.theirs[number].targets)
        return any(cell in units(name) for names in lists for name in names)

    @cached_property
    def _live_in(self) -> dict[int, list[str]]:
        return {block.number: list(block.liveins) for block in self.pair.after.function.blocks}


def _cells_at_the_end(run: Stepper) -> dict[str, Term]:
    returns = [x.cells for x in run.trace.happenings if x.cells is not None]
    return returns[0] if returns else run.state.cells
