"""When a simulation block by block is worth trying, and when it should give up."""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain

from verifier.core.blocks import Simulation, changed_blocks
from verifier.core.kernel import FREE
from verifier.core.trace import Unproved
from verifier.program.location import EXEC, PHYSICAL, Location
from verifier.program.pair import Pair
from verifier.search.matching import MatchingTactic
from verifier.search.oracle import REACH
from verifier.search.relaxation import relaxation
from verifier.terms import TRUE, Term

_CHANGED_SHARE = 0.3


def changed_share(pair: Pair) -> float | None:
    """Of AFTER's steps, those in blocks that changed. None if the blocks are not BEFORE's."""
    changed, blocks = changed_blocks(pair), pair.after.blocks
    if changed is None:
        return None
    return sum(len(blocks[number]) for number in changed) / sum(map(len, blocks.values()))


class BlockSearch:
    """The core's `BlockOracle`."""

    relaxation = staticmethod(relaxation)

    def __init__(self, simulation: Simulation, tactics: Callable[[], MatchingTactic]) -> None:
        self.simulation = simulation
        self.reach = REACH
        self._tactics = tactics

    def worthwhile(self) -> bool:
        """Not if most of a function without loops changed, or values go between other blocks."""
        simulation, pair = self.simulation, self.simulation.pair
        plain = not (pair.before.cfg.loops or pair.after.cfg.loops) and pair.after.cfg.reducible
        if plain and (changed_share(pair) or 0) > _CHANGED_SHARE:
            return False
        changes = [(simulation.ours[n], simulation.theirs[n]) for n in simulation.changed]
        one_sided = chain.from_iterable(old.written ^ new.written for old, new in changes)
        moved = simulation.read.intersection(one_sided)
        moved = moved.union(*(new.exposed - old.exposed - new.written for old, new in changes))
        return all(x.storage is PHYSICAL or x in simulation.private for x in moved)

    def tactic(self) -> MatchingTactic:
        self._latest = self._tactics()
        self._latest.budget.check()
        return self._latest

    def compare(self, block: int, location: Location, loose: bool, a: Term, b: Term) -> bool:
        """A difference that later blocks seem to need would only spread."""
        needed = not loose and self._seems_needed(block, location)
        same = self._latest.holds(a, b, TRUE, FREE, solving=needed)
        if needed and not same:
            raise Unproved(f"{location} differs between blocks")
        return same

    def _seems_needed(self, block: int, location: Location) -> bool:
        if location.storage is not PHYSICAL or location in EXEC:
            return True
        declared = self.simulation.pair.after.declared_live
        return any(location in declared(to) for to in self.simulation.theirs[block].targets)
