"""What a pass may do to IR that the model does not follow, so that a wave may mislead."""

from __future__ import annotations

from collections import Counter

from verifier.contracts.ir import inputs
from verifier.errors import Undecided
from verifier.ir.module import IrFunction
from verifier.ir.pointers import pointers_of
from verifier.program.pair import Guess
from verifier.program.program import Program

_REPLACED = (
    "the only difference found is in atomic or volatile accesses that were replaced by others"
)
_GATHERED = "the only difference found may be that one lane makes the atomic access of all"
_PURE = "the only difference found may be in calls that have no effects"
_FOLDED = "the only difference found may depend on the initial value of a constant"
_PASSING = ("signext", "zeroext", "inreg", "byval", "byref", "sret")


def require_same_interface(before: IrFunction, after: IrFunction) -> None:
    def interface(ir: IrFunction) -> object:
        given = [(x.type, x.attributes) for x in ir.signature.parameters]
        result = (ir.signature.result, ir.signature.result_attributes)
        own = [x for x in (result, *given) if "amdgpu-hidden-argument" not in x[1]]
        ignored = ("inreg",) if inputs.is_kernel(ir) else ()
        passing = [(x, [z for z in _PASSING if z in y and z not in ignored]) for x, y in own]
        return ir.calling_convention, passing

    if interface(before) != interface(after):
        raise Undecided("the function's signature changed, which is not modelled")


def guess(ir: IrFunction, before: Program, after: Program) -> Guess | None:
    ours, theirs = _events(before), _events(after)
    if any(" atomic " in kind for kind in ours) and _counts_lanes(after) > _counts_lanes(before):
        return Guess(_GATHERED, False, one_lane=True)
    if any(kind.startswith(_ACCESSES) for kind in theirs - ours) and ours != theirs:
        return Guess(_REPLACED, False)
    if ours["call"] > theirs["call"] and _has_pure_call(ir):
        return Guess(_PURE, False)
    return Guess(_FOLDED, False) if _reads_known_constant(ir) else None


_ACCESSES = ("global ", "flat ", "lds ", "scratch ", "buffer ")


def _counts_lanes(program: Program) -> int:
    return sum("amdgcn.mbcnt" in x.instruction.text for y in program.blocks.values() for x in y)


def _events(program: Program) -> Counter[str]:
    events = (step.effect.event for steps in program.blocks.values() for step in steps)
    return Counter(event.kind for event in events if event is not None)


def _has_pure_call(ir: IrFunction) -> bool:
    calls = (x for x in ir.code.instructions() if x.opcode == "call")
    stated = (ir.module.attributes_of(x) for x in calls if "@llvm." not in x.text)
    return any(
        x.keys() & {"readnone", "readonly"} or "write" not in x.get("memory", "write")
        for x in stated
    )


def _reads_known_constant(ir: IrFunction) -> bool:
    if not any(x.constant and x.initializer for x in ir.module.variables.values()):
        return False
    pointers = pointers_of(ir)
    loads = (x.operands[0] for x in ir.code.instructions() if x.opcode == "load")
    places = (pointers.address(pointers.name_of(x)) for x in loads)
    variables = (ir.module.variables.get(x.base) for x in places if not x.indexes)
    return any(x and x.constant and x.initializer for x in variables)
