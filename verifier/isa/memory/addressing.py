"""Where the hardware's sum of an address is not the plain sum of its parts.

A difference that the manuals define is part of the address. One that they leave undefined, or that
is an erratum, makes the access invalid: see `Access.valid`.
"""

from __future__ import annotations

from collections.abc import Sequence

from verifier import terms as t
from verifier.isa.lifter import Lifter
from verifier.terms import Operation, Term, arithmetic
from verifier.terms.node import PLACEHOLDER

# More than any offset field holds.
_NEAR_A_BOUNDARY = (1 << 32) - (1 << 24)
_APERTURES = ("$src_shared_base", "$src_private_base")
# A lane's scratch is far smaller (`isFlatScratchBaseLegal`).
_MOST_SCRATCH = 1 << 30


def truncated(address: Term, granule: int) -> Term:
    return t.and_(address, -granule) if granule > 1 else address


def claims_alignment(lifter: Lifter, granule: int) -> bool:
    """Without a memory operand, an access is taken to be aligned to a dword at most."""
    return min((x.align or 1 for x in lifter.instruction.memory), default=4) >= granule


def _below_a_boundary(address: Term, apertures: Sequence[Term]) -> Term:
    low, high = t.halves(address)
    next_to = (t.eq(x, aperture) for aperture in apertures for x in (high, t.add(high, 1)))
    return t.both(t.ult(t.const(_NEAR_A_BOUNDARY - 1), low), t.some(next_to))


def _in_one_aperture(base: Term, offset: Term, *apertures: Term) -> Term:
    """Nothing is mapped just below either end of an aperture, so only a base can lie there."""
    ends = base, t.add64(base, offset)
    return t.negate(t.some(_below_a_boundary(x, apertures) for x in ends))


_IN_ONE_APERTURE = Operation("a flat offset stays in its aperture", define=_in_one_aperture)
# The CDNA5 manual has the check before the sum in 10.3, and after it in 10.2.
_CHECKED_AFTER_THE_SUM = Operation("whether the aperture is picked after the offset is added")


def in_one_aperture(base: Term, offset: int) -> Term:
    return t.apply(_IN_ONE_APERTURE, 0, base, t.const(offset, 64), *map(t.var, _APERTURES))


def valid_flat(lifter: Lifter, base: Term, offset: int, generic: bool) -> Term:
    """The aperture is picked before the offset is added (RDNA3 ISA 11.1.1)."""
    if offset and lifter.target.has("flat-segment-offset-bug"):
        return t.FALSE
    if not generic:
        return t.TRUE
    if offset < 0:
        base, offset = t.add64(base, t.const(offset, 64)), 0
    valid = in_one_aperture(base, offset)
    if lifter.target.has("gfx1250-insts"):
        return t.either(valid, t.apply(_CHECKED_AFTER_THE_SUM, 0, t.const(0)))
    return valid


def valid_width(lifter: Lifter, address: Term, size: int) -> Term:
    """gfx10.1's bug with wide, misaligned accesses of LDS hits flat ones too."""
    granule, (low, high) = 16 if size == 12 else size, t.halves(address)
    if size <= 4 or not misaligns_lds(lifter) or claims_alignment(lifter, granule):
        return t.TRUE
    return t.either(t.ne(high, t.var(_APERTURES[0])), t.eq(t.and_(low, granule - 1), 0))


def misaligns_lds(lifter: Lifter) -> bool:
    return lifter.target.has("lds-misaligned-bug") and not lifter.target.has("cumode")


def signed_offset(lifter: Lifter) -> int:
    """Only its low bits are encoded, and si-load-store-opt writes a negative one as 32 of them."""
    offset = lifter.immediate("offset", 0)
    return offset - (1 << 32) if offset >> 31 == 1 else offset


def valid_alignment(lifter: Lifter, address: Term, size: int) -> Term:
    """Without unaligned mode, the low bits of an address are ignored (RDNA4 ISA 3.3.4)."""
    granule = min(size, 4)
    if lifter.target.has("unaligned-access-mode") or claims_alignment(lifter, granule):
        return t.TRUE
    return t.eq(t.and_(t.extract(address, 0, 32), granule - 1), 0)


def unsigned_parts(parts: Sequence[Term], offset: int) -> Term:
    """No register is negative where the 32-bit sum is a private address."""
    if len(parts) < 2 and offset <= 0:
        return t.TRUE
    negative = t.some(t.slt(part, t.const(0)) for part in parts)
    return t.negate(t.both(negative, t.ult(t.add(t.const(offset), *parts), _MOST_SCRATCH)))


def valid_scratch(lifter: Lifter, scalar: Term | None, vector: Term | None, offset: int) -> Term:
    """Up to gfx11 the registers are unsigned (RDNA3 ISA 11.2), and LLVM lists two errata."""
    target = lifter.target
    if target.generation >= 12:
        return t.TRUE
    unaligned = vector is not None and offset < 0 and offset % 4
    if unaligned and target.has("negative-unaligned-scratch-offset-bug"):
        return t.FALSE
    valid = unsigned_parts([x for x in (scalar, vector) if x is not None], offset)
    if target.generation == 11 and scalar is not None and vector is not None:
        low = t.add(t.and_(vector, 3), t.and_(t.add(scalar, offset), 3))
        return t.both(valid, t.ult(low, 4))  # `checkFlatScratchSVSSwizzleBug`
    return valid


def private_element(lifter: Lifter) -> int:
    """How many bytes of one lane lie together in the scratch that a buffer reaches."""
    return next((n for n in (16, 8) if lifter.target.has(f"max-private-element-size-{n}")), 4)


def _wrapped(start: Term, offset: Term) -> Term:
    return t.add64(start, t.zext(offset, 64))


def _unwrapped(start: Term, offset: Term) -> Term | None:
    """Two accesses off one record are as far apart as their constants, wrap or not."""
    if (start.flags | offset.flags) & PLACEHOLDER:
        return None
    variable, constant = arithmetic.split_offset(offset)
    return t.add64(_wrapped(start, variable), t.const(constant, 64))


_WRAPPED = Operation("a 32-bit offset into a buffer", simplify=_unwrapped, define=_wrapped)


def in_buffer(lifter: Lifter, start: Term, vector: Term, offset: int) -> tuple[Term, int]:
    """A base and an offset. The sum has 45 bits on gfx1250; before, llc takes it to wrap at 32."""
    if lifter.target.has("gfx1250-insts") or not vector.flags & PLACEHOLDER:
        return _wrapped(start, vector), offset
    return t.apply(_WRAPPED, 64, start, t.add(vector, offset)), 0


def straddles(limits: Sequence[Term], own_end: Term, end: Term) -> Term:
    """Is a component in range, but not the whole of its element? Then none of it counts."""
    return t.some(t.both(t.negate(t.ult(x, own_end)), t.ult(x, end)) for x in limits)
