"""Which cells a loop writes, and which of them matter at its header and after it.

The written set must be complete. Liveness is only advice: a cell wrongly taken for dead holds an
unknown value, which can cost a proof but cannot give a wrong one.
"""

from __future__ import annotations

from typing import NamedTuple

from verifier.flow.cfg import Structure
from verifier.prove import memory
from verifier.prove.state import COUNTERS
from verifier.semantics.effect import Effect, Mode
from verifier.semantics.program import Program
from verifier.target.registers import units
from verifier.terms.node import cache

_READING = (Mode.ACTIVE, Mode.WHOLE, Mode.MASK)


class LoopCells(NamedTuple):
    written: tuple[str, ...]
    live_in: frozenset[str]
    live_out: frozenset[str]


_effects: dict[Effect, tuple[frozenset[str], tuple[str, ...]]] = cache()
_programs: dict[Program, dict[int, LoopCells]] = cache()


def reads_and_writes(effect: Effect) -> tuple[frozenset[str], tuple[str, ...]]:
    found = _effects.get(effect)
    if found is None:
        reads = frozenset(cell for r in effect.reads if r.mode in _READING for cell in r.cells)
        writes = [cell for cell, _ in effect.clobbers] + [write.cell for write in effect.writes]
        spaces = [store.space for store in effect.stores]
        if effect.event is not None and not effect.event.ends:
            spaces += effect.event.memory
            writes.append(COUNTERS[effect.event.channel])
        writes += [cell for space in spaces for cell in memory.CELLS[space]]
        found = _effects[effect] = (reads, tuple(writes))
    return found


def loop_cells(program: Program, shape: Structure) -> dict[int, LoopCells]:
    found = _programs.get(program)
    if found is None:
        found = _programs[program] = _analyse(program, shape)
    return found


def _analyse(program: Program, shape: Structure) -> dict[int, LoopCells]:
    live: dict[int, set[str]] = {}
    written: dict[int, dict[str, None]] = {}
    for block in shape.order:
        uses, defs = live.setdefault(block, set()), written.setdefault(block, {})
        for step in program.blocks[block]:
            reads, writes = reads_and_writes(step.effect)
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
    result = {}
    for header, loop in shape.loops.items():
        blocks = sorted(loop.blocks)
        exits = {to for block in blocks for to in shape.successors[block]} - loop.blocks
        cells = tuple({cell: None for block in blocks for cell in written[block]})
        live_out = frozenset(cell for to in exits for cell in live[to])
        result[header] = LoopCells(cells, frozenset(live[header]), live_out)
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
