"""Two versions of IR in which a pass replaced atomics, with those in forms that can be compared.

`lift/ir/updates.py` gives the forms their meaning.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from verifier.ir.model import IntType, IrBlock, IrBody, IrInstruction, IrOperand, LocalRef, Number
from verifier.ir.types import store_size
from verifier.isa.vector.reductions import KINDS
from verifier.lift.ir import floats, integers, pointers, updates
from verifier.lift.ir.intrinsics import intrinsic_name
from verifier.target.subtarget import Target

_LOOP = "a compare-and-swap loop ends, and is the one atomic update that its last iteration makes"
_POISON = "the operand of an atomic that is widened, or that one lane makes for all, is not poison"
_PURE = frozenset({*integers.INSTRUCTIONS, *floats.INSTRUCTIONS, "bitcast", "select"})
_PURE_CALLS = frozenset({*integers.INTRINSICS, *floats.INTRINSICS})


class Comparable(NamedTuple):
    before: IrBody
    after: IrBody
    assumptions: tuple[str, ...] = ()
    in_any_order: bool = False  # all atomics were gathered, and no result shows the lanes' order


def comparable(before: IrBody, after: IrBody, convention: str) -> Comparable:
    """A pixel shader's helper lanes make no atomic access, though a ballot may count them."""
    ours, theirs = _atomics(before), _atomics(after)
    kinds = [[(x.opcode, x.predicate, x.type) for _, x in each] for each in (ours, theirs)]
    if kinds[0] == kinds[1]:
        moved = {x for (a, x), (b, _) in zip(ours, theirs, strict=True) if _is_alone(b, a)}
        chosen = {x for x in moved if _can_gather(x)}
        added = _counts_lanes(after) - _counts_lanes(before)
        if not chosen or added <= 0 or convention == "amdgpu_ps":
            return Comparable(before, after)
        unused = _uses(before).keys().isdisjoint(x.name for x in chosen)
        gathered = _renamed(before, "gather", chosen.__contains__)
        by_first = sum(_is_for_first_lane(after, x) for x, _ in theirs)
        return Comparable(gathered, after, (_POISON,), unused and added == by_first == len(chosen))
    if any(_is_fat(x) for _, x in (*ours, *theirs)):
        return Comparable(before, after)
    old = _renamed(_without_loops(before), "update", _is_update)
    new = _renamed(_without_loops(after), "update", lambda x: _is_update(x) and not _is_narrow(x))
    looped = any(x.opcode == "exchange" for body in (old, new) for x in body.instructions())
    widened = any(x.opcode == "update" and _is_narrow(x) for x in old.instructions())
    return Comparable(old, new, (_LOOP,) * looped + (_POISON,) * widened)


def unproved(before: IrBody, after: IrBody, target: Target) -> str | None:
    """One through a buffer fat pointer is lifted without its scope, and as `acq_rel` at most.

    No event tells such atomics apart, so those that stay must all be alike.
    """
    ours, theirs = (
        [(x.orderings, x.scope) for _, x in _atomics(body) if _is_fat(x)]
        for body in (before, after)
    )
    mixed = any("buffer.atomic" in (intrinsic_name(x) or "") for x in after.instructions())
    if theirs and (ours != theirs or len(set(ours)) > 1 or mixed):
        return "not shown that each atomic through a buffer fat pointer keeps its ordering"
    scopes = {(x or "").removesuffix("one-as").removesuffix("-") for _, x in ours if not theirs}
    in_policy = {""} if target.has("gfx940-insts") else set()
    if target.generation >= 12:
        in_policy = scopes - {"singlethread", "wavefront"}
    return "not shown that a buffer atomic keeps its scope" if scopes & in_policy else None


def _space(access: IrInstruction) -> int:
    return pointers.space_of(access.operands[0].type)


def _is_fat(access: IrInstruction) -> bool:
    return _space(access) == pointers.FAT


def _is_narrow(access: IrInstruction) -> bool:
    return store_size(access.type) < 4


def _atomics(body: IrBody) -> list[tuple[IrBlock, IrInstruction]]:
    return [
        (block, x)
        for block in body.blocks
        for x in block.instructions
        if x.opcode in ("atomicrmw", "cmpxchg") and not x.unread
    ]


def _is_alone(block: IrBlock, earlier: IrBlock) -> bool:
    renamed = block.label != earlier.label
    return len(block.instructions) == 2 and (renamed or len(earlier.instructions) > 2)


def _counts_lanes(body: IrBody) -> int:
    return sum(intrinsic_name(x) == "amdgcn.mbcnt.lo" for x in body.instructions() if x.callee)


def _is_for_first_lane(body: IrBody, block: IrBlock) -> bool:
    """Is it entered where a count of the lower lanes is zero? Another lane would do as well."""
    defined = {x.name: x for x in body.instructions()}

    def first_operand(user: IrInstruction) -> IrInstruction:
        name = getattr(user.operands[0], "name", "") if user.operands else ""
        return defined.get(name, IrInstruction(""))

    ways = [x.instructions[-1] for x in body.blocks if block.label in x.instructions[-1].labels]
    if len(ways) != 1 or ways[0].labels[0] != block.label:
        return False
    test = first_operand(ways[0])
    count = first_operand(test)
    count = first_operand(count) if count.opcode == "zext" else count
    is_zero = test.predicate == "eq" and test.operands[1] == Number(test.operands[1].type, 0)
    return is_zero and "mbcnt" in (intrinsic_name(count) or "")


