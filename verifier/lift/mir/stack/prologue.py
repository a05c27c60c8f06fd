"""What a prologue sets up: the frame and stack pointers, and an entry point's scratch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from verifier.errors import Undecided
from verifier.isa.effects import lift
from verifier.isa.lifter import Context
from verifier.isa.memory.flat import FLAT_SCRATCH
from verifier.lift.mir.stack.survey import descriptor
from verifier.mir.model import Function, Imm, Instruction, Reg
from verifier.program.effect import Effect, Mode
from verifier.target import abi, registers
from verifier.target.subtarget import Target
from verifier.terms import Term
from verifier.terms.node import PLACEHOLDER
from verifier.terms.rebuild import substitute

_ADDS = ("S_ADD_I32", "S_ADD_U32")


class Prologue(NamedTuple):
    """Amounts are as the registers count them: for the whole wave, with buffer scratch."""

    alignment: int = 0  # what the frame pointer is rounded up to, if it is
    frame_pointer: bool = False
    growth: int = 0  # what is added to the stack pointer, or in an entry point moved into it


def read(function: Function, stack_pointer: str, frame_pointer: str, fresh: bool) -> Prologue:
    """The constants that the prologue chose. `fresh` says that the stack starts empty."""
    found = Prologue()
    for instruction in function.blocks[0].instructions if function.blocks else ():
        written, amount = _sets(instruction)
        marked = fresh or "frame-setup" in instruction.flags
        if written == frame_pointer and marked:
            rounding = {"S_AND_B32": -amount & 0xFFFFFFFF, "S_ANDN2_B32": amount + 1}
            alignment = found.alignment or rounding.get(instruction.opcode, 0)
            found = found._replace(frame_pointer=True, alignment=alignment)
        elif written == stack_pointer and instruction.opcode in (
            ("S_MOV_B32",) if fresh else _ADDS
        ):
            return found._replace(growth=amount) if marked or amount > 0 else found
    return found


def floats(function: Function, frame_pointer: str) -> bool:
    """With dynamic VGPRs, an entry point's frame starts later if it runs on a compute queue."""
    return any(
        x.opcode == "S_GETREG_B32" and _sets(x)[0] == frame_pointer
        for x in function.blocks[0].instructions
    )


def _sets(instruction: Instruction) -> tuple[str, int]:
    first = instruction.operands[0] if instruction.operands else None
    if not isinstance(first, Reg) or not first.is_def:
        return "", 0
    return first.name, next((x.value for x in instruction.operands if isinstance(x, Imm)), 0)


def set_up(
    function: Function, target: Target, units: Sequence[str], initial: Callable[[str], Term]
) -> tuple[Term, ...] | None:
    """What the entry block leaves in reserved units. None if that depends on more than scalars."""
    instructions = function.blocks[0].instructions if function.blocks else []
    sets = [i for i, x in enumerate(instructions) if _may_set(x, units)]
    context = Context(
        target, abi.float_mode(function, target), scratch=descriptor(function, target)
    )
    values: dict[str, Term | None] = {}
    for instruction in instructions[: sets[-1] + 1] if sets else ():
        try:
            effect = lift(instruction, function.classes, context)
        except Undecided:
            return None
        _apply(effect, values, initial)
    words = [values[unit] if unit in values else initial(unit) for unit in units]
    known = tuple(word for word in words if word is not None)
    return known if len(known) == len(units) else None


def sets_flat_scratch(function: Function) -> bool:
    return any(_may_set(x, FLAT_SCRATCH) for x in function.blocks[0].instructions)


def _may_set(instruction: Instruction, units: Sequence[str]) -> bool:
    if instruction.opcode == "S_SETREG_B32":
        return units[0].startswith("$flat_scr")
    first = instruction.operands[0] if instruction.operands else None
    return isinstance(first, Reg) and first.is_def and registers.units(first.name)[0] in units


def _apply(effect: Effect, values: dict[str, Term | None], initial: Callable[[str], Term]) -> None:
    known: dict[Term, Term] = {}
    for placeholder, mode, locations in effect.reads:
        if mode is Mode.WHOLE and registers.bank(unit := locations[0].name) == "sgpr":
            value = values[unit] if unit in values else initial(unit)
            if value is not None:
                known[placeholder] = value
    complete = len(known) == len(effect.reads) and not effect.loads and effect.event is None
    values.update((location.name, None) for location, _ in effect.clobbers)
    for location, value, masked in effect.writes:
        values[location.name] = (
            substitute(value, known, PLACEHOLDER) if complete and not masked else None
        )
