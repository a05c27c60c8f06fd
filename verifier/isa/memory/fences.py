"""Fences, and the instructions that invalidate a cache or write it back."""

from __future__ import annotations

import re
from functools import partial

from verifier.isa import signals
from verifier.isa.lifter import Meaning
from verifier.program.effect import Space

FENCE = "ATOMIC_FENCE"
CACHE_CONTROL = re.compile(
    r"BUFFER_(WBINVL1\w*|GL[01]_INV|INV|INVL2|WBL2)|GLOBAL_(INV|WB|WBINV)"
    r"|S_DCACHE_(INV|WB)(_VOL)?|S_GL1_INV|S_ICACHE_INV"
)


def meaning(name: str) -> Meaning | None:
    if name != FENCE and not CACHE_CONTROL.fullmatch(name):
        return None
    memory = (Space.GLOBAL, Space.LDS) if name == FENCE else (Space.GLOBAL,)
    return partial(signals.signal, kind=name, memory=memory, skippable=True)
