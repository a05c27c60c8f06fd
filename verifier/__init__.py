"""waveproof: translation validation for AMDGPU Machine IR.

    from verifier import Options, check_pair, read_functions, target_for

    (before,), (after,) = read_functions("before.mir"), read_functions("after.mir")
    result = check_pair(before, after, target_for(before, "gfx90a", None, 22), Options())

Each name is imported on first use, so that the command line pays only for what it runs.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from verifier.asm.reader import read_assembly
    from verifier.driver.checker import Checker, check_pair
    from verifier.errors import InputError
    from verifier.legality.lint import lint
    from verifier.llvm.log import read_stages
    from verifier.mir.reader import parse_text, read_functions
    from verifier.results import Counterexample, Options, Result, Verdict, Violation
    from verifier.target.select import target_for

__all__ = [
    "Checker",
    "Counterexample",
    "InputError",
    "Options",
    "Result",
    "Verdict",
    "Violation",
    "check_pair",
    "lint",
    "parse_text",
    "read_assembly",
    "read_functions",
    "read_stages",
    "target_for",
]

_HOMES = {
    "Checker": "driver.checker",
    "InputError": "errors",
    "check_pair": "driver.checker",
    "lint": "legality.lint",
    "parse_text": "mir.reader",
    "read_assembly": "asm.reader",
    "read_functions": "mir.reader",
    "read_stages": "llvm.log",
    "target_for": "target.select",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'verifier' has no attribute '{name}'")
    return getattr(import_module(f"verifier.{_HOMES.get(name, 'results')}"), name)
