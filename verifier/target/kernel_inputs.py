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
    axes = [x for x in "xyz" if x == "x" or f"amdgpu-no-workgroup-id-{x}" not in ir.attributes]
    return ids | {f"$sgpr{first + n}": f"workgroup id {axis}" for n, axis in enumerate(axes)}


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
