"""The second entry that `amdgpu-preload-kern-arg-prolog` gives a kernel.

Firmware that preloads arguments into SGPRs starts the kernel 256 bytes in. Other firmware starts it
at the top, where a new block loads them. So the code from the later entry on must be BEFORE's, and
from the top AFTER must do what BEFORE does once each of those SGPRs has its word of the arguments.
"""

from __future__ import annotations

from dataclasses import replace

from verifier.errors import Undecided
from verifier.mir.model import Block, Function, Imm, Reg
from verifier.mir.syntax import parse_instruction
from verifier.target import registers
from verifier.target.kernel_inputs import kernel_inputs
from verifier.target.subtarget import Target

_LATER_ENTRY = 256
_LONGEST = 8  # bytes of a scalar instruction
_UNSTATED = "which SGPRs hold preloaded arguments, which the input does not state"


def align(before: Function, after: Function, target: Target) -> tuple[Function, tuple[str, ...]]:
    """BEFORE with the loads that firmware may leave to it, and what that leaves unchecked."""
    if not _has_prolog(after) or _has_prolog(before):
        return before, ()
    prolog, padding, *rest = after.blocks
    kept = [*map(_code, rest)] == [*map(_code, before.blocks)]
    fits = len(prolog.instructions) * _LONGEST <= _LATER_ENTRY
    if not (kept and fits and prolog.successors == padding.successors == [rest[0].number]):
        raise Undecided("the entry for preloaded arguments does not lead to BEFORE's code")
    stated = _stated(before) or _implied(before, prolog, target)
    pointer, words = stated or _loaded(prolog)
    loads = [f"$sgpr{n} = S_LOAD_DWORD_IMM {pointer}, {at}, 0" for n, at in words.items()]
    code = [*map(parse_instruction, (*loads, f"S_BRANCH %bb.{rest[0].number}"))]
    entry = replace(prolog, instructions=code, lines=[before.line] * len(code), liveins=[pointer])
    return replace(before, blocks=[entry, padding, *before.blocks]), () if stated else (_UNSTATED,)


def _has_prolog(function: Function) -> bool:
    if len(function.blocks) < 3:
        return False
    prolog, padding = function.blocks[:2]
    unreached = all(padding.number not in block.successors for block in function.blocks)
    return (
        f"align {_LATER_ENTRY}" in padding.label
        and unreached
        and not padding.instructions
        and all(x.opcode.startswith(("S_LOAD_", "S_WAIT", "S_BRANCH")) for x in prolog.instructions)
    )


def _code(block: Block) -> object:
    code = [(x.opcode, x.operands, x.flags, x.memory, x.bundled) for x in block.instructions]
    return block.number, block.successors, code


def _stated(function: Function) -> tuple[str, dict[int, int]] | None:
    """The pointer to the arguments, and the offset of the word for each SGPR."""
    info, count = function.info.get("argumentInfo"), function.info.get("numKernargPreloadSGPRs")
    if not isinstance(info, dict) or not str(count).isdecimal():
        return None
    entries = (info.get(key) for key in ("kernargSegmentPtr", "firstKernArgPreloadReg"))
    pointer, first = (str(x.get("reg")) if isinstance(x, dict) else "" for x in entries)
    numbers = _sgprs(first)
    if len(_sgprs(pointer)) != 2 or not numbers or int(str(count)) > 32:
        return None
    return pointer, {numbers[0] + n: 4 * n for n in range(int(str(count)))}


def _implied(
    function: Function, prolog: Block, target: Target
) -> tuple[str, dict[int, int]] | None:
    """As `_stated`, by the `inreg` arguments of the IR that instructions were selected from."""
    ir, inputs = function.ir, kernel_inputs(function.ir, target)
    # Earlier IR is kept without its body, and may lack arguments that a pass has added since.
    if not (ir and inputs and inputs.preloaded) or ir.body.strip() in ("", "unreachable"):
        return None
    first = inputs.pointers["kernarg pointer"]
    implied = f"$sgpr{first}_sgpr{first + 1}", inputs.preloaded
    # A newer release may assign registers by other rules, so there they only ever confirm.
    return implied if target.llvm <= target.tables.llvm or implied == _loaded(prolog) else None


def _loaded(prolog: Block) -> tuple[str, dict[int, int]]:
    """As `_stated`, for the SGPRs that AFTER loads. The first holds the first word."""
    loads = [x.operands for x in prolog.instructions if x.opcode.startswith("S_LOAD_")]
    numbers = [n for x in loads if isinstance(x[0], Reg) for n in _sgprs(x[0].name)]
    match loads[0] if numbers else ():
        case (Reg(), Reg(name=pointer), Imm(value=0), *_):
            return pointer, {n: 4 * (n - numbers[0]) for n in numbers}
    raise Undecided("nothing says which SGPRs hold preloaded arguments")


def _sgprs(name: str) -> list[int]:
    numbers = (unit.removeprefix("$sgpr") for unit in registers.units(name))
    return [int(number) for number in numbers if number.isdecimal()]
