"""The two ways to a Proof, and the two changes that a proof may first make to its inputs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from verifier.core.blocks import BlockOracle, Simulation
from verifier.core.obligations import discharge
from verifier.core.run import Trace
from verifier.core.session import Session
from verifier.core.trace import Unproved
from verifier.flow.cfg import structure_of
from verifier.program.pair import Pair
from verifier.program.program import Program, Step
from verifier.terms import FALSE, Term
from verifier.terms.solver import Solver

_SEAL = object()


@dataclass(frozen=True, slots=True)
class Proof:
    pair: Pair
    assumptions: tuple[str, ...]
    chosen: tuple[Term, ...]  # BEFORE's undefined terms that were taken for something defined
    seal: object = field(repr=False, default=None)

    def __post_init__(self) -> None:
        if self.seal is not _SEAL:
            raise TypeError("only the core makes a proof")
        if self.pair.fault is not None:
            raise Unproved(self.pair.fault)


def prove_runs(session: Session) -> Proof:
    """From a run of each version. Raises Unproved."""
    pair, before, after = session.pair, session.before, session.after
    if after is None or before.program is not pair.before or before.lender is not None:
        raise Unproved("the runs are not those of this pair")
    if before.unfinished is not FALSE or after.unfinished is not FALSE:
        raise Unproved("a loop was only unrolled")
    return Proof(pair, discharge(session, after), session.kernel.chosen, _SEAL)


def prove_blocks(simulation: Simulation, oracle: BlockOracle, solver: Solver) -> Proof:
    """Block by block. Raises Unproved."""
    return Proof(simulation.pair, *simulation.check(oracle, solver), _SEAL)


def carried_over(run: Trace, simulation: Simulation) -> Trace | None:
    """BEFORE's run as one of AFTER, if they have the same code and inputs."""
    pair = simulation.pair
    same = run.program is pair.before and simulation.identical()
    return replace(run, program=pair.after) if same else None


class Peeled:
    """A pair with copies of some blocks, for some of the edges into them. That changes no run."""

    def __init__(self, pair: Pair) -> None:
        self._original = self._pair = pair

    @property
    def pair(self) -> Pair:
        return self._pair

    def copy(self, of_after: bool, block: int, sources: frozenset[int]) -> None:
        pair = self._pair
        if of_after:
            self._pair = replace(pair, after=_with_copy(pair.after, block, sources))
        else:
            self._pair = replace(pair, before=_with_copy(pair.before, block, sources))

    def restored(self, proof: Proof) -> Proof:
        if proof.pair is not self._pair:
            raise Unproved("the proof is of another pair")
        return replace(proof, pair=self._original)


def _with_copy(program: Program, block: int, sources: frozenset[int]) -> Program:
    copy = 1 + max(program.blocks)

    def redirected(step: Step) -> Step:
        jump = step.effect.jump
        if jump is None or jump[1] != block:
            return step
        return step.with_effect(replace(step.effect, jump=(jump[0], copy)))

    blocks = {
        n: tuple(map(redirected, x)) if n in sources else x for n, x in program.blocks.items()
    }
    blocks[copy] = program.blocks[block]
    old: Mapping[int, tuple[int, ...]] = program.cfg.successors
    shape = [
        (n, tuple([copy if x == block and n in sources else x for x in old[n]]))
        for n in program.blocks
    ]
    live = program.declared_live
    return replace(
        program,
        blocks=blocks,
        cfg=structure_of((*shape, (copy, old[block]))),
        declared_live=lambda number: live(block if number == copy else number),
    )
