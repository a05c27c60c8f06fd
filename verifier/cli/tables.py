"""`waveproof tables`."""

from __future__ import annotations

from typing import Annotated

import typer

_LLVM_DIR = "An LLVM build or install with llvm-config, headers and the AMDGPU target."


def tables(
    llvm_dir: Annotated[str, typer.Argument(metavar="LLVM_DIR", help=_LLVM_DIR)],
    out: Annotated[str, typer.Option(metavar="FILE", help="Where to write them, for --tables.")],
) -> None:
    """Read the opcode and class tables out of your own LLVM."""
    from verifier.cli.output import say
    from verifier.target.generate import generate_tables
    from verifier.target.subtarget import load

    generate_tables(llvm_dir, out)
    say([f"wrote the tables of LLVM {load(out).llvm}; use them with --tables {out}"])
