"""What all memory instructions share, once their address is known.

A plain access is cut into pieces of at most four bytes, so a merged access and the ones it replaces
give the same pieces. Volatile and atomic accesses are events.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa.lifter import Lifter
from verifier.isa.memory import events
from verifier.isa.memory.ordering import cache_policy, indivisible, is_ordered
from verifier.mir.model import MemOperand
from verifier.program.effect import Access, Observed, Space
from verifier.program.location import wave
from verifier.terms import Operation, Term, arithmetic
from verifier.terms.node import PLACEHOLDER

# The carries of a 64-bit address can be undone only once the placeholders are filled.
_ADDRESS = Operation(
    "address", simplify=lambda x: None if x.flags & PLACEHOLDER else arithmetic.address(x),
    define=lambda x: x,
)  # fmt: skip
# With SRAM ECC on, a D16 load clears the other half. Code built for either setting can't tell.
_OTHER_HALF = Operation("the other half after a D16 load with SRAM ECC")

_CONSTANT_SPACES = (4, 6)
_SIZES = {"BYTE": 1, "SHORT": 2, "DWORD": 4}


class Shape(NamedTuple):
    """How many bytes move, and where in the register a narrow value sits."""

    size: int
    signed: bool = False
    half: int | None = None  # of a D16 access: 0 for the low half, 1 for the high


def shape_of(words: Sequence[str]) -> Shape | None:
    """From the part of a name that follows LOAD or STORE, such as SBYTE, D16, HI."""
    kind = words[0]
    half = 1 if "HI" in words else 0 if "D16" in words else None
    if kind[0] in "BUI" and kind[1:].isdigit():
        return Shape(int(kind[1:]) // 8, kind[0] == "I", half)
    if kind.startswith("DWORDX"):
        return Shape(4 * int(kind[6:]))
    if kind in _SIZES:
        return Shape(_SIZES[kind], False, half)
    return Shape(_SIZES[kind[1:]], kind[0] == "S", half) if kind[1:] in _SIZES else None


@dataclass(frozen=True, slots=True)
class Address:
    """Where an access starts."""

    space: Space
    base: Term
    offset: int
    masked: bool = True
    descriptor: tuple[Term, ...] = ()
    limit: Term | None = None  # bytes from this address up are out of range; -1 is no limit
    # The base and offset of a later byte, where they are not just further on from the same base.
    later: Callable[[int], tuple[Term, int]] | None = None
    valid: Term = t.TRUE

    def address(self) -> Term:
        """One term for the place, however much of it is in the offset field."""
        if self.base.width == 32:
            return t.add(self.base, self.offset)
        return t.apply(_ADDRESS, 64, t.add64(self.base, t.const(self.offset, 64)))

    def piece(
        self, start: int, value: Term, claims: tuple[MemOperand, ...], policy: frozenset[str]
    ) -> Access:
        base, offset, when = self.base, self.offset + start, t.TRUE
        if self.later and start:
            base, offset = self.later(start)
        if self.limit is not None:
            last = t.add(base, offset + value.width // 8 - 1)
            when = t.either(t.eq(self.limit, -1), t.ult(last, self.limit))
        return Access(
            self.space,
            base,
            offset,
            value,
            self.masked,
            when,
            claims,
            start,
            self.descriptor,
            invariant=_never_written(claims, self.space is Space.BUFFER),
            coherent=self.masked,
            policy=policy,
            valid=self.valid,
        )

    def observed(self, label: str = "address") -> Iterator[Observed]:
        yield Observed(label, self.address(), self.masked)
        for index, word in enumerate(self.descriptor):
            yield Observed(f"word {index} of the scratch descriptor", word, self.masked)
        if self.limit is not None:
            yield Observed("M0", self.limit, self.masked)


def _never_written(claims: tuple[MemOperand, ...], through_resource: bool) -> bool:
    """Up to LLVM 16 every buffer and image access is put in the constant space, stores too."""
    return bool(claims) and all(
        not claim.store
        and (claim.invariant or (claim.address_space in _CONSTANT_SPACES and not through_resource))
        for claim in claims
    )


def load(lifter: Lifter, places: Sequence[Address], size: int) -> list[Term]:
    """`size` bytes from each place, a piece at a time."""
    widths = [8 * min(4, size - start) for start in range(0, size, 4)] * len(places)
    if is_ordered(lifter.instruction):
        results = [lifter.placeholder() for _ in widths]
        pieces = list(_pieces(lifter, places, [t.const(0, x) for x in widths], True, False))
        _synchronise(lifter, f"load of {size} bytes", places, [], results, (pieces, ()))
        return [t.extract(x, 0, width) for x, width in zip(results, widths, strict=True)]
    pieces = list(_pieces(lifter, places, [*map(lifter.placeholder, widths)], True, False))
    lifter.loads += pieces
    return [t.select(x.when, x.value, t.const(0, x.value.width)) for x in pieces]


def store(lifter: Lifter, places: Sequence[Address], values: Sequence[Term]) -> None:
    """An equal share of the values to each place."""
    pieces = list(_pieces(lifter, places, values, False, True))
    if is_ordered(lifter.instruction):
        size = sum(value.width for value in values) // 8 // len(places)
        _synchronise(lifter, f"store of {size} bytes", places, values, [], ((), pieces))
    else:
        lifter.stores += pieces


def _pieces(
    lifter: Lifter, places: Sequence[Address], values: Sequence[Term], loads: bool, stores: bool
) -> Iterator[Access]:
    share, asked = len(values) // len(places), policy(lifter, loads, stores)
    for index, value in enumerate(values):
        place = places[index // share]
        yield place.piece(4 * (index % share), value, lifter.instruction.memory, asked)


def policy(lifter: Lifter, loads: bool, stores: bool = False) -> frozenset[str]:
    """A scalar store stays in the scalar cache until that is written back."""
    asked = cache_policy(lifter, loads, stores) | indivisible(lifter.instruction)
    vector = stores and not lifter.instruction.opcode.startswith("S_")
    return asked | {"the path through the vector caches"} if vector else asked


def load_register(lifter: Lifter, place: Address, shape: Shape, name: str) -> None:
    lifter.write(name, widen(lifter, load(lifter, [place], shape.size), shape, name))


def widen(lifter: Lifter, values: list[Term], shape: Shape, name: str) -> list[Term]:
    """Loaded pieces, as the register `name` receives them."""
    if shape.size >= 4:
        return values
    extend = t.sext if shape.signed else t.zext
    if lifter.span(lifter.register(name)).bits == 16:
        return [extend(values[0], 16)]
    if shape.half is None:
        return [extend(values[0], 32)]
    other = t.extract(lifter.read(f"{name}_in"), 16 - 16 * shape.half, 16)
    if lifter.target.has("sramecc-support") and "-sramecc" not in lifter.target.mattr.split(","):
        other = t.apply(_OTHER_HALF, 16, other)
    new = extend(values[0], 16)
    return [t.concat(other, new) if shape.half else t.concat(new, other)]


def data(lifter: Lifter, name: str, shape: Shape, whole: bool = False) -> list[Term]:
    """The pieces that a store takes from a register."""
    words = lifter.words(name, whole)
    start = 16 * (shape.half or 0)
    if sum(word.width for word in words) < start + 8 * shape.size:
        raise Undecided(f"{lifter.instruction.opcode} stores more than its register holds")
    if shape.size >= 4:
        return words[: shape.size // 4]
    return [t.extract(words[0], start, 8 * shape.size)]


def atomic_size(kind: str) -> int:
    return 8 if kind.endswith(("_X2", "64")) else 4


def atomic(lifter: Lifter, kind: str, places: Sequence[Address], sources: Sequence[str]) -> None:
    """A read-modify-write. The forms with and without a result are the same event."""
    whole = not places[0].masked
    values = [word for name in sources for word in lifter.words(name, whole)]
    read_modify_write(lifter, kind, places, values, events.results(lifter), atomic_size(kind) // 4)


def read_modify_write(
    lifter: Lifter,
    kind: str,
    places: Sequence[Address],
    values: Sequence[Term],
    results: Sequence[Term],
    words: int,
) -> None:
    pieces = list(_pieces(lifter, places, [t.const(0)] * words * len(places), True, True))
    _synchronise(lifter, f"atomic {kind}", places, values, results, (pieces, pieces))


def _synchronise(
    lifter: Lifter,
    what: str,
    places: Sequence[Address],
    values: Sequence[Term],
    results: Sequence[Term],
    accesses: tuple[Sequence[Access], Sequence[Access]],
) -> None:
    space, masked = places[0].space, places[0].masked
    operands = list(places[0].observed())
    operands += [Observed("second address", place.address(), masked) for place in places[1:]]
    operands += [Observed(f"data word {i}", value, masked) for i, value in enumerate(values)]
    kind = f"{space.value} {what}"
    lifter.event = events.make(lifter, kind, space, operands, results, accesses, masked)


def transposed(lifter: Lifter, kind: str, place: Address) -> None:
    """Each lane loads from its own address, and the wave then shuffles the elements.

    These ignore EXEC, or are undefined unless it is all ones (CDNA5 ISA 10.9.2 and 11.2.4). So
    every lane is written.
    """
    count = len(lifter.span(lifter.register("vdst")).locations)
    active = lifter.active()
    loaded = [t.select(active, x, t.const(0)) for x in load(lifter, [place], 4 * count)]
    wave = [t.whole_wave(x) for x in (active, *loaded)]
    words = [t.apply(Operation(f"{kind} word {i}"), 32, t.LANE, *wave) for i in range(count)]
    lifter.write("vdst", words, whole=True)


def _opaque_load(lifter: Lifter, name: str, arguments: Sequence[Term]) -> Term:
    """A word that depends on global memory and the arguments, in a way that is not modelled."""
    placeholder = lifter.placeholder()
    lifter.loads.append(
        Access(
            Space.GLOBAL, t.const(0, 64), 0, placeholder,
            claims=lifter.instruction.memory, opaque=name, arguments=tuple(arguments),
            invariant=_never_written(lifter.instruction.memory, True), policy=policy(lifter, True),
        )
    )  # fmt: skip
    return placeholder


def preset(lifter: Lifter) -> list[Term]:
    """The words that an implicit operand ties to the result."""
    tied = [reg for reg in lifter.instruction.registers() if reg.implicit and reg.tied == 0]
    return lifter.words(tied[0]) if tied else []


def opaque_words(
    lifter: Lifter, kind: str, parts: Sequence[str], arguments: Sequence[Term], status: bool
) -> list[Term]:
    """An opaque word for each part of a result. With `status`, the last one tells of a failure.

    A fetch need not write such a result at all, so LLVM ties a zeroed register to it.
    """
    words = [_opaque_load(lifter, f"{part} of {kind}", arguments) for part in parts]
    if not status:
        return words
    old = preset(lifter)
    old += [lifter.undefined(wave("unfetched", i), True) for i in range(len(old), len(words))]
    return [
        t.ite(t.eq(_opaque_load(lifter, f"the fate of {part} of {kind}", arguments), 0), new, kept)
        for part, new, kept in zip(parts, words, old, strict=False)
    ]


def scaled(lifter: Lifter, offset: Term, size: int) -> Term:
    """A register offset, times the access's size if gfx1250's `scale_offset` bit is set."""
    if events.scales(lifter):
        if not size:
            raise Undecided(f"{lifter.instruction.opcode} with scale_offset is not modelled")
        return t.mul(offset, size)
    return offset
