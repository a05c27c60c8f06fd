"""What the meaning of an instruction depends on, besides its operands."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from verifier.ir.metadata import spelled_out
from verifier.ir.model import GlobalRef, IrInstruction
from verifier.ir.module import IrFunction
from verifier.ir.names import unquote
from verifier.isa.lifter import Context
from verifier.lift.ir.emitter import Emitter, Operator
from verifier.lift.ir.values import Elements, Fixed, leaves
from verifier.mir.model import MemOperand
from verifier.program.program import Extent
from verifier.terms import Term

Spans = tuple[tuple[int, int], ...]  # the first bit and the width of each element


class InMemory(NamedTuple):
    """Elements that are loaded at the function's start."""

    claim: MemOperand
    address: Term
    spans: Spans


class Cells(NamedTuple):
    """A pointer into an alloca that is held as values. Sizes are in bytes."""

    alloca: str
    size: int
    align: int
    each: int = 1
    offset: int | None = None


# A parameter: all in memory, or the pieces of each element.
Given = InMemory | tuple[tuple[Fixed | InMemory, ...], ...]


@dataclass(frozen=True, slots=True, eq=False)
class Surroundings:
    """The inputs of a function, as terms that both versions of a pair share."""

    inputs: Mapping[str, Fixed]  # by the intrinsic that gives each: `workitem.id.x`
    parameters: tuple[Given, ...]
    address_of: Callable[[str], Term]  # of a global or, by its name with `%`, of an alloca
    constants: tuple[Extent, ...]
    descriptor: tuple[Term, ...] = ()  # of scratch, which a callee is given
    one_wave: bool = False  # a workgroup has no more, and its barriers only order code
    # The next five are set where the other version is machine code, which follows the ABI.
    selecting: bool = False
    scopes: Mapping[str, int] = field(default_factory=dict)  # the number of each syncscope
    tail_calls: frozenset[str] = frozenset()  # the callees that are jumped to
    unexplained: frozenset[str] = frozenset()  # registers that are read and hold no known input
    apertures: Mapping[int, Term] = field(default_factory=dict)  # where code loads each from
    cells: Mapping[str, Cells] = field(default_factory=dict)  # by the pointer of an access


class IrScope(Emitter):
    """`generous` is for BEFORE: it also makes the accesses that it is known to be allowed."""

    def __init__(
        self, context: Context, function: IrFunction, around: Surroundings, generous: bool
    ) -> None:
        super().__init__(context)
        self.function = function
        self.around = around
        self.generous = generous
        # Of the generic access at hand: its memory operands, and see `memory.address`.
        self.claims: tuple[MemOperand, ...] = ()
        self.inside = 0

    def declaration(self, call: IrInstruction) -> IrFunction | None:
        name = unquote(call.callee.name[1:]) if isinstance(call.callee, GlobalRef) else ""
        return self.function.module.functions.get(name)

    def metadata_text(self, node: str) -> str:
        return spelled_out(self.function.module, node)

    def each(
        self,
        instruction: IrInstruction,
        operator: Operator,
        settings: tuple[Hashable, ...],
        operands: Sequence[Elements],
    ) -> Elements:
        """Element by element. A scalar operand serves all, and a structure of vectors is split."""
        count, kinds = max(map(len, operands), default=1), leaves(instruction.type)
        widths = [leaf.bits for leaf in kinds[::count]]
        results = [
            self.compute(operator, settings, [x[n % len(x)] for x in operands], widths)
            for n in range(count)
        ]
        return tuple([result[member] for member in range(len(widths)) for result in results])


# The elements of an instruction's result, given those of its operands.
Lowering = Callable[[IrScope, IrInstruction, Sequence[Elements]], Elements]


def elementwise(operator: Operator, *settings: Hashable) -> Lowering:
    return lambda scope, instruction, operands: scope.each(
        instruction, operator, settings, operands
    )
