"""Where globals and allocas lie, and the symbols by which machine code names them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from verifier import terms as t
from verifier.contracts.ir.inputs import is_kernel, pointer
from verifier.errors import Undecided
from verifier.ir.model import GlobalVariable, IrInstruction, Number
from verifier.ir.module import IrFunction
from verifier.ir.tokens import NAME, spelled
from verifier.ir.types import alignment, allocation_size
from verifier.lift.ir import limbs, pointers
from verifier.mir.model import Instruction, Symbol
from verifier.program.effect import Effect
from verifier.program.program import Program, Step
from verifier.target.kernel_inputs import static_lds_size
from verifier.terms import Term, ops
from verifier.terms.node import PLACEHOLDER, reachable
from verifier.terms.rebuild import rebuild, substitute

_LDS_BITS = 19
# A GOT entry has an address of its own, from which only a load leads back to its symbol's.
_TO_GOT = 1 << 62
_SYMBOL = re.compile(rf"(the GOT entry of |amdgpu-abs(?:32-lo|32-hi|64) )?(@{NAME})(?:\+(-?\d+))?")


def static_allocas(ir: IrFunction) -> Iterator[tuple[IrInstruction, int, int]]:
    """Each with its size and alignment, in the order in which selection gives them objects."""
    for instruction in ir.code.blocks[0].instructions if ir.code.blocks else ():
        counts = [x.bits for x in instruction.operands if isinstance(x, Number)]
        if instruction.opcode == "alloca" and len(counts) == len(instruction.operands):
            size = allocation_size(instruction.element_type) * (counts[0] if counts else 1)
            yield instruction, size, instruction.align or alignment(instruction.element_type)


def lds_variables(ir: IrFunction) -> list[GlobalVariable]:
    """Those that the function names, in that order."""
    names = dict.fromkeys(map(spelled, re.findall(f"@{NAME}", ir.body)))
    variables = ir.module.variables
    return [variables[x] for x in names if x in variables and variables[x].space == pointers.LDS]


def absolute_address(ir: IrFunction, variable: GlobalVariable) -> int | None:
    node = variable.metadata.get("absolute_symbol")
    bounds = ir.module.integers(node) if node else None
    if bounds and bounds[1:] != (bounds[0] + 1,):
        raise Undecided(f"{variable.name} lies in a range of addresses, which is not modelled")
    return bounds[0] if bounds else None


def global_address(ir: IrFunction, name: str, selecting: bool) -> Term:
    variable = ir.module.variables.get(name)
    if variable is None:
        return limbs.word(pointer(name, 1))
    if variable.aliasee is not None:
        raise Undecided(f"the alias {name} is not modelled")
    align = variable.align or alignment(variable.type)
    if variable.space in (pointers.FLAT, pointers.GLOBAL, pointers.CONSTANT):
        return limbs.word(pointer(name, min(align, 1 << 16)))
    if variable.space != pointers.LDS:
        raise Undecided(f"a variable in address space {variable.space} is not modelled")
    if (address := absolute_address(ir, variable)) is not None:
        return t.const(address)
    if selecting:
        return t.const(_allocated(ir, variable))
    low = min(align.bit_length() - 1, _LDS_BITS - 1)
    return t.shl(t.zext(t.var(f"{name} / {1 << low}", _LDS_BITS - low), 32), low)


def _allocated(ir: IrFunction, variable: GlobalVariable) -> int:
    """Where selection is sure to put an LDS variable that has no address yet."""
    if not allocation_size(variable.type) and (start := static_lds_size(ir)) is not None:
        return start
    alone = is_kernel(ir) and lds_variables(ir) == [variable]
    if variable.name == "@llvm.amdgcn.module.lds" or (
        alone and "@llvm.amdgcn.module.lds" not in ir.module.variables
    ):
        return 0
    raise Undecided(f"where selection puts {variable.name} in LDS is not known")


def with_symbols(program: Program, ir: IrFunction) -> Program:
    """Machine code in which each symbol is the address that the IR has for it."""

    def resolved(step: Step) -> Step:
        source = step.instruction
        if isinstance(source, Instruction) and any(x.base == "got" for x in source.memory):
            return step.with_effect(_through_got(step.effect))
        if isinstance(source, Instruction) and Symbol in map(type, source.operands):
            writes = (x._replace(value=_resolved(x.value, ir)) for x in step.effect.writes)
            return step.with_effect(replace(step.effect, writes=tuple(writes)))
        return step

    blocks = {number: tuple(map(resolved, steps)) for number, steps in program.blocks.items()}
    return replace(program, blocks=blocks)


def _resolved(x: Term, ir: IrFunction) -> Term:
    symbols = {y: _symbol(str(y.label), ir) for y in reachable([x]) if _is_symbol(y)}

    def rewritten(y: Term) -> Term:
        if y not in symbols:
            symbols[y] = rebuild(y, [*map(rewritten, y.args)]) if y.args else substitute(y, {}, 0)
        return symbols[y]

    return rewritten(x) if symbols else x


def _is_symbol(x: Term) -> bool:
    return x.op is ops.VAR and x.width == 64 and not x.flags & PLACEHOLDER and "@" in str(x.label)


def _symbol(label: str, ir: IrFunction) -> Term:
    found = _SYMBOL.fullmatch(label)
    if found is None:
        raise Undecided(f"the symbol {label} is not modelled")
    address = t.zext(global_address(ir, spelled(found[2]), True), 64)
    address = t.add64(address, t.const(int(found[3] or 0), 64))
    if found[1] and "GOT" in found[1]:
        return t.xor(address, _TO_GOT)
    return t.lshr(address, 32) if found[1] and "32-hi" in found[1] else address


def _through_got(effect: Effect) -> Effect:
    if [(x.offset, x.value.width) for x in effect.loads] not in ([], [(0, 32), (4, 32)]):
        raise Undecided("a load from the GOT is not of one entry")
    if not effect.loads:
        return effect
    words = t.halves(t.xor(effect.loads[0].base, _TO_GOT))
    known = {x.value: word for x, word in zip(effect.loads, words, strict=True)}
    writes = (x._replace(value=substitute(x.value, known, PLACEHOLDER)) for x in effect.writes)
    return replace(effect, loads=(), writes=tuple(writes))
