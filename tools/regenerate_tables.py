"""Rebuilds the built-in tables: `python tools/regenerate_tables.py [--check] LLVM_DIR...`

Each folder is an install of one LLVM release, with its static libraries.
"""

from __future__ import annotations

import argparse
import gzip
import sys
from pathlib import Path

from verifier.errors import InputError
from verifier.target.generate import build_entries
from verifier.target.tables import bundled_path, encode
from verifier.target.toolchain import Toolchain


def regenerate(llvm_dir: str, check: bool) -> bool:
    """Returns whether the committed tables were up to date."""
    toolchain = Toolchain(llvm_dir)
    content = encode(build_entries(toolchain.dump(["--link-static"]), None))
    path = Path(bundled_path(toolchain.major))
    # Compare the text: another zlib may compress it differently.
    same = path.exists() and gzip.decompress(path.read_bytes()) == gzip.decompress(content)
    if not same and not check:
        fresh = path.with_suffix(".new")
        fresh.write_bytes(content)
        fresh.replace(path)
    print(f"{path.name}: {'up to date' if same else 'differs' if check else 'written'}")
    return same


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llvm_dirs", nargs="+", metavar="LLVM_DIR")
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 if any differs")
    arguments = parser.parse_args()
    try:
        same = [regenerate(folder, arguments.check) for folder in arguments.llvm_dirs]
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    return int(arguments.check and not all(same))


if __name__ == "__main__":
    sys.exit(main())
