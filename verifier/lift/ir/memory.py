"""Loads and stores, as the accesses and events that the machine's are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from verifier import terms as t
from verifier.errors import Undecided
from verifier.ir.model import (
    ArrayType,
    IrInstruction,
    IrOperand,
    IrType,
    LocalRef,
    StructType,
)
from verifier.ir.pointers import pointers_of
from verifier.ir.types import alignment, store_size
from verifier.isa.memory import addressing, buffer, transfer
from verifier.isa.memory.ordering import orders
from verifier.isa.memory.transfer import Address
from verifier.lift.ir import limbs, pointers, promises, promoted
from verifier.lift.ir.claims import buffer_claim, claim_of
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.integers import wraps
from verifier.lift.ir.limbs import Limbs
from verifier.lift.ir.scope import IrScope, Lowering, Spans
from verifier.lift.ir.values import Element, Elements, leaves, width_of
from verifier.mir.model import MemOperand
from verifier.program.effect import Space
from verifier.terms import strict

Results = Sequence[Limbs]

_SPACES = {
    pointers.FLAT: Space.FLAT,
    pointers.GLOBAL: Space.GLOBAL,
    pointers.LDS: Space.LDS,
    pointers.CONSTANT: Space.GLOBAL,
    pointers.CONSTANT_32: Space.GLOBAL,
    pointers.PRIVATE: Space.SCRATCH,
}


def address(c: Computation, pointer: Limbs, inside: int = 0, beyond: int = 0) -> Address:
    """Addresses so far before it and beyond it are known to lie in the same object."""
    space = c.instruction.memory[0].address_space
    if space == pointers.BUFFER:
        return _in_buffer(c, pointer)
    if space not in _SPACES or (space == pointers.CONSTANT_32 and len(pointer) < 2):
        raise Undecided(f"an access to address space {space} is not modelled")
    c.trap_if(c.poisons[0])
    base = limbs.word(pointer)
    valid = t.negate(c.poisons[0]) if space == pointers.PRIVATE and beyond else t.TRUE
    if space == pointers.FLAT:
        valid = addressing.in_one_aperture(t.add64(base, t.const(-inside, 64)), inside)
        valid = t.both(valid, addressing.in_one_aperture(base, beyond)) if beyond else valid
    return Address(_SPACES[space], base, 0, valid=valid)


def _in_buffer(c: Computation, pointer: Limbs) -> Address:
    c.trap_if(c.poisons[0])
    at = partial(
        addressing.in_buffer, c, buffer.start(c, pointer[1:], None, t.const(0)), pointer[0]
    )
    return Address(Space.BUFFER, *at(0), later=at)


def _runs(spans: Spans) -> list[tuple[int, int]]:
    """The first byte and the size of each stretch without padding."""
    runs: list[tuple[int, int]] = []
    for low, bits in spans:
        first, end = low // 8, -(-(low + bits) // 8)
        if runs and sum(runs[-1]) >= first:
            first = runs.pop()[0]
        runs.append((first, end - first))
    return runs


def _pieces(spans: Spans) -> list[tuple[int, int]]:
    pieces = []
    for first, count in _runs(spans):
        for start in range(first, first + count, 4):
            left = min(4, first + count - start)
            pieces += [(start, 2), (start + 2, 1)] if left == 3 else [(start, left)]
    return pieces


def _load(
    c: Computation, spans: Spans, inside: int, beyond: int, readable: int, pointer: Limbs
) -> Results:
    pieces, claims = _pieces(spans), c.instruction.memory
    place = address(c, pointer, inside, beyond)
    if orders(claims[0]):
        words = transfer.load(c, [place], _whole_size(pieces))
    else:
        words = [c.placeholder(8 * count) for _, count in pieces]
        end = sum(pieces[-1])
        spare = [(x, c.placeholder(8)) for x in range(end, min(readable, end + -end % 4))]
        spare += [(x, c.placeholder()) for x in range(end + -end % 4, readable, 4)]
        loaded = [(first, word) for (first, _), word in zip(pieces, words, strict=True)]
        policy = transfer.policy(c, True)
        c.loads += [place.piece(first, word, claims, policy) for first, word in loaded + spare]
    results, c.each_poison = [], []
    for low, bits in spans:
        cuts = (
            (word, max(low - 8 * first, 0), min(low + bits - 8 * first, word.width))
            for (first, _), word in zip(pieces, words, strict=True)
        )
        parts = [t.extract(word, start, end - start) for word, start, end in cuts if start < end]
        results.append(limbs.of(*map(strict.frozen, parts)))
        c.each_poison.append(t.some(map(strict.is_poison, parts)))
    if len(spans) == 1 and (padding := -spans[0][1] % 8):
        last = strict.frozen(words[-1])
        c.poison_if(t.ne(t.extract(last, last.width - padding, padding), 0))
    return results


def _whole_size(pieces: list[tuple[int, int]]) -> int:
    size = sum(pieces[-1])
    if pieces != [(start, min(4, size)) for start in range(0, size, 4)]:
        raise Undecided(f"a volatile or atomic access of {size} bytes is not modelled")
    return size


def _store(
    c: Computation, spans: Spans, inside: int, beyond: int, pointer: Limbs, *values: Limbs
) -> Results:
    place, claims, pieces = (
        address(c, pointer, inside, beyond),
        c.instruction.memory,
        _pieces(spans),
    )
    bits: list[Limbs] = []
    end = 0
    for index, ((low, width), value) in enumerate(zip(spans, values, strict=True), 1):
        bits += [_padding(c, low - end, spans), c.whole(index, value)]
        end = low + width
    image = limbs.joined([*bits, _padding(c, -end % 8, spans)])
    words = [limbs.field(image, 8 * first, 8 * count)[0] for first, count in pieces]
    if orders(claims[0]):
        _whole_size(pieces)
        transfer.store(c, [place], words)
    else:
        policy = transfer.policy(c, False, True)
        for (first, _), word in zip(pieces, words, strict=True):
            c.stores.append(place.piece(first, word, claims, policy))
    return []


def _padding(c: Computation, bits: int, spans: Spans) -> Limbs:
    """The rest of a byte is unspecified, but LLVM's loads of a scalar count on zeros there."""
    return limbs.constant(0, bits) if len(spans) == 1 else c.any_bits(bits)


