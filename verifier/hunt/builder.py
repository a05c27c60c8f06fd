"""A machine function under construction: its blocks, and the values that code may read next.

Before register allocation every value has a virtual register of its own. After it, values live in
a few physical registers, so that instructions often overwrite what others need.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple, TypeVar

from verifier.mir.model import Block, Function
from verifier.mir.printer import format_body
from verifier.mir.syntax import parse_instruction
from verifier.reduce.liveness import with_flags
from verifier.target.subtarget import Target

T = TypeVar("T")
Pattern = Callable[["FunctionBuilder"], object]

_VECTORS = range(8)
_BANKS = ("vgpr", "sgpr", "agpr")


class DoesNotApply(Exception):
    """The target lacks what a pattern needs."""


class Value(NamedTuple):
    text: str  # as an operand
    bank: str
    bits: int
    kind: str = ""  # the register class of a virtual register
    mask: bool = False  # a bit for each lane

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class GeneratedFunction:
    """One generated function, in the parts that a file of many puts in different places."""

    name: str
    definition: str  # IR
    document: str = ""  # MIR
    declarations: tuple[str, ...] = ()


def file_of(samples: Sequence[GeneratedFunction]) -> str:
    module = "".join(sample.definition for sample in samples)
    lines = dict.fromkeys(line for sample in samples for line in sample.declarations)
    heading = [line for line in lines if line.startswith(("target ", "%"))]
    module = "".join([*heading, module, *(line for line in lines if line not in heading)])
    if not samples[0].document:
        return module
    indented = "".join(f"  {line}\n" for line in module.splitlines())
    return f"--- |\n{indented}...\n" + "".join(sample.document for sample in samples)


@dataclass(slots=True)
class FunctionBuilder:
    target: Target
    random: Random
    physical: bool = False
    # As selection leaves code for si-fix-sgpr-copies: every input is the same in all lanes, only a
    # COPY reads a subregister, only a compare's SCC is read, and nothing is marked killed.
    selected: bool = False
    noises: Sequence[Pattern] = ()
    ssa: bool = True
    convention: str = ""
    attributes: list[str] = field(default_factory=list)
    heading: dict[str, str] = field(default_factory=dict)
    info: dict[str, str] = field(default_factory=dict)  # machineFunctionInfo
    stack: list[str] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=lambda: [Block(0)])
    values: list[Value] = field(default_factory=list)  # in scope, the oldest first
    unread: dict[Value, None] = field(default_factory=dict)
    defined: set[str] = field(default_factory=set)  # of $scc, $vcc and $m0
    classes: dict[str, str] = field(default_factory=dict)
    inputs: dict[str, int] = field(default_factory=lambda: {"vgpr": 0, "sgpr": 8, "agpr": 0})
    scalars: range = range(8, 24)  # the SGPRs in use, after register allocation
    depth: int = 0  # of nested patterns
    numbered: int = 0  # the last block

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def one(self, *choices: T) -> T:
        return self.random.choice(choices)

    def require(self, condition: object) -> None:
        if not condition:
            raise DoesNotApply

    @property
    def wave(self) -> int:
        return self.target.wave_size

    @property
    def exec(self) -> Value:
        return Value("$exec" if self.wave == 64 else "$exec_lo", "sgpr", self.wave, mask=True)

    @property
    def vcc(self) -> Value:
        return Value("$vcc" if self.wave == 64 else "$vcc_lo", "sgpr", self.wave, mask=True)

    @property
    def block(self) -> Block:
        return self.blocks[-1]

    def line(self, text: str) -> None:
        self.block.instructions.append(parse_instruction(text))

    def new_block(self) -> Block:
        """It has its number, and is placed by `enter`."""
        self.numbered += 1
        return Block(self.numbered)

    def enter(self, block: Block, *successors: Block) -> None:
        """Ends the current block, which leads to `successors`, or else to `block` alone."""
        self.block.successors = [other.number for other in successors or (block,)]
        self.blocks.append(block)

    @contextmanager
    def scope(self) -> Iterator[None]:
        """For code that may not run, whose values are gone afterwards."""
        values, defined = list(self.values), set(self.defined)
        yield
        self.defined = defined & self.defined - {"$scc"}
        if not self.physical:
            self.values = values
            self.unread = {value: None for value in self.unread if value in values}

    def noise(self, probability: float = 0.3) -> None:
        """Perhaps something unrelated, between the instructions of a pattern."""
        while self.depth < 3 and self.noises and self.chance(probability):
            self.attempt(self.one(*self.noises))
            probability /= 2

    def attempt(self, pattern: Pattern) -> bool:
        self.depth += 1
        try:
            pattern(self)
        except DoesNotApply:
            return False
        finally:
            self.depth -= 1
        return True

    def kind(self, bank: str, bits: int) -> str:
        if bank == "sgpr":
            return f"{self.one('sreg', 'sreg', 'sgpr') if bits <= 64 else 'sgpr'}_{bits}"
        if bits <= 32:
            return f"{bank}_{bits}"
        return f"{bank[0]}reg_{bits}" + "_align2" * self.target.has("gfx90a-insts")

    def fresh(self, bank: str, bits: int, kind: str = "", mask: bool = False) -> Value:
        """A register to write. `made` brings it into scope."""
        if self.physical:
            return self.vcc if mask and self.chance(0.4) else self.register(bank, bits, mask)
        if mask and not kind:
            kind = "sreg_64_xexec" if self.wave == 64 else "sreg_32_xm0_xexec"
        name = f"%{len(self.classes)}"
        self.classes[name] = kind or self.kind(bank, bits)
        return Value(name, bank, bits, self.classes[name], mask)

    def register(self, bank: str, bits: int, mask: bool = False) -> Value:
        count, file = max(bits // 32, 1), self.scalars if bank == "sgpr" else _VECTORS
        step = 1 if count == 1 else 2 if self.target.has("gfx90a-insts") else 1
        step = min(4, 1 << (count - 1).bit_length()) if bank == "sgpr" else step
        first = self.random.randrange(file.start, max(file.stop - count, file.start + 3) + 1, step)
        half = self.one("_lo16", "_hi16") if bits == 16 else ""
        return Value(tuple_name(bank, first, count) + half, bank, bits, mask=mask)

    def made(self, value: Value) -> Value:
        self.values.append(value)
        self.unread[value] = None
        if value == self.vcc:
            self.defined.add("$vcc")
        return value

    def read(self, value: Value) -> Value:
        self.unread.pop(value, None)
        return value

    def define(self, bank: str, bits: int, text: str, kind: str = "", mask: bool = False) -> Value:
        value = self.fresh(bank, bits, kind, mask)
        self.line(f"{value} = {text}")
        return self.made(value)

    def copy(self, value: Value, bank: str = "", kind: str = "") -> Value:
        bank = bank or value.bank
        implicit = ", implicit $exec" * (bank != "sgpr" and (self.physical or self.chance(0.3)))
        mask = value.mask and bank == "sgpr"
        return self.define(bank, value.bits, f"COPY {self.read(value)}{implicit}", kind, mask)

    def pick(self, bank: str, bits: int = 32, mask: bool = False) -> Value:
        """Most often a recent value, so that instructions form chains."""
        known = [v for v in self.values if (v.bank, v.bits, v.mask) == (bank, bits, mask)]
        known = [v for v in known if v != self.vcc or "$vcc" in self.defined]
        if known and self.chance(0.75):
            return known[-1 - min(int(self.random.expovariate(0.8)), len(known) - 1)]
        if self.physical:
            return self.register(bank, bits, mask)
        wider = [v for v in self.values if v.bank == bank and bits < v.bits <= 4 * bits]
        if wider and not mask and bits <= 64 and self.chance(0.5):
            return self.part(self.one(*wider), bits)
        return self.input(bank, bits, mask)

    def part(self, value: Value, bits: int, index: int | None = None) -> Value:
        index = self.random.randrange(value.bits // bits) if index is None else index
        if self.physical and bits == 16:
            return Value(value.text.split("_")[0] + ("_lo16", "_hi16")[index % 2], value.bank, 16)
        if self.physical:
            units = value.text[1:].split("_")[index * bits // 32 : (index + 1) * bits // 32]
            return Value("$" + "_".join(units), value.bank, bits)
        if "." in value.text or (bits == 16 and value.bits > 32):
            return self.input(value.bank, bits)
        name = ("lo16", "hi16")[index] if bits == 16 else subregister(index * bits // 32, bits)
        kind = f"sreg_{bits}" if value.bank == "sgpr" else self.kind(value.bank, bits)
        part = Value(f"{value}.{name}", value.bank, bits, kind)
        return self.read(self.copy(part)) if self.selected else part

    def input(self, bank: str, bits: int = 32, mask: bool = False) -> Value:
        """An argument of the function, which nothing else has read."""
        if self.physical:
            return self.register(bank, bits, mask)
        if bits == 16:
            return self.copy(self.part(self.input(bank), 16))
        source = "sgpr" if self.selected and bank == "vgpr" else bank
        count = bits // 32
        first = -(-self.inputs[source] // min(count, 4)) * min(count, 4)
        first += -first % (4 if count > 2 else count)
        first = 36 if source == "sgpr" and first < 36 and first + count > 30 else first
        self.require(first + count <= 96)
        self.inputs[source] = first + count
        value = self.fresh(bank, bits, mask=mask)
        line = f"{value} = COPY {tuple_name(source, first, count)}"
        self.blocks[0].instructions.insert(0, parse_instruction(line))
        self.values.insert(0, value)
        return value

    def observed(self) -> str:
        """Operands for the last instruction: the values that nothing has read, and a few more."""
        extra = [value for value in self.values[-8:] if not value.mask and self.chance(0.12)]
        values = [v for v in [*self.unread, *extra] if v != self.vcc or "$vcc" in self.defined]
        return ", ".join(f"implicit {text}" for text in dict.fromkeys(v.text for v in values))

    def finish(self, name: str, returns: bool) -> GeneratedFunction:
        self.line(f"{'SI_RETURN' if returns else 'S_ENDPGM 0,'} {self.observed()}".rstrip(", "))
        kills = not self.selected and self.chance(0.6 if self.physical else 0.15)
        function = with_flags(Function(name, self.blocks, self.classes), kills, self.chance(0.95))
        keys = {"name": name, "tracksRegLiveness": "true", **self.heading}
        if self.stack:
            keys["stack"] = f"[{', '.join(self.stack)}]"
        if self.info:
            keys["machineFunctionInfo"] = f"{{{', '.join(map(': '.join, self.info.items()))}}}"
        heading = "".join(f"{key}: {value}\n" for key, value in keys.items())
        body = "".join(f"  {line}\n" for line in format_body(function).splitlines())
        head = " ".join(["define", self.convention, f"void @{name}()", *self.attributes])
        return GeneratedFunction(
            name, f"{head} {{\n  unreachable\n}}\n", f"---\n{heading}body: |\n{body}...\n"
        )


def tuple_name(bank: str, first: int, count: int) -> str:
    return "$" + "_".join(f"{bank}{number}" for number in range(first, first + count))


def subregister(first: int, bits: int) -> str:
    return "_".join(f"sub{number}" for number in range(first, first + bits // 32))


def bank_of(banks: frozenset[str]) -> str:
    return next(bank for bank in _BANKS if bank in banks)
