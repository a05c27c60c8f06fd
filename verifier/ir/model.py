"""LLVM IR as data. Nothing here knows what an instruction computes.

Names keep their sigil and are spelled as LLVM prints them: `%5`, `%sum`, `@"a b"`. Instructions
hold no position, so the stages of one compilation can share the object for a line that did not
change. A block keeps the line numbers.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

Attributes = Mapping[str, str]  # `align 4` is {"align": "4"}, `range(i32 0, 5)` keeps its inside


@dataclass(frozen=True, slots=True)
class IntType:
    bits: int


@dataclass(frozen=True, slots=True)
class FloatType:
    name: str  # half, bfloat, float, double, fp128, ...
    bits: int


@dataclass(frozen=True, slots=True)
class PointerType:
    """A typed pointer of LLVM 15 and 16 is read as an opaque one."""

    space: int


@dataclass(frozen=True, slots=True)
class VectorType:
    length: int
    element: IrType


@dataclass(frozen=True, slots=True)
class ArrayType:
    length: int
    element: IrType


@dataclass(frozen=True, slots=True)
class StructType:
    """A named structure is read as its body."""

    fields: tuple[IrType, ...]
    packed: bool = False


@dataclass(frozen=True, slots=True)
class OtherType:
    """One that has no bits: `void`, `label`, `metadata`, `token`, an opaque or a target type."""

    text: str


IrType = IntType | FloatType | PointerType | VectorType | ArrayType | StructType | OtherType
VOID = OtherType("void")


@dataclass(frozen=True, slots=True)
class LocalRef:
    type: IrType
    name: str


@dataclass(frozen=True, slots=True)
class GlobalRef:
    type: IrType
    name: str


@dataclass(frozen=True, slots=True)
class Number:
    """An integer, a float or `null`, by its bits in its own type, unsigned."""

    type: IrType
    bits: int


@dataclass(frozen=True, slots=True)
class Filler:
    type: IrType
    kind: str  # undef, poison, zeroinitializer or none


@dataclass(frozen=True, slots=True)
class Aggregate:
    """A constant vector, array or structure. A splat and a string are spelled out."""

    type: IrType
    elements: tuple[IrOperand, ...]


@dataclass(frozen=True, slots=True)
class ConstantExpression:
    type: IrType
    instruction: IrInstruction


@dataclass(frozen=True, slots=True)
class Verbatim:
    """Any other operand, by its text: metadata, inline assembly, a block address."""

    type: IrType
    text: str


IrOperand = LocalRef | GlobalRef | Number | Filler | Aggregate | ConstantExpression | Verbatim


@dataclass(frozen=True, slots=True, eq=False)
class IrInstruction:
    """Operands are in the order of the text, and blocks are not among them.

    | opcode | `operands` | `labels` |
    | phi | the incoming values | their blocks |
    | br | the condition, if any | the true block first |
    | switch | the condition, then each case's value | the default, then each case's block |
    | call | the arguments | |
    | alloca | the count, if one is given | |
    """

    opcode: str
    name: str | None = None  # of its result; an unnamed one gets its number
    type: IrType = VOID  # of its result
    operands: tuple[IrOperand, ...] = ()
    # nsw, exact, inbounds, volatile, weak, tail, ...; `fast` is spelled out as its seven flags
    flags: frozenset[str] = frozenset()
    labels: tuple[str, ...] = ()  # with `%`
    predicate: str = ""  # of a compare, or the operation of an atomicrmw
    element_type: IrType = VOID  # what a getelementptr steps over, or an alloca holds
    indices: tuple[int, ...] = ()  # of an extractvalue or insertvalue
    align: int | None = None  # None where typed IR leaves it to the data layout
    orderings: tuple[str, ...] = ()  # a cmpxchg has two
    scope: str | None = None  # the syncscope
    callee: IrOperand | None = None
    convention: str = "ccc"  # of a call
    # Of a call, as written at the call. Groups such as `#3` are not resolved here: they are in
    # `attributes` with an empty value, since another stage numbers them differently.
    attributes: Attributes = field(default_factory=dict)
    result_attributes: Attributes = field(default_factory=dict)
    argument_attributes: tuple[Attributes, ...] = ()
    bundles: tuple[tuple[str, tuple[IrOperand, ...]], ...] = ()
    metadata: tuple[tuple[str, str], ...] = ()  # ("tbaa", "!5"), without `dbg`
    unread: str = ""  # what the reader did not understand of it; then it has no meaning
    text: str = ""  # as it was read, stripped, on one line


@dataclass(frozen=True, slots=True)
class IrBlock:
    label: str  # with `%`; an unnamed one gets its number
    instructions: tuple[IrInstruction, ...]
    lines: tuple[int, ...]  # of each instruction in the file, from 1


@dataclass(frozen=True, slots=True)
class Parameter:
    type: IrType
    name: str
    attributes: Attributes = field(default_factory=dict)
    pointee: IrType | None = None  # of `byval`, `byref` or `sret`


@dataclass(frozen=True, slots=True)
class Signature:
    result: IrType
    parameters: tuple[Parameter, ...]
    result_attributes: Attributes = field(default_factory=dict)
    variadic: bool = False
    metadata: Mapping[str, str] = field(default_factory=dict)  # {"reqd_work_group_size": "!0"}


@dataclass(frozen=True, slots=True)
class GlobalVariable:
    name: str
    type: IrType  # of what it holds
    space: int = 0
    constant: bool = False
    initializer: IrOperand | None = None
    align: int | None = None
    keywords: frozenset[str] = frozenset()  # linkage, visibility, dso_local, ...
    metadata: Mapping[str, str] = field(default_factory=dict)  # {"absolute_symbol": "!0"}
    aliasee: IrOperand | None = None  # of an `alias` or `ifunc`, which is then among the keywords


@dataclass(frozen=True, slots=True)
class IrBody:
    blocks: tuple[IrBlock, ...]  # the first is the entry

    def instructions(self) -> Iterator[IrInstruction]:
        return (instruction for block in self.blocks for instruction in block.instructions)
