"""A symbolic run of a whole function: blocks in order, and each loop once or unrolled."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from verifier.errors import Undecided
from verifier.flow.cfg import structure
from verifier.program.effect import Effect
from verifier.program.program import Program
from verifier.prove.exits import Exit
from verifier.prove.guesses import LoopGuess, Motion, Round, own_flag
from verifier.prove.induction import Adopt, Induction
from verifier.prove.liveness import loop_cells
from verifier.prove.outline import outlines
from verifier.prove.steps import Align, Stepper
from verifier.prove.trace import Trace
from verifier.prove.waterfall import own_values
from verifier.terms import FALSE, TRUE, Term, both, either, some
from verifier.terms.assuming import possible, simplify

_MOST_RESHAPINGS = 40
_LANE_BRANCHES = ("SI_LOOP", "SI_WATERFALL_LOOP", "S_CBRANCH_EXECNZ", "S_CBRANCH_EXECZ")


@dataclass(frozen=True)
class Manner:
    """How one attempt at a proof runs both versions."""

    unroll: int = 0  # run loops this many rounds, in place of induction
    shared_undefined: bool = True
    all_live: bool = False
    steady: bool = False  # guess that all lanes leave a loop together, whatever its branches are
    halves: bool = False  # carry the two halves of each word round loops apart
    waterfalls: bool = False  # summarise them, and pair only the other loops
    keep_values: bool = False
    marked: frozenset[Effect] = frozenset()  # with value flags, and equal to some without


@dataclass
class Guide:
    """What BEFORE's run tells AFTER's."""

    align: Align
    partner: Callable[[Round, list[Round]], Round | None]  # given the loops so far
    adopt: Adopt


@dataclass(eq=False)
class Outcome:
    trace: Trace
    rounds: list[Round] = field(default_factory=list)


def looks_like_waterfall(program: Program, blocks: frozenset[int]) -> bool:
    opcodes = [step.instruction.opcode for block in blocks for step in program.blocks[block]]
    reads_lane = any(opcode.startswith("V_READFIRSTLANE") for opcode in opcodes)
    return len(blocks) <= 3 and reads_lane and any("SAVEEXEC" in opcode for opcode in opcodes)


class Runner:
    def __init__(
        self,
        program: Program,
        manner: Manner,
        guesses: dict[int, LoopGuess],
        guide: Guide | None,
        check_time: Callable[[], None],
    ) -> None:
        self.program = program
        self.manner = manner
        self.guesses = guesses
        self.guide = guide
        self.check_time = check_time
        self.shape = structure(program.function)
        if not self.shape.reducible:
            raise Undecided("the control flow is irreducible")
        owner = "" if manner.shared_undefined or guide is None else "after"
        self.stepper = Stepper(program, owner, guide.align if guide else None)
        self.stepper.trace.computed = [] if manner.keep_values else None
        self.stepper.marked = manner.marked
        self.outcome = Outcome(self.stepper.trace)
        self.edges: dict[int, Term] = {}
        if self.shape.loops and not manner.unroll:
            cells = loop_cells(program, self.shape).values()
            self.stepper.state.leftover = frozenset().union(*(x.temporaries for x in cells))

    def run(self) -> Outcome:
        self.edges[self.shape.order[0]] = TRUE
        self._blocks(None, None)
        if any(path is not FALSE for path in self.edges.values()):
            raise Undecided("a branch goes to a block that is not among the listed successors")
        return self.outcome

    def _blocks(self, header: int | None, loop: Round | None) -> None:
        """Depth first, and arms by the age of their conditions, whatever the blocks are called.

        So both versions guard their writes in one order, even if blocks were split or moved.
        """
        following, waits_for = outlines(self.shape)[header]
        waits = dict(waits_for)
        ready = [self.shape.order[0] if header is None else header]
        while ready:
            block = ready.pop()
            path = self.edges.pop(block, FALSE)
            if possible(path):
                self.check_time()
                if block == header or block not in self.shape.loops:
                    self.stepper.block(self.program.blocks[block], path, self.edges)
                elif self.manner.unroll:
                    self._unroll(block, path)
                else:
                    self._loop(block, path, loop)
            targets = following.get(block, ())
            for target in targets:
                waits[target] -= 1
            freed = [target for target in targets if not waits[target]]
            ready += sorted(freed, key=lambda target: -self.edges.get(target, FALSE).id)

    def _unroll(self, header: int, path: Term) -> None:
        for _ in range(self.manner.unroll):
            self.edges[header] = path
            self._blocks(header, None)
            path = self.edges.pop(header, FALSE)
        trace = self.outcome.trace
        trace.unfinished = either(trace.unfinished, path)

    def _first_guess(self, body: frozenset[int]) -> LoopGuess:
        """Lanes probably leave one by one if a branch on EXEC decides whether to go on."""
        for block in () if self.manner.steady else body:
            if set(self.shape.successors[block]).difference(body):
                opcodes = (step.instruction.opcode for step in self.program.blocks[block])
                if any(opcode in _LANE_BRANCHES for opcode in opcodes):
                    return LoopGuess(Motion.SHRINKING)
        return LoopGuess(Motion.STEADY)

    def _begin(self, header: int, path: Term, parent: Round | None) -> Round:
        body, state = self.shape.loops[header].blocks, self.stepper.state
        state.enter(path)
        guess = self.guesses.get(header) or self._first_guess(body)
        loop = Round(header, 0, parent, 0, guess, path, state.active)
        loop.alone = self.manner.waterfalls and looks_like_waterfall(self.program, body)
        if self.guide is not None and not loop.alone:
            loop.partner = self.guide.partner(loop, self.outcome.rounds)
        if loop.partner is not None:
            loop.index = loop.partner.index
            if header not in self.guesses and not self.manner.all_live:
                loop.guess = loop.partner.guess.copy()
            loop.guess.motion = max(loop.guess.motion, loop.partner.guess.motion)
            loop.guess.inhabited &= loop.partner.guess.inhabited
        else:
            # Three series: BEFORE's loops, its waterfalls, and AFTER's loops without a partner.
            series = 2 if self.guide is not None else int(loop.alone)
            loop.index = (
                3 * sum(other.index % 3 == series for other in self.outcome.rounds) + series
            )
        self.guesses[header] = loop.guess
        loop.flags = own_flag(loop) | (parent.flags if parent else 0)
        self.outcome.rounds.append(loop)
        return loop

    def _round(self, header: int, path: Term, parent: Round | None) -> Induction:
        stepper = self.stepper
        loop = self._begin(header, path, parent)
        cells = loop_cells(self.program, self.shape)[header]
        induction = Induction(loop, stepper.state, self.program, cells, stepper.trace)
        induction.all_live, induction.halves = self.manner.all_live, self.manner.halves
        if self.guide is not None and loop.partner is not None:
            induction.adopt = self.guide.adopt
        slots = len(stepper.slots_written)
        self.edges = {header: induction.open()}
        self._blocks(header, loop)
        induction.close(self.edges.pop(header, FALSE), stepper.slots_written[slots:])
        return induction

    def _loop(self, header: int, path: Term, parent: Round | None) -> None:
        stepper, waiting, rounds = self.stepper, self.edges, self.outcome.rounds
        mark, earlier = stepper.mark(), len(rounds)
        for _ in range(_MOST_RESHAPINGS):
            induction = self._round(header, path, parent)
            if not induction.loop.upgrades:
                break
            for change in induction.loop.upgrades:
                change()
            stepper.rewind(mark)
            induction.undo()
            del rounds[earlier:]
        else:
            raise Undecided("the loop invariants did not settle")
        exits, self.edges = self.edges, waiting
        loop, rewrite = induction.loop, None
        if loop.alone and not loop.downgrades:
            if len(stepper.trace.happenings) > mark.happenings:
                raise Undecided("a waterfall loop with a call or an atomic is new or gone")
            rewrite = own_values(loop)
        way_out = Exit(induction)
        way_out.leave(list(exits.values()), rewrite)
        way_out.restate_reads(stepper.trace, mark.reads, rewrite)
        leaves = some(exits.values())
        for block, condition in exits.items():
            taken = both(path, simplify(condition, leaves))
            self.edges[block] = either(self.edges.get(block, FALSE), taken)
