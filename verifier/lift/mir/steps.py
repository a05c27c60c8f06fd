"""Steps that still show their whole instruction, while a function is being lifted."""

from __future__ import annotations

from verifier.mir.model import Instruction
from verifier.program.program import StepOf

MirStep = StepOf[Instruction]
Blocks = dict[int, list[MirStep]]
