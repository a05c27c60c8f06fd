"""The dataflow solver: the least fixpoint of a monotone problem over numbered blocks.

A state is any value that `==` compares. `transfer` and `join` must return their result and leave
their arguments alone, and chains of joins must be finite. There is no bottom element: a block that
nothing flows into is absent from the answer. So a "must" problem needs no universal set either;
its `join` is an intersection.

Blocks are visited in sweeps in reverse postorder, and only those whose input changed. A graph
without cycles costs one `transfer` for each block.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from heapq import heappop, heappush
from typing import TypeVar

State = TypeVar("State")
Edges = Mapping[int, Iterable[int]]  # every block, with the blocks that its edges lead to


def forward(
    successors: Edges,
    start: Mapping[int, State],
    transfer: Callable[[int, State], State],
    join: Callable[[State, State], State],
    edge: Callable[[int, int, State], State] | None = None,
) -> dict[int, State]:
    """The state at the top of each block that can be reached from a block of `start`.

    `start` gives what enters from outside, usually `{entry: state}`. `transfer(block, state)`
    gives the state at the bottom, and `edge(block, successor, state)` what crosses one edge. The
    last call of `transfer` for a block is with its final state.
    """
    order = _reverse_postorder(successors, start)
    rank = {block: n for n, block in enumerate(order)}
    states = dict(start)
    waiting = {rank[block] for block in start}
    while waiting:
        sweep = sorted(waiting)
        while sweep:
            position = heappop(sweep)
            waiting.remove(position)
            block = order[position]
            leaving = transfer(block, states[block])
            for to in successors[block]:
                state = leaving if edge is None else edge(block, to, leaving)
                if to in states:
                    state = join(states[to], state)
                    if state == states[to]:
                        continue
                states[to] = state
                if rank[to] not in waiting:
                    waiting.add(rank[to])
                    if rank[to] > position:
                        heappush(sweep, rank[to])
    return states


def backward(
    successors: Edges,
    start: Mapping[int, State],
    transfer: Callable[[int, State], State],
    join: Callable[[State, State], State],
    edge: Callable[[int, int, State], State] | None = None,
) -> dict[int, State]:
    """The state at the bottom of each block from which a block of `start` can be reached.

    `transfer` goes from the bottom of a block to its top, and `edge(block, successor, state)` from
    the top of the successor to the bottom of the block. A loop may have no way out, so `start`
    should usually hold every block.
    """
    against = edge and (lambda successor, block, state: edge(block, successor, state))
    return forward(reverse(successors), start, transfer, join, against)


def reverse(successors: Edges) -> dict[int, list[int]]:
    """The predecessors of each block."""
    predecessors: dict[int, list[int]] = {block: [] for block in successors}
    for block, targets in successors.items():
        for to in targets:
            predecessors[to].append(block)
    return predecessors


def members(mask: int) -> Iterator[int]:
    """The numbers of the set bits, for a state that keeps a set in an integer."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def _reverse_postorder(successors: Edges, roots: Iterable[int]) -> list[int]:
    finished: list[int] = []
    seen: set[int] = set()
    path: list[int] = []
    choices = [iter(roots)]
    while choices:
        for block in choices[-1]:
            if block not in seen:
                seen.add(block)
                path.append(block)
                choices.append(iter(successors[block]))
                break
        else:
            choices.pop()
            if path:
                finished.append(path.pop())
    return finished[::-1]
