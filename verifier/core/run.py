"""A symbolic run of a whole function: blocks in order, and each loop once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import chain

from verifier.core.exits import Exit
from verifier.core.invariant import Iteration, Oracle, Rewrite
from verifier.core.iteration import Header
from verifier.core.memory import Bytes
from verifier.core.state import State
from verifier.core.steps import Align, StepOutputs, Stepper
from verifier.core.summary import code_of, summary_of
from verifier.core.trace import Descriptor, MemoryAccess, Stall, TraceEvent, Trap
from verifier.core.waterfall import own_values
from verifier.errors import Undecided
from verifier.flow.regions import regions
from verifier.program.program import Program, Step
from verifier.terms import FALSE, TRUE, Term, both, either, some
from verifier.terms.assuming import possible, simplify


@dataclass(frozen=True, slots=True, eq=False)
class Trace:
    """All that one run shows. Only this package makes one."""

    program: Program
    events: Sequence[TraceEvent]
    accesses: Sequence[MemoryAccess]
    stalls: Sequence[Stall]
    loops: Sequence[Iteration]  # outer ones first
    renewed: Mapping[Term, int]  # the loops that had begun when each undefined value was made
    descriptors: Mapping[Descriptor, tuple[Term, Step]]
    assumptions: tuple[str, ...]
    unfinished: Term  # when unrolling: the waves that need more iterations
    lender: object  # the kernel that showed some of its values equal to BEFORE's, if any did
    traps: Sequence[Trap]
    left_open: Set[Term]
    frozen: Mapping[Term, Term]
    # For the search alone:
    fetched: Mapping[Bytes | Term, Mapping[Term, None]]
    results: Set[Term]
    undefined: Mapping[str, int]
    computed: Sequence[StepOutputs]


def trace_of(
    stepper: Stepper,
    loops: Sequence[Iteration] = (),
    unfinished: Term = FALSE,
    lender: object = None,
) -> Trace:
    return Trace(
        stepper.state.program, tuple(stepper.events), tuple(stepper.accesses),
        tuple(stepper.stalls), tuple(loops), stepper.renewed, stepper.descriptors,
        tuple(stepper.assumptions), unfinished, lender, tuple(stepper.traps), stepper.left_open,
        stepper.frozen, stepper.fetched, stepper.results, stepper.undefined, stepper.computed or (),
    )  # fmt: skip


class Executor:
    def __init__(
        self, program: Program, oracle: Oracle, align: Align | None, relax: Rewrite | None
    ) -> None:
        if not program.cfg.reducible:
            raise Undecided("the control flow is irreducible")
        self.program = program
        self.oracle = oracle
        self.state = State(program, oracle.temporaries)
        self.stepper = Stepper(self.state, oracle.family, oracle.reach, align, relax)
        self.stepper.computed = [] if oracle.keeps_values else None
        self.loops: list[Iteration] = []
        self.unfinished = FALSE
        self.edges = {program.cfg.order[0]: TRUE}

    def run(self) -> None:
        self._blocks(None, None)
        if any(path is not FALSE for path in self.edges.values()):
            raise Undecided("a branch goes to a block that is not among the listed successors")

    def _blocks(self, header: int | None, loop: Iteration | None) -> None:
        """Depth first, and arms by the age of their conditions, whatever the blocks are called.

        So both versions guard their writes in one order, even if blocks were split or moved.
        """
        cfg = self.program.cfg
        following, waits_for = regions(cfg)[header]
        waits = dict(waits_for)
        ready = [cfg.order[0] if header is None else header]
        while ready:
            block = ready.pop()
            path = self.edges.pop(block, FALSE)
            if possible(path):
                self.oracle.check_time()
                if block == header or block not in cfg.loops:
                    self.stepper.loop = loop.head.number if loop else None
                    self.stepper.block(self.program.blocks[block], path, self.edges)
                elif self.oracle.unroll:
                    self._unroll(block, path)
                else:
                    self._loop(block, path, loop)
            targets = following.get(block, ())
            for target in targets:
                waits[target] -= 1
            freed = [target for target in targets if not waits[target]]
            ready += sorted(freed, key=lambda target: -self.edges.get(target, FALSE).id)

    def _unroll(self, header: int, path: Term) -> None:
        for _ in range(self.oracle.unroll):
            self.edges[header] = path
            self._blocks(header, None)
            path = self.edges.pop(header, FALSE)
        self.unfinished = either(self.unfinished, path)

    def _iteration(self, block: int, path: Term, parent: Iteration | None) -> Header:
        """Run the body until the oracle is content with its invariant."""
        state, stepper, code = self.state, self.stepper, code_of(self.program)
        body = self.program.cfg.loops[block].blocks
        written = set(chain.from_iterable([summary_of(code[x]).written for x in body]))
        state.include(written)
        fresh = (written & state.temporaries).difference(state.values)
        rewind, slots, index = stepper.checkpoint(), len(stepper.slots_written), len(self.loops)
        while True:
            state.enter(path)
            head = self.oracle.enter(block, parent.head.number if parent else None, path)
            old = {x: state.values.get(x) for x in written.difference(head.carried, fresh)}
            header = Header(block, head, parent, state, self.oracle)
            stepper.begun |= header.loop.flags
            # A loop round this one must know of all that the header overwrote.
            opened = [x for x in head.carried if x not in written and x not in state.exec]
            stepper.slots_written += [(x, header.before[x]) for x in opened]
            self.loops.append(header.loop)
            self.edges = {block: header.loop.path}
            self._blocks(block, header.loop)
            spilled = dict(stepper.slots_written[slots:])
            self.loops[index] = header.close(self.edges.pop(block, FALSE), [*old, *spilled])
            if self.oracle.accept(header.loop, state.values):
                return header
            rewind()
            state.forget(chain(fresh, old))
            state.values.update({x: value for x, value in old.items() if value is not None})
            state.values.update(header.before)
            del self.loops[index:]

    def _loop(self, block: int, path: Term, parent: Iteration | None) -> None:
        stepper, waiting, index = self.stepper, self.edges, len(self.loops)
        events, first = len(stepper.events), len(stepper.accesses)
        header = self._iteration(block, path, parent)
        loop, rewrite = header.loop, None
        if not loop.head.alone:
            stepper.stalls.append(Stall(path, loop.head.number))
        elif len(stepper.events) > events:
            raise Undecided("a waterfall loop with a call or an atomic is new or gone")
        else:
            rewrite = own_values(loop)
            self.loops[index] = loop._replace(ends=rewrite is not None)
        exits, self.edges = self.edges, waiting
        way_out = Exit(header, rewrite)
        way_out.leave(list(exits.values()))
        inside, leaves = stepper.accesses[first:], some(exits.values())
        stepper.accesses[first:] = [x if x.store else way_out.restated(x, leaves) for x in inside]
        for target, condition in exits.items():
            taken = both(path, simplify(condition, leaves))
            self.edges[target] = either(self.edges.get(target, FALSE), taken)