def spans_of(kind: IrType) -> Spans:
    return tuple([(leaf.offset, leaf.bits) for leaf in leaves(kind)])


def inside_of(scope: IrScope, pointer: IrOperand) -> int:
    """The constant offsets that were last added to a flat pointer, within one object."""
    if scope.claims:
        return scope.inside
    if pointers.space_of(pointer.type) != pointers.FLAT or not isinstance(pointer, LocalRef):
        return 0
    return pointers_of(scope.function).offset_in_bounds(pointer.name)


def claim_for(
    scope: IrScope, access: IrInstruction, pointer: IrOperand, kind: IrType
) -> MemOperand:
    if scope.claims:
        return scope.claims[0]
    align = access.align or (store_size(kind) if access.orderings else alignment(kind))
    if pointers.space_of(pointer.type) == pointers.FAT and not access.orderings:
        action, volatile = access.opcode.upper(), "volatile" in access.flags
        return replace(buffer_claim(access, action, store_size(kind), volatile), align=align)
    return claim_of(scope.function, access, pointer, store_size(kind), align)


def _beyond(scope: IrScope, claim: MemOperand) -> int:
    """Of BEFORE: a flat access that may be made in pieces is of one object, up to its last byte,
    and a private one is not at an address whose sum has wrapped."""
    size = claim.size or 0
    if scope.generous and scope.around.selecting and claim.address_space == pointers.PRIVATE:
        return size
    whole = size.bit_count() == 1 and size <= min(claim.align or 1, 4)
    return size - 1 if scope.generous and claim.address_space == pointers.FLAT and not whole else 0


