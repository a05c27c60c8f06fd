"""Fences, and the instructions that invalidate a cache or write it back."""

from __future__ import annotations

import re
from dataclasses import replace

from verifier.isa.lifter import Lifter, Meaning
from verifier.isa.memory.events import guarantee
from verifier.isa.memory.ordering import SHARED
from verifier.mir.model import Imm, Instruction
from verifier.program.effect import Event, Space, Synchronization

FENCE = "ATOMIC_FENCE"
CACHE_CONTROL = re.compile(
    r"BUFFER_(WBINVL1\w*|GL[01]_INV|INV|INVL2|WBL2)|GLOBAL_(INV|WB|WBINV)"
    r"|S_DCACHE_(INV|WB)(_VOL)?|S_GL1_INV|S_ICACHE_INV"
)

# By the numbers of LLVM's AtomicOrdering.
_ORDERINGS = {4: ("acquire",), 5: ("release",), 6: ("acquire", "release")}
_ORDERINGS[7] = (*_ORDERINGS[6], "seq_cst")
_GLOBAL, _NOWHERE = frozenset({Space.GLOBAL}), frozenset[Space]()


def meaning(name: str) -> Meaning | None:
    return _fence if name == FENCE else _cache_control if CACHE_CONTROL.fullmatch(name) else None


def immediates(instruction: Instruction) -> tuple[int, ...]:
    return tuple([x.value for x in instruction.operands if type(x) is Imm])


def writes_back(name: str) -> bool:
    """The first level is written through, so WBINVL1 only invalidates."""
    return "WB" in name and "WBINVL1" not in name


def _fence(lifter: Lifter) -> None:
    tags = [note for note in lifter.instruction.notes if note.startswith("mmra ")]
    fence(lifter, lifter.immediate(0), lifter.immediate(1), bool(tags))
    assert lifter.event is not None
    lifter.event = replace(lifter.event, declares=frozenset(f"it has the tag {x}" for x in tags))


def fence(lifter: Lifter, number: int, scope: int | str, tagged: bool) -> None:
    """A tag may restrict it to some address spaces."""
    kinds = _ORDERINGS.get(number, (f"ordering {number}",))
    shared = frozenset(SHARED)
    order = Synchronization(
        shared,
        shared if "release" in kinds else _NOWHERE,
        shared if "acquire" in kinds else _NOWHERE,
        fence=True,
    )
    operands = tuple(guarantee(f"{kind} ordering") for kind in kinds)
    if not tagged:
        operands += (guarantee("ordering of every address space"),)
    lifter.event = Event(
        f"{FENCE} at scope {scope}",
        operands,
        memory=SHARED,
        needs_lanes=True,
        order=order,
    )


def _cache_control(lifter: Lifter) -> None:
    """The scalar unit runs its own whatever EXEC is."""
    name = lifter.instruction.opcode
    order = Synchronization(
        _GLOBAL,
        _GLOBAL if writes_back(name) else _NOWHERE,
        _GLOBAL if "INV" in name else _NOWHERE,
        fence=True,
        clears_scalar_cache=name.startswith("S_DCACHE_INV"),
    )
    kind = " ".join([name, *map(str, immediates(lifter.instruction))])
    event = Event(kind, memory=(Space.GLOBAL,), order=order)
    lifter.event = event if name.startswith("S_") else replace(event, needs_lanes=True)
