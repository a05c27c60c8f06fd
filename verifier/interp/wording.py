"""What a reader needs beside a counterexample: the kernel's own names for its inputs, and the
habits of the hardware that the instructions where it parts depend on. Neither decides anything."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from verifier.mir.model import Function, Imm, Instruction, level_of
from verifier.results import Counterexample, Level, Place
from verifier.target import registers
from verifier.target.kernel_inputs import KernelInputs, kernel_inputs
from verifier.target.subtarget import Target

_Immediates = dict[str, int]  # by the operand's name


class _Quirk(NamedTuple):
    opcodes: str
    fact: str
    applies: Callable[[_Immediates, Target], bool] = lambda immediates, target: True


_QUIRKS = (
    _Quirk(
        r"V_(LSHL|LSHR|ASHR)REV_.*_dpp.*",
        "before gfx11, DPP shuffles src1 of a reversed shift, not src0 (LLVM pull request 216835)",
        lambda _, target: target.generation < 11,
    ),
    _Quirk(
        r"V_(SUBREV_(U|CO)|SUBBREV).*_dpp.*",
        "DPP shuffles src1 of a reversed integer subtraction, not src0 (LLVM pull request 216835)",
    ),
    _Quirk(
        r"V_(?!MOV).*_dpp.*",
        "without bound_ctrl, a lane whose DPP source is missing or inactive is not written at "
        "all: nothing is computed from `old`",
        lambda immediates, _: immediates.get("bound_ctrl") == 0,
    ),
    _Quirk(
        r"V_BFE_[IU]32.*",
        "V_BFE takes its offset and width modulo 32, so a width of 32 gives 0",
        lambda immediates, _: max(immediates.get("src1", 0), immediates.get("src2", 0)) > 31,
    ),
    _Quirk(
        r"S_MOV_B64",
        "a 32-bit literal in a B64 operand is zero-extended, whatever sign MIR prints",
        lambda immediates, _: immediates.get("src0", 0) < -16,
    ),
    _Quirk(
        r"S_CMPK_.*_U32",
        "S_CMPK_*_U32 zero-extends its 16-bit immediate, also for EQ and LG",
        lambda immediates, _: bool(immediates.get("simm16", 0) & 0x8000),
    ),
    _Quirk(r"V_M(UL|AD)_.*[IU]24.*", "a 24-bit multiplication ignores the top byte of each factor"),
    _Quirk(r"S_(AND|OR)N2_(SAVE|WR)EXEC.*", "in *_SAVEEXEC, N2 inverts EXEC and N1 the source"),
    _Quirk(r"S_(ADD|SUB|ADDK)_I32", "this sets SCC on signed overflow, not on a carry"),
    _Quirk(r"V_READFIRSTLANE_B32", "V_READFIRSTLANE_B32 reads lane 0 when EXEC is 0"),
    _Quirk(r"V_(READ|WRITE)LANE_B32", "V_READLANE and V_WRITELANE ignore EXEC"),
    _Quirk(r"V_CMPX?_.*", "a vector comparison writes 0 for each inactive lane"),
    _Quirk(
        r"V_(ADD|SUB|SUBREV|MUL|MUL_LO|MIN|MAX|LSHLREV|LSHRREV|ASHRREV)_[BIUF]16_e(32|64)",
        "a 16-bit result clears the high half of its VGPR before gfx10, and keeps it from then on",
    ),
)


def explained(
    example: Counterexample, before: Function, after: Function, target: Target
) -> Counterexample:
    inputs = kernel_inputs(before.ir, target) if level_of(before, after) is Level.MACHINE else None
    names = dict(_names(inputs, example, before)) if inputs else {}
    near = (_near(before, example.parted[0]), _near(after, example.parted[1]))
    ours, theirs = (dict.fromkeys(f for x in side for f in _facts(x, target)) for side in near)
    # What holds of both versions does not tell them apart.
    facts = tuple(fact for fact in ours | theirs if (fact in ours) != (fact in theirs))
    return replace(example, names={x: names[x] for x in example.inputs if x in names}, facts=facts)


def _names(
    inputs: KernelInputs, example: Counterexample, function: Function
) -> Iterator[tuple[str, str]]:
    yield from inputs.ids.items()
    for name, first in inputs.pointers.items():
        if name != "scratch descriptor":
            yield f"$sgpr{first}", f"{name}, low word"
            yield f"$sgpr{first + 1}", f"{name}, high word"
    for number, offset in inputs.preloaded.items():
        yield f"$sgpr{number}", _word_name(inputs, offset)
    low, high = (f"$sgpr{inputs.pointers['kernarg pointer'] + half}" for half in (0, 1))
    if any(low in registers.units(name) for name in function.blocks[0].liveins):
        base = int(example.inputs.get(high, "0"), 16) << 32 | int(example.inputs.get(low, "0"), 16)
        last = inputs.arguments[-1]
        for label in example.inputs:
            word = re.fullmatch(r"global (0x\w+)", label)
            if word and 0 <= (offset := int(word[1], 16) - base) < last.offset + last.size:
                yield label, _word_name(inputs, offset)


def _word_name(inputs: KernelInputs, offset: int) -> str:
    held = [x for x in inputs.arguments if x.offset < offset + 4 and offset < x.offset + x.size]
    if len(held) != 1:
        return f"arguments {', '.join(x.name for x in held)}" if held else "padding of arguments"
    word, size = (offset - held[0].offset) // 4, held[0].size
    part = "" if size <= 4 else f", word {word}" if size > 8 else f", {('low', 'high')[word]} word"
    return f"argument {held[0].name}{part}"


def _near(function: Function, place: Place | None) -> list[Instruction]:
    """The instruction, and the last writers above it of what it reads."""
    above: list[Instruction] = []
    for block in function.blocks if place else ():
        if place and place.line in block.lines:
            *above, there = (*above, *block.instructions[: block.lines.index(place.line) + 1])
            read = {x.name for x in there.registers() if not (x.is_def or x.implicit)}
            last = {x.name: each for each in above for x in each.registers() if x.is_def}
            return [there, *(last[name] for name in sorted(read & last.keys()))]
        above += block.instructions
    return []


def _facts(instruction: Instruction, target: Target) -> Iterator[str]:
    opcode = target.opcode(instruction.opcode)
    operands = zip(opcode.operands if opcode else (), instruction.operands, strict=False)
    immediates = {slot.name: x.value for slot, x in operands if slot.name and isinstance(x, Imm)}
    for quirk in _QUIRKS:
        if re.fullmatch(quirk.opcodes, instruction.opcode) and quirk.applies(immediates, target):
            yield quirk.fact
