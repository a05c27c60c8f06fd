"""The text of one instruction: `defs = flags OPCODE operands, notes :: memory ; comment`."""

from __future__ import annotations

import re
from functools import lru_cache

from verifier.errors import InputError
from verifier.limits import MAX_LINE_LENGTH
from verifier.mir import inline_asm, mnemonics
from verifier.mir.memory import parse_memory
from verifier.mir.model import Imm, Instruction, MemOperand, Operand, Reg, Symbol
from verifier.mir.operands import Annotation, parse_def, parse_use
from verifier.mir.scan import outline, shown, split_commas

# Without these, and with no comma inside parentheses, a line can be cut at every separator.
_INTRICATE = re.compile(r'["`;<\[/!]|\([^()]*(?:[,(]|$)')
_OPCODE = re.compile(r"\s*((?:[a-z][a-z-]*\s+)*)([A-Z]\w*)(?:\s+|$)", re.ASCII)
NOTES = (
    "debug-location ",
    "debug-instr-number ",
    "pre-instr-symbol ",
    "post-instr-symbol ",
    "heap-alloc-marker ",
    "pcsections ",
    "mmra ",
    "cfi-type ",
    "deactivation-symbol ",
)
# In the order that LLVM prints them.
FLAGS = (
    *("frame-setup", "frame-destroy", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"),
    *("nuw", "nsw", "exact", "nofpexcept", "nomerge", "unpredictable", "noconvergent", "nneg"),
    *("disjoint", "nusw", "samesign", "inbounds", "lr-split"),
)
_ASSEMBLY = ("INLINEASM", "INLINEASM_BR")
_SPECIAL = frozenset((*_ASSEMBLY, "CFI_INSTRUCTION"))


def parse_instruction(text: str) -> Instruction:
    """One instruction. An `InputError` has the cause but no place."""
    return parse_line(text.strip())[0]


def parse_line(text: str, bundled: bool = False) -> tuple[Instruction, tuple[Annotation, ...]]:
    """An instruction, and the register classes that its stripped line states."""
    if len(text) > MAX_LINE_LENGTH:
        raise InputError(f"the line is longer than the limit of {MAX_LINE_LENGTH:,} characters")
    head, shape, memory = _cut_memory(text)
    equals = shape.find("=")
    match = _OPCODE.match(shape, equals + 1)
    if match is None:
        # A dump spells out metadata that has no number: `<0x55d0> = !DILocation(...)`.
        equals, match = -1, _OPCODE.match(shape)
    if match is None:
        raise InputError(f"expected an instruction, found {shown(text)}")
    opcode, start = match[2], match.end()
    parsed = [parse_def(part) for part in head[:equals].split(",")] if equals >= 0 else []
    notes: tuple[str, ...] = ()
    if rest := head[start:].rstrip():
        texts = rest.split(",") if shape is head else split_commas(rest, shape[start:])
        if rest[-1] == ",":
            texts.pop()  # llc allows a comma after the last operand
        if "!" in rest or texts[-1].lstrip().startswith(NOTES):
            texts, notes = _cut_notes(texts)
        special = opcode in _SPECIAL or rest[0] == "."
        parsed += _special_operands(opcode, texts) if special else map(parse_use, texts)
    operands, classes = zip(*parsed, strict=True) if parsed else ((), ())
    if opcode not in _ASSEMBLY and _misordered(head):
        operands = tuple(sorted(operands, key=_is_implicit))
    instruction = Instruction(opcode, operands, _flags(match[1]), memory, bundled, text, notes)
    return instruction, tuple(filter(None, classes))


def _special_operands(opcode: str, texts: list[str]) -> list[tuple[Operand, Annotation | None]]:
    if opcode in _ASSEMBLY:
        return [parse_use(text) for text in inline_asm.numbered(texts)]
    if opcode == "CFI_INSTRUCTION":
        return [(Symbol(",".join(texts).strip()), None)] if texts else []
    text = texts[0].strip()
    value = mnemonics.immediate(opcode, text)
    if value is None and not re.fullmatch(r"\.\w+", text):
        raise InputError(f"cannot read the operand {shown(text)}")
    return [(Symbol(text) if value is None else Imm(value), None), *map(parse_use, texts[1:])]


def _cut_memory(text: str) -> tuple[str, str, tuple[MemOperand, ...]]:
    """The text before `::` and any comment, its outline, and the memory operands."""
    head, separator, tail = text.partition("::")
    shape = head
    if _INTRICATE.search(head):
        shape, separator, _ = outline(text).partition("::")
        head, tail = text[: len(shape)], text[len(shape) + 2 :]
    return head, shape, parse_memory(tail) if separator else ()


def _cut_notes(texts: list[str]) -> tuple[list[str], tuple[str, ...]]:
    for index, text in enumerate(texts):
        if text.lstrip().startswith(NOTES):
            notes = tuple(note.strip() for note in texts[index:])
            for note in notes:
                if not note.startswith(NOTES):
                    raise InputError(f"the operand {shown(note)} follows {shown(notes[0])}")
            return texts[:index], notes
    return texts, ()


def _misordered(head: str) -> bool:
    """Might an explicit operand follow an implicit one? llc moves it in front as it reads."""
    _, implicit, rest = head.partition("implicit")
    return bool(implicit) and rest.count(",") != rest.count(", implicit")


def _is_implicit(operand: Operand) -> bool:
    return isinstance(operand, Reg) and operand.implicit


@lru_cache(maxsize=1024)
def _flags(words: str) -> frozenset[str]:
    for word in words.split():
        if word not in FLAGS:
            raise InputError(f"expected an opcode or an instruction flag, found {shown(word)}")
    return frozenset(words.split())
