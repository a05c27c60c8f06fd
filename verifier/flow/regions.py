"""A function, or a loop's body, as an acyclic graph in which each inner loop is one node."""

from __future__ import annotations

from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from verifier.flow.cfg import Structure


class Acyclic(NamedTuple):
    """Nodes go by their block, or by their loop's header."""

    following: dict[int, list[int]]
    waits_for: Counter[int]


@lru_cache(maxsize=64)
def regions(shape: Structure) -> dict[int | None, Acyclic]:
    """By loop header, with None for the whole function. Back edges and exits are left out."""
    found: dict[int | None, Acyclic] = {x: Acyclic({}, Counter()) for x in (None, *shape.loops)}
    for block in shape.order:
        for target in shape.successors[block]:
            inner = shape.loop_of[target]
            home = shape.loops[target].parent if target in shape.loops else inner
            if target in shape.loops and block in shape.loops[target].blocks:
                continue
            node, around = block, shape.loop_of[block]
            while around != home and around is not None:
                node, around = around, shape.loops[around].parent
            targets = found[home].following.setdefault(node, [])
            if target not in targets:
                targets.append(target)
                found[home].waits_for[target] += 1
    return found
