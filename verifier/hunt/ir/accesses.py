"""Memory: offsets that fold into addresses, narrow and merged accesses, atomics and the stack."""

from __future__ import annotations

from verifier.hunt.ir import kinds
from verifier.hunt.ir.expressions import applied, condition, idiom, operand, written
from verifier.hunt.ir.kinds import I8, I16, I32, I64, several
from verifier.hunt.ir.writer import IrValue, IrWriter
from verifier.ir.model import VOID, ArrayType, IntType, IrType, PointerType, StructType, VectorType
from verifier.ir.types import alignment, allocation_size, type_text

_PRIVATE, _BUFFER = PointerType(5), PointerType(7)
_ACCESSED = several("i32 i32 i32 i16 i16 i8 i8 i64 f32 f16 v2i16 v4i8 v2i32 v3i32 v3i16 i24")
_ACCESSED += several("i32 i16 i8 i48 i96 v3i8 v2i8 v4i16 v5i16 v4i32 v2i64 v3f16")
_AGGREGATES: tuple[IrType, ...] = (
    ArrayType(2, I32),
    ArrayType(3, kinds.I16),
    StructType((I8, I32)),
)
_AGGREGATES += (ArrayType(2, kinds.named("v3i16")), ArrayType(2, StructType((I32, I8))))
_OFFSET_BITS = (7, 8, 10, 11, 12, 12, 13, 16, 20, 23, 24, 31)  # of the fields that hold one
_INDEXES = "one(a, bounded(a), a & MASK, a + K, (a << SHIFT) | SMALL, K - a, narrow(a) * SMALL)"
_ATOMICS = ("add", "add", "sub", "and", "or", "xor", "min", "max", "umin", "umax", "xchg", "nand")
_CHANGED = "one(logic(a, K), a & BYTES | placed(b), bswap(a), zext(a) | zext(b) << HALF)"
_PUNNED = several("i8 i8 i16 i16 i32 i32 i64 f16 f32 v2i8 v4i8 v2i16 v4i16 v2i32 i24 i48 v3i8")


def _pointer(w: IrWriter, spaces: tuple[int, ...], uniform: bool | None = None) -> IrValue:
    kind = PointerType(w.one(*spaces))
    if kind == _BUFFER and w.target.llvm >= 19:
        return w.cast("addrspacecast", w.argument(PointerType(8), True), kind)
    kind = PointerType(1) if kind == _BUFFER else kind
    pointer = w.argument(kind, uniform)
    if kind.space in (1, 3) and w.chance(0.1):
        return w.cast("addrspacecast", pointer, PointerType(0))
    if w.chance(0.08):
        return w.let(kind, f"select {condition(w)}, {pointer}, {w.argument(kind, uniform)}")
    return pointer


def _step(w: IrWriter, pointer: IrValue, kind: IrType, index: IrValue) -> IrValue:
    flag = w.one("", "", "inbounds ")
    return w.let(pointer.kind, f"getelementptr {flag}{type_text(kind)}, {pointer}, {index}")


def _address(w: IrWriter, pointer: IrValue, kind: IrType) -> IrValue:
    if w.chance(0.5):
        index = written(w, w.one(_INDEXES, f"ext[i32]({_INDEXES})"), w.one(I32, I64, I64))
        pointer = _step(w, pointer, kind, index)
    if w.chance(0.75):
        edge = w.one(0, 0, 1, 1, -1) << w.one(*_OFFSET_BITS)
        offset = edge + w.one(-2, -1, 0, 1, 2) * alignment(kind)
        pointer = _step(w, pointer, I8, w.number(I64, offset))
    return pointer


def _load(w: IrWriter, pointer: IrValue, kind: IrType, align: int) -> None:
    value = w.let(kind, f"load {type_text(kind)}, {pointer}, align {align}")
    if isinstance(kind, ArrayType | StructType):
        inner = kind.element if isinstance(kind, ArrayType) else kind.fields[1]
        value = w.let(inner, f"extractvalue {value}, 1")
    _use(w, value)


