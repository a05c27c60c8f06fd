"""Encoded instructions, as LLVM's disassembler sees them.

llvm-objdump finds where each instruction starts, and its line. Only llvm-mc prints the opcode and
the operands, so it is given the bytes of each distinct instruction.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from verifier.asm.elf import CodeObject, Section
from verifier.asm.tools import Tools
from verifier.errors import InputError
from verifier.target.subtarget import Target

_LISTED = re.compile(
    r"^(?:; .*:(\d+)(?: \(.*\))?$|\t([a-z].*?)\s*// ([0-9A-F]+):((?: [0-9A-F]{8})+))", re.M
)
_SHOWN = re.compile(r"^\t(.*?)\s*; <MCInst #\d+ (\w+)((?:\s*;\s*<MCOperand .*)*)", re.M)
_OPERAND = re.compile(r"<MCOperand (\w+):(.*?)>+$", re.M)


McOperand = tuple[str, str]  # its kind (Reg, Imm or Expr) and its text


class Encoded(NamedTuple):
    data: bytes
    line: int  # 0 without a line table


class McInst(NamedTuple):
    opcode: str  # of one encoding, such as V_ADD_F32_e32_vi
    operands: tuple[McOperand, ...]
    text: str


def encoded(code: CodeObject, section: Section, tools: Tools, lines: bool) -> dict[int, Encoded]:
    """The instructions of a section by address, without the words that encode none."""
    options = ["-d", "-z", f"--section={section.name}", *["-l"] * lines, str(code.path)]
    listings = tools.run("llvm-objdump", options).split("\nDisassembly of section ")[1:]
    namesakes = [x for x in code.sections.values() if x.name == section.name and x.code and x.size]
    found, line = {}, 0
    for match in _LISTED.finditer(listings[namesakes.index(section)] if listings else ""):
        if match[1]:
            line = int(match[1])
        else:
            address = int(match[3], 16)
            data = code.read(section.number, address, 4 * len(match[4].split()))
            found[address] = Encoded(data, line)
    return found


def decode(distinct: Iterable[bytes], target: Target, tools: Tools) -> dict[bytes, McInst]:
    """Without those that are no instruction of this target.

    From gfx11 the hardware reads a 16-bit operand as half of a register, however it was spelled.
    """
    wanted = list(distinct)
    features = ",".join(filter(None, [target.mattr, "+real-true16" * target.has("true16")]))
    options = ["-triple=amdgcn-amd-amdhsa", f"-mcpu={target.mcpu}", f"-mattr={features}"]
    given = "".join(f"[{' '.join(map(hex, data))}]\n" for data in wanted)
    output = tools.attempt("llvm-mc", ["--disassemble", "--show-inst", *options], given)
    refused = set(map(int, re.findall(r"<stdin>:(\d+):\d+: warning: invalid", output.complaints)))
    wanted = [data for line, data in enumerate(wanted, 1) if line not in refused]
    shown = _SHOWN.findall(output.printed)
    if len(shown) != len(wanted):
        raise InputError("llvm-mc and llvm-objdump disagree on its instructions", tools.file)
    return {
        data: McInst(opcode, tuple(_OPERAND.findall(operands)), text)
        for data, (text, opcode, operands) in zip(wanted, shown, strict=True)
    }
