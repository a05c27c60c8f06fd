"""What an HSA kernel starts with, worked out from its IR, since a debug dump does not say.

The order of the registers is that of AMDGPUUsage, "Initial Kernel Execution State". Whatever the IR
does not settle is None.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import takewhile

from verifier.errors import InputError, Undecided
from verifier.ir.model import Parameter
from verifier.ir.module import NAME, IrFunction
from verifier.ir.types import alignment, allocation_size
from verifier.target.subtarget import Target

_LDS_GLOBAL = re.compile(r"[^\[{<%]*\baddrspace\(3\) ")
_DYNAMIC = re.compile(r"\bexternal\b.*\bglobal \[0 x .*, align (\d+)")
_SETTLED = 21  # from this release on, attributes alone decide which inputs a kernel has
_KEYS = {
    "scratch descriptor": "privateSegmentBuffer", "dispatch pointer": "dispatchPtr",
    "queue pointer": "queuePtr", "kernarg pointer": "kernargSegmentPtr",
    "dispatch id": "dispatchID", "flat scratch base": "flatScratchInit",
}  # fmt: skip
_HIDDEN_ALIGNMENT = 8  # of the implicit arguments, which follow the kernel's own


@dataclass(frozen=True, slots=True)
class KernelArgument:
    name: str
    offset: int  # in the kernarg segment
    size: int
    preloaded: bool


@dataclass(frozen=True, slots=True)
class KernelInputs:
    arguments: tuple[KernelArgument, ...]
    pointers: dict[str, int]  # the first SGPR of each, such as `kernarg pointer`
    preloaded: dict[int, int]  # for each SGPR that holds arguments, the offset of its word
    ids: dict[str, str]  # what the other registers hold


def kernel_inputs(ir: IrFunction | None, target: Target) -> KernelInputs | None:
    if ir is None or ir.calling_convention != "amdgpu_kernel" or "amdhsa" not in ir.module.triple:
        return None
    arguments = kernel_arguments(ir)
    if not arguments:
        return None
    pointers, first = {}, 0
    for name, size in _user_sgprs(ir, target):
        pointers[name], first = first, first + size
    room = 4 * ((32 if target.has("gfx1250-insts") else 16) - first)
    room *= target.has("kernarg-preload") and target.llvm >= 18
    held = [*takewhile(lambda x: x.preloaded and x.offset + x.size <= room, arguments)]
    words = (held[-1].offset + held[-1].size + 3) // 4 if held else 0
    preloaded = {first + word: 4 * word for word in range(words)}
    return KernelInputs(arguments, pointers, preloaded, _ids(ir, target, first + words))


def kernel_arguments(ir: IrFunction) -> tuple[KernelArgument, ...] | None:
    try:
        parameters = ir.signature.parameters
        layouts = [_layout(parameter) for parameter in parameters]
    except (InputError, Undecided):
        return None
    arguments, end, hidden = [], 0, False
    for number, (parameter, (size, align)) in enumerate(zip(parameters, layouts, strict=True)):
        if "amdgpu-hidden-argument" in parameter.attributes and not hidden:
            end, hidden = end + -end % _HIDDEN_ALIGNMENT, True
        end += -end % align
        name = str(number) if parameter.name[1:].isdigit() else parameter.name
        arguments.append(KernelArgument(name, end, size, "inreg" in parameter.attributes))
        end += size
    return tuple(arguments)


def segment_alignment(ir: IrFunction) -> int:
    """Of the kernarg segment."""
    return max([16, *(_layout(parameter)[1] for parameter in ir.signature.parameters)])


def _layout(parameter: Parameter) -> tuple[int, int]:
    """The size and the alignment of an argument in the kernarg segment."""
    if "byref" not in parameter.attributes or parameter.pointee is None:
        return allocation_size(parameter.type), alignment(parameter.type)
    stated = parameter.attributes.get("align", "")
    align = max(int(stated), 1) if stated.isdecimal() else alignment(parameter.pointee)
    return allocation_size(parameter.pointee), align


def _user_sgprs(ir: IrFunction, target: Target) -> list[tuple[str, int]]:
    def wanted(name: str) -> bool:
        return f"amdgpu-no-{name}" not in ir.attributes

    if target.llvm >= 21:
        scratch = wanted("flat-scratch-init")
    else:
        scratch = "amdgpu-calls" in ir.attributes or "amdgpu-stack-objects" in ir.attributes
    scratch = (scratch or target.flat_scratch) and not target.has("architected-flat-scratch")
    sizes = {
        "scratch descriptor": 4 * (not target.flat_scratch),
        "dispatch pointer": 2 * wanted("dispatch-ptr"),
        "queue pointer": 2 * wanted("queue-ptr"),
        "kernarg pointer": 2,
        "dispatch id": 2 * wanted("dispatch-id"),
        "flat scratch base": 2 * scratch,
    }
    return [(name, size) for name, size in sizes.items() if size]


def _ids(ir: IrFunction, target: Target, first: int) -> dict[str, str]:
    packed = target.has("packed-tid")
    ids = {"$vgpr0": "work-item ids"} if packed else {}
    ids |= {f"$vgpr{n}": f"work-item id {axis}" for n, axis in enumerate("xyz") if not packed}
    if target.has("architected-sgprs"):
        return ids | {"$ttmp9": "workgroup id x", "$ttmp7": "workgroup ids y and z"}
    if "amdgpu-no-lds-kernel-id" not in ir.attributes or target.has("user-sgpr-init16-bug"):
        return ids  # more user SGPRs may come first
    axes = _group_axes(ir, target)
    return ids | {f"$sgpr{first + n}": f"workgroup id {axis}" for n, axis in enumerate(axes)}


def _group_axes(ir: IrFunction, target: Target) -> str:
    """From LLVM 22 on, the same registers give the cluster's ids."""
    kinds = ("workgroup", "cluster") if target.llvm >= 22 else ("workgroup",)
    unused = (x for x in "yz" if all(f"amdgpu-no-{y}-id-{x}" in ir.attributes for y in kinds))
    return "".join(sorted({*"xyz"} - {*unused}))