def _use(w: IrWriter, value: IrValue) -> None:
    if isinstance(value.kind, IntType) and value.kind.bits < 32 and w.chance(0.7):
        value = w.cast(w.one("zext", "sext"), value, w.one(I32, I32, I64))
    w.offer(value)
    if isinstance(value.kind, IntType) and w.chance(0.3):
        text = "one(logic(x, K), right(x, SHIFT) & MASK, ashr(x << SHIFT1, SHIFT1), x >> BYTE)"
        del w.unread[value]
        w.offer(applied(w, text, value))
    elif w.chance(0.5) and (used := idiom(w, value.kind, 0)):
        w.offer(used)


def access(w: IrWriter) -> None:
    """Up to three neighbours, which may be merged."""
    pointer = _pointer(w, (0, 0, 1, 1, 1, 3, 3, 4, 7, *[5] * (not w.kernel)))
    kind = w.one(*_ACCESSED, *_AGGREGATES * (1 + 2 * (pointer.kind == _BUFFER)))
    pointer, align = _address(w, pointer, kind), w.one(*[alignment(kind)] * 4, 1, 2, 4)
    align = min(align, alignment(kind))
    writable = pointer.kind != PointerType(4) and kind in _ACCESSED
    stores = writable and w.chance(0.3)
    for index in range(w.one(1, 1, 2, 3)):
        place = (
            _step(w, pointer, kind, w.number(I32, index * w.one(1, 1, 64))) if index else pointer
        )
        if stores != (writable and w.chance(0.15)):
            w.do(f"store {operand(w, kind)}, {place}, align {align}")
        else:
            _load(w, place, kind, align)


def related(w: IrWriter) -> None:
    """Indexes that differ by constants, which move into the offset unless they may wrap."""
    pointer, kind = _pointer(w, (1, 1, 3, 4, 0)), w.one(I8, I16, I32, I32)
    narrow, extension = w.one(I32, I32, I16, I8), w.one("zext", "sext")
    start = written(w, "one(a, a, bounded(a), a << SHIFT, a * SMALL)", narrow)
    text = (
        "one(x + SMALL, x + SMALL, x - SMALL, x | 1, x + 1, x ^ SMALL, (x + 1) * SMALL, x + K, x)"
    )
    for _ in range(w.one(1, 2, 2, 3)):
        index = w.cast(extension, applied(w, text, start), w.one(I64, I64, narrow))
        place = _step(w, pointer, kind, index)
        w.offer(w.let(kind, f"load {type_text(kind)}, {place}, align {alignment(kind)}"))