def _can_gather(access: IrInstruction) -> bool:
    """A private or flat address that the lanes share may be another place in each."""
    plain = access.type in (IntType(32), IntType(64)) and "volatile" not in access.flags
    return plain and access.predicate in KINDS and _space(access) in (pointers.GLOBAL, pointers.LDS)


def _is_update(access: IrInstruction) -> bool:
    """What private memory holds is known, so an update of it need not suit any old value."""
    shared = _space(access) != pointers.PRIVATE
    return shared and access.opcode == "atomicrmw" and access.predicate in updates.OPERATIONS


def _renamed(body: IrBody, opcode: str, chosen: Callable[[IrInstruction], bool]) -> IrBody:
    changes = {x: replace(x, opcode=opcode) for _, x in _atomics(body) if chosen(x)}
    return _changed(body, changes)


def _changed(body: IrBody, changes: dict[IrInstruction, IrInstruction]) -> IrBody:
    blocks = (
        replace(block, instructions=tuple([changes.get(x, x) for x in block.instructions]))
        for block in body.blocks
    )
    return IrBody(tuple(blocks))


def _uses(body: IrBody) -> dict[str | None, list[IrInstruction]]:
    found: dict[str | None, list[IrInstruction]] = {}
    for user in body.instructions():
        for operand in (*user.operands, user.callee):
            if isinstance(operand, LocalRef):
                found.setdefault(operand.name, []).append(user)
    return found


def _without_loops(body: IrBody) -> IrBody:
    uses, defined = _uses(body), {x.name: x for x in body.instructions()}
    changes = (
        change
        for block, x in _atomics(body)
        if x.opcode == "cmpxchg" and "weak" not in x.flags
        for change in _last_iteration(body, block, x, uses, defined)
    )
    return _changed(body, dict(changes))


def _only_guesses(load: IrInstruction, swap: IrInstruction, entry: IrBlock) -> bool:
    """The load is left out, so it may claim and read nothing that the exchange does not."""
    if load.opcode != "load" or load.operands != swap.operands[:1] or load.metadata or load.unread:
        return False
    adjacent = entry.instructions[-2:-1] == (load,) and len(entry.instructions[-1].labels) == 1
    plain = "volatile" not in load.flags and load.orderings in ((), ("monotonic",), ("unordered",))
    natural = store_size(load.type)
    return adjacent and plain and (load.align or natural) <= (swap.align or natural)


def _is_pure(x: IrInstruction) -> bool:
    return x.opcode in _PURE or (intrinsic_name(x) in _PURE_CALLS and "noundef" not in x.text)


def _last_iteration(
    body: IrBody,
    block: IrBlock,
    swap: IrInstruction,
    uses: dict[str | None, list[IrInstruction]],
    defined: dict[str | None, IrInstruction],
) -> Iterator[tuple[IrInstruction, IrInstruction]]:
    """Of a loop that only retries its exchange with the value that it found, until it succeeds."""

    def source(operand: IrOperand) -> IrInstruction:
        found = defined.get(operand.name) if isinstance(operand, LocalRef) else None
        if found is not None and found.opcode == "bitcast" and found.name != phi.name:
            return defined.get(getattr(found.operands[0], "name", ""), found)
        return found or IrInstruction("")

    def is_field(operand: IrOperand, index: int) -> bool:
        found = source(operand)
        return found.indices == (index,) and source(found.operands[0]) is swap

    (phi, *middle, branch), label = block.instructions, block.label
    if phi.opcode != "phi" or swap not in middle or any(x.unread for x in block.instructions):
        return
    if branch.opcode != "br" or branch.labels[1:] != (label,) or branch.labels[0] == label:
        return
    if len(phi.labels) != 2 or phi.labels.count(label) != 1 or phi.flags:
        return
    again = phi.labels.index(label)
    first, pointer = source(phi.operands[1 - again]), swap.operands[0]
    retries = is_field(branch.operands[0], 1) and is_field(phi.operands[again], 0)
    guesses = any(
        _only_guesses(first, swap, x) for x in body.blocks if x.label == phi.labels[1 - again]
    )
    guesses = guesses and first.type == phi.type and uses[first.name] == [phi]
    work, rest = middle[: middle.index(swap)], middle[middle.index(swap) + 1 :]
    pure = all(map(_is_pure, work))
    private = all(y in (*work, swap) for x in (phi, *work) for y in uses.get(x.name, ()))
    settled = all(x.opcode in ("extractvalue", "bitcast") for x in rest)
    fixed = all(x.name != getattr(pointer, "name", "") for x in (phi, *work))
    if all((retries, guesses, pure, private, settled, fixed, source(swap.operands[1]) is phi)):
        yield from ((x, IrInstruction("expected", x.name, x.type)) for x in (first, phi))
        yield swap, replace(swap, opcode="exchange")
        yield branch, replace(branch, operands=(), labels=branch.labels[:1])
