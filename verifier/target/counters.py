"""The wait counters of each generation, and what a wait instruction asks of them.

The sources are the chapters on data dependencies in AMD's manuals (4.4 up to RDNA2 and in CDNA, 5.6
in RDNA3, 5.7 in RDNA4).
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from verifier.mir import mnemonics
from verifier.mir.model import Imm, Instruction, Reg, Symbol

# A counter, the position of its field and the field's width.
_Fields = tuple[tuple[str, int, int], ...]
_DEPCTR: _Fields = (
    ("sa_sdst", 0, 1), ("va_vcc", 1, 1), ("vm_vsrc", 2, 3), ("hold_cnt", 7, 1),
    ("va_ssrc", 8, 1), ("va_sdst", 9, 3), ("va_vdst", 12, 4),
)  # fmt: skip


class Counters(NamedTuple):
    """The counter that each kind of operation raises. Several kinds may share one."""

    load: str
    sample: str
    bvh: str
    store: str
    lds: str
    scalar: str
    export: str = "expcnt"


@cache
def counters_of(generation: int) -> Counters:
    if generation >= 12:
        return Counters("loadcnt", "samplecnt", "bvhcnt", "storecnt", "dscnt", "kmcnt")
    store = "vscnt" if generation >= 10 else "vmcnt"
    return Counters("vmcnt", "vmcnt", "vmcnt", store, "lgkmcnt", "lgkmcnt")


def largest(counter: str, generation: int) -> int:
    """A counter never exceeds this, since issue stalls. A wait for this value asks nothing."""
    if counter == "lgkmcnt":
        return 63 if generation >= 10 else 15
    if counter == "vmcnt":
        return 63 if generation >= 9 else 15
    return {"expcnt": 7, "bvhcnt": 7, "kmcnt": 31}.get(counter, 63)


def is_wait(opcode: str) -> bool:
    return opcode.startswith("S_WAIT")


def is_soft(opcode: str) -> bool:
    """A request to `si-insert-waitcnts`, which may drop it where it has nothing to wait for."""
    return is_wait(opcode) and opcode.endswith(("_soft", "_lds_direct"))


def adds_register(wait: Instruction) -> bool:
    """gfx10 and gfx11 can add an SGPR to the count."""
    first = wait.operands[0] if wait.operands else None
    return type(first) is Reg and not first.implicit and not first.name.startswith("$sgpr_null")


def asked(wait: Instruction, generation: int) -> dict[str, int]:
    """How many operations the wait leaves outstanding on each counter that it names.

    Beside those of `Counters` there are the fields of `S_WAITCNT_DEPCTR`, and gfx1250's counters.
    What is not a count, such as an event mask, comes as a counter named for its value.
    """
    name = wait.opcode.removesuffix("_soft")
    value = next((o.value for o in wait.operands if type(o) is Imm), 0)
    if name == "S_WAITCNT_lds_direct":
        return {}
    if name == "S_WAIT_IDLE" or (name == "S_WAITCNT" and generation >= 12):
        return dict.fromkeys(counters_of(generation), 0)
    if spelled := next((o.text for o in wait.operands if type(o) is Symbol), None):
        named = mnemonics.counters(spelled)
        return {spelled: 0} if named is None else {k.lower(): n for k, n in named.items()}
    if name == "S_WAITCNT" and generation < 11:  # vmcnt's two high bits stand at the top
        value = value & 0xFFFF | (value & 15) << 16 | (value >> 14 & 3) << 20
    if fields := _fields(name, generation):
        found = ((k, value >> shift & (1 << width) - 1, width) for k, shift, width in fields)
        return {counter: count for counter, count, width in found if count != (1 << width) - 1}
    counter = name.rpartition("_")[2].lower()
    if "cnt" not in counter:
        return {f"{counter} {value}": 0}
    return {counter: value} if 0 <= value < largest(counter, generation) else {}


def _fields(opcode: str, generation: int) -> _Fields:
    if opcode == "S_WAITCNT" and generation >= 11:
        return (("vmcnt", 10, 6), ("expcnt", 0, 3), ("lgkmcnt", 4, 6))
    if opcode == "S_WAITCNT":
        vmcnt = ("vmcnt", 16, 6 if generation >= 9 else 4)
        return (vmcnt, ("expcnt", 4, 3), ("lgkmcnt", 8, 6 if generation == 10 else 4))
    if opcode in ("S_WAIT_LOADCNT_DSCNT", "S_WAIT_STORECNT_DSCNT"):
        return ((opcode.split("_")[2].lower(), 8, 6), ("dscnt", 0, 6))
    return _DEPCTR if opcode == "S_WAITCNT_DEPCTR" else ()
