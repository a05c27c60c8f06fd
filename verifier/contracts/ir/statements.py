"""What IR states that no effect holds: attributes, most metadata, and the definitions of globals.

Later passes act on these, so AFTER may state nothing more often than BEFORE does. The lists name
what is exempt, because it is lifted and proved like any value, or because it promises nothing.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from verifier.contracts.ir.inputs import is_kernel
from verifier.ir.metadata import spelled_out
from verifier.ir.model import (
    Aggregate,
    Attributes,
    Filler,
    GlobalRef,
    GlobalVariable,
    IrInstruction,
    IrOperand,
    LocalRef,
    Verbatim,
)
from verifier.ir.module import IrFunction
from verifier.ir.names import unquote
from verifier.ir.tokens import NAME, spelled
from verifier.ir.types import alignment, allocation_size, store_size
from verifier.lift.ir import convention, fast_math, intrinsics, vectors
from verifier.lift.ir.pointers import FAT, space_of
from verifier.lift.ir.values import leaves


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_OF_FUNCTIONS = _words(
    "target-cpu target-features convergent noinline alwaysinline optnone optsize minsize cold hot"
    " amdgpu-lds-size amdgpu-memory-bound amdgpu-wave-limiter amdgpu-waves-per-eu amdgpu-calls"
    " amdgpu-stack-objects"
)
_OF_VALUES = _words("range nonnull align nofpclass signext zeroext inreg immarg")
_METADATA = _words(
    "range nonnull align nofpclass fpmath prof annotation llvm.loop make.implicit unpredictable"
    " nontemporal amdgpu.uniform structurizecfg.uniform"
)
_OF_PLAIN_ACCESSES = _words("tbaa alias.scope noalias noalias.addrspace invariant.load")
_OF_ENTRY_POINTS = _words("amdgpu.noclobber llvm.amdgcn.lds.kernel.id")
_ATOMICS = ("atomicrmw", "cmpxchg")
# An event has the stronger of the two orderings, which these do not give on success.
_STRONGER_IN_FAILURE = {
    *((x, "acquire") for x in ("monotonic", "release")),
    *((x, "seq_cst") for x in ("monotonic", "release", "acquire", "acq_rel")),
}
_TRANSFERS = ("memcpy", "memmove", "memset")
_NOT_DROPPED = ("amdgcn.s.waitcnt", "amdgcn.end.cf")
# For each input that code can need without naming it: what does.
_HIDDEN = r"implicitarg\.ptr"
_NEEDED_BY = {
    r"work(item|group)-id|dispatch|lds-kernel-id": "",
    r"cluster-id": r"amdgcn\.cluster",
    r"queue-ptr|implicitarg-ptr": r"addrspacecast|is\.(shared|private)|llvm\.\w*trap",
    r"flat-scratch-init": r"addrspacecast",
    r"agpr": r"mfma|smfmac",
}
_UNDEF = "a use of what may be undef"


def unproved(before: IrFunction, after: IrFunction, laid_out: bool) -> str | None:
    """`laid_out` says that the step gives LDS its addresses, and that its scopes were checked."""
    granted = Counter(_stated(before, laid_out)) + Counter(_of_loaded_arguments(before))
    granted += Counter(_spelled(dict(_inferable(after)), frozenset(), "the function"))
    if added := Counter(_stated(after, laid_out)) - granted:
        return f"not shown that AFTER may have {min(added)}"
    if lost := Counter(_owed(before)) - Counter(_owed(after)):
        return f"not shown that AFTER may lack {min(lost)}"
    return next(_redefined(before, after), None)


def _spelled(attributes: Attributes, exempt: frozenset[str], where: str) -> Iterator[str]:
    for key, value in attributes.items():
        if key not in exempt:
            yield f"`{key}{f'({value})' * bool(value)}` on {where}"


def _stated(ir: IrFunction, laid_out: bool) -> Iterator[str]:
    signature = ir.signature
    of_layout = {"amdgpu-no-lds-kernel-id"} if laid_out else set()
    yield from _spelled(ir.attributes, _OF_FUNCTIONS | of_layout, "the function")
    yield from _spelled(signature.result_attributes, _OF_VALUES, "the result")
    for number, parameter in enumerate(signature.parameters, 1):
        if "amdgpu-hidden-argument" not in parameter.attributes:
            yield from _spelled(parameter.attributes, _OF_VALUES, f"parameter {number}")
    for kind, node in signature.metadata.items():
        if kind not in _OF_ENTRY_POINTS:
            yield f"!{kind} {spelled_out(ir.module, node)} on the function"
    for instruction in ir.code.instructions():
        yield from _of_metadata(ir, instruction, laid_out)
        yield from (_of_call if instruction.callee else _of_access)(ir, instruction)
    yield from _uses_of_undef(ir)


def _inferable(ir: IrFunction) -> Iterator[tuple[str, str]]:
    """The inputs that a function rightly opts out of. A use of an id or pointer is then poison."""
    calls = [x for x in ir.code.instructions() if x.callee and not intrinsics.intrinsic_name(x)]
    for key, value in ir.attributes.items():
        name = key.removeprefix("amdgpu-no-")
        if name != key or (key, value) == ("amdgpu-agpr-alloc", "0"):
            needs = next((y for x, y in _NEEDED_BY.items() if re.search(x, name)), _HIDDEN)
            kept = all(ir.module.attributes_of(x).get(key) == value for x in calls)
            if kept and not (needs and re.search(needs, ir.body)):
                yield key, value
        elif (key, value) == ("uniform-work-group-size", "false"):
            yield key, value


def _of_loaded_arguments(ir: IrFunction) -> Iterator[str]:
    """What a kernel says of an argument, it may say of the load that takes its place."""
    for parameter in ir.signature.parameters if is_kernel(ir) else ():
        for kind in ("dereferenceable", "dereferenceable_or_null"):
            if kind in parameter.attributes:
                yield f"!{kind} ({parameter.attributes[kind]},) on a load"
        yield from ["!noundef () on a load"] * ("noundef" in parameter.attributes)


def _of_metadata(ir: IrFunction, instruction: IrInstruction, laid_out: bool) -> Iterator[str]:
    exempt = _METADATA
    if ir.calling_convention in (*convention.KERNELS, *convention.SHADERS):
        exempt |= _OF_ENTRY_POINTS
    name = intrinsics.intrinsic_name(instruction) or ""
    if laid_out or (
        instruction.opcode != "call" or name.startswith(_TRANSFERS) or "buffer" in name
    ):
        exempt |= _OF_PLAIN_ACCESSES
    for kind, node in instruction.metadata:
        if kind not in exempt:
            numbers = ir.module.integers(node)
            text = spelled_out(ir.module, node) if numbers is None else numbers
            holder = "read-modify-write" if instruction.opcode in _ATOMICS else instruction.opcode
            yield f"!{kind} {text} on a {holder}"


def _of_access(ir: IrFunction, access: IrInstruction) -> Iterator[str]:
    yield from ["a weak cmpxchg"] * ("weak" in access.flags)
    if access.opcode == "cmpxchg" and access.orderings in _STRONGER_IN_FAILURE:
        yield "a cmpxchg that succeeds as {} and fails as {}".format(*access.orderings)
    if access.opcode == "store":
        kind = access.operands[0].type
        if sum(leaf.bits for leaf in leaves(kind)) < 8 * store_size(kind):
            yield "a store with padding"
    if access.align and (access.orderings or "volatile" in access.flags):
        kind = access.type if access.opcode == "load" else access.operands[-1].type
        natural = store_size(access.operands[0].type if access.opcode == "store" else kind)
        least = natural if access.orderings else 1
        for bit in range(least.bit_length(), access.align.bit_length()):
            yield f"an ordered access with an alignment of {1 << bit}"


def _of_call(ir: IrFunction, call: IrInstruction) -> Iterator[str]:
    name = intrinsics.intrinsic_name(call)
    where = f"a call of {call.callee.name}" if isinstance(call.callee, GlobalRef) else "a call"
    if isinstance(call.callee, Verbatim):
        yield f"the assembly `{call.callee.text}`"
    if name is None:
        callee = ir.module.functions.get(unquote(getattr(call.callee, "name", "")[1:]))
        own = frozenset(callee.attributes if callee and callee.defined else ())  # for its own proof
        yield from _spelled(ir.module.attributes_of(call), _OF_FUNCTIONS | own, where)
        yield from [f"`tail` on {where}"] * bool(call.flags & {"tail", "musttail"})
    if name is None or not intrinsics.takes_fast_math(name):
        yield from (f"`{flag}` on {where}" for flag in call.flags & fast_math.FAST)
    if name is None or not name.endswith((".ptr", ".id.x", ".id.y", ".id.z")):
        yield from _spelled(call.result_attributes, _OF_VALUES, f"the result of {where}")
    for number, stated in enumerate(call.argument_attributes, 1):
        yield from _spelled(stated, _OF_VALUES, f"argument {number} of {where}")
    if name != "donothing":
        yield from (f'the bundle "{tag}" on {where}' for tag, _ in call.bundles)
    if name in ("lifetime.start", "lifetime.end", "experimental.noalias.scope.decl"):
        yield f"a call of @llvm.{name}"


def _is_undef(operand: IrOperand) -> bool:
    if isinstance(operand, Aggregate):
        return any(map(_is_undef, operand.elements))
    return isinstance(operand, Filler) and operand.kind == "undef"


def _uses_of_undef(ir: IrFunction) -> Iterator[str]:
    """A result is lifted as one value, though one that is computed from `undef` may be several.

    Instructions that only move elements keep an `undef` as it is.
    """
    moves = set(vectors.INSTRUCTIONS) - {"select"}
    pending = [
        x
        for x in ir.code.instructions()
        if x.opcode not in moves and any(map(_is_undef, x.operands))
    ]
    users: dict[str, list[IrInstruction]] = {}
    for instruction in ir.code.instructions() if pending else ():
        for operand in instruction.operands:
            if isinstance(operand, LocalRef):
                users.setdefault(operand.name, []).append(instruction)
    seen = set(pending)
    for instruction in pending:
        own = [x for x in users.get(instruction.name or "", ()) if x.opcode != "freeze"]
        yield from [_UNDEF] * (len(own[1:]) + (instruction.opcode in ("br", "switch", "ret")))
        pending += [x for x in dict.fromkeys(own) if x not in seen]
        seen.update(own)


def _owed(ir: IrFunction) -> Iterator[str]:
    """What restrains later passes."""
    yield from ["`convergent` on the function"] * ("convergent" in ir.attributes)
    for instruction in ir.code.instructions():
        if (name := intrinsics.intrinsic_name(instruction)) in _NOT_DROPPED:
            yield f"a call of @llvm.{name}"
        swaps = instruction.opcode == "cmpxchg" and space_of(instruction.operands[0].type) != FAT
        if swaps and instruction.orderings[1] != "monotonic":
            yield f"a cmpxchg that fails as {instruction.orderings[1]}"


def _redefined(before: IrFunction, after: IrFunction) -> Iterator[str]:
    for name in dict.fromkeys(map(spelled, re.findall(f"@{NAME}", after.body))):
        old, new = (ir.module.variables.get(name) for ir in (before, after))
        if old and new and not _may_become(old, new):
            yield f"the two versions define {name} differently"


def _may_become(old: GlobalVariable, new: GlobalVariable) -> bool:
    """One that the module defines may become more aligned."""
    was, now = (x.align or alignment(x.type) for x in (old, new))
    same = [(allocation_size(x.type), x.space, x.constant, x.initializer) for x in (old, new)]
    return same[0] == same[1] and (now == was or (now > was and old.initializer is not None))
