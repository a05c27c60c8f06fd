"""The finished code of two compilers, as pairs that can be judged like any other.

No pass follows, so a value flag says nothing: the hardware does not see it. Nor can AFTER's memory
operands mislead anyone, and their pointers are another compilation's.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import fields, replace

from verifier.contracts.prepare import prepare
from verifier.errors import Undecided
from verifier.isa.memory.ordering import orders
from verifier.mir.model import Function, Imm, Instruction, MemOperand
from verifier.results import Options
from verifier.target import abi
from verifier.target.counters import is_wait
from verifier.target.subtarget import Target
from verifier.terms.node import TermContext

LAST_PASS = "branch-relaxation"  # a pair that is given this name owes all that finished code does

_NOT_OF_VALUES = frozenset(
    {"frame-setup", "frame-destroy", "nofpexcept", "nomerge", "unpredictable", "noconvergent"}
)
_IN_IR = ("%ir.", "`")
_FENCE = re.compile(r"^\s*fence |@llvm\.amdgcn\.s\.wait", re.MULTILINE)  # or one made by hand
_TOUCHES_MEMORY = frozenset({"MayLoad", "MayStore", "UnmodeledSideEffects"})
_PADDING = ("S_NOP", "S_DELAY_ALU", "S_CLAUSE", "S_WAITCNT_DEPCTR", "BUNDLE")


def bare(function: Function, is_after: bool) -> Function:
    """Without value flags and ranges, and as AFTER without pointers into the IR or metadata."""

    def operand(x: MemOperand) -> MemOperand:
        if not is_after:
            return replace(x, metadata=tuple(y for y in x.metadata if y[0] != "range"))
        return replace(x, metadata=(), base=None if (x.base or "").startswith(_IN_IR) else x.base)

    def instruction(x: Instruction) -> Instruction:
        return replace(x, flags=x.flags & _NOT_OF_VALUES, memory=tuple(map(operand, x.memory)))

    return _rewritten(function, instruction)


def as_selected(function: Function) -> Function:
    """For a run against its IR, which knows no return address."""

    def instruction(x: Instruction) -> Instruction:
        is_return = x.opcode == "S_SETPC_B64_return"
        return replace(x, opcode="SI_RETURN", operands=x.operands[1:]) if is_return else x

    return _rewritten(bare(function, True), instruction)


def _rewritten(function: Function, rewrite: Callable[[Instruction], Instruction]) -> Function:
    blocks = [replace(x, instructions=list(map(rewrite, x.instructions))) for x in function.blocks]
    return replace(function, blocks=blocks)


def misread(function: Function, own: Target, other: Target) -> str | None:
    """What the function would mean otherwise, if it were read as code of another release."""
    for name in dict.fromkeys(x.opcode for x in function.instructions()):
        ours, theirs = (x.opcode(name) for x in (own, other))
        if not (ours and theirs) or ours.index != theirs.index or ours.defs != theirs.defs:
            return name
    if abi.float_mode(function, own) != abi.float_mode(function, other):
        return "its float mode"
    options = Options(pass_name=LAST_PASS)
    with TermContext(own.wave_size).active():
        try:
            old, new = (prepare(function, function, x, options).before for x in (own, other))
        except Undecided as cause:
            return str(cause)
    if [len(x) for x in old.blocks.values()] != [len(x) for x in new.blocks.values()]:
        return "its control flow"
    for one, another in zip(old.blocks.values(), new.blocks.values(), strict=True):
        for a, b in zip(one, another, strict=True):
            if any(
                getattr(a.effect, x.name) != getattr(b.effect, x.name) for x in fields(a.effect)
            ):
                return a.instruction.opcode
    return None


def hides_a_fence(first: Function, second: Function, target: Target, given: bool) -> bool:
    """A fence leaves waits at most, so only the order of waits and accesses shows what it held.
    `given` says that the input has one which its IR need not show."""
    fenced = given or any(x.ir and _FENCE.search(x.ir.body) for x in (first, second))
    if not fenced:
        return False
    changed = _accesses_and_waits(first, target) != _accesses_and_waits(second, target)
    return changed or _has_nameless_twins(first, target)


def _has_nameless_twins(function: Function, target: Target) -> bool:
    """Two plain accesses that no pointer tells apart could change places unseen."""
    nameless = Counter(
        x.opcode
        for x in function.instructions()
        if (opcode := target.opcode(x.opcode))
        and opcode.flags & {"MayLoad", "MayStore"}
        and opcode.operands
        and not (x.memory and all(y.base or y.invariant or orders(y) for y in x.memory))
    )
    return any(count > 1 for count in nameless.values())


def _accesses_and_waits(function: Function, target: Target) -> list[object]:
    found: list[object] = []
    for x in function.instructions():
        opcode = target.opcode(x.opcode)
        if x.opcode in _PADDING:
            continue
        if is_wait(x.opcode):
            found.append((x.opcode, *(y for y in x.operands if isinstance(y, Imm))))
        elif opcode is None or opcode.flags & _TOUCHES_MEMORY:
            found.append((x.opcode, *((y.base, y.offset) for y in x.memory)))
    return found
