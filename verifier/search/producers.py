"""Which location of BEFORE's loop a location of AFTER's stands for, once registers are renamed.

Coalescing and allocation keep a loop's operations in their order, and add or remove only copies.
So two locations correspond if the same operation, by its count, gives each its next value.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable

from verifier.core.summary import READING
from verifier.program.location import Location
from verifier.program.program import Program
from verifier.terms import Term
from verifier.terms.node import memoized_briefly


def counterparts(
    before: Program,
    header: int,
    known: Iterable[Location],
    after: Program,
    own_header: int,
    wanted: Iterable[Location],
) -> dict[Location, Location]:
    """One of the `known` locations for as many of the `wanted` as can be told."""
    ours, theirs = _producers(before, header), _producers(after, own_header)
    by_producer = {ours[x]: x for x in known if x in ours}
    return {x: by_producer[theirs[x]] for x in wanted if theirs.get(x) in by_producer}


@memoized_briefly
def _producers(program: Program, header: int) -> dict[Location, Hashable]:
    """As if every block of the loop ran, in order."""
    body, counts = program.cfg.loops[header].blocks, Counter[Term]()
    found: dict[Location, Hashable] = {}
    for block in filter(body.__contains__, program.cfg.order):
        for step in program.blocks[block]:
            effect = step.effect
            read = {x: words[0] for x, mode, words in effect.reads if mode in READING}
            made = []
            for location, value, _ in effect.writes:
                if value in read:
                    made.append((location, found.get(read[value], read[value])))
                else:
                    counts[value] += 1
                    made.append((location, (value, counts[value])))
            found.update(made)
    # What is copied from the top of the iteration is known by its own source's producer.
    return {x: (found.get(y),) if isinstance(y, Location) else y for x, y in found.items()}
