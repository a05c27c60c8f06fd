"""Undoes the turn that tail merging gives a loop.

When the code before a loop and the end of its body are merged, the merged block becomes the header,
and the loop's rounds no longer line up with those of the other version. Giving the edges that enter
the loop a copy of the header restores them. A copy of a block changes no run, so which headers are
copied is only a guess.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from verifier.flow.cfg import Loop, structure
from verifier.program.program import Pair, Program, Step
from verifier.prove.summary import Code, code_of

_OPENING = 3  # effects by which a header is recognised
_MOST_COPIES = 64


def with_peeled_headers(pair: Pair) -> Pair | None:
    """None if no header of one version occurs more often in the other."""
    if not all(structure(x.function).loops for x in (pair.before, pair.after)):
        return None
    before, after = _peeled_like(pair.before, pair.after), _peeled_like(pair.after, pair.before)
    if before is pair.before and after is pair.after:
        return None
    return replace(pair, before=before, after=after)


def _peeled_like(program: Program, other: Program) -> Program:
    for _ in range(_MOST_COPIES):
        loop = _merged_loop(program, other)
        if loop is None:
            break
        program = _peeled(program, loop)
    return program


def _merged_loop(program: Program, other: Program) -> Loop | None:
    shape, code = structure(program.function), code_of(program)
    openings = {
        header: tuple([x for x in code[header][:_OPENING] if x.jump is None])
        for header, loop in shape.loops.items()
        if header != shape.order[0] and len(loop.blocks.intersection(shape.successors[header])) == 1
    }
    wanted = set(openings.values()) - {()}
    ours, theirs = _occurrences(program, wanted), _occurrences(other, wanted)
    return next((shape.loops[h] for h, x in openings.items() if theirs[x] > ours[x]), None)


def _occurrences(program: Program, wanted: set[Code]) -> Counter[Code]:
    firsts = {opening[0] for opening in wanted}
    return Counter(
        code[start : start + length]
        for code in code_of(program).values()
        for start, effect in enumerate(code)
        if effect in firsts
        for length in range(1, min(_OPENING, len(code) - start) + 1)
    )


def _peeled(program: Program, loop: Loop) -> Program:
    header, layout = loop.header, program.function.blocks
    copy = 1 + max(block.number for block in layout)

    def redirected(step: Step) -> Step:
        jump = step.effect.jump
        if jump is None or jump[1] != header:
            return step
        return step._replace(effect=replace(step.effect, jump=(jump[0], copy)))

    blocks, listed = dict(program.blocks), []
    for block in layout:
        if header in block.successors and block.number not in loop.blocks:
            if block.number in blocks:
                blocks[block.number] = [redirected(step) for step in blocks[block.number]]
            successors = [copy if to == header else to for to in block.successors]
            block = replace(block, successors=successors)
        listed.append(block)
    blocks[copy] = blocks[header]
    listed += [replace(block, number=copy) for block in layout if block.number == header]
    return replace(program, function=replace(program.function, blocks=listed), blocks=blocks)
