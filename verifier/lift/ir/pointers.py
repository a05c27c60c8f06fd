"""Address arithmetic, and casts between address spaces."""

from __future__ import annotations

from collections.abc import Sequence

from verifier import terms as t
from verifier.errors import Undecided
from verifier.ir.model import ArrayType, IrInstruction, IrType, PointerType, StructType, VectorType
from verifier.ir.types import allocation_size, field_offsets, type_text
from verifier.isa.memory import transfer
from verifier.lift.ir import limbs
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.integers import bitwise, loses_bits, wraps
from verifier.lift.ir.limbs import Limbs, constant, resized, size
from verifier.lift.ir.scope import IrScope, Lowering, elementwise
from verifier.lift.ir.values import Element, Elements, Fixed, scalar_type
from verifier.mir.model import MemOperand
from verifier.program.effect import Space
from verifier.terms import FALSE, Term

Results = Sequence[Limbs]

FLAT, GLOBAL, LDS, CONSTANT, PRIVATE, CONSTANT_32 = 0, 1, 3, 4, 5, 6
FAT, BUFFER = 7, 8  # a descriptor above an offset, and one by itself
APERTURES = {LDS: "$src_shared_base", PRIVATE: "$src_private_base"}
WIDE = (FLAT, GLOBAL, CONSTANT)
_OF_DISPATCH = MemOperand(
    True, False, 4, CONSTANT, align=4, flags=frozenset({"invariant", "dereferenceable"})
)


def space_of(kind: IrType) -> int:
    scalar = scalar_type(kind)
    if not isinstance(scalar, PointerType):
        raise Undecided(f"{type_text(kind)} is no pointer")
    return scalar.space


def _scaled(c: Computation, index: Limbs, scale: int, bits: int) -> Limbs:
    fitted = resized(index, bits, signed=True)
    for signed in _no_wraps(c):
        if size(index) > bits:
            c.poison_if(t.negate(limbs.equal(resized(fitted, size(index), signed), index)))
        if scale.bit_count() == 1 < scale:
            count = constant(scale.bit_length() - 1, bits)
            c.poison_if(loses_bits("shl", "nsw" if signed else "nuw", fitted, count))
        elif scale > 1:
            c.poison_if(_beyond(fitted, scale, signed))
    return limbs.mul(fitted, constant(scale, bits))


