"""The blocks of a function, which all three forms write in nearly the same way."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from verifier.errors import InputError
from verifier.limits import MAX_BODY_LINES
from verifier.mir.model import Block, BlockRef, Instruction, Reg
from verifier.mir.new_tokens import without_new_tokens
from verifier.mir.operands import TYPE, Annotation
from verifier.mir.scan import NUMBER, outline, shown
from verifier.mir.syntax import parse_line

BANKS = frozenset(("_", "sgpr", "vgpr", "agpr", "vcc"))
BLOCK_START = re.compile(r"\s*(?:\d+B\s+)?bb\.\d")

_GENERIC = -1
_TYPED = re.compile(rf"(%[-\w$]+)(?:\s*:\s*\w+)?\s*\(({TYPE})\)")
_CACHED_LINES = 150_000
_SLOT_INDEX = re.compile(r"\d+B(?:\s+|$)")
_HEADING = re.compile(rf'bb\.({NUMBER})((?:[. (](?:"[^"]*"|[^;"])*?)?):\s*(?:;.*)?')
_SUCCESSOR = re.compile(rf"%bb\.({NUMBER})(?:\.[^(\s]*)?\s*(?:\(\w+\))?")
_LIVEIN = re.compile(r"(\$\w+)(?:\s*:\s*(0[xX][0-9a-fA-F]{1,16}|[0-9]{1,20}))?")
# The opcodes with MCID::Barrier. Control never falls through them.
_BARRIER = re.compile(
    r"S_BRANCH.*|S_ENDPGM(?!_TRAP).*|S_SETPC_B64.*|S_SET_PC_I64.*|SI_RETURN.*|SI_TCRETURN.*"
    r"|SI_CS_CHAIN_TC.*|SI_WHOLE_WAVE_FUNC_RETURN|S_CODE_END.*|S_ADD_PC_I64.*"
    r"|G_BR|G_BRINDIRECT|G_BRJT|G_AMDGPU_WHOLE_WAVE_FUNC_RETURN"
)


class _Line(NamedTuple):
    instruction: Instruction
    classes: tuple[Annotation, ...]
    # The blocks that it names, and `_GENERIC` for a GlobalISel opcode: nearly always nothing.
    notable: tuple[int, ...]


class LineCache:
    """Parsed lines by their text. Lines unused for two generations are dropped."""

    def __init__(self, newer: bool = False) -> None:
        self._newer = newer  # the text is of an LLVM that may print tokens which we do not know
        self.recent: dict[str, _Line] = {}
        self._older: dict[str, _Line] = {}

    def age(self) -> None:
        if len(self.recent) > _CACHED_LINES:
            self._older, self.recent = self.recent, {}

    def parse(self, text: str, bundled: bool) -> _Line:
        key = "\n" + text if bundled else text
        try:
            line = self.recent.get(key) or self._older.get(key) or _line(text, bundled)
        except InputError:
            readable = without_new_tokens(text) if self._newer else None
            if readable is None:
                raise
            line = _line(readable, bundled)
            line = line._replace(instruction=replace(line.instruction, text=text))
        self.recent[key] = line
        return line


@lru_cache(maxsize=1 << 15)
def _line(text: str, bundled: bool) -> _Line:
    """Cached, so that two files that are read apart still share their equal instructions."""
    instruction, classes = parse_line(text, bundled)
    notable = tuple(_targets(instruction)) if "%bb." in text else ()
    if instruction.opcode.startswith("G_"):
        notable += (_GENERIC,)
    return _Line(instruction, classes, notable)


@dataclass(slots=True)
class Body:
    blocks: list[Block]
    annotations: list[Annotation]
    generic_opcodes: bool


def parse_body(
    cache: LineCache, lines: Sequence[str], file: str, first_line: int, dump: bool = False
) -> Body:
    """In a `dump`, a block without a `successors:` line has none. Elsewhere they are inferred."""
    if len(lines) > MAX_BODY_LINES:
        cause = f"the function is longer than the limit of {MAX_BODY_LINES:,} lines"
        raise InputError(cause, file, first_line)
    cache.age()
    reader = _BodyReader(cache)
    try:
        reader.read(lines, first_line)
        reader.link(dump)
    except InputError as error:
        raise InputError(error.cause, file, reader.number) from None
    generic = any(_GENERIC in numbers for numbers, _ in reader.notable)
    return Body(list(reader.blocks.values()), reader.annotations, generic)


class _BodyReader:
    def __init__(self, cache: LineCache) -> None:
        self.cache = cache
        self.blocks: dict[int, Block] = {}
        self.block: Block | None = None
        self.annotations: list[Annotation] = []
        self.notable: list[tuple[Sequence[int], int]] = []
        self.stated: set[int] = set()  # the blocks with a `successors:` line
        self.bundle = 0  # the line of the open `{`
        self.number = 0  # the line to blame

    def read(self, lines: Sequence[str], first_line: int) -> None:
        known, annotations = self.cache.recent.get, self.annotations
        block = None  # set only where a known line needs nothing but appending
        for number, text in enumerate(map(str.strip, lines), first_line):
            line = known(text)
            if line is None or block is None:
                if text and text[0] != ";":
                    self.number = number
                    self._other(text)
                    block = None if self.bundle else self.block
                continue
            instruction, classes, notable = line
            block.instructions.append(instruction)
            block.lines.append(number)
            annotations += classes
            if notable:
                self.notable.append((notable, number))
        self._require_closed()

    def _other(self, text: str) -> None:
        if text[:1].isdigit() and (match := _SLOT_INDEX.match(text)):
            text = text[match.end() :]
        if not text or text[0] in ";#":
            return
        if text.startswith("bb."):
            self._heading(text)
        elif self.block is None:
            raise InputError(f"expected a block such as 'bb.0:', found {shown(text)}")
        elif text.startswith("successors:"):
            self.stated.add(self.block.number)
            self.block.successors += _successors(text)
            self.notable.append((self.block.successors, self.number))
        elif text.startswith("liveins:"):
            names, masks = _liveins(text)
            self.block.liveins += names
            self.block.livein_masks.update(masks)
        elif "{" in text or "}" in text:
            self._braces(self.block, text)
        elif text.startswith("* "):
            self._append(self.block, text[2:].lstrip(), True)
        elif not (text.startswith("/*") and text.find("*/") == len(text) - 2):
            self._append(self.block, text, bool(self.bundle))

    def _heading(self, text: str) -> None:
        self._require_closed()
        number, label = _heading(text)
        if number in self.blocks:
            raise InputError(f"bb.{number} is defined twice")
        self.block = self.blocks[number] = Block(number, [], [], [], [], {}, label, self.number)

    def _append(self, block: Block, text: str, bundled: bool) -> None:
        instruction, classes, notable = self.cache.parse(text, bundled)
        if bundled and not block.instructions:
            raise InputError("a bundle has no first instruction")
        block.instructions.append(instruction)
        block.lines.append(self.number)
        self.annotations += classes
        if notable:
            self.notable.append((notable, self.number))

    def _braces(self, block: Block, text: str) -> None:
        shape = outline(text)
        # A dump puts the header's source location, as a comment, before the brace.
        if text.endswith(" {") and shape.startswith("BUNDLE") and "{" not in shape:
            text, shape = text[: len(shape)] + "{", shape + "{"
        start = 0
        for match in re.finditer(r"(?<!!)\{|\}|$", re.sub(r"!\{[^{}]*\}", _blank, shape)):
            if piece := text[start : match.start()].strip():
                self._append(block, piece, bool(self.bundle))
            start = match.end()
            if match[0] == "{" and (self.bundle or not block.instructions):
                raise InputError("'{' must follow the first instruction of a bundle")
            if match[0] == "}" and not self.bundle:
                raise InputError("'}' closes no bundle")
            if match[0]:
                self.bundle = self.number if match[0] == "{" else 0

    def _require_closed(self) -> None:
        if self.bundle:
            self.number = self.bundle
            raise InputError("the bundle that opens here has no '}'")

    def link(self, dump: bool) -> None:
        for numbers, line in self.notable:
            for number in numbers:
                if number not in self.blocks and number != _GENERIC:
                    self.number = line
                    raise InputError(f"%bb.{number} is not defined; is the function cut short?")
        # A real dump with a branch also has a `successors:` line. One without was typed.
        if dump and (self.stated or not self.notable):
            return
        blocks = list(self.blocks.values())
        for block, following in zip(blocks, [*blocks[1:], None], strict=False):
            if block.number not in self.stated:
                block.successors = inferred_successors(block, following)


def _blank(match: re.Match[str]) -> str:
    return "_" * len(match[0])


@lru_cache(maxsize=1 << 14)
def _heading(text: str) -> tuple[int, str]:
    match = _HEADING.fullmatch(text)
    if match is None:
        raise InputError(f"expected a block heading such as 'bb.1:', found {shown(text)}")
    return int(match[1]), match[2].rstrip()


def _items(text: str, pattern: re.Pattern[str], what: str) -> list[re.Match[str]]:
    listed = text.partition(":")[2].partition(";")[0].strip()
    matches = []
    for item in listed.split(",") if listed else ():
        match = pattern.fullmatch(item.strip())
        if match is None:
            raise InputError(f"expected {what}, found {shown(item)}")
        matches.append(match)
    return matches


@lru_cache(maxsize=1 << 14)
def _successors(text: str) -> tuple[int, ...]:
    items = _items(text, _SUCCESSOR, "a successor such as %bb.1")
    return tuple(dict.fromkeys(int(match[1]) for match in items))


@lru_cache(maxsize=1 << 12)
def _liveins(text: str) -> tuple[tuple[str, ...], tuple[tuple[str, int], ...]]:
    items = _items(text, _LIVEIN, "a physical register as a live-in")
    masks: dict[str, int] = {}
    for match in items:
        if match[2]:
            mask = int(match[2], 16 if "x" in match[2].lower() else 10)
            masks[match[1].lower()] = masks.get(match[1].lower(), 0) | mask
    whole = {match[1].lower() for match in items if not match[2]}
    names = tuple(dict.fromkeys(match[1].lower() for match in items))
    return names, tuple(item for item in masks.items() if item[0] not in whole)


def _targets(instruction: Instruction) -> list[int]:
    return [operand.number for operand in instruction.operands if isinstance(operand, BlockRef)]


def falls_through(block: Block) -> bool:
    """Can control run off the end of the block?"""
    for instruction in reversed(block.instructions):
        if _BARRIER.fullmatch(instruction.opcode):
            return False
        if not instruction.bundled and not instruction.opcode.startswith("DBG_"):
            break
    return True


def inferred_successors(block: Block, following: Block | None) -> list[int]:
    """As llc infers them: each block that a non-PHI names, and the next unless a barrier ends."""
    numbers = [
        number
        for instruction in block.instructions
        if instruction.opcode not in ("PHI", "G_PHI")
        for number in _targets(instruction)
    ]
    if following is not None and falls_through(block):
        numbers.append(following.number)
    return list(dict.fromkeys(numbers))


def computed_properties(blocks: Sequence[Block], declares_registers: bool) -> set[str]:
    """IsSSA, NoPHIs and NoVRegs, as llc works them out for a file that does not state them."""
    properties = {"IsSSA", "NoPHIs", "NoVRegs"}
    defined: set[str] = set()
    virtual = declares_registers
    for block in blocks:
        for instruction in block.instructions:
            if instruction.opcode in ("PHI", "G_PHI"):
                properties.discard("NoPHIs")
            for operand in instruction.operands:
                if isinstance(operand, Reg) and operand.name[0] == "%":
                    virtual = True
                    if operand.is_def:
                        if operand.sub or operand.name in defined:
                            properties.discard("IsSSA")
                        defined.add(operand.name)
    return properties - {"NoVRegs"} if virtual else properties


def merged_classes(body: Body, declared: dict[str, str], file: str) -> dict[str, str]:
    """The classes from `registers:` and from operands, which must agree."""
    classes = dict(declared)
    for name, register_class in body.annotations:
        earlier = classes.setdefault(name, register_class)
        if earlier == "_":
            classes[name] = register_class
        elif register_class not in (earlier, "_"):
            cause = f"{name} has the class {register_class} here, but {earlier} before"
            raise InputError(cause, file, _line_stating(body, name, register_class))
    return classes


def _line_stating(body: Body, name: str, register_class: str) -> int:
    return next(
        line
        for block in body.blocks
        for instruction, line in zip(block.instructions, block.lines, strict=True)
        if name in instruction.text and (name, register_class) in parse_line(instruction.text)[1]
    )


def generic_types(blocks: Sequence[Block]) -> dict[str, str]:
    """The type of each virtual register that shows one anywhere."""
    texts = (item.text for block in blocks for item in block.instructions)
    return dict(pair for text in texts for pair in _TYPED.findall(text.partition(" :: ")[0]))


def is_generic(body: Body, classes: dict[str, str]) -> bool:
    """A type beside a class proves nothing: SelectionDAG leaves one on argument registers."""
    if body.generic_opcodes or BANKS.isdisjoint(classes.values()):
        return body.generic_opcodes
    return any(
        classes.get(register.name) in BANKS
        for block in body.blocks
        for instruction in block.instructions
        if not instruction.opcode.startswith("DBG_")
        for register in instruction.registers()
    )
