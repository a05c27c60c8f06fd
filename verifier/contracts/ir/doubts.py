"""What a pass may do to IR that the model does not follow, so that a wave may mislead."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from verifier.contracts.ir import inputs, parameters
from verifier.contracts.ir.surroundings import renames_allocas, renumbers_allocas
from verifier.errors import Undecided
from verifier.ir.model import GlobalRef, IrInstruction, PointerType, VectorType
from verifier.ir.module import IrFunction
from verifier.ir.names import unquote
from verifier.ir.pointers import pointers_of
from verifier.ir.types import bits_of
from verifier.lift.ir import amdgcn, floats, functions, integers
from verifier.lift.ir.intrinsics import intrinsic_name
from verifier.lift.ir.pointers import CONSTANT, CONSTANT_32, space_of
from verifier.lift.ir.values import scalar_type
from verifier.mir.model import Function
from verifier.program.pair import Guess
from verifier.program.program import Program
from verifier.target.subtarget import Target

_REPLACED = (
    "the only difference found is in atomic or volatile accesses that were replaced by others"
)
_GATHERED = "the only difference found may be that one lane makes the atomic access of all"
_PURE = "the only difference found may be in calls that have no effects"
_FOLDED = "the only difference found may depend on the initial value of a constant"
_PRIVATE = "the only difference found may be that an atomic access of private memory is a plain one"
_MAY_BE_PRIVATE = ("flat ", "scratch ")
_IDLE = "the only difference found may be in the idle lanes of a condition that is kept alive"
_SCALAR = "the only difference found may be that a volatile load of constant memory is scalar"
_QUIETED = "the only difference found may be that two conversions leave a signalling NaN as it is"
_FLUSHED = "the only difference found may be that the mode for floats flushes a bfloat"
_PADDED = "the only difference found may need padding that no store of the loaded vector leaves"
_JUMPS = "the only difference found may be that a call in tail position became a jump"
_REGROUPED = "the only difference found may be in which lanes make a call or an access together"
_VERSION = (
    "the only difference found may be that the code object has a version the IR does not give"
)
_CASTS = re.compile(r"addrspacecast|amdgcn\.is\.(shared|private)")
_IN_QUEUE = re.compile(r" 6[48]\b")  # the offsets of the apertures there
_OF_RESULTS = frozenset(("noreturn", "returned"))
_OF_CALLEES = _OF_RESULTS | {"memory", "readnone", "readonly", "writeonly", "argmemonly"}
_PASSING = ("signext", "zeroext", "inreg", "byval", "byref", "sret")


def require_same_interface(before: IrFunction, after: IrFunction) -> None:
    def interface(ir: IrFunction) -> object:
        given = [
            (parameters.as_passed_in_ir(ir, x.type), x.attributes) for x in ir.signature.parameters
        ]
        result = (ir.signature.result, ir.signature.result_attributes)
        own = [x for x in (result, *given) if "amdgpu-hidden-argument" not in x[1]]
        ignored = ("inreg",) if inputs.is_kernel(ir) else ()
        passing = [(x, [z for z in _PASSING if z in y and z not in ignored]) for x, y in own]
        return ir.calling_convention, passing

    if interface(before) != interface(after):
        raise Undecided("the function's signature changed, which is not modelled")


def guess(
    ir: IrFunction, before: Program, after: Program, in_any_order: bool = False
) -> Guess | None:
    ours, theirs = _events(before), _events(after)
    counts_lanes = _calls_of("mbcnt", after) > _calls_of("mbcnt", before)
    if any(" atomic " in kind for kind in ours) and counts_lanes and not in_any_order:
        sums = any(x.predicate.startswith("f") for x in ir.code.instructions() if x.orderings)
        # A sum of one NaN may have another payload.
        return Guess(_GATHERED, False, one_lane=True, but_in=("data",) * sums)
    if any(kind.startswith(_ACCESSES) for kind in theirs - ours) and ours != theirs:
        return Guess(_REPLACED, False)
    if any(" atomic " in kind and kind.startswith(_MAY_BE_PRIVATE) for kind in ours) and (
        ours - theirs or _calls_of("is.private", after) > _calls_of("is.private", before)
    ):
        return Guess(_PRIVATE, False)
    if _waterfalls(after) > _waterfalls(before) and any(
        "call" in x or " atomic " in x for x in ours
    ):
        return Guess(_REGROUPED, False, one_lane=True)
    if any(_may_be_scalar(x) for x in ir.code.instructions() if "volatile" in x.flags):
        return Guess(_SCALAR, False)
    if "fptrunc" in ir.body and _narrows_what_it_widened(ir):
        return Guess(_QUIETED, False)
    if "bfloat" in ir.body and "preserve-sign" in ir.attributes.get("denormal-fp-math-f32", ""):
        return Guess(_FLUSHED, False)
    if any(_loads_padding(x) for x in ir.code.instructions()):
        return Guess(_PADDED, False)
    if theirs["tail call"] > ours["tail call"]:
        return Guess(_JUMPS, False)
    if ours["call"] > theirs["call"] and _has_pure_call(ir):
        return Guess(_PURE, False)
    return Guess(_FOLDED, False) if _reads_known_constant(ir) else None


_ACCESSES = ("global ", "flat ", "lds ", "scratch ", "buffer ")


def of_kept_conditions(before: Function) -> Guess | None:
    """Tests keep a value alive as an implicit operand, which shows all the lanes of a mask."""
    kept = (x for user in before.instructions() for x in user.registers() if x.implicit)
    return Guess(_IDLE, False) if any(before.types.get(x.name) == "s1" for x in kept) else None


def of_apertures(ir: IrFunction, after: Function, target: Target) -> Guess | None:
    """Before version 5, gfx8 finds them in the queue."""
    if target.generation >= 9 or inputs.states_version(ir) or not _CASTS.search(ir.body):
        return None
    from_queue = any(_IN_QUEUE.search(x.text) for x in after.instructions())
    return Guess(_VERSION, False) if from_queue and inputs.is_from_version_5(ir, target) else None


def of_ir(
    old: IrFunction, new: IrFunction, before: Program, after: Program, in_any_order: bool
) -> Guess | None:
    """IR passes also act on promises that no wave is held to, and move what is not convergent."""
    if found := guess(old, before, after, in_any_order):
        return found
    if cause := next(_promises_used(old, new), None):
        return Guess(f"the only difference found may rest on {cause}, which is not modelled", False)
    return Guess(_REGROUPED, False, one_lane=True) if _events(before) != _events(after) else None


def _promises_used(old: IrFunction, new: IrFunction) -> Iterator[str]:
    lost = Counter(_kinds(old))
    lost.subtract(_kinds(new))
    calls = [x for x in old.code.instructions() if x.callee]
    byval = any("byval" in x.attributes for x in old.signature.parameters)
    unused = _accesses(old) == _accesses(new) and not _reads_after_call(old)
    known = _OF_RESULTS if unused else _OF_CALLEES
    moved = renames_allocas(old, new) or renumbers_allocas(old, new)
    mortal = byval or "llvm.lifetime" in old.body
    causes = {
        "where objects may lie": _compares(old) - _compares(new) or moved,
        "what cannot be reached": lost["unreachable"] < 0,
        "a loop's promise to end": lost["llvm.loop"] > 0 and lost["br"] > 0,
        "one fence standing for two": lost["fence"] > 0 and "fence" in _kinds(new),
        "what a callee does": lost["defined call"] > 0
        or any(_is_described(old, x, known) for x in calls),
        "an operand bundle": any(x.bundles and "donothing" not in x.text for x in calls),
        "the end of an object's life": mortal and (lost["store"] > 0 or lost["alloca"] > 0),
    }
    return (cause for cause, applies in causes.items() if applies)


def _accesses(ir: IrFunction) -> list[object]:
    """While these stay as they are, no pass has relied on what a callee does to memory."""
    return [
        (block.label, x.opcode, x.name, x.callee, x.metadata)
        for block in ir.code.blocks
        for x in block.instructions
        if x.opcode in ("load", "store") or x.orderings or (x.callee and not _computes(x))
    ]


def _reads_after_call(ir: IrFunction) -> bool:
    """An earlier value may then stand for the one that is read, though the access stays."""
    code = list(ir.code.instructions())
    called = (n for n, x in enumerate(code) if x.callee and not intrinsic_name(x))
    call = next(called, len(code))
    straight = len(ir.code.blocks) == 1
    later = code[call + 1 :] + ([] if straight else code[:call])
    return any(x.name and (x.opcode == "load" or (x.callee and not _computes(x))) for x in later)


def _computes(call: IrInstruction) -> bool:
    name = intrinsic_name(call) or ""
    return any(name in x.INTRINSICS for x in (integers, floats, functions, amdgcn))


def _kinds(ir: IrFunction) -> Iterator[str]:
    for x in ir.code.instructions():
        callee = _callee(ir, x)
        yield "defined call" if callee and callee.defined else x.opcode
        yield from (kind for kind, _ in x.metadata)


def _compares(ir: IrFunction) -> Counter[object]:
    """Those of pointers that are used, by their operands. An unnamed value has no lasting name."""
    used = {getattr(x, "name", "") for user in ir.code.instructions() for x in user.operands}
    return Counter(
        (x.predicate, *(getattr(y, "name", "").rstrip("0123456789") for y in x.operands))
        for x in ir.code.instructions()
        if x.opcode == "icmp" and x.name in used
        if isinstance(scalar_type(x.operands[0].type), PointerType)
    )


def _callee(ir: IrFunction, call: IrInstruction) -> IrFunction | None:
    direct = isinstance(call.callee, GlobalRef) and not call.callee.name.startswith("@llvm.")
    return (
        ir.module.functions.get(unquote(getattr(call.callee, "name", "")[1:])) if direct else None
    )


def _is_described(ir: IrFunction, call: IrInstruction, attributes: frozenset[str]) -> bool:
    """Does a call say more of its callee than that it may do anything?"""
    if "@llvm." in call.text:
        return False
    callee = _callee(ir, call)
    declared = (x.attributes for x in callee.signature.parameters) if callee else ()
    stated = (ir.module.attributes_of(call), *declared, *call.argument_attributes)
    return any(not attributes.isdisjoint(x) for x in stated)


def _narrows_what_it_widened(ir: IrFunction) -> bool:
    wide = {(x.name, x.operands[0].type) for x in ir.code.instructions() if x.opcode == "fpext"}
    narrowed = (x for x in ir.code.instructions() if x.opcode == "fptrunc")
    return any((getattr(x.operands[0], "name", ""), x.type) in wide for x in narrowed)


def _loads_padding(x: IrInstruction) -> bool:
    """Such a load is defined only after a store of the same type."""
    return x.opcode == "load" and isinstance(x.type, VectorType) and bits_of(x.type) % 8 != 0


def _may_be_scalar(access: IrInstruction) -> bool:
    return access.opcode == "load" and space_of(access.operands[0].type) in (CONSTANT, CONSTANT_32)


def _waterfalls(program: Program) -> int:
    steps = (x for block in program.blocks.values() for x in block)
    return sum(x.instruction.opcode == "SI_WATERFALL_LOOP" for x in steps)


def _calls_of(name: str, program: Program) -> int:
    sources = {x.instruction.text for block in program.blocks.values() for x in block}
    return sum(f"amdgcn.{name}" in text for text in sources)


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
