"""The facts that `--assume` gives."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from verifier.errors import InputError
from verifier.target import registers
from verifier.target.subtarget import Target

_EXEC = ("$exec_lo", "$exec_hi")
_FORMS = "exec=full, exec=0x3, uniform=$vgpr0 or $sgpr4=16"


@dataclass(slots=True)
class Premises:
    values: dict[str, int] = field(default_factory=dict)  # by unit; a vector one's in every lane
    uniform: set[str] = field(default_factory=set)


def parse(facts: tuple[str, ...], target: Target) -> Premises:
    premises = Premises()
    for fact in facts:
        left, equals, right = (part.strip() for part in fact.partition("="))
        if not equals:
            raise InputError(f"cannot assume '{fact}': write it like {_FORMS}")
        if left == "uniform":
            premises.uniform.update(_units(fact, right, target))
            continue
        is_exec = left.lstrip("$") == "exec"
        units = _EXEC[: target.wave_size // 32] if is_exec else _units(fact, left, target)
        value = -1 if is_exec and right == "full" else _number(fact, right, 32 * len(units))
        if is_exec and not value:
            raise InputError(f"cannot assume '{fact}': a wave starts with some lane active")
        if units == ("$scc",) and value not in (0, 1):
            raise InputError(f"cannot assume '{fact}': SCC is 0 or 1")
        for index, unit in enumerate(units):
            word = value >> 32 * index & 0xFFFFFFFF
            if premises.values.setdefault(unit, word) != word:
                raise InputError(f"cannot assume '{fact}': it contradicts an earlier --assume")
    return premises


def _units(fact: str, name: str, target: Target) -> tuple[str, ...]:
    if not name:
        raise InputError(f"cannot assume '{fact}': it names no register; quote a $ in the shell")
    # The sigil is easy to lose to the shell, so it may be left out.
    name = "$" + name.removeprefix("$")
    if not re.fullmatch(r"\$\w+", name) or not target.is_register(name):
        raise InputError(f"cannot assume '{fact}': write it like {_FORMS}")
    units = registers.units(name)
    if registers.half(name) is not None:
        raise InputError(f"cannot assume '{fact}': name the whole register")
    if units[0] in _EXEC:
        raise InputError(f"cannot assume '{fact}': write it like exec=full or exec=0x3")
    return units


def _number(fact: str, text: str, bits: int) -> int:
    try:
        value = int(text, 0)
    except ValueError:
        raise InputError(f"cannot assume '{fact}': '{text}' is not an integer") from None
    if not -(1 << bits - 1) <= value < 1 << bits:
        raise InputError(f"cannot assume '{fact}': {text} does not fit in {bits} bits")
    return value
