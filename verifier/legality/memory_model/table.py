"""What each family of processors needs for an ordering.

These are the tables of AMDGPUUsage, "Memory Model", as of LLVM 22: GFX6-GFX9, GFX90A, GFX942,
GFX10-GFX11 and GFX12. A cache is named by the narrowest scope that has to get past it.
"""

from __future__ import annotations

from typing import NamedTuple

from verifier.legality.memory_model.orderings import Ordering, Scope
from verifier.legality.waits.operations import Hardware, MemoryKind, immediate
from verifier.mir.model import Instruction
from verifier.target.subtarget import Target

_GLC, _DLC, _SC0, _SC1 = 1, 4, 1, 16
_SCOPE_SHIFT = 3  # of gfx12's two-bit scope field
_INVALIDATED = {
    "BUFFER_WBINVL1": Scope.WORKGROUP,
    "BUFFER_WBINVL1_VOL": Scope.WORKGROUP,
    "BUFFER_GL0_INV": Scope.WORKGROUP,
    "BUFFER_GL1_INV": Scope.AGENT,
    "BUFFER_INVL2": Scope.SYSTEM,
}


class Needs(NamedTuple):
    """What an acquire or a release takes."""

    complete: frozenset[MemoryKind]  # operations on these must have completed
    caches: tuple[Scope, ...]  # these must be invalidated, or written back


def covers(target: Target) -> bool:
    return target.generation <= 12 and not target.has("gfx1250-insts")


def _is_scoped(target: Target) -> bool:
    """Do accesses and cache controls carry a scope?"""
    return target.generation >= 12 or target.has("gfx940-insts")


def _leaves_the_cu(scope: Scope, hardware: Hardware) -> bool:
    """The waves of one CU share a vector cache, and it keeps their accesses in order."""
    target = hardware.target
    spread = hardware.split or (target.generation >= 10 and not target.has("cumode"))
    return scope >= (Scope.WORKGROUP if spread else Scope.AGENT)


def _data_shares(ordering: Ordering, hardware: Hardware) -> set[MemoryKind]:
    """LDS and GDS each keep their own order, so only another space has to wait for them."""
    spaces = set()
    if ordering.across and ordering.scope >= Scope.WORKGROUP and not hardware.split:
        spaces.add(MemoryKind.LDS)
    if ordering.across and ordering.scope >= Scope.AGENT:
        spaces.add(MemoryKind.GDS)
    return spaces & ordering.spaces


def release(ordering: Ordering, hardware: Hardware) -> Needs:
    target, scope = hardware.target, ordering.scope
    complete = _data_shares(ordering, hardware)
    caches: tuple[Scope, ...] = ()
    if MemoryKind.LDS in ordering.spaces and scope >= Scope.WORKGROUP and not hardware.split:
        complete.add(MemoryKind.INTO_LDS)
    # In CU mode too: another wave may release further, and cannot wait for this one's stores.
    waits = _leaves_the_cu(scope, hardware) or (target.generation >= 10 and scope > Scope.WAVE)
    if MemoryKind.GLOBAL in ordering.spaces and waits:
        complete |= {MemoryKind.GLOBAL, MemoryKind.WRITE_BACK, MemoryKind.INTO_LDS}
        narrowest = Scope.AGENT if target.has("gfx940-insts") else Scope.SYSTEM
        if scope >= narrowest and (target.has("gfx90a-insts") or target.generation >= 12):
            caches = (scope,)
    return Needs(frozenset(complete), caches)


def acquire(ordering: Ordering, hardware: Hardware) -> Needs:
    target, scope = hardware.target, ordering.scope
    complete = _data_shares(ordering, hardware)
    if MemoryKind.GLOBAL not in ordering.spaces or not _leaves_the_cu(scope, hardware):
        return Needs(frozenset(complete), ())
    present = {Scope.WORKGROUP, Scope.AGENT} if target.generation >= 10 else {Scope.WORKGROUP}
    if target.has("gfx90a-insts"):
        present.add(Scope.SYSTEM)
    caches = (scope,) if _is_scoped(target) else tuple(c for c in sorted(present) if c <= scope)
    return Needs(frozenset([*complete, MemoryKind.GLOBAL]), caches)


def cache_policy(instruction: Instruction, target: Target) -> int | None:
    opcode = target.opcode(instruction.opcode)
    return immediate(instruction, opcode, "cpol") if opcode else None


def scope_of(policy: int, target: Target) -> Scope:
    if target.generation >= 12:
        return Scope(policy >> _SCOPE_SHIFT & 3)
    return Scope(bool(policy & _SC0) + 2 * bool(policy & _SC1))


def reached(control: Instruction, target: Target) -> set[Scope]:
    """The caches that an invalidate or a write-back works on."""
    if control.opcode in _INVALIDATED:
        return {_INVALIDATED[control.opcode]}
    if not _is_scoped(target):
        return {Scope.SYSTEM} if control.opcode == "BUFFER_WBL2" else set()
    widest = scope_of(cache_policy(control, target) or 0, target)
    return {scope for scope in Scope if scope <= widest}


def control_for(cache: Scope, target: Target, writes_back: bool) -> str:
    """How a report names the instruction."""
    if _is_scoped(target):
        names = (
            ("GLOBAL_INV", "GLOBAL_WB")
            if target.generation >= 12
            else ("BUFFER_INV", "BUFFER_WBL2")
        )
        return f"{names[writes_back]} at {cache.name.lower()} scope"
    if writes_back:
        return "BUFFER_WBL2"
    if cache is Scope.WORKGROUP:
        return "BUFFER_GL0_INV" if target.generation >= 10 else "BUFFER_WBINVL1_VOL"
    return "BUFFER_GL1_INV" if cache is Scope.AGENT else "BUFFER_INVL2"


def atomic_policy(policy: int, scope: Scope, load: bool, store: bool, hardware: Hardware) -> str:
    """What the cache policy of an atomic access to global memory lacks."""
    target = hardware.target
    if target.has("gfx940-insts") and load and store:  # sc0 asks for the result here
        return "sc1" if scope is Scope.SYSTEM and not policy & _SC1 else ""
    if _is_scoped(target):
        matters = target.generation < 12 or _leaves_the_cu(scope, hardware)
        return f"{scope.name.lower()} scope" if matters and scope_of(policy, target) < scope else ""
    if store or not _leaves_the_cu(scope, hardware):
        return ""
    return _lacking(policy, _GLC | _DLC * (target.generation == 10 and scope >= Scope.AGENT))


def volatile_policy(policy: int, load: bool, target: Target) -> str:
    """What the cache policy of a volatile access lacks."""
    if _is_scoped(target):
        return "system scope" if scope_of(policy, target) < Scope.SYSTEM else ""
    bypass = _DLC * (target.generation == 11 or (target.generation == 10 and load))
    return _lacking(policy, _GLC * load | bypass)


def _lacking(policy: int, wanted: int) -> str:
    bits = (("glc", _GLC), ("dlc", _DLC))
    return " and ".join(name for name, bit in bits if wanted & ~policy & bit)
