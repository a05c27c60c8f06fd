"""An instruction for a person to read, with SDWA and DPP operands spelt as the assembler does."""

from __future__ import annotations

from dataclasses import replace

from verifier.mir.model import Imm, Instruction, Operand, Reg, Symbol
from verifier.mir.printer import format_instruction, format_operand
from verifier.program.program import SourceText
from verifier.target.subtarget import Target
from verifier.target.tables import Opcode

_SELECTS = ("BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD")
_UNUSED = ("UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE")
_SCALES = ("", "mul:2", "mul:4", "div:2")
_ROWS = {0x10: "row_shl", 0x11: "row_shr", 0x12: "row_ror", 0x15: "row_share", 0x16: "row_xmask"}
_FIXED = {0x130: "wave_shl:1", 0x134: "wave_rol:1", 0x138: "wave_shr:1", 0x13C: "wave_ror:1"}
_FIXED |= {0x140: "row_mirror", 0x141: "row_half_mirror", 0x142: "row_bcast:15"}
_FIXED |= {0x143: "row_bcast:31"}
_NEG, _ABS = 1, 2


def readable(instruction: SourceText, target: Target) -> str:
    """Without what nearly every line has: flags for liveness, and the reads of EXEC and MODE."""
    if not isinstance(instruction, Instruction):
        return instruction.text
    operands = list[Operand | None](map(_bare, instruction.operands))
    opcode, words = target.opcode(instruction.opcode), []
    if opcode and (opcode.flags & {"SDWA", "DPP"} or "dpp8" in opcode.index):
        for name, index in opcode.index.items():
            field = instruction.operands[index]
            if isinstance(field, Imm) and name.endswith("_modifiers"):
                source = opcode.index[name.removesuffix("_modifiers")]
                operands[source] = _modified(instruction, source, field.value, opcode, target)
                operands[index] = None
            elif isinstance(field, Imm) and (word := _field(name, field.value, target)) is not None:
                words.append(word)
                operands[index] = None
    kept = tuple(operand for operand in operands if operand is not None)
    flags = instruction.flags - {"nofpexcept"}
    text = format_instruction(replace(instruction, operands=kept, flags=flags, memory=(), notes=()))
    return " ".join(filter(None, [text, *words]))


def _bare(operand: Operand) -> Operand | None:
    if not isinstance(operand, Reg):
        return operand
    if operand.implicit and not operand.is_def and operand.name in ("$exec", "$mode"):
        return None
    return operand._replace(killed=False, renamable=False, tied=None)


def _modified(item: Instruction, index: int, bits: int, opcode: Opcode, target: Target) -> Symbol:
    """Through LLVM 20 one bit both negates a float and sign-extends an integer."""
    operand = item.operands[index]
    text = format_operand(_bare(operand) or operand)
    integer = "SDWA" in opcode.flags and "FP" not in opcode.operands[index].type
    extension = 16 if target.llvm >= 21 else _NEG * integer
    if bits & extension:
        text, bits = f"sext({text})", bits & ~extension
    text = f"|{text}|" if bits & _ABS else text
    text = f"neg({text})" if bits & _NEG else text
    return Symbol(f"op_sel({text}, {bits >> 2})" if bits >> 2 else text)


def _field(name: str, value: int, target: Target) -> str | None:
    """Nothing for a switch that is off; None for an operand that is no field."""
    tables = {
        "dst_unused": _UNUSED,
        "dst_sel": _SELECTS,
        "src0_sel": _SELECTS,
        "src1_sel": _SELECTS,
    }
    if name in tables:
        return f"{name}:{tables[name][value] if 0 <= value < len(tables[name]) else value}"
    if name == "omod":
        return _SCALES[value] if 0 <= value < len(_SCALES) else f"omod:{value}"
    if name in ("clamp", "fi", "op_sel"):
        return f"{name}:{value}" if value else ""
    if name in ("row_mask", "bank_mask"):
        return f"{name}:{value:#x}"
    if name == "dpp8":
        return f"dpp8:[{','.join(str(value >> 3 * lane & 7) for lane in range(8))}]"
    if name == "dpp_ctrl":
        return _control(value, target)
    return f"{name}:{value}" if name == "bound_ctrl" else None


def _control(value: int, target: Target) -> str:
    if 0 <= value <= 0xFF:
        return f"quad_perm:[{','.join(str(value >> 2 * lane & 3) for lane in range(4))}]"
    if value >> 4 == 0x15 and target.generation < 10:
        return f"row_newbcast:{value & 15}"
    if value >> 4 in _ROWS:
        return f"{_ROWS[value >> 4]}:{value & 15}"
    return _FIXED.get(value, f"dpp_ctrl:{value:#x}")
