"""An early end of the program as an edge of the CFG, which is what a late pass makes of it.

A loop that holds a kill then has one more exit, and needs no treatment of its own.
"""

from __future__ import annotations

from dataclasses import replace

from verifier.isa.wholewave import KILLS
from verifier.lift.mir.steps import Blocks
from verifier.lift.mir.survey import survey
from verifier.mir.model import Block, Function
from verifier.program.effect import Effect
from verifier.terms import TRUE

_MAY_END = KILLS | {"SI_EARLY_TERMINATE_SCC0", "ENDPGM_TRAP"}


def with_exit_blocks(function: Function, blocks: Blocks) -> tuple[Function, Blocks]:
    """The function with a block for each conditional end, and the steps that jump there."""
    if not survey(function).has(_MAY_END):
        return function, blocks
    layout = [replace(block, successors=list(block.successors)) for block in function.blocks]
    made = {number: list(steps) for number, steps in blocks.items()}
    number = max(block.number for block in layout)
    for block in layout[:]:
        for index, step in enumerate(blocks.get(block.number, ())):
            event = step.effect.event
            if event is None or not event.ends or event.when is TRUE:
                continue
            number += 1
            jump = replace(step.effect, event=None, jump=(event.when, number))
            made[block.number][index] = step.with_effect(jump)
            made[number] = [step.with_effect(Effect(event=replace(event, when=TRUE)))]
            block.successors.append(number)
            layout.append(Block(number, line=step.line))
    return replace(function, blocks=layout), made
