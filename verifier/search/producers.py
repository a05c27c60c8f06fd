"""Which location of BEFORE's loop a location of AFTER's stands for, once registers are renamed.

Coalescing and allocation keep a loop's operations in their order, and add or remove only copies.
So two locations correspond if the same operation, by its count, gives each its next value.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping

from verifier.core.summary import READING
from verifier.program.location import Location, Storage
from verifier.program.program import Program
from verifier.terms import Term
from verifier.terms.node import memoized_briefly

# Each is an operation with its count, or a location as it is at the top of the iteration.
Producers = frozenset[Hashable]

_NONE = Producers()
_JOINING = (Storage.VIRTUAL, Storage.PHI)
_MOST = 32  # of one location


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
    holders: dict[Hashable, list[Location]] = {}
    for location in known:
        for producer in ours.get(location, ()):
            holders.setdefault(producer, []).append(location)
    found = {}
    for location in wanted:
        own = theirs.get(location, _NONE)
        others = {x for producer in own for x in holders.get(producer, ())}
        if others:
            found[location] = min(others, key=lambda x: (len(own ^ ours[x]), x))
    return found


@memoized_briefly
def _producers(program: Program, header: int) -> dict[Location, Producers]:
    """As if every block ran, in order. A virtual register keeps those of its other blocks."""
    body, counts = program.cfg.loops[header].blocks, Counter[Term]()
    found: dict[Location, Producers] = {}
    blocks: dict[Location, int] = {}  # of the last write of each
    for block in filter(body.__contains__, program.cfg.order):
        for step in program.blocks[block]:
            effect, made = step.effect, []
            read = {x: words[0] for x, mode, words in effect.reads if mode in READING}
            for location, value, _ in effect.writes:
                if value in read:
                    own = found.get(read[value]) or frozenset([read[value]])
                else:
                    counts[value] += 1
                    own = frozenset([(value, counts[value])])
                if blocks.get(location, block) != block and location.storage in _JOINING:
                    own = own | found[location] if len(found[location]) < _MOST else own
                made.append((location, own))
            found.update(made)
            blocks.update((location, block) for location, _ in made)
    return {x: _operations(own) or _one_iteration_back(own, found) for x, own in found.items()}


def _operations(producers: Producers) -> Producers:
    return frozenset([x for x in producers if not isinstance(x, Location)])


def _one_iteration_back(sources: Producers, found: Mapping[Location, Producers]) -> Producers:
    """For what is only copied from the top of the iteration."""
    earlier = (found.get(x, _NONE) for x in sources if isinstance(x, Location))
    return frozenset([(x,) for own in earlier for x in _operations(own)])
