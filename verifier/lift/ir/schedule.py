"""The order in which a wave runs the blocks of any reducible CFG, with lanes meeting at each join.

A block runs once all that may lead to it have, for the lanes that wait at it. A loop is one node of
the region round it, so the lanes that leave it wait until the last has left. Each node comes with
those that it dominates, all of which are skipped if no lane reaches it.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from verifier.errors import Undecided
from verifier.flow.cfg import Shape, Structure, structure_of
from verifier.flow.regions import regions

_OUT = -1  # where the lanes go that leave a region or begin its next iteration


class Visit(NamedTuple):
    block: int
    body: Visit | None  # of a loop: the visit of its header
    every_lane: bool  # all lanes of the node above come here
    below: tuple[Visit, ...]

    def blocks(self) -> Iterator[int]:
        pending = [self]
        while pending:
            visit = pending.pop()
            pending += reversed(visit.below)
            if visit.body is None:
                yield visit.block
            else:
                pending.append(visit.body)


@lru_cache(maxsize=256)
def schedule(shape: Shape, ranks: tuple[float, ...] | None = None) -> Visit:
    """Of two blocks that could run next, the one of lower rank does, or else of lower number."""
    cfg = structure_of(shape)
    if not cfg.reducible:
        raise Undecided("the control flow is irreducible")
    return _region(cfg, None, dict(enumerate(ranks or ())))


def _region(cfg: Structure, header: int | None, ranks: Mapping[int, float]) -> Visit:
    root = cfg.order[0] if header is None else header
    following = regions(cfg)[header].following
    if not following:
        return Visit(root, None, True, ())
    import networkx as nx

    graph: nx.DiGraph[int] = nx.DiGraph([(x, to) for x in following for to in following[x]])
    order = list(nx.lexicographical_topological_sort(graph, lambda x: (ranks.get(x, 0), x)))
    above = nx.immediate_dominators(graph, root)
    graph.add_edges_from([(x, _OUT) for x in order if _leaves(cfg, header, x) or not graph[x]])
    behind = nx.immediate_dominators(graph.reverse(copy=False), _OUT)
    below: dict[int, list[Visit]] = {node: [] for node in order}
    for node in reversed(order[1:]):
        body = _region(cfg, node, ranks) if node in cfg.loops else None
        visit = Visit(node, body, behind[above[node]] == node, tuple(reversed(below[node])))
        below[above[node]].append(visit)
    return Visit(root, None, True, tuple(reversed(below[root])))


def _leaves(cfg: Structure, header: int | None, node: int) -> bool:
    if header is None:
        return False
    blocks = cfg.loops[node].blocks if node in cfg.loops and node != header else (node,)
    inside = cfg.loops[header].blocks
    return any(to == header or to not in inside for x in blocks for to in cfg.successors[x])
