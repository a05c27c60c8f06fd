"""Machine functions as data. Nothing here knows what an opcode means.

Instructions are immutable and hold no position, so that the stages of one compilation can share the
object for a line that did not change. They compare and hash by identity, which makes them cheap
cache keys. A block keeps the line numbers.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from verifier.results import Level

if TYPE_CHECKING:
    from verifier.ir.module import IrFunction


class Reg(NamedTuple):
    """A register operand. `name` keeps its sigil: `%5`, `%sum`, `$vgpr0_vgpr1`, `$noreg`."""

    name: str
    sub: str | None = None
    is_def: bool = False
    implicit: bool = False
    undef: bool = False
    killed: bool = False
    dead: bool = False
    early_clobber: bool = False
    renamable: bool = False
    internal: bool = False
    debug: bool = False
    tied: int | None = None  # on a use: the operand index of its def, where the text gives one

    @property
    def virtual(self) -> bool:
        return self.name[0] == "%"


@dataclass(frozen=True, slots=True)
class Imm:
    value: int


@dataclass(frozen=True, slots=True)
class BlockRef:
    number: int


@dataclass(frozen=True, slots=True)
class FrameIndex:
    """`%stack.N` or `%fixed-stack.N`, without the IR name. A key of `Frame.objects`."""

    name: str


@dataclass(frozen=True, slots=True)
class SubRegIndex:
    """`%subreg.sub0` gives `sub0`."""

    name: str


@dataclass(frozen=True, slots=True)
class RegMask:
    """The registers that a call preserves.

    A named mask (`csr_amdgpu`) has only `name`. The debug form and `CustomRegMask` list registers
    instead; `omitted` counts those that the printer cut off.
    """

    name: str | None
    registers: tuple[str, ...] = ()
    omitted: int = 0


@dataclass(frozen=True, slots=True)
class Symbol:
    """Any other operand, by its text: a global, an external symbol, an asm string, metadata.

    `target-flags(amdgpu-rel32-lo) @f + 4` has the text `@f`, that flag and the offset 4.
    """

    text: str
    target_flags: str = ""
    offset: int = 0


Operand = Reg | Imm | BlockRef | FrameIndex | SubRegIndex | RegMask | Symbol


@dataclass(frozen=True, slots=True)
class MemOperand:
    """One `(load (s32) from %ir.p + 4, addrspace 1)` annotation."""

    load: bool = False
    store: bool = False
    size: int | None = None  # bytes
    address_space: int = 0
    base: str | None = None  # `%ir.p`, `%stack.0`, `@lds`, `got`, `stack`, a quoted IR constant
    offset: int = 0
    align: int | None = None  # bytes, of the access itself
    flags: frozenset[str] = frozenset()  # volatile, invariant, dereferenceable, amdgpu-noclobber
    ordering: str | None = None  # monotonic, acquire, ...; None unless atomic
    scope: str | None = None  # the syncscope
    metadata: tuple[tuple[str, str], ...] = ()  # ("tbaa", "!5"), ("alias.scope", "!7"), ...
    text: str = ""
    failure_ordering: str | None = None  # of a compare-and-swap

    def __hash__(self) -> int:
        return hash((self.text, self.base, self.offset))

    @property
    def invariant(self) -> bool:
        return "invariant" in self.flags

    @property
    def unclobbered(self) -> bool:
        return "amdgpu-noclobber" in self.flags

    @property
    def unrepeatable(self) -> bool:
        return "amdgpu-last-use" in self.flags or self.ordering == "unordered"

    @property
    def timeless(self) -> bool:
        return not self.metadata

    @property
    def ranged(self) -> bool:
        return any(kind == "range" for kind, _ in self.metadata)

    @property
    def dereferenceable(self) -> bool:
        return "dereferenceable" in self.flags


@dataclass(frozen=True, slots=True, eq=False)
class Instruction:
    """Operands are in LLVM's order: explicit defs, other explicit operands, implicit ones.

    The members of a bundle follow their `BUNDLE` header in the block, with `bundled` set.
    """

    opcode: str
    operands: tuple[Operand, ...] = ()
    flags: frozenset[str] = frozenset()  # nsw, nofpexcept, frame-setup, ...
    memory: tuple[MemOperand, ...] = ()
    bundled: bool = False
    text: str = ""  # the line as it was read, stripped; empty if the instruction was built
    notes: tuple[str, ...] = ()  # what follows the operands: `debug-location !7`, `mmra !2`, ...

    def registers(self) -> Iterator[Reg]:
        return (operand for operand in self.operands if isinstance(operand, Reg))


@dataclass(slots=True)
class Block:
    """`successors` is always filled in: from the text, or else from branches and fall-through."""

    number: int
    instructions: list[Instruction] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)  # of each instruction in the file, from 1
    successors: list[int] = field(default_factory=list)
    liveins: list[str] = field(default_factory=list)
    livein_masks: dict[str, int] = field(default_factory=dict)  # where a lane mask is given
    label: str = ""  # what follows `bb.N` in the heading, without the colon
    line: int = 0


@dataclass(frozen=True, slots=True)
class StackObject:
    """`offset` counts bytes for one lane from the frame's base; None if the text gives none."""

    size: int | None  # None for a variable-sized object
    align: int = 1
    offset: int | None = None
    spill: bool | None = None  # None where the form does not say, as in the debug form
    stack_id: str = "default"  # or `sgpr-spill`
    fixed: bool = False
    dead: bool = False


@dataclass(slots=True)
class Frame:
    objects: dict[str, StackObject] = field(default_factory=dict)
    info: Mapping[str, Any] = field(default_factory=dict)  # `frameInfo`; empty in the debug form


@dataclass(slots=True, eq=False)
class Function:
    """One machine function. `blocks` is in layout order, and the first is the entry."""

    name: str
    blocks: list[Block]
    classes: dict[str, str] = field(default_factory=dict)  # `%5` to `vgpr_32`, in lower case
    liveins: dict[str, str | None] = field(default_factory=dict)  # physical to virtual register
    properties: frozenset[str] = frozenset()  # IsSSA, NoPHIs, NoVRegs, TracksLiveness
    frame: Frame = field(default_factory=Frame)
    info: Mapping[str, Any] = field(default_factory=dict)  # `machineFunctionInfo`, as YAML gives it
    ir: IrFunction | None = None
    form: str = "yaml"  # or `debug`, `body` or `asm`; or `ir`, which has `ir` and no blocks
    generic: bool = False  # holds GlobalISel opcodes, banks or types
    file: str = ""
    line: int = 0
    preamble: str = ""  # YAML form: the document's text up to `body:`, kept for printing
    module: str = ""  # YAML form: the text of the IR document, kept for printing
    types: Mapping[str, str] = field(default_factory=dict)  # if generic: `%5` to `s32`, `<2 x p1>`

    def instructions(self) -> Iterator[Instruction]:
        return chain.from_iterable([block.instructions for block in self.blocks])


def level_of(before: Function, after: Function) -> Level:
    if after.form == "ir":
        return Level.IR
    return Level.SELECTION if before.form == "ir" or before.generic else Level.MACHINE


def of_ir(function: IrFunction, file: str = "", line: int = 0) -> Function:
    """An IR function as a stage of a compilation. `line` is where its module starts, less one."""
    text = function.module.text
    return Function(function.name, [], ir=function, form="ir", file=file, line=line, module=text)
