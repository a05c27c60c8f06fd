"""Which cells a loop writes, and which of them matter at its header and after it.

The written set must be complete. Liveness is only advice: a cell wrongly taken for dead holds an
unknown value, which can cost a proof but cannot give a wrong one.
"""

from __future__ import annotations

from collections import Counter
from itertools import chain, filterfalse
from typing import NamedTuple

from verifier.flow.cfg import Structure
from verifier.program.effect import Effect, Mode
from verifier.program.program import Program
from verifier.prove import memory
from verifier.prove.state import COUNTERS
from verifier.target.registers import units
from verifier.terms.node import cache

_READING = (Mode.ACTIVE, Mode.WHOLE, Mode.MASK)


class Uses(NamedTuple):
    reads: frozenset[str]
    writes: tuple[str, ...]
    whole: tuple[str, ...]  # read whatever EXEC is


class LoopCells(NamedTuple):
    written: tuple[str, ...]
    live_in: frozenset[str]
    live_out: frozenset[str]
    # Also written, but by one instruction alone, for use in the same round and the same lanes.
    # It is enough that these start as an unknown value and not as an undefined one.
    temporaries: frozenset[str]


_effects: dict[Effect, Uses] = cache()
_programs: dict[Program, dict[int, LoopCells]] = cache()


def uses_of(effect: Effect) -> Uses:
    found = _effects.get(effect)
    if found is None:
        reads = frozenset(cell for r in effect.reads if r.mode in _READING for cell in r.cells)
        writes = [cell for cell, _ in effect.clobbers] + [write.cell for write in effect.writes]
        spaces = [store.space for store in effect.stores]
        if effect.event is not None and not effect.event.ends:
            spaces += effect.event.memory
            writes.append(COUNTERS[effect.event.channel])
        writes += [cell for space in spaces for cell in memory.CELLS[space]]
        whole = tuple([read.cells[0] for read in effect.reads if read.mode is Mode.WHOLE])
        found = _effects[effect] = Uses(reads, tuple(writes), whole)
    return found


def loop_cells(program: Program, shape: Structure) -> dict[int, LoopCells]:
    found = _programs.get(program)
    if found is None:
        found = _programs[program] = _analyse(program, shape)
    return found


def _analyse(program: Program, shape: Structure) -> dict[int, LoopCells]:
    live: dict[int, set[str]] = {}
    written: dict[int, dict[str, None]] = {}
    all_writes: list[str] = []
    read_whole: set[str] = set()
    for block in shape.order:
        uses, defs = live.setdefault(block, set()), written.setdefault(block, {})
        for step in program.blocks[block]:
            reads, writes, whole = _effects.get(step.effect) or uses_of(step.effect)
            all_writes += writes
            read_whole.update(whole)
            for cell in reads:
                if cell not in defs:
                    uses.add(cell)
            for cell in writes:
                defs[cell] = None
    _propagate(live, written, shape)
    # Once skip branches are gone a masked write looks like a full one; the live-in lists know.
    for listed in program.function.blocks:
        if listed.number in live:
            live[listed.number].update(cell for name in listed.liveins for cell in units(name))
    once = {cell for cell, count in Counter(all_writes).items() if count == 1 and cell[0] == "%"}
    once -= {cell for cell in once & read_whole if program.vector(cell)}
    result = {}
    for header, loop in shape.loops.items():
        blocks = sorted(loop.blocks)
        exits = {to for block in blocks for to in shape.successors[block]} - loop.blocks
        cells = dict.fromkeys(chain.from_iterable(written[block] for block in blocks))
        live_out = frozenset(cell for to in exits for cell in live[to])
        temporaries = frozenset(once.intersection(cells)) - live[header] - live_out
        carried = tuple(filterfalse(temporaries.__contains__, cells))
        result[header] = LoopCells(carried, frozenset(live[header]), live_out, temporaries)
    return result


def _propagate(
    live: dict[int, set[str]], written: dict[int, dict[str, None]], shape: Structure
) -> None:
    pending = [(block, set(cells)) for block, cells in live.items() if cells]
    while pending:
        block, cells = pending.pop()
        for source in shape.predecessors[block]:
            news = cells.difference(written[source], live[source])
            if news:
                live[source] |= news
                pending.append((source, news))
