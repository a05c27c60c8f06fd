"""What a memory instruction guarantees besides its values: an ordering, and a cache policy.

Each guarantee has a name, and a stronger instruction has all the names of a weaker one.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from verifier.errors import Undecided
from verifier.isa.lifter import Lifter
from verifier.mir.model import Instruction, MemOperand
from verifier.program.effect import Space, Synchronization

SHARED = (Space.GLOBAL, Space.LDS)

_ACQUIRING = ("acquire", "acq_rel", "seq_cst")
_RELEASING = ("release", "acq_rel", "seq_cst")
_SCOPES = ("singlethread", "wavefront", "workgroup", "cluster", "agent", "system")
# SIMemOpInfo narrows a scope to the widest that can share the memory: GDS, LDS and scratch.
_WIDEST = {2: "agent", 3: "workgroup", 5: "singlethread"}
# What SIMemoryLegalizer makes of an access that has no memory operand.
_UNDESCRIBED = MemOperand(load=True, store=True, ordering="seq_cst")

# The bits of `cpol`, from SIDefines.h. From gfx12 the lowest three are a hint, and two a scope.
_GLC, _DLC, _SCC, _NON_VOLATILE = 1, 4, 16, 32
_LAST_USE, _CASCADE = 3, 4


def orders(operand: MemOperand) -> bool:
    return "volatile" in operand.flags or operand.ordering not in (None, "unordered")


def is_ordered(instruction: Instruction) -> bool:
    """Is the access volatile, or atomic with an ordering?"""
    answers = set(map(orders, instruction.memory))
    if len(answers) > 1:
        raise Undecided(f"{instruction.opcode} is volatile on some paths only")
    return True in answers


def indivisible(instruction: Instruction) -> set[str]:
    """An `unordered` atomic may move as a plain access does, but it may not tear."""
    sizes = [x.size or 1 for x in instruction.memory if x.ordering == "unordered"]
    widths = range(1, max(sizes, default=0).bit_length())
    return {f"atomicity of {1 << n} bytes" for n in widths}


def of_access(instruction: Instruction, loads: bool, stores: bool) -> list[str]:
    """The legalizer merges several memory operands into the strongest of each."""
    names = ["the flag volatile"] if _is_volatile(instruction) else []
    for operand in instruction.memory or (_UNDESCRIBED,):
        names += [
            f"{kind} at {scope}"
            for kind in _kinds(operand, loads, stores)
            for scope in _scopes(operand)
        ]
    return list(dict.fromkeys(names))


def _is_volatile(instruction: Instruction) -> bool:
    return any("volatile" in operand.flags for operand in instruction.memory)


def _kinds(operand: MemOperand, loads: bool, stores: bool) -> list[str]:
    """A compare-and-swap is lowered by the stronger of its two orderings."""
    stated = {operand.ordering, operand.failure_ordering}
    has = {
        "atomicity": not stated <= {None, "unordered"},
        "acquire ordering": loads and not stated.isdisjoint(_ACQUIRING),
        "release ordering": stores and not stated.isdisjoint(_RELEASING),
        "seq_cst ordering": "seq_cst" in stated,
    }
    return [kind for kind, holds in has.items() if holds]


def _scopes(operand: MemOperand) -> Iterator[str]:
    """The scopes that it covers. One that AMDGPUUsage does not name covers only itself."""
    stated = operand.scope or ""
    name = stated.removesuffix("one-as").removesuffix("-") or "system"
    if name not in _SCOPES:
        yield f"the scope {stated}"
        return
    widest = _WIDEST.get(operand.address_space, "system")
    for scope in reversed(_SCOPES[: min(map(_SCOPES.index, (name, widest))) + 1]):
        yield f"{scope} scope"
        if not stated.endswith("one-as") and operand.ordering != "monotonic":
            yield f"{scope} scope for all address spaces"


def synchronization(
    instruction: Instruction, own: Sequence[Space], loads: bool, stores: bool
) -> Synchronization:
    """What no rewrite may move across the access, by LLVM's LangRef."""
    releases: set[Space] = set()
    acquires: set[Space] = set()
    series = {"volatile"} if _is_volatile(instruction) else set()
    for operand in instruction.memory:
        kinds = _kinds(operand, loads, stores)
        spaces = own if (operand.scope or "").endswith("one-as") else SHARED
        acquires.update(spaces if "acquire ordering" in kinds else ())
        releases.update(spaces if "release ordering" in kinds else ())
        series.update(["seq_cst"] if "seq_cst ordering" in kinds else ())
    return Synchronization(
        frozenset(own), frozenset(releases), frozenset(acquires), frozenset(series)
    )


def cache_policy(lifter: Lifter, loads: bool, stores: bool) -> frozenset[str]:
    """The bits of `cpol` that decide who sees the access. `events` lists the others."""
    if not lifter.has("cpol"):
        return frozenset()
    bits, target = lifter.immediate("cpol"), lifter.target
    # Such an atomic reaches its scope only at the next release (RDNA4 4.1.1).
    deferred = bits & (_CASCADE | _GLC) == _CASCADE
    if loads and stores:
        bits &= ~_GLC
    if target.generation >= 12:
        names = [*_gfx12_policy(bits, lifter.instruction.memory, loads and not stores)]
        return frozenset(
            names + ["a scope that is not deferred"] * (loads and stores and not deferred)
        )
    if target.has("gfx940-insts") and not lifter.instruction.opcode.startswith("S_"):
        level = bool(bits & _GLC) + 2 * bool(bits & _SCC)
        return frozenset(_coherence(("workgroup", "agent", "system")[:level]))
    named = {"glc": _GLC, "scc": _SCC, "dlc": _DLC if target.generation == 10 else 0}
    return frozenset(f"the bit {name}" for name, bit in named.items() if bits & bit)


def _coherence(scopes: Sequence[str]) -> list[str]:
    return [f"the cache policy for {scope} scope" for scope in scopes]


def _gfx12_policy(bits: int, memory: Sequence[MemOperand], only_loads: bool) -> Iterator[str]:
    """A last use may drop a dirty line, and an acquire leaves a non-volatile one in the cache."""
    level = bits >> 3 & 3
    yield from _coherence(("shader engine", "agent", "system")[:level])
    flags = {flag for operand in memory for flag in operand.flags}
    discards = only_loads and bits & 7 == _LAST_USE and level < 3
    if not discards or "amdgpu-last-use" in flags:
        yield "a cache policy that keeps dirty lines"
    if not bits & _NON_VOLATILE or "invariant" in flags:
        yield "a cache policy that lets a line be invalidated"
