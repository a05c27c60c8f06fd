"""Compiles corpus/triton and corpus/hip to IR that llc-22 reads. It needs Triton and clang-22.

python tools/layer_kernels.py
"""

from __future__ import annotations

import lzma
import os
import re
import runpy
import struct
import subprocess
import sys
from pathlib import Path

CORPUS = Path(__file__).parents[1] / "corpus"
TARGETS = ("gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1200", "gfx1250")
# LLVM 22 lacks the intrinsics of asynchronous copies.
TRITON_SETTINGS = {
    "TRITON_HIP_USE_ASYNC_COPY": "0",
    "TRITON_DISABLE_LINE_INFO": "1",
    "TRITON_DEFAULT_FP_FUSION": "1",
}
_WMMA = re.compile(r"(wmma\.f32\.16x16x32\.f16\S*\()(<16 x half>[^,]*, )")


def for_llvm_22(ir: str) -> str:
    """Later releases name the processor in the triple, and spell floats and gfx1250's WMMA anew."""

    def as_double(single: re.Match[str]) -> str:
        (value,) = struct.unpack(">f", bytes.fromhex(single[1]))
        return f"0x{struct.pack('>d', value).hex().upper()}"

    def with_signs(line: str) -> str:
        sign = "i1 immarg, " if line.startswith("declare") else "i1 false, "
        return _WMMA.sub(rf"\1{sign}\2{sign}", line)

    ir = re.sub(r'triple = "amdgpu[^-]*', 'triple = "amdgcn', ir)
    ir = re.sub(r"\bf0x([0-9A-F]{8})\b", as_double, ir).replace(" -inf", " 0xFFF0000000000000")
    return "".join(map(with_signs, ir.splitlines(keepends=True)))


def hip_ir() -> str:
    """It names no processor, so that llc's -mcpu alone decides."""
    flags = "-nogpuinc -nogpulib --cuda-device-only --offload-arch=gfx90a -fuse-cuid=none -O3"
    command = ["clang-22", *flags.split(), "-fno-ident", "-S", "-emit-llvm", "kernels.hip", "-o-"]
    ir = subprocess.run(command, cwd=CORPUS / "hip", check=True, text=True, stdout=-1).stdout
    return re.sub(r' "target-(?:cpu|features)"="[^"]*"', "", ir)


def write(path: Path, targets: tuple[str, ...], ir: str) -> None:
    path.write_bytes(lzma.compress(f"; mcpu: {' '.join(targets)}\n{ir}".encode()))


def main() -> None:
    write(CORPUS / "hip" / "kernels.ll.xz", TARGETS, hip_ir())
    os.environ.update(TRITON_SETTINGS)
    sys.dont_write_bytecode = True
    source = runpy.run_path(str(CORPUS / "triton" / "kernels.py"))
    for name in source["KERNELS"]:
        for mcpu in TARGETS:
            ir = for_llvm_22(source["compiled"](name, mcpu).asm["llir"])
            write(CORPUS / "triton" / f"{name}-{mcpu}.ll.xz", (mcpu,), ir)


if __name__ == "__main__":
    main()
