"""What a kernel descriptor says. AMDGPUUsage, "Kernel Descriptor", gives the layout."""

from __future__ import annotations

import struct
from typing import NamedTuple

from verifier.target.subtarget import Target

SIZE = 64
_LAYOUT = struct.Struct("<III4x8x20xIIIHH4x")
_DENORMALS = (
    "preserve-sign,preserve-sign",
    "preserve-sign,ieee",
    "ieee,preserve-sign",
    "ieee,ieee",
)
_REGISTER_COUNTS = 0x3FF  # of RSRC1


class KernelDescriptor(NamedTuple):
    lds_bytes: int
    scratch_bytes: int
    argument_bytes: int
    rsrc3: int
    rsrc1: int
    rsrc2: int
    properties: int
    preload: int

    @classmethod
    def unpack(cls, data: bytes) -> KernelDescriptor:
        return cls(*_LAYOUT.unpack(data))

    def features(self, target: Target) -> list[str]:
        if target.generation >= 10:
            wave = 32 if self.properties >> 10 & 1 else 64
            return [f"+wavefrontsize{wave}", "-cumode" if self.rsrc1 >> 29 & 1 else "+cumode"]
        return ["+tgsplit"] if target.has("gfx90a-insts") and self.rsrc3 >> 16 & 1 else []

    def float_attributes(self) -> dict[str, str]:
        """The float mode at entry, as LLVM IR would ask for it. gfx12 ignores the last two."""
        return {
            "denormal-fp-math-f32": _DENORMALS[self.rsrc1 >> 16 & 3],
            "denormal-fp-math": _DENORMALS[self.rsrc1 >> 18 & 3],
            "amdgpu-dx10-clamp": "true" if self.rsrc1 >> 21 & 1 else "false",
            "amdgpu-ieee": "true" if self.rsrc1 >> 23 & 1 else "false",
        }

    @property
    def rounds_as_usual(self) -> bool:
        """To the nearest, and with half floats overflowing to infinity."""
        return not self.rsrc1 & (0xF << 12 | 1 << 26)

    @property
    def has_scratch(self) -> bool:
        """It has a private segment, enables one, or has a dynamic stack."""
        return bool(self.scratch_bytes or self.rsrc2 & 1 or self.properties >> 11 & 1)

    def allocation(self, target: Target) -> dict[str, int]:
        """How many registers of each bank a wave is given. From gfx10 it has every SGPR."""
        unified = target.has("gfx90a-insts")
        granule = 8 if unified or target.wave_size == 32 else 4
        total = ((self.rsrc1 & 0x3F) + 1) * (
            16 if target.has("1024-addressable-vgprs") else granule
        )
        first_agpr = ((self.rsrc3 & 0x3F) + 1) * 4
        counts = {"vgpr": total, "agpr": total}
        if unified and target.generation < 10:
            counts = {"vgpr": first_agpr, "agpr": max(total - first_agpr, 0)}
        if target.generation < 10:
            counts["sgpr"] = ((self.rsrc1 >> 7 & 7) + 1) * 16
        return counts

    def settings(self, target: Target) -> dict[str, int]:
        """All that a kernel can tell from within, which leaves out register counts and prefetch."""
        ignored = 0x3F if target.generation < 10 else 0xFF0 if target.generation >= 11 else 0
        return {
            "the size of LDS": self.lds_bytes,
            "the size of scratch": self.scratch_bytes,
            "the size of the arguments": self.argument_bytes,
            "COMPUTE_PGM_RSRC1": self.rsrc1 & ~_REGISTER_COUNTS,
            "COMPUTE_PGM_RSRC2": self.rsrc2,
            "COMPUTE_PGM_RSRC3": self.rsrc3 & ~ignored,
            "the kernel code properties": self.properties,
            "the preloading of arguments": self.preload,
        }