def _item_axes(ir: IrFunction) -> str:
    """Up to the last that is used, and along which the group may have more than one item."""
    node = ir.signature.metadata.get("reqd_work_group_size")
    largest = ir.attributes.get("amdgpu-flat-work-group-size", "").partition(",")[2]
    sizes = (ir.module.integers(node) if node else None) or (1 if largest == "1" else 0,) * 3
    axes = zip("yz", sizes[1:], strict=False)
    used = [
        x for x, size in axes if size != 1 and f"amdgpu-no-workitem-id-{x}" not in ir.attributes
    ]
    return "xyz" if "z" in used else "xy" if used else "x"


def argument_info(ir: IrFunction | None, target: Target) -> dict[str, dict[str, object]] | None:
    """Where its inputs are, as `argumentInfo` of the YAML form would say."""
    inputs = kernel_inputs(ir, target)
    if ir is None or inputs is None or target.llvm < _SETTLED:
        return None
    sizes = dict(_user_sgprs(ir, target))
    found = {_KEYS[name]: _sgprs(first, sizes[name]) for name, first in inputs.pointers.items()}
    first = sum(sizes.values()) + len(inputs.preloaded)
    groups = "" if target.has("architected-sgprs") else _group_axes(ir, target)
    if target.has("user-sgpr-init16-bug") and target.wave_size == 32:
        first = max(first, 16 - len(groups))
    found |= {f"workGroupID{x.upper()}": _sgprs(first + n, 1) for n, x in enumerate(groups)}
    if not target.has("architected-flat-scratch"):
        found["privateSegmentWaveByteOffset"] = _sgprs(first + len(groups), 1)
    items = _item_axes(ir)
    for n, axis in enumerate(items):
        packed = {"reg": "$vgpr0", "mask": 1023 << 10 * n}
        is_packed = target.has("packed-tid") and len(items) > 1
        found[f"workItemID{axis.upper()}"] = packed if is_packed else {"reg": f"$vgpr{n}"}
    return found


def _sgprs(first: int, count: int) -> dict[str, object]:
    return {"reg": "$" + "_".join(f"sgpr{first + n}" for n in range(count))}


def static_lds_size(ir: IrFunction | None) -> int | None:
    """Where a kernel's dynamic LDS starts: its static LDS, padded to the dynamic LDS's alignment.

    Selection pads only for the variables that it meets, so all that the IR names must agree.
    """
    if ir is None or ir.calling_convention != "amdgpu_kernel":
        return None
    stated = ir.attributes.get("amdgpu-lds-size", "0").partition(",")[0]
    alignments = {1} if "@llvm.amdgcn.groupstaticsize" in ir.body else set()
    for name in set(re.findall(f"@{NAME}", ir.body)):
        definition = ir.module.globals.get(name, "")
        if dynamic := _LDS_GLOBAL.match(definition) and _DYNAMIC.search(definition):
            alignments.add(max(int(dynamic[1]), 1))
        elif _LDS_GLOBAL.match(definition) and "!absolute_symbol" not in definition:
            return None  # selection allocates it, in an order of its own
    sizes = {int(stated) + -int(stated) % x for x in alignments if stated.isdecimal()}
    return sizes.pop() if len(sizes) == 1 else None
