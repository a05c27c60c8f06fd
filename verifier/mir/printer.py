"""Instructions and functions as text that llc reads.

Text is made from the fields, never from `Instruction.text`, which an edited copy still carries.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from textwrap import indent

from verifier.mir.body import inferred_successors
from verifier.mir.heading import format_heading
from verifier.mir.memory import format_memory, format_offset
from verifier.mir.model import (
    Block,
    BlockRef,
    FrameIndex,
    Function,
    Imm,
    Instruction,
    Operand,
    Reg,
    RegMask,
    SubRegIndex,
)
from verifier.mir.operands import WAVE32_VCC
from verifier.mir.portable import portable
from verifier.mir.syntax import FLAGS

_REGISTER_FLAGS = (
    ("internal", "internal"),
    ("dead", "dead"),
    ("killed", "killed"),
    ("undef", "undef"),
    ("early_clobber", "early-clobber"),
    ("renamable", "renamable"),
    ("debug", "debug-use"),
)
_IMPLIES_VCC = re.compile(
    r"(?!.*_e64)V_(?:CMP|CNDMASK|ADDC|SUBB|(?:ADD|SUB|SUBREV)_CO_|DUAL_.*CNDMASK)"
    r"|V_DIV_FMAS|S_CBRANCH_VCC|SI_KILL"
)
_IMPLICIT_VCC_LO = re.compile(r"(implicit[-a-z ]*)\$vcc_lo\b")


def format_instruction(instruction: Instruction, classes: Mapping[str, str] | None = None) -> str:
    """With `classes`, each virtual register that the instruction defines shows its class."""
    classes = classes or {}
    shown = {r.name: classes[r.name] for r in instruction.registers() if r.name in classes}
    return _instruction(instruction, shown, frozenset())


def _instruction(instruction: Instruction, classes: Mapping[str, str], bare: frozenset[str]) -> str:
    """`bare` are registers with no definition to show their class, so that uses must."""
    defs, uses = [], []
    for operand in instruction.operands:
        if not isinstance(operand, Reg):
            uses.append(format_operand(operand))
            continue
        register_class = classes.get(operand.name)
        if not operand.is_def and operand.name not in bare:
            register_class = None
        if operand.is_def and not operand.implicit and not uses:
            defs.append(_register(operand, register_class, leading=True))
        else:
            uses.append(_register(operand, register_class, leading=False))
    words = [", ".join(defs), "="] if defs else []
    words += [flag for flag in FLAGS if flag in instruction.flags]
    words += [instruction.opcode, ", ".join([*uses, *instruction.notes])]
    if instruction.memory:
        words += ["::", ", ".join(map(format_memory, instruction.memory))]
    return " ".join(filter(None, words))


def format_operand(operand: Operand) -> str:
    if isinstance(operand, Reg):
        return _register(operand, None, leading=False)
    if isinstance(operand, Imm):
        return str(operand.value)
    if isinstance(operand, BlockRef):
        return f"%bb.{operand.number}"
    if isinstance(operand, FrameIndex):
        return operand.name
    if isinstance(operand, SubRegIndex):
        return f"%subreg.{operand.name}"
    if isinstance(operand, RegMask):
        return _mask(operand)
    flags = f"target-flags({operand.target_flags}) " if operand.target_flags else ""
    return flags + operand.text + format_offset(operand.offset)


def _register(register: Reg, register_class: str | None, leading: bool) -> str:
    words = []
    if register.implicit:
        words.append("implicit-def" if register.is_def else "implicit")
    elif register.is_def and not leading:
        words.append("def")
    words += [word for field, word in _REGISTER_FLAGS if getattr(register, field)]
    text = register.name + (f".{register.sub}" if register.sub else "")
    text += f":{register_class}" if register_class else ""
    text += f"(tied-def {register.tied})" if register.tied is not None else ""
    return " ".join([*words, text])


def _mask(mask: RegMask) -> str:
    if mask.name:
        return mask.name
    if not mask.omitted:
        return f"CustomRegMask({','.join(mask.registers)})"
    # llc cannot read a cut mask, so it gets the usual one. Our reader takes the comment.
    name = "csr_amdgpu_gfx90ainsts" if "$agpr32" in mask.registers else "csr_amdgpu"
    return f"{name} /* {' '.join(['<regmask', *mask.registers])} and {mask.omitted} more...> */"


def format_function(function: Function, llvm: int | None = None) -> str:
    """A YAML file. `llvm` is the release that must read it, if that is not a recent one.

    A stage of IR is its module.
    """
    if function.form == "ir":
        return function.module
    function, module = portable(function)
    text = "--- |\n" + indent(module, "  ").rstrip() + "\n...\n" if module else ""
    body = indent(format_body(function), "  ")
    return f"{text}---\n{format_heading(function, llvm)}body: |\n{body}...\n"


def format_body(function: Function) -> str:
    """The blocks alone."""
    registers = [r for instruction in function.instructions() for r in instruction.registers()]
    bare = frozenset(function.classes) - {r.name for r in registers if r.is_def}
    typed = {name: f"{function.classes.get(name, '_')}({x})" for name, x in function.types.items()}
    function = replace(function, classes=function.classes | typed)
    return "\n".join("\n".join(_block(block, function, bare)) + "\n" for block in function.blocks)


def _block(block: Block, function: Function, bare: frozenset[str]) -> Iterator[str]:
    yield f"bb.{block.number}{block.label}:"
    if block.successors or len(function.blocks) > 1 or inferred_successors(block, None):
        yield ("  successors: " + ", ".join(f"%bb.{n}" for n in block.successors)).rstrip()
    if block.liveins:
        masks = {name: f":0x{mask:016X}" for name, mask in block.livein_masks.items()}
        yield "  liveins: " + ", ".join(name + masks.get(name, "") for name in block.liveins)
    inside = False
    for index, instruction in enumerate(block.instructions, 1):
        text = _instruction(instruction, function.classes, bare)
        if "$vcc_lo" in text and _IMPLIES_VCC.match(instruction.opcode):
            text = _IMPLICIT_VCC_LO.sub(lambda match: match[1] + WAVE32_VCC, text)
        continues = index < len(block.instructions) and block.instructions[index].bundled
        yield f"    {text}" if inside else f"  {text} {{" if continues else f"  {text}"
        if inside and not continues:
            yield "  }"
        inside = continues
