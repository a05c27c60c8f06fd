"""The `format` operand of a typed buffer access (AMDGPUBaseInfo's GcnBufferFormatInfo)."""

from __future__ import annotations

from typing import NamedTuple


class Format(NamedTuple):
    """A format whose components all have the same width."""

    components: int
    bits: int
    number: str


_FIXED = ("unorm", "snorm", "uscaled", "sscaled", "uint", "sint")
_NUMBERS = {8: _FIXED, 16: (*_FIXED, "float"), 32: ("uint", "sint", "float")}

# Up to gfx9, a data format and a number format side by side.
_DATA = {1: (1, 8), 2: (1, 16), 3: (2, 8), 4: (1, 32), 5: (2, 16), 10: (4, 8), 11: (2, 32),
         12: (4, 16), 13: (3, 32), 14: (4, 32)}  # fmt: skip
_NUMBER = {**dict(enumerate(_FIXED)), 7: "float"}

# From gfx10, one number: each layout starts a run through its number formats.
_SHARED = {1: (1, 8), 7: (1, 16), 14: (2, 8), 20: (1, 32), 23: (2, 16)}
_GFX10 = _SHARED | {56: (4, 8), 62: (2, 32), 65: (4, 16), 72: (3, 32), 75: (4, 32)}
_GFX11 = _SHARED | {42: (4, 8), 48: (2, 32), 51: (4, 16), 58: (3, 32), 61: (4, 32)}


def decode(value: int, generation: int) -> Format | None:
    """None for a packed or invalid format."""
    if generation < 10:
        layout, number = _DATA.get(value & 15), _NUMBER.get(value >> 4)
        return Format(*layout, number) if layout and number in _NUMBERS[layout[1]] else None
    for first, (components, bits) in (_GFX10 if generation == 10 else _GFX11).items():
        if 0 <= value - first < len(_NUMBERS[bits]):
            return Format(components, bits, _NUMBERS[bits][value - first])
    return None
