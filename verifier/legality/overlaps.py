"""Sources that lie partly within an early-clobber result.

A part of a source may be undefined, and the allocator then rightly reuses that part. Kill flags may
be missing, so a part counts only if the block shows that its value is meant for this instruction.
"""

from __future__ import annotations

from collections.abc import Iterable

from verifier.mir.model import Block, Instruction, Reg
from verifier.target import registers

_UNDEFINING = ("IMPLICIT_DEF", "KILL", "BUNDLE")
_MATRIX = ("V_WMMA_", "V_SWMMAC_", "V_MFMA_", "V_SMFMAC_")  # their sources are used many times


def live_overlaps(block: Block, index: int, operands: Iterable[int]) -> tuple[int, ...]:
    """Those operands of an instruction whose overlapping part holds a value."""
    instruction = block.instructions[index]
    results = (x for x in instruction.registers() if x.is_def and not x.implicit)
    written = {unit for x in results for unit in registers.units(x.name)}
    sources = ((n, instruction.operands[n]) for n in operands)
    return tuple(
        n
        for n, source in sources
        if isinstance(source, Reg)
        and any(_is_live(block, index, x) for x in written & set(registers.units(source.name)))
    )


def _is_live(block: Block, index: int, unit: str) -> bool:
    reused = block.instructions[index].opcode.startswith(_MATRIX)
    for earlier in reversed(block.instructions[:index]):
        named = _naming(earlier, unit)
        if defs := [x for x in named if x.is_def]:
            explicit = any(not (x.implicit or x.dead) for x in defs)
            return explicit and earlier.opcode not in _UNDEFINING
        if named and (not reused or any(x.killed for x in named)):
            return False
    return any(
        block.livein_masks.get(name, -1) >> 2 * registers.units(name).index(unit) & 3
        for name in block.liveins
        if unit in registers.units(name)
    )


def _naming(instruction: Instruction, unit: str) -> list[Reg]:
    return [x for x in instruction.registers() if unit in registers.units(x.name) and not x.debug]
