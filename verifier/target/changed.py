"""Opcodes whose operands have changed since the tables were made.

Their operands may now mean anything, so they get other names, which have no semantics. One that the
tables call a pure computation stays one. Any other is unknown, and so is kept as it stands.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from verifier.target.tables import Opcode, OperandInfo

_COMPUTATION = re.compile(r"CHANGED_([0-9]{1,3})_(\w+)")
_KEPT_FLAGS = frozenset({"Convergent", "SALU", "VALU"})
_INTO_LDS = re.compile(r"(?:BUFFER|GLOBAL)_LOAD_(?!ASYNC)(?:\w+_)?LDS\w*")

# Of a load into LDS: the program waits for it with marks, and llc does not (llvm-project #180467).
ASYNC = "IsAsync"


def as_after_22(opcode: Opcode) -> Opcode:
    """With the operand that it is known to have gained."""
    if not _INTO_LDS.fullmatch(opcode.name):
        return opcode
    operands = (*opcode.operands, OperandInfo(ASYNC, None, "IMMEDIATE"))
    return replace(opcode, operands=operands, index={**opcode.index, ASYNC: len(opcode.operands)})


def computation_name(opcode: str, operands: int) -> str:
    return f"CHANGED_{operands}_{opcode}"


def unknown_name(opcode: str) -> str:
    return f"CHANGED_{opcode}"


def computation(name: str, look_up: Callable[[str], Opcode | None]) -> Opcode | None:
    """The opcode of a `computation_name`: nothing is known of its operands but their number."""
    found = _COMPUTATION.fullmatch(name)
    old = look_up(found[2]) if found else None
    if found is None or old is None or not is_pure(old):
        return None
    operands = (OperandInfo(None, None, "UNKNOWN"),) * int(found[1])
    flags = old.flags & _KEPT_FLAGS
    return Opcode(name, operands, old.defs, {}, old.implicit_defs, old.implicit_uses, flags)


def is_pure(opcode: Opcode) -> bool:
    effects = {
        "MayLoad",
        "MayStore",
        "UnmodeledSideEffects",
        "Branch",
        "Terminator",
        "Call",
        "Return",
    }
    return bool(opcode.flags & {"SALU", "VALU"}) and opcode.flags.isdisjoint(effects)
