"""What a function is given besides its arguments: ids, and pointers to what the dispatch left."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from verifier import terms as t
from verifier.errors import Undecided
from verifier.ir.module import IrFunction
from verifier.isa import integers
from verifier.lift.ir import calls, convention, limbs, pointers
from verifier.lift.ir.limbs import Limbs
from verifier.lift.ir.values import Fixed
from verifier.program.program import Extent
from verifier.target import registers
from verifier.target.kernel_inputs import kernel_arguments, segment_alignment
from verifier.target.subtarget import Target
from verifier.terms import FALSE, TRUE, Term
from verifier.terms.node import VARYING

KERNARG, IMPLICIT = "kernarg.segment.ptr", "implicitarg.ptr"
_MOST_ITEMS = 1024
_CODE_OBJECT = re.compile(r'_code_object_version", i32 (\d+)')
_IMPLICIT_BYTES, _PACKET_BYTES, _QUEUE_BYTES = 256, 64, 256
# Each input's key in `argumentInfo`.
_KEYS = {
    KERNARG: "kernargSegmentPtr", "dispatch.ptr": "dispatchPtr", "queue.ptr": "queuePtr",
    "dispatch.id": "dispatchID", "lds.kernel.id": "LDSKernelId",
    **{f"workgroup.id.{x}": f"workGroupID{x.upper()}" for x in "xyz"},
    **{f"workitem.id.{x}": f"workItemID{x.upper()}" for x in "xyz"},
}  # fmt: skip
_ORDERS = (
    ["dispatchPtr", "queuePtr", "kernargSegmentPtr", "dispatchID"]
    + [f"workGroupID{x}" for x in "XYZ"],
    [f"workItemID{x}" for x in "XYZ"],
)


def pointer(name: str, align: int) -> Limbs:
    """To an object that lies below the last 4 GiB, and so does not wrap."""
    low = align.bit_length() - 1
    label = f"{name}, low word" + (f" / {align}" if low else "")
    high = integers.umin(t.var(f"{name}, high word"), t.const(-2))
    return t.shl(t.zext(t.var(label, 32 - low), 32), low), high


def is_kernel(ir: IrFunction) -> bool:
    return ir.calling_convention in convention.KERNELS


def first_argument(ir: IrFunction) -> int:
    """Outside HSA, PAL and Mesa, nine words of the dispatch come before the arguments."""
    return 0 if any(x in ir.module.triple for x in ("amdhsa", "amdpal", "mesa3d")) else 36


def _group_size(ir: IrFunction) -> tuple[int, ...] | None:
    node = ir.signature.metadata.get("reqd_work_group_size")
    size = ir.module.integers(node) if node else None
    return size if size and len(size) == 3 and all(size) else None


def most_items(ir: IrFunction) -> int:
    """In a workgroup."""
    most = ir.attributes.get("amdgpu-flat-work-group-size", "").partition(",")[2].strip()
    return min(int(most), _MOST_ITEMS) if most.isdecimal() else _MOST_ITEMS


def _below(name: str, bound: int, flags: int) -> Term:
    if bound <= 1:
        return t.const(0)
    number = t.zext(t.var(name, (bound - 1).bit_length(), flags), 32)
    if bound.bit_count() == 1:
        return number
    return t.zext(t.extract(integers.umin(number, t.const(bound - 1)), 0, bound.bit_length()), 32)


def _work_items(ir: IrFunction, target: Target) -> Iterator[Term]:
    """A wave holds consecutive work-items, with x counting fastest."""
    size, lanes = _group_size(ir), target.wave_size
    bounds = size or (most_items(ir),) * 3
    in_rows = size is not None and (size[0] % lanes == 0 or size[1:] == (1, 1))
    for axis, bound in zip("xyz", bounds, strict=True):
        name = f"work-item id {axis}"
        if in_rows and axis == "x" and bound >= lanes:
            wave = _below(f"{name} / {lanes}", -(-bound // lanes), 0)
            number = t.or_(t.mul(wave, lanes), t.and_(t.LANE, lanes - 1))
            yield number if bound % lanes == 0 else integers.umin(number, t.const(bound - 1))
        else:
            yield _below(name, bound, 0 if in_rows and axis != "x" else VARYING)


def inputs_of(ir: IrFunction, target: Target) -> tuple[dict[str, Fixed], tuple[Extent, ...]]:
    """By intrinsic, with the memory that they point to. One that it opts out of is poison."""
    if ir.calling_convention not in (*convention.KERNELS, *convention.FUNCTIONS):
        return {"wavefrontsize": Fixed((t.const(target.wave_size),))}, ()
    values = {
        "dispatch.ptr": pointer("dispatch pointer", 4),
        "queue.ptr": pointer("queue pointer", 4),
        "dispatch.id": (t.var("dispatch id, low word"), t.var("dispatch id, high word")),
        IMPLICIT: pointer("implicit argument pointer", 4 if first_argument(ir) else 8),
        "lds.kernel.id": (t.var("LDS kernel id"),),
        "wavefrontsize": (t.const(target.wave_size),),
    }
    for axis, number in zip("xyz", _work_items(ir, target), strict=True):
        narrow = axis != "x" and target.has("architected-sgprs")
        group = t.var(f"workgroup id {axis}", 16 if narrow else 32)
        values |= {f"workitem.id.{axis}": (number,), f"workgroup.id.{axis}": (t.zext(group, 32),)}
    sizes = {"dispatch.ptr": _PACKET_BYTES, "queue.ptr": _QUEUE_BYTES, IMPLICIT: _IMPLICIT_BYTES}
    if is_kernel(ir):
        sizes |= _of_kernel(ir, values)
    constants = tuple([Extent(limbs.word(values[name]), size) for name, size in sizes.items()])
    return {
        name: Fixed(value, poison_in(ir, name, value)) for name, value in values.items()
    }, constants


def states_version(ir: IrFunction) -> bool:
    """Of the code object. Otherwise llc has a default, which a flag can change."""
    return _CODE_OBJECT.search(ir.module.text) is not None


def is_from_version_5(ir: IrFunction, target: Target) -> bool:
    """Of the code object, whose implicit arguments then hold what the queue did."""
    stated = _CODE_OBJECT.search(ir.module.text)
    return int(stated[1]) >= 500 if stated else target.llvm >= 18


def apertures(ir: IrFunction, inputs: Mapping[str, Fixed], target: Target) -> dict[int, Term]:
    """By address space: where gfx8 finds the high word of its flat addresses (AMDGPUUsage)."""
    recent = is_from_version_5(ir, target)
    name, offsets = (IMPLICIT, (196, 192)) if recent else ("queue.ptr", (0x40, 0x44))
    base = inputs.get(name)
    if (
        target.generation >= 9
        or "amdhsa" not in ir.module.triple
        or not base
        or base.poison is TRUE
    ):
        return {}
    addresses = (limbs.word(limbs.add(base.limbs, limbs.constant(x, 64))) for x in offsets)
    return dict(zip((pointers.LDS, pointers.PRIVATE), addresses, strict=True))


def poison_in(ir: IrFunction, name: str, value: Limbs) -> Term:
    always = is_kernel(ir) and name.endswith("id.x")
    given = calls.opt_out(name) not in ir.attributes or limbs.number(value) is not None
    return FALSE if always or given else TRUE


def _of_kernel(ir: IrFunction, values: dict[str, Limbs]) -> dict[str, int]:
    arguments = kernel_arguments(ir)
    if arguments is None:
        raise Undecided("the layout of the kernel's arguments is not known")
    hidden = ["amdgpu-hidden-argument" in x.attributes for x in ir.signature.parameters]
    ends = (x.offset + x.size for x, extra in zip(arguments, hidden, strict=True) if not extra)
    end = max(ends, default=0)
    end += -end % (8 if "amdhsa" in ir.module.triple else 4) + first_argument(ir)
    values[KERNARG] = pointer("kernarg pointer", segment_alignment(ir))
    values[IMPLICIT] = limbs.add(values[KERNARG], limbs.constant(end, 64))
    node = ir.signature.metadata.get("llvm.amdgcn.lds.kernel.id")
    if numbers := node and ir.module.integers(node):
        values["lds.kernel.id"] = (t.const(numbers[0]),)
    else:
        del values["lds.kernel.id"]
    return {KERNARG: end + _IMPLICIT_BYTES}


def in_registers(
    ir: IrFunction, inputs: Mapping[str, Fixed], stated: object, target: Target
) -> dict[str, Term]:
    """The entry value of each register that holds one. `stated` is the machine's `argumentInfo`."""
    if "workitem.id.x" not in inputs:
        return {}
    found = _of_function(inputs) if not is_kernel(ir) else _of_dispatch(inputs, stated)
    if target.has("architected-sgprs"):
        x, y, z = (inputs[f"workgroup.id.{axis}"].limbs[0] for axis in "xyz")
        if inputs["workgroup.id.z"].poison is TRUE and is_kernel(ir):
            z = t.const(0)
        found |= {"$ttmp9": x, "$ttmp7": t.concat(t.extract(y, 0, 16), t.extract(z, 0, 16))}
    return found


