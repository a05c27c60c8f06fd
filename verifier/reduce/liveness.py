"""Which registers are live where, to keep the lists and flags of an edited function true.

It is the liveness that llc's verifier asks for, in which any definition ends a range.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from verifier.flow import liveness
from verifier.mir.model import Block, Function, Instruction, Reg
from verifier.target import registers

_UNTRACKED = ("$exec", "$mode", "$noreg", "$flat_scr", "$src_", "$sgpr_null", "$ttmp", "$lds_")
_PAIRS = ("$vcc", *(f"$sgpr{number}_sgpr{number + 1}" for number in range(0, 106, 2)))
_PLACEHOLDERS = ("$sp_reg", "$fp_reg", "$private_rsrc_reg")


def cells(register: Reg) -> tuple[str, ...]:
    if register.virtual:
        return (register.name,)
    if register.name.startswith(_UNTRACKED + _PLACEHOLDERS):
        return ()
    return registers.units(register.name)


def _partial(register: Reg) -> bool:
    return (bool(register.sub) and not register.undef) or register.name.endswith(("_lo16", "_hi16"))


def reads(instruction: Instruction) -> set[str]:
    return {
        cell
        for register in instruction.registers()
        if (_partial(register) if register.is_def else not (register.undef or register.debug))
        for cell in cells(register)
    }


def writes(instruction: Instruction) -> set[str]:
    return {cell for r in instruction.registers() if r.is_def for cell in cells(r)}


def backwards(block: Block, live_out: set[str]) -> Iterator[tuple[Instruction, set[str]]]:
    """The instructions from the last, each with what is live after it."""
    live = live_out
    for instruction in reversed(block.instructions):
        yield instruction, live
        live = (live - writes(instruction)) | reads(instruction)


def live_ins(function: Function) -> dict[int, frozenset[str]]:
    """A PHI's sources count as read where it stands, which errs on the side of live."""
    uses, definitions = {}, {}
    for block in function.blocks:
        steps = ((reads(item), writes(item)) for item in block.instructions)
        uses[block.number], definitions[block.number] = liveness.summarize(steps)
    return liveness.live_in({b.number: b.successors for b in function.blocks}, uses, definitions)


def physical(live: Iterable[str]) -> list[str]:
    """As a live-in list, with scalar pairs named whole: passes look lane masks up by name."""
    names = {name for name in live if name[0] == "$"}
    for pair in _PAIRS:
        if names.issuperset(registers.units(pair)):
            names = names.difference(registers.units(pair)) | {pair}
    return sorted(names, key=lambda name: (registers.bank(name), _number(name), name))


def _number(name: str) -> int:
    return (registers.family(name) or ("", -1))[1]


def with_flags(function: Function, kills: bool, deaths: bool) -> Function:
    """The function with its live-in lists, and with `killed` and `dead` where they are true."""
    live = live_ins(function)
    blocks = []
    for block in function.blocks:
        flagged = [
            _flagged(instruction, after, kills, deaths)
            for instruction, after in backwards(block, liveness.live_out(block.successors, live))
        ]
        blocks.append(
            replace(block, instructions=flagged[::-1], liveins=physical(live[block.number]))
        )
    return replace(function, blocks=blocks)


def _flagged(instruction: Instruction, live: set[str], kills: bool, deaths: bool) -> Instruction:
    operands = list(instruction.operands)
    for index, operand in enumerate(operands):
        if isinstance(operand, Reg) and cells(operand) and live.isdisjoint(cells(operand)):
            if operand.is_def:
                operands[index] = operand._replace(dead=deaths and not operand.virtual)
            elif instruction.opcode != "PHI" and not operand.undef:
                operands[index] = operand._replace(killed=kills)
    return replace(instruction, operands=tuple(operands))