def _beyond(x: Limbs, scale: int, signed: bool) -> Term:
    """Does the product with a constant wrap?"""
    bits = size(x)
    most = ((1 << bits - signed) - 1) // scale
    above = limbs.less(constant(most, bits), x, signed)
    least = constant(-((1 << bits - 1) // scale), bits)
    return t.either(above, limbs.less(x, least, True) if signed else FALSE)


def _no_wraps(c: Computation) -> list[bool]:
    """Signed, unsigned, both or neither."""
    return [True] * bool(c.flags & {"nusw", "inbounds"}) + [False] * ("nuw" in c.flags)


def stepped(c: Computation, scales: tuple[int, ...], base: Limbs, *indexes: Limbs) -> Results:
    base, descriptor = (base[:1], base[1:]) if len(base) > 2 else (base, ())
    for scale, index in zip(scales, indexes, strict=True):
        offset = _scaled(c, index, scale, size(base))
        if limbs.number(offset) != 0:
            for signed in _no_wraps(c):
                carries = wraps("add", False, base, offset)
                c.poison_if(t.differ(carries, limbs.negative(offset)) if signed else carries)
            base = limbs.add(base, offset)
    return [(*base, *descriptor)]


def _element(scope: IrScope, instruction: IrInstruction, operands: Sequence[Elements]) -> Elements:
    if space_of(instruction.type) > FAT:
        raise Undecided("arithmetic on a buffer pointer is not modelled")
    kind: IrType = ArrayType(0, instruction.element_type)
    scales, indexes = [], list[Elements]()
    for index in operands[1:]:
        if isinstance(kind, StructType) and isinstance(index[0], Fixed):
            number = limbs.number(index[0].limbs) or 0
            scales.append(1)
            indexes.append((Fixed(constant(field_offsets(kind)[number], 32)),))
            kind = kind.fields[number]
        elif isinstance(kind, ArrayType | VectorType):
            kind = kind.element
            scales.append(allocation_size(kind))
            indexes.append(index)
        else:
            raise Undecided(f"{type_text(kind)} has no elements")
    return scope.each(instruction, stepped, (tuple(scales),), [operands[0], *indexes])


def aperture(c: Computation, space: int) -> Term:
    """The high word of the flat addresses that reach LDS or scratch."""
    if space == PRIVATE and c.target.has("globally-addressable-scratch"):
        raise Undecided("globally addressable scratch is not modelled")
    return t.var(APERTURES[space])


def _cast(
    c: Computation, source: int, to: int, high: int, nonnull: bool, x: Limbs, *fetched: Limbs
) -> Results:
    """The null pointer of LDS and of scratch is -1."""
    if source in WIDE and to in WIDE:
        return [x]
    if (source, to) == (BUFFER, FAT):
        return [(t.const(0), *x)]
    if source in WIDE and to == CONSTANT_32:
        return [x[:1]]
    if source == CONSTANT_32 and to in WIDE:
        return [(*x, t.const(high))]
    if source == FLAT and to in APERTURES:
        null, value, other = limbs.equal(x, constant(0, 64)), x[:1], constant(-1, 32)
    elif source in APERTURES and to == FLAT:
        above = fetched[0][0] if fetched else aperture(c, source)
        null, value, other = t.eq(x[0], -1), (*x, above), constant(0, 64)
    else:
        raise Undecided(f"a cast from address space {source} to {to} is not modelled")
    if nonnull:
        c.poison_if(null)
    return [value if nonnull else limbs.chosen(null, other, value)]


def _fetched(scope: IrScope, space: int) -> list[Elements]:
    """The aperture, where the selected code must load it from what the dispatch left."""
    target, around = scope.target, scope.around
    if space not in APERTURES or not around.selecting:
        return []
    if target.generation >= 9 and target.llvm >= 16:
        return []
    if space not in around.apertures:
        raise Undecided("where the code finds its apertures is not known")
    return [scope.compute(_word_at, (around.apertures[space],), [], [32], (_OF_DISPATCH,))]


def _word_at(c: Computation, address: Term) -> Results:
    return [tuple(transfer.load(c, [transfer.Address(Space.GLOBAL, address, 0)], 4))]


def _high_word(scope: IrScope) -> int:
    return int(scope.function.attributes.get("amdgpu-32bit-address-high-bits") or "0", 0)


def widened(scope: IrScope, pointer: Element) -> Element:
    """Of a 32-bit pointer to constant memory."""
    settings = (CONSTANT_32, CONSTANT, _high_word(scope), False)
    return scope.compute(_cast, settings, [pointer], [64])[0]


def _casting(nonnull: bool) -> Lowering:
    def lower(scope: IrScope, instruction: IrInstruction, operands: Sequence[Elements]) -> Elements:
        spaces = space_of(instruction.operands[0].type), space_of(instruction.type)
        high = _high_word(scope)
        return scope.each(
            instruction, _cast, (*spaces, high, nonnull), [*operands, *_fetched(scope, spaces[0])]
        )

    return lower


def _reaches(c: Computation, space: int, x: Limbs, *fetched: Limbs) -> Results:
    return [limbs.of_truth(t.eq(x[1], fetched[0][0] if fetched else aperture(c, space)))]


def _is_in(space: int) -> Lowering:
    return lambda scope, call, operands: scope.each(
        call, _reaches, (space,), [*operands, *_fetched(scope, space)]
    )


def _masked(c: Computation, x: Limbs, mask: Limbs) -> Results:
    if size(mask) != size(x):
        raise Undecided("a mask of another width than its pointer is not modelled")
    return [bitwise("and", x, mask)]


INSTRUCTIONS: dict[str, Lowering] = {"getelementptr": _element, "addrspacecast": _casting(False)}
INTRINSICS: dict[str, Lowering] = {
    "ptrmask": elementwise(_masked),
    "amdgcn.addrspacecast.nonnull": _casting(True),
    "amdgcn.is.shared": _is_in(LDS),
    "amdgcn.is.private": _is_in(PRIVATE),
}
