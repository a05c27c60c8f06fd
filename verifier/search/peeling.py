"""Undoes the turn that tail merging gives a loop.

When the code before a loop and the end of its body are merged, the merged block becomes the header,
and the loop's iterations no longer line up with those of the other version. Giving the edges that
enter the loop a copy of the header restores them.
"""

from __future__ import annotations

from collections import Counter

from verifier.core.proof import Peeled
from verifier.core.summary import Code, code_of
from verifier.flow.cfg import Loop
from verifier.program.pair import Pair
from verifier.program.program import Program

_OPENING = 3  # effects by which a header is recognised
_MOST_COPIES = 64


def with_peeled_headers(pair: Pair) -> Peeled | None:
    """None if no header of one version occurs more often in the other."""
    if not (pair.before.cfg.loops and pair.after.cfg.loops):
        return None
    peeled = Peeled(pair)
    for of_after, other in ((False, pair.after), (True, pair.before)):
        for _ in range(_MOST_COPIES):
            program = peeled.pair.after if of_after else peeled.pair.before
            if (loop := _merged_loop(program, other)) is None:
                break
            entering = frozenset(program.cfg.predecessors[loop.header]) - loop.blocks
            peeled.copy(of_after, loop.header, entering)
    return None if peeled.pair is pair else peeled


def _merged_loop(program: Program, other: Program) -> Loop | None:
    cfg, code = program.cfg, code_of(program)
    openings = {
        header: tuple([x for x in code[header][:_OPENING] if x.jump is None])
        for header, loop in cfg.loops.items()
        if header != cfg.order[0] and len(loop.blocks.intersection(cfg.successors[header])) == 1
    }
    wanted = set(openings.values()) - {()}
    ours, theirs = _occurrences(program, wanted), _occurrences(other, wanted)
    return next((cfg.loops[h] for h, x in openings.items() if theirs[x] > ours[x]), None)


def _occurrences(program: Program, wanted: set[Code]) -> Counter[Code]:
    firsts = {opening[0] for opening in wanted}
    return Counter(
        code[start : start + length]
        for code in code_of(program).values()
        for start, effect in enumerate(code)
        if effect in firsts
        for length in range(1, min(_OPENING, len(code) - start) + 1)
    )
