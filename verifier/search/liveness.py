"""Which locations a loop writes, and which of them matter at its header and after it.

A location wrongly taken for dead holds an unknown value, which can only cost a proof.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from itertools import chain, filterfalse
from typing import NamedTuple

from verifier.core.summary import READING, Code, Locations, code_of, summary_of
from verifier.flow import liveness
from verifier.program.effect import Effect, Mode
from verifier.program.location import PHYSICAL, VIRTUAL, Location
from verifier.program.program import Program
from verifier.terms import LANE, ops
from verifier.terms.logic import restrict
from verifier.terms.node import memoized, memoized_briefly, occurs


class LoopLocations(NamedTuple):
    carried: tuple[Location, ...]
    live_in: Locations
    live_out: Locations
    # Also written, but by one instruction alone, for use in the same iteration and the same lanes.
    temporaries: Locations
    masks: Mapping[Location, int]  # written in the active lanes alone, with which half each is
    everywhere: Locations  # computed in all lanes whatever EXEC is, as by a matrix instruction


class _Uses(NamedTuple):
    exposed: set[Location]  # as if every write were to all lanes
    writes: list[Location]  # in order, and as often as they are written
    whole: set[Location]  # read whatever EXEC is
    masks: dict[Location, int]
    unmasked: set[Location]  # written whatever EXEC is
    computed: set[Location]  # those of them that get a new value in each lane


_WHOLE = Mode.WHOLE


@memoized
def _uses(code: Code, by_lane: bool) -> _Uses:
    found, defined = _Uses(set(), [], set(), {}, set(), set()), set[Location]()
    exposed, writes, whole = found.exposed, found.writes, found.whole
    for effect in code:
        kept = _kept_lanes(effect) if by_lane else ()
        for _, mode, words in effect.reads:
            if mode in READING and words[0] not in kept:
                for location in words:
                    if location not in defined:
                        exposed.add(location)
                if mode is _WHOLE:
                    whole.add(words[0])
        if kept:
            found.masks.update(kept)
        for location, _ in effect.clobbers:
            writes.append(location)
            defined.add(location)
        for location, value, masked in effect.writes:
            writes.append(location)
            defined.add(location)
            if not masked:
                found.unmasked.add(location)
                if value.op is ops.APPLY and LANE in value.args:
                    found.computed.add(location)
    writes.extend(sorted(summary_of(code).written - defined))
    return found


@memoized
def _kept_lanes(effect: Effect) -> dict[Location, int]:
    """The lane masks that it reads only to keep the bits of the inactive lanes."""
    masks = [x for x in effect.writes if x.value.op is ops.BALLOT]
    active = next((x.placeholder for x in effect.reads if x.mode is Mode.EXEC), None)
    if not masks or active is None:
        return {}
    old = {x.locations[0]: x.placeholder for x in effect.reads if x.mode is Mode.WHOLE}
    return {
        location: value.value
        for location, value, _ in masks
        if location in old and not occurs(old[location], [restrict(value.args[0], active)], -1)
    }


@memoized_briefly
def loop_locations(program: Program) -> dict[int, LoopLocations]:
    cfg, code = program.cfg, code_of(program)
    uses = {block: _uses(code[block], program.strict_poison) for block in cfg.order}
    exposed = {block: x.exposed for block, x in uses.items()}
    live = liveness.live_in(cfg.successors, exposed, {n: summary_of(code[n]).written for n in uses})
    # Once skip branches are gone a masked write looks like a full one; the live-in lists know.
    live = {block: held.union(program.declared_live(block)) for block, held in live.items()}
    counts = Counter(chain.from_iterable(x.writes for x in uses.values()))
    once = {x for x, count in counts.items() if count == 1 and x.storage is VIRTUAL}
    once -= {x for block in uses.values() for x in once & block.whole if program.vector(x)}
    masks = {x: half for block in uses.values() for x, half in block.masks.items()}
    result = {}
    for header, loop in cfg.loops.items():
        blocks = sorted(loop.blocks)
        exits = {to for block in blocks for to in cfg.successors[block]} - loop.blocks
        written = dict.fromkeys(chain.from_iterable(uses[block].writes for block in blocks))
        live_out = frozenset(liveness.live_out(exits, live))
        if program.strict_poison:  # a phi's input is set on each way out, for those lanes alone
            later = (exposed[block] for block in uses if block not in loop.blocks)
            live_out |= {x for read in later for x in read if x in written and counts[x] > 1}
        temporaries = frozenset(once.intersection(written)) - live[header] - live_out
        carried = tuple(filterfalse(temporaries.__contains__, written))
        unmasked = Locations().union(*(uses[block].unmasked for block in blocks))
        live_in = live[header] | _mixed([code[block] for block in blocks], unmasked)
        computed = Locations().union(*(uses[block].computed for block in blocks))
        result[header] = LoopLocations(carried, live_in, live_out, temporaries, masks, computed)
    return result


def _mixed(blocks: list[Code], unmasked: Locations) -> Locations:
    """Registers in whose inactive lanes a matrix instruction may see an earlier one's results."""
    across = Locations().union(*(summary_of(code).read_across for code in blocks))
    return frozenset(x for x in across & unmasked if x.storage is PHYSICAL)