def _wraps(c: Computation, count: int, pointer: Limbs) -> Results:
    c.trap_if(wraps("add", False, pointer, limbs.constant(count, limbs.size(pointer))))
    return []


def within_space(scope: IrScope, size: int, pointer: Element) -> None:
    """No object wraps round the address space, which GlobalISel says of the pieces of an access."""
    if scope.generous and scope.around.selecting:
        scope.compute(_wraps, (size,), [pointer])


def _offset_wraps(c: Computation, count: int, pointer: Limbs) -> Results:
    return _wraps(c, count, pointer[:1])


def _within_offsets(scope: IrScope, claim: MemOperand, pointer: Element) -> None:
    """Nor round the offsets of a buffer, which llc says of the pieces too."""
    if claim.address_space == pointers.BUFFER and claim.size:
        scope.compute(_offset_wraps, (claim.size - 1,), [pointer])


def load(
    scope: IrScope, claim: MemOperand, pointer: Element, spans: Spans, inside: int = 0
) -> Elements:
    """An aligned load may be widened to its alignment, since that reaches no other page.

    In IR, only one of constant memory may.
    """
    widths = [bits for _, bits in spans]
    if cells := scope.around.cells.get(claim.base or ""):
        return promoted.load(scope, cells, pointer, claim.align or 1, widths)
    if claim.address_space == pointers.CONSTANT_32 and width_of(pointer) == 32:
        pointer = pointers.widened(scope, pointer)
    _within_offsets(scope, claim, pointer)
    size, readable = claim.size or 0, 0
    constant = claim.address_space in (pointers.CONSTANT, pointers.CONSTANT_32)
    in_a_slot = (claim.base or "").startswith("%fixed-stack") and not scope.claims
    shared = scope.around.selecting and claim.address_space != pointers.PRIVATE
    widened = constant or in_a_slot or shared
    if scope.generous and widened:
        readable = size + -size % min(claim.align or 1, max(4, 1 << (size - 1).bit_length()))
    return scope.compute(
        _load, (spans, inside, _beyond(scope, claim), readable), [pointer], widths, (claim,)
    )


def store(
    scope: IrScope,
    claim: MemOperand,
    pointer: Element,
    spans: Spans,
    value: Elements,
    inside: int = 0,
) -> None:
    if cells := scope.around.cells.get(claim.base or ""):
        promoted.store(scope, cells, pointer, claim.align or 1, value)
        return
    _within_offsets(scope, claim, pointer)
    scope.compute(_store, (spans, inside, _beyond(scope, claim)), [pointer, *value], (), (claim,))


def _may_be_split(claim: MemOperand, kind: IrType) -> bool:
    wide = claim.address_space == pointers.PRIVATE and (claim.size or 0) > 4
    return wide or isinstance(kind, ArrayType | StructType)


def _lower_load(scope: IrScope, access: IrInstruction, operands: Sequence[Elements]) -> Elements:
    pointer, spans = access.operands[0], spans_of(access.type)
    if not spans:
        return ()
    claim = claim_for(scope, access, pointer, access.type)
    if scope.claims or _may_be_split(claim, access.type):
        within_space(scope, claim.size or 0, operands[0][0])
    value = load(scope, claim, operands[0][0], spans, inside_of(scope, pointer))
    if scope.claims and scope.generous:
        return promises.kept(
            scope, value, promises.of_claim(scope, claim, access.type), access.type
        )
    return promises.kept(scope, value, promises.of_metadata(scope, access), access.type)


def _lower_store(scope: IrScope, access: IrInstruction, operands: Sequence[Elements]) -> Elements:
    (value, (place,)), (stored, pointer) = operands, access.operands
    if value:
        claim = claim_for(scope, access, pointer, stored.type)
        if scope.claims or _may_be_split(claim, stored.type):
            within_space(scope, claim.size or 0, place)
        store(scope, claim, place, spans_of(stored.type), value, inside_of(scope, pointer))
    return ()


INSTRUCTIONS: dict[str, Lowering] = {"load": _lower_load, "store": _lower_store}