def _of_function(inputs: Mapping[str, Fixed]) -> dict[str, Term]:
    found = {
        f"$sgpr{first + n}": word
        for name, first in calls.IMPLICIT.items()
        for n, word in enumerate(inputs[name].limbs)
        if inputs[name].poison is FALSE
    }
    ids = (t.extract(inputs[f"workitem.id.{axis}"].limbs[0], 0, 10) for axis in "xyz")
    return found | {calls.IDS: t.concat(*ids, t.var(f"the top of {calls.IDS}", 2, VARYING))}


def _require_order(stated: Mapping[str, object]) -> None:
    """The hardware packs the inputs that are enabled in a fixed order."""
    for order in _ORDERS:
        places = (x for x in map(stated.get, order) if isinstance(x, Mapping) and "reg" in x)
        firsts = ((registers.units(str(x["reg"]))[0], int(x.get("mask") or 0)) for x in places)
        numbers = [(int(x[5:]), mask) for x, mask in firsts if x[2:5] == "gpr"]
        if numbers != sorted(set(numbers)):
            raise Undecided("the kernel's inputs are not in the order that the hardware gives them")


def _of_dispatch(inputs: Mapping[str, Fixed], stated: object) -> dict[str, Term]:
    if not isinstance(stated, Mapping):
        raise Undecided("the input does not say in which registers the kernel's inputs are")
    _require_order(stated)
    found: dict[str, Term] = {}
    for name, key in _KEYS.items():
        place = stated.get(key)
        if name in inputs and isinstance(place, Mapping) and "reg" in place:
            mask = int(place.get("mask") or 1)
            units = registers.units(str(place["reg"]))
            for unit, word in zip(units, inputs[name].limbs, strict=False):
                found[unit] = t.or_(found.get(unit, t.const(0)), t.mul(word, mask & -mask))
    return found
