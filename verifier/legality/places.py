"""Where an instruction stands, for reports."""

from __future__ import annotations

from verifier.mir.model import Block, Function
from verifier.mir.printer import format_instruction
from verifier.results import Place


def place_of(function: Function, block: Block, index: int) -> Place:
    instruction = block.instructions[index]
    line = block.lines[index] if index < len(block.lines) else 0
    text = instruction.text or format_instruction(instruction, function.classes)
    return Place(function.file, line, text)
