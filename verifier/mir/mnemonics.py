"""Immediates that llc spells out, such as `S_DELAY_ALU .id0_VALU_DEP_1`."""

from __future__ import annotations

import re

_DEPENDENCY = r"(?:NONE|(VALU_DEP|TRANS32_DEP|SALU_CYCLE)_([0-7]))"
_DELAY = re.compile(rf"\.id0_{_DEPENDENCY}(?:_skip_(SAME|NEXT|SKIP_[1-6])_id1_{_DEPENDENCY})?")
_FIRST_DEPENDENCY = {"VALU_DEP": 0, "TRANS32_DEP": 4, "SALU_CYCLE": 8}
_COUNTER = re.compile(r"([A-Za-z]+)_([0-9]{1,3})")
# The shift and width of each counter. One that is left out has its largest value: no wait.
_FIELDS = {
    "S_WAIT_LOADCNT_DSCNT": {"Loadcnt": (8, 6), "Dscnt": (0, 6)},
    "S_WAITCNT_DEPCTR": {
        "VaVdst": (12, 4),
        "VaSdst": (9, 3),
        "VaSsrc": (8, 1),
        "HoldCnt": (7, 1),
        "VmVsrc": (2, 3),
        "VaVcc": (1, 1),
        "SaSdst": (0, 1),
    },
}


def counters(text: str) -> dict[str, int] | None:
    """`.Vmcnt_0_Lgkmcnt_3` as its counters, and `.AllOff` as none. None for any other text."""
    found = _COUNTER.findall(text)
    if text != "." + ("_".join(map("_".join, found)) or "AllOff"):
        return None
    return {name: int(value) for name, value in found}


def immediate(opcode: str, text: str) -> int | None:
    """None where the text does not fix the number: S_WAITCNT's layout depends on the target."""
    if opcode == "S_DELAY_ALU" and (match := _DELAY.fullmatch(text)):
        first, second = (
            _FIRST_DEPENDENCY.get(match[i], 0) + int(match[i + 1] or 0) for i in (1, 4)
        )
        skip = {None: 0, "SAME": 0, "NEXT": 1}.get(match[3])
        return first | (int(match[3][-1]) + 1 if skip is None else skip) << 4 | second << 7
    fields, values = _FIELDS.get(opcode), counters(text)
    if fields is None or values is None or not values.keys() <= fields.keys():
        return None
    largest = {name: (1 << width) - 1 for name, (_, width) in fields.items()}
    if any(value > largest[name] for name, value in values.items()):
        return None
    return sum(values.get(name, largest[name]) << shift for name, (shift, _) in fields.items())
