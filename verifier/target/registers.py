"""Physical registers by name. Names keep their `$`."""

from __future__ import annotations

import re
from functools import cache

_PAIRS = frozenset(
    {"$vcc", "$exec", "$flat_scr", "$xnack_mask", "$tba", "$tma", "$src_flat_scratch_base"}
)
_NUMBERED = re.compile(r"(sgpr|vgpr|agpr|ttmp)(\d+)")
_HALVES = {"_lo16": 0, "_hi16": 1}


def half(name: str) -> int | None:
    """Which half of its unit a 16-bit register is: 0 for `_lo16`, 1 for `_hi16`, else None."""
    return _HALVES.get(name[-5:])


@cache
def units(name: str) -> tuple[str, ...]:
    """The 32-bit registers that `name` overlaps, low first."""
    if name[:1] != "$":
        return (name,)
    if half(name) is not None:
        return (name[:-5],)
    if name in _PAIRS:
        return (f"{name}_lo", f"{name}_hi")
    parts = name[1:].split("_")
    if all(_NUMBERED.fullmatch(part) for part in parts):
        return tuple(f"${part}" for part in parts)
    return (name,)


def bank(name: str) -> str:
    """`vgpr`, `agpr`, or `sgpr` for whatever holds one value for the whole wave."""
    prefix = name[1:5]
    return prefix if prefix in ("vgpr", "agpr") else "sgpr"


@cache
def family(name: str) -> tuple[str, int] | None:
    """A numbered register's kind and first number: `$vgpr4_vgpr5` gives (`vgpr*2`, 4).

    None for special registers, and for a tuple whose members are not consecutive.
    """
    parts = units(name)
    first = _NUMBERED.fullmatch(parts[0][1:])
    if first is None or name[0] != "$":
        return None
    prefix, start = first[1], int(first[2])
    if parts != tuple(f"${prefix}{start + step}" for step in range(len(parts))):
        return None
    return (prefix + name[-5:] if half(name) is not None else f"{prefix}*{len(parts)}"), start
