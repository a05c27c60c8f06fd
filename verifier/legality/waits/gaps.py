"""Where a point of BEFORE lies in AFTER, as far as memory can tell.

An *anchor* is an instruction whose order with a wait or a fence can matter, and a *gap* lies
between two anchors of a block. Within its gap a wait may move, merge or split.
"""

from __future__ import annotations

from collections import Counter
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

from verifier.legality.waits.operations import Hardware, MemoryKind
from verifier.legality.waits.steps import WaitRole, WaitStep, assembly_results, step_of
from verifier.mir.model import Function

_UNANCHORED = (WaitRole.WAIT, WaitRole.PADDING, WaitRole.FREE_VGPRS)


class Gaps(NamedTuple):
    """One block. Gap N ends at anchor N, and the last one at the block's end."""

    anchors: list[str]  # their opcodes
    ends: list[int]  # the index at which each gap ends
    waits: list[tuple[int, WaitStep]]  # with their gaps
    fences: list[tuple[int, WaitStep]]

    def start(self, gap: int) -> int:
        return self.ends[gap - 1] + 1 if gap else 0


def gaps_of(function: Function, hardware: Hardware, cache_controls: bool) -> dict[int, Gaps]:
    """`cache_controls` says whether write-backs and invalidates are anchors."""
    blocks = {
        block.number: [step_of(instruction, hardware) for instruction in block.instructions]
        for block in function.blocks
    }
    hidden = (s for steps in blocks.values() for s in steps if s.role is WaitRole.ASSEMBLY)
    loaded = frozenset[str]().union(*map(assembly_results, hidden))
    return {number: _gaps(steps, loaded, cache_controls) for number, steps in blocks.items()}


def _gaps(steps: list[WaitStep], loaded: frozenset[str], cache_controls: bool) -> Gaps:
    gaps = Gaps([], [], [], [])
    for index, step in enumerate(steps):
        role = step.role
        if role is WaitRole.WAIT:
            gaps.waits.append((len(gaps.anchors), step))
        elif step.instruction.opcode == "ATOMIC_FENCE":
            gaps.fences.append((len(gaps.anchors), step))
        elif role in _UNANCHORED or (not cache_controls and is_cache_control(step)):
            continue
        elif step.operations or role is not WaitRole.OTHER or not loaded.isdisjoint(step.touches):
            gaps.anchors.append("return" if role is WaitRole.RETURN else step.instruction.opcode)
            gaps.ends.append(index)
    gaps.ends.append(len(steps))
    return gaps


def is_cache_control(step: WaitStep) -> bool:
    return step.role is WaitRole.INVALIDATE or any(
        operation.space is MemoryKind.WRITE_BACK for operation in step.operations
    )


def paired_blocks(old: dict[int, Gaps], new: dict[int, Gaps]) -> dict[int, int]:
    """Each block's new number. Late passes renumber and add blocks, and keep their order."""
    before, after = (
        {n: (*g.anchors, *((gap, step.waits) for gap, step in g.waits)) for n, g in blocks.items()}
        for blocks in (old, new)
    )
    first, second = list(before), list(after)
    by_layout = dict(zip(first, second, strict=False))
    if len(first) != len(second):
        runs = SequenceMatcher(None, [*before.values()], [*after.values()]).get_opcodes()
        by_layout = {
            a: b for _, i, j, k, m in runs for a, b in zip(first[i:j], second[k:m], strict=False)
        }

    def likeness(pairs: dict[int, int]) -> int:
        return sum(
            (before[a] == after[b]) + (old[a].anchors == new[b].anchors) for a, b in pairs.items()
        )

    return max({number: number for number in old if number in new}, by_layout, key=likeness)


def counterparts(old: Gaps, new: Gaps) -> list[tuple[int, int]] | None:
    """For each gap of a block, two gaps of its new version. None if that lacks an anchor.

    The first comes after all anchors that used to precede, and the second before all that used to
    follow. The first is the lower where anchors were added, and the higher where one moved across.
    """
    if old.anchors == new.anchors:
        return [(gap, gap) for gap in range(len(old.ends))]
    where = {name: at for at, name in enumerate(_numbered(new.anchors))}
    moved = [where.get(name, -1) for name in _numbered(old.anchors)]
    if -1 in moved:
        return None
    latest = accumulate(moved, max, initial=-1)
    earliest = list(accumulate(reversed(moved), min, initial=len(new.anchors)))[::-1]
    return [(last + 1, first) for first, last in zip(earliest, latest, strict=True)]


def _numbered(names: list[str]) -> list[tuple[str, int]]:
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        numbered.append((name, seen[name]))
        seen[name] += 1
    return numbered
