"""The control-flow graph: dominators, natural loops and an order to run the blocks in.

Most passes leave the graph alone, so the analysis is cached by its shape. A function of one block
is answered without importing networkx, which would be a fifth of the time a small pair takes.
"""

from __future__ import annotations

import heapq
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import networkx as nx

    from verifier.mir.model import Function

# Each block with its successors, the entry first.
Shape = tuple[tuple[int, tuple[int, ...]], ...]


@dataclass(frozen=True, slots=True)
class Loop:
    """A natural loop. `blocks` includes those of inner loops; `parent` is a header."""

    header: int
    blocks: frozenset[int]
    parent: int | None


@dataclass(frozen=True, slots=True, eq=False)
class Structure:
    """What is known of the reachable blocks. Unreachable ones appear nowhere in it."""

    order: tuple[int, ...]  # forward edges go forwards; each loop is contiguous, header first
    predecessors: Mapping[int, tuple[int, ...]]
    successors: Mapping[int, tuple[int, ...]]
    idom: Mapping[int, int]  # the entry maps to itself
    reducible: bool
    loops: dict[int, Loop]  # outer loops come before the loops inside them
    loop_of: dict[int, int | None]  # the header of the innermost loop
    spans: Mapping[int, range]  # a block's subtree, in a preorder of the dominator tree

    def dominates(self, first: int, second: int) -> bool:
        """Does every path from the entry to `second` pass `first`? A block dominates itself."""
        return self.spans[second].start in self.spans[first]

    def loops_around(self, block: int) -> list[Loop]:
        """The loops that hold a block, innermost first."""
        found = []
        header = self.loop_of[block]
        while header is not None:
            found.append(self.loops[header])
            header = self.loops[header].parent
        return found


def graph(function: Function) -> nx.DiGraph[int]:
    """A fresh graph over the numbers of all blocks, reachable or not."""
    return _graph(_shape(function))


def structure(function: Function) -> Structure:
    return structure_of(_shape(function))


def _shape(function: Function) -> Shape:
    return tuple([(block.number, tuple(block.successors)) for block in function.blocks])


def _graph(shape: Shape) -> nx.DiGraph[int]:
    import networkx as nx

    result: nx.DiGraph[int] = nx.DiGraph()
    result.add_nodes_from(block for block, _ in shape)
    # Sorted, so that inverting a branch changes nothing that is derived from a search.
    result.add_edges_from((block, to) for block, successors in shape for to in sorted(successors))
    return result


@lru_cache(maxsize=256)
def structure_of(shape: Shape) -> Structure:
    """The answer is shared between callers, who must not change it."""
    if not shape:
        return Structure((), {}, {}, {}, True, {}, {}, {})
    entry = shape[0][0]
    if not shape[0][1]:
        alone: dict[int, tuple[int, ...]] = {entry: ()}
        return Structure(
            (entry,), alone, alone, {entry: entry}, True, {}, {entry: None}, {entry: range(1)}
        )
    return _analyse_graph(shape, entry)


def _analyse_graph(shape: Shape, entry: int) -> Structure:
    import networkx as nx

    cfg = _graph(shape)
    finished = {block: n for n, block in enumerate(nx.dfs_postorder_nodes(cfg, entry))}
    cfg.remove_nodes_from([block for block, _ in shape if block not in finished])
    idom = {**nx.immediate_dominators(cfg, entry), entry: entry}
    spans = _dominator_spans(idom, list(finished))
    retreating = {(a, b) for a, b in cfg.edges if finished[a] <= finished[b]}
    back = {(a, b) for a, b in retreating if spans[a].start in spans[b]}
    predecessors = {block: tuple(sorted(cfg.pred[block])) for block in cfg}
    successors = {block: tuple(dict.fromkeys(to)) for block, to in shape if block in finished}
    loops, loop_of = _natural_loops(predecessors, back)
    cfg.remove_edges_from(retreating)
    order = _loop_order(cfg, entry, loops, loop_of)
    return Structure(
        order, predecessors, successors, idom, back == retreating, loops, loop_of, spans
    )


def _dominator_spans(idom: Mapping[int, int], postorder: list[int]) -> dict[int, range]:
    """Number the dominator tree. In a postorder of the CFG, a block precedes its dominators."""
    size = dict.fromkeys(postorder, 1)
    for block in postorder[:-1]:
        size[idom[block]] += size[block]
    entry = postorder[-1]
    spans = {entry: range(size[entry])}
    free = {entry: 1}
    for block in reversed(postorder[:-1]):
        start = free[idom[block]]
        free[idom[block]] += size[block]
        spans[block] = range(start, start + size[block])
        free[block] = start + 1
    return spans


def _natural_loops(
    predecessors: Mapping[int, tuple[int, ...]], back: set[tuple[int, int]]
) -> tuple[dict[int, Loop], dict[int, int | None]]:
    bodies: dict[int, set[int]] = {}
    for latch, header in sorted(back):
        body = bodies.setdefault(header, {header})
        pending = [latch]
        while pending:
            block = pending.pop()
            if block not in body:
                body.add(block)
                pending.extend(predecessors[block])
    loops: dict[int, Loop] = {}
    loop_of: dict[int, int | None] = dict.fromkeys(predecessors)
    for header in sorted(bodies, key=lambda header: (-len(bodies[header]), header)):
        loops[header] = Loop(header, frozenset(bodies[header]), loop_of[header])
        loop_of.update(dict.fromkeys(bodies[header], header))
    return loops, loop_of


def _loop_order(
    forward: nx.DiGraph[int], entry: int, loops: dict[int, Loop], loop_of: dict[int, int | None]
) -> tuple[int, ...]:
    """A topological order that finishes a loop once it has entered it; low numbers first."""
    waiting = {block: len(forward.pred[block]) for block in forward}
    ready: dict[int | None, list[int]] = {None: [entry], **{header: [] for header in loops}}
    entered: list[int | None] = [None]
    order = []
    while entered:
        if not ready[entered[-1]]:
            entered.pop()
            continue
        block = heapq.heappop(ready[entered[-1]])
        order.append(block)
        if block in loops:
            entered.append(block)
        for to in forward.succ[block]:
            waiting[to] -= 1
            if not waiting[to]:
                heapq.heappush(ready[loops[to].parent if to in loops else loop_of[to]], to)
    return tuple(order)
