"""Liveness of any hashable kind of storage: what some path reads before it writes it.

The caller says what a read and a write are. A write that may keep part of the old value, as one
under EXEC does, must not be given as a definition.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from collections.abc import Set as AbstractSet
from operator import or_
from typing import TypeVar

from verifier.flow import dataflow

Storage = TypeVar("Storage", bound=Hashable)


def summarize(
    steps: Iterable[tuple[Iterable[Storage], Iterable[Storage]]],
) -> tuple[set[Storage], set[Storage]]:
    """A block's upward-exposed uses and definitions, from what each step reads and then writes."""
    uses: set[Storage] = set()
    definitions: set[Storage] = set()
    for reads, writes in steps:
        uses.update([storage for storage in reads if storage not in definitions])
        definitions.update(writes)
    return uses, definitions


def live_in(
    successors: dataflow.Edges,
    uses: Mapping[int, AbstractSet[Storage]],
    definitions: Mapping[int, AbstractSet[Storage]],
) -> dict[int, frozenset[Storage]]:
    """What is live at the top of each block, given its upward-exposed uses and its definitions.

    A PHI's operand is a use at the bottom of the block that it comes from.
    """
    live: dict[int, frozenset[Storage]] = {}

    def transfer(block: int, below: frozenset[Storage]) -> frozenset[Storage]:
        live[block] = below.difference(definitions[block]).union(uses[block])
        return live[block]

    nothing: frozenset[Storage] = frozenset()
    dataflow.backward(successors, dict.fromkeys(successors, nothing), transfer, or_)
    return {block: live[block] for block in successors}


def live_out(successors: Iterable[int], live: Mapping[int, AbstractSet[Storage]]) -> set[Storage]:
    """What is live at the bottom of a block with these successors, given `live_in`'s answer."""
    return set[Storage]().union(*(live[block] for block in successors))