def overlapping(w: IrWriter) -> None:
    """Accesses of mixed types to a few bytes: stores are forwarded, narrowed, merged or dropped."""
    base = _pointer(w, (1, 1, 3, 0, *[5] * (not w.kernel)), False)
    if w.chance(0.4):
        base = _filled(w, w.one(*(ArrayType(16 // allocation_size(x), x) for x in _PUNNED[:9])), 16)
    start, held = w.one(0, 0, 4, 8), list[IrValue]()
    for _ in range(w.one(2, 3, 3, 4)):
        kind = w.one(*_PUNNED, *(x.kind for x in held * 8))
        offset = start + w.one(0, 0, 0, 1, 2, 2, 3, 4)
        offset = min(offset, 16 - allocation_size(kind))
        place, align = _step(w, base, I8, w.number(I32, offset)), min(offset & -offset or 8, 8)
        if w.chance(0.5):
            _load(w, place, kind, align)
            held.append(IrValue(kind, ""))
        else:
            stored = w.one(_CHANGED, "one(a, K, trunc(a), a)") if kind in (I32, I64) else "a"
            w.do(f"store {written(w, stored, kind)}, {place}, align {align}")
    _load(w, _step(w, base, I8, w.number(I32, start)), w.one(*_PUNNED), 4)


def pieces(w: IrWriter) -> None:
    """A word that is loaded or stored in parts, in either order or nearly so."""
    whole, part = w.one((I32, I8), (I32, I16), (I64, I16), (I64, I32), (I16, I8))
    base, order = (
        _pointer(w, (1, 3, 4, 0)),
        list(range(whole.bits // part.bits))[:: w.one(1, 1, -1)],
    )
    if w.chance(0.25):
        order[w.one(*order)] = w.one(*order)
    stores, value = base.kind != PointerType(4) and w.chance(0.5), w.value(whole)
    value = value if stores else w.number(whole, 0)
    for index, field in enumerate(order):
        place = _step(w, base, part, w.number(I32, index))
        align, shift = w.one(1, 4) if not index else 1, field * part.bits
        if stores:
            moved = w.let(whole, f"{w.one('lshr', 'lshr', 'ashr')} {value}, {shift}")
            w.do(f"store {w.cast('trunc', moved, part)}, {place}, align {align}")
        else:
            loaded = w.let(part, f"load {type_text(part)}, {place}, align {align}")
            moved = w.cast(w.one(*["zext"] * 5, "sext"), loaded, whole)
            moved = w.let(whole, f"shl {moved}, {shift}")
            value = w.let(whole, f"or {moved}, {value.text}") if index else moved
    if not stores:
        w.offer(value)


def buffer(w: IrWriter) -> None:
    """Constants move between the three offsets, of which only two are checked for range."""
    kind = w.one(*several("i32 i32 i16 i8 f16 v2i16 v2i32 v3i32 i64 v4f16"))
    descriptor, scalar = w.argument(kinds.named("v4i32"), True), w.argument(I32, True)
    offset = written(w, "one(a & MASK, (a & MASK) + K, SMALL * 4, POWER, (a << 2) + POWER)", I32)
    places = descriptor, offset, w.one(scalar, w.number(I32, w.one(0, 0, 64))), w.number(I32, 0)
    if w.chance(0.3):
        w.call(VOID, f"amdgcn.raw.buffer.store.{kinds.suffix(kind)}", operand(w, kind), *places)
    else:
        _use(w, w.call(kind, f"amdgcn.raw.buffer.load.{kinds.suffix(kind)}", *places))


def pointers(w: IrWriter) -> None:
    """Their bits, as values."""
    kind = PointerType(w.one(0, 1, 3, 5, *[7] * (w.target.llvm >= 19)))
    index = I64 if kind.space < 2 else I32
    pointer = _address(w, _pointer(w, (kind.space,)), I32)
    if w.chance(0.3) and pointer.kind == kind:
        name = f"ptrmask.{kinds.suffix(kind)}.{kinds.suffix(index)}"
        pointer = w.call(kind, name, pointer, written(w, "one(K, ~MASK, a, a | K)", index))
    if w.chance(0.3) and kind.space in (0, 3, 5):
        other = PointerType(w.one(3, 5)) if pointer.kind == PointerType(0) else PointerType(0)
        pointer = w.cast("addrspacecast", pointer, other)
    if w.chance(0.4):
        second = w.one(
            "null", w.let(pointer.kind, f"getelementptr i8, {pointer}, {w.value()}").text
        )
        w.offer(w.let(kinds.I1, f"icmp {w.one('eq', 'ne', 'ult')} {pointer}, {second}"))
    else:
        _use(w, w.cast("ptrtoint", pointer, w.one(I32, I64, I16)))


def atomic(w: IrWriter) -> None:
    """With a uniform address, one lane may do the work of the wave."""
    kind = w.one(*several("i32 i32 i32 i32 i64 i64 f32 f64 i16 i8"))
    pointer = _pointer(w, (1, 1, 3, 3, 0), w.chance(0.7))
    value = w.constant(kind) if w.chance(0.2) else w.argument(kind, w.chance(0.5))
    order = w.one('syncscope("agent") ', 'syncscope("workgroup") ', "") + "monotonic"
    if kinds.is_float(kind):
        old = w.let(kind, f"atomicrmw {w.one('fadd', 'fsub', 'fmax')} {pointer}, {value} {order}")
    elif w.chance(0.15):
        text = f"cmpxchg {pointer}, {w.value(kind)}, {value} {order} monotonic"
        both, field = w.let(StructType((kind, kinds.I1)), text), w.one(0, 1)
        old = w.let((kind, kinds.I1)[field], f"extractvalue {both}, {field}")
    else:
        old = w.let(kind, f"atomicrmw {w.one(*_ATOMICS)} {pointer}, {value} {order}")
    if w.chance(0.7):
        w.offer(old)


def _filled(w: IrWriter, whole: IrType, size: int) -> IrValue:
    base = IrValue(_PRIVATE, "%" + w.name("stack"))
    w.entry.append(f"  {base.text} = alloca {type_text(whole)}, align 8, addrspace(5)")
    if w.chance(0.4):
        fill = w.number(I8, w.one(0, 0, 1, 255)), w.number(I32, size), w.number(kinds.I1, 0)
        w.call(VOID, "memset.p5.i32", base, *fill)
    else:
        w.do(f"store {operand(w, VectorType(size // 2, kinds.I16))}, {base}, align 8")
    return base


def stack(w: IrWriter) -> None:
    """An array that is filled first, and may become a vector or move to LDS."""
    element, length = w.one(*several("i32 i32 i16 i8 i64 f32 v2i16 v2i32")), w.one(2, 4, 4, 8)
    size = length * allocation_size(element)
    whole = w.one(ArrayType(length, element), ArrayType(2, ArrayType(length // 2, element)))
    base = _filled(w, VectorType(size // 2, I16) if w.chance(0.3) else whole, size)
    if w.chance(0.25):
        count = w.one(1, 2) * allocation_size(element)
        ends = (
            _step(w, base, I8, w.number(I32, w.one(0, count, size - count) % (size - count + 1)))
            for _ in "ab"
        )
        w.call(VOID, "memmove.p5.p5.i32", *ends, w.number(I32, count), w.number(kinds.I1, 0))
    for last in (*[False] * w.one(1, 2), True):
        kind = w.one(element, element, element, I8, kinds.I16, VectorType(2, kinds.scalar(element)))
        count = size // allocation_size(kind)
        index = w.number(I32, w.random.randrange(count))
        if w.chance(0.6):
            index = w.let(I32, f"and {w.value()}, {count - 1}")
        place, align = _step(w, base, kind, index), min(alignment(kind), 8)
        if w.chance(0.25):  # the same place, by way of another and back
            step = w.number(I32, back := w.one(1, 2, -1))
            place = _step(w, _step(w, place, kind, step), kind, w.number(I32, -back))
        elif w.chance(0.1):
            place = w.let(_PRIVATE, f"select {condition(w)}, {place}, {base}")
        if last or w.chance(0.3):
            w.offer(w.let(kind, f"load {type_text(kind)}, {place}, align {align}"))
        else:
            w.do(f"store {operand(w, kind)}, {place}, align {align}")


def frame(w: IrWriter) -> None:
    """An array that stays on the stack, for the machine passes."""
    base = IrValue(_PRIVATE, "%" + w.name("stack"))
    w.entry.append(f"  {base.text} = alloca [{w.one(24, 24, 1100)} x i32], align 8, addrspace(5)")
    place = _step(w, base, I32, w.one(w.number(I32, w.one(0, 5)), written(w, "a & 7", I32)))
    w.do(f"store volatile {operand(w, I32)}, {place}")
    w.offer(w.let(I32, f"load volatile i32, {place}"))
    if w.chance(0.5):
        w.offer(w.cast("ptrtoint", _step(w, base, I8, operand(w, I32)), I32))


def copy(w: IrWriter) -> None:
    source, target = (_pointer(w, (1, 1, 3, 0)) for _ in range(2))
    if w.chance(0.3):
        name, size = f"memset.{kinds.suffix(target.kind)}.i32", w.number(I32, w.one(3, 7, 16, 23))
        w.call(VOID, name, target, operand(w, I8), size, w.number(kinds.I1, 0))
        return
    name = f"{w.one('memcpy', 'memmove')}.{kinds.suffix(target.kind)}.{kinds.suffix(source.kind)}"
    size = w.number(I32, w.one(1, 3, 4, 7, 12, 16, 19))
    w.call(VOID, f"{name}.i32", target, source, size, w.number(kinds.I1, 0))
