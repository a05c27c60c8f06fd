"""What an HSA kernel starts with, worked out from its IR, since a debug dump does not say.

The order of the registers is that of AMDGPUUsage, "Initial Kernel Execution State". Whatever the IR
does not settle is None.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import takewhile

from verifier.ir.module import NAME, IrFunction
from verifier.ir.types import Layouts, TypeLayout
from verifier.target.subtarget import Target

_TYPE = r"ptr(?: addrspace\(\d+\))?|<?\{.*\}>?|\[.*\]|<.*?>|%?[-\w$.]+"
_PARAMETER = re.compile(rf"({_TYPE})(.*?)(?: (%{NAME}))?")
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
    arguments = _arguments(ir)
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


def _arguments(ir: IrFunction) -> tuple[KernelArgument, ...] | None:
    layouts, arguments = Layouts(ir.module), []
    end, hidden = 0, False
    for number, text in enumerate(ir.parameters):
        parts = _PARAMETER.fullmatch(text)
        layout = parts and _layout(layouts, parts[1], parts[2])
        if not (parts and layout):
            return None
        if "amdgpu-hidden-argument" in parts[2] and not hidden:
            end, hidden = end + -end % _HIDDEN_ALIGNMENT, True
        end += -end % layout.align
        name = parts[3] if parts[3] and not parts[3][1:].isdigit() else str(number)
        arguments.append(KernelArgument(name, end, layout.size, "inreg" in parts[2].split()))
        end += layout.size
    return tuple(arguments)


def _layout(layouts: Layouts, type_text: str, attributes: str) -> TypeLayout | None:
    referred = re.search(r"\bbyref\((.*)\)", attributes)
    if referred is None:
        return layouts.of("i8" if type_text == "i1" else type_text)
    layout, align = (
        layouts.of(referred[1].partition(") ")[0]),
        re.search(r"align (\d+)", attributes),
    )
    return layout._replace(align=max(int(align[1]), 1)) if layout and align else layout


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
