"""IR files for the benchmarks: plain or packed, each with the targets that its first line lists."""

from __future__ import annotations

import lzma
from pathlib import Path

from verifier.llvm.stages import read_text


def ir_files(paths: list[Path]) -> list[Path]:
    def below(folder: Path) -> list[Path]:
        return sorted([*folder.rglob("*.ll"), *folder.rglob("*.ll.xz")])

    return [file for path in paths for file in (below(path) if path.is_dir() else [path])]


def read_ir(path: Path) -> str:
    packed = path.suffix == ".xz"
    return lzma.decompress(path.read_bytes()).decode() if packed else read_text(str(path))


def listed_targets(path: Path) -> list[str] | None:
    first = read_ir(path).partition("\n")[0]
    return first.removeprefix("; mcpu:").split() if first.startswith("; mcpu:") else None
