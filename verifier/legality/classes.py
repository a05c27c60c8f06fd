"""Does a register belong where it stands?

A virtual register fits an operand if every register that the allocator could choose for it does.
That is tested on a sample of each class, which holds one of every kind of member that the classes
tell apart. A sample can miss a misfit, but cannot invent one.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache, lru_cache

from verifier.legality.availability import lacks_register
from verifier.target import registers
from verifier.target.subtarget import Target

_NUMBERED = re.compile(r"\$(?:[vas]gpr|ttmp)(\d+)")
_SPECIAL = ("$m0", "$vcc", "$vcc_lo", "$vcc_hi", "$exec", "$exec_lo", "$exec_hi")
_STARTS = (0, 1, 2, 4, 200)


@dataclass(frozen=True, slots=True, eq=False)
class RegisterKind:
    """What the operand rules can tell about a register, once its number is forgotten.

    Equal ones are one object, which makes shapes cheap to hash.
    """

    register_class: str | None  # of a virtual register
    special: str | None  # the name of a physical register that has no number
    banks: tuple[str, ...]
    bits: int | None  # after the subregister index; None where it is not known
    odd: bool  # a vector tuple that starts, or may be allocated to start, at an odd register
    outside: bool  # not within the class that the opcode asks for
    span: tuple[int, int] | None  # the subregister's bit offset and width
    absent: bool = False  # a physical register that the processor lacks


_storage = cache(RegisterKind)
_UNKNOWN = _storage(None, None, (), None, False, False, None)


@lru_cache(maxsize=1 << 16)
def physical(target: Target, name: str, wanted: str | None) -> RegisterKind:
    number, absent = _NUMBERED.match(name), lacks_register(target, name)
    if number is None and name not in _SPECIAL:
        # Placeholders and hardware sources, whose classes change between releases.
        return _storage(None, name, (), None, False, False, None, absent)
    bank = registers.bank(name)
    bits = 32 * len(registers.units(name)) if registers.half(name) is None else 16
    odd = number is not None and bank != "sgpr" and bits > 32 and int(number[1]) % 2 == 1
    required = target.register_class(wanted) if wanted else None
    outside = required is not None and not required.contains(name)
    return _storage(None, None if number else name, (bank,), bits, odd, outside, None, absent)


@cache
def virtual(
    target: Target, class_name: str | None, sub: str | None, wanted: str | None
) -> RegisterKind:
    own = target.register_class(class_name) if class_name else None
    span = target.subregister(sub) if sub else None
    if own is None or (sub and span is None):
        return _UNKNOWN
    if own.bits == 1:  # a lane mask that has no bank or width yet
        return _storage(own.name, None, (), None, False, False, None)
    members = [name for name in _sample(own.bits) if own.contains(name)]
    if span is not None:
        members = [part for name in members if (part := _part(name, span))]
    parts = [physical(target, name, wanted) for name in members]
    odd, outside = any(part.odd for part in parts), any(part.outside for part in parts)
    bits = span[1] if span else own.bits
    return _storage(own.name, None, tuple(sorted(own.banks)), bits, odd, outside, span)


@cache
def stand_in(
    target: Target, class_name: str | None, sub: str | None, wanted: str | None
) -> RegisterKind:
    """As `virtual`, but one object for all that the shipped rules cannot tell apart.

    They ask of a class only whether it is allocatable and holds the subregister.
    """
    storage = virtual(target, class_name, sub, wanted)
    own = target.register_class(storage.register_class or "")
    if own is None or not own.allocatable or sum(storage.span or ()) > own.bits:
        return storage
    return _storage(
        "vgpr_32", None, storage.banks, storage.bits, storage.odd, storage.outside, None
    )


@cache
def _sample(bits: int) -> tuple[str, ...]:
    if bits == 16:
        return ("$vgpr0_lo16", "$vgpr0_hi16", "$vgpr200_lo16")
    tuples = [
        "$" + "_".join(f"{bank}{start + n}" for n in range(bits // 32))
        for bank in ("vgpr", "agpr", "sgpr")
        for start in _STARTS
    ]
    return (*tuples, *(name for name in _SPECIAL if 32 * len(registers.units(name)) == bits))


def _part(name: str, span: tuple[int, int]) -> str | None:
    offset, width = span
    units = registers.units(name)
    if offset + width > 32 * len(units):
        return None
    if width == 16:
        unit = units[offset // 32]
        return unit + ("_hi16" if offset % 32 else "_lo16") if unit.startswith("$vgpr") else None
    chosen = units[offset // 32 : (offset + width) // 32]
    return name if chosen == units else "$" + "_".join(unit[1:] for unit in chosen)
