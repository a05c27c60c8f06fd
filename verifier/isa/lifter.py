"""Operands in, an effect out. Registers, subregisters, 16-bit halves and EXEC are handled here."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from verifier import terms as t
from verifier.errors import Undecided
from verifier.mir.model import FrameIndex, Imm, Instruction, Operand, Reg, Symbol
from verifier.program.effect import (
    Access,
    Claim,
    Effect,
    Event,
    Mode,
    Observed,
    Read,
    Returned,
    Space,
    Write,
)
from verifier.program.location import (
    EXEC,
    M0,
    SCC,
    VIRTUAL,
    Location,
    Storage,
    location_of,
    physical,
)
from verifier.target import registers
from verifier.target.abi import FloatMode
from verifier.target.subtarget import Target
from verifier.target.tables import Opcode
from verifier.terms import Term
from verifier.terms.arithmetic import signed as as_signed
from verifier.terms.logic import holds
from verifier.terms.node import PLACEHOLDER, VARYING

# The placeholder for the scratch descriptor, which stands for four registers.
DESCRIPTOR_WORDS = tuple(physical(f"$private_rsrc_reg:{index}") for index in range(4))

# Addresses of 64 bits. The location of that name is the high word.
_APERTURES = frozenset(f"$src_{x}_{y}" for x in ("shared", "private") for y in ("base", "limit"))
_ZEROS = (physical("$src_shared_base_lo"), physical("$src_private_base_lo"))

# The hardware advances this one while the wave runs, so each read of it is an event.
POLLED, POLL = "$src_pops_exiting_wave_id", "a read of the exiting wave's ID"
_SET_BY_HARDWARE = frozenset(
    map(physical, (POLLED, "$src_scc", "$src_execz", "$src_vccz", "$lds_direct", "$pc_reg"))
)

_PRIVILEGED = t.Operation("a write of a TTMP, which only the trap handler may make")

_NULL = ("$sgpr_null", "$sgpr_null64", "$sgpr_null_hi", "$noreg")


@dataclass(frozen=True, slots=True)
class Context:
    """All that an instruction's meaning depends on, besides itself and its registers' classes."""

    target: Target
    mode: FloatMode
    dynamic: bool = False  # the float mode is not known here, and the `$mode` location holds it
    scratch: str = ""  # the registers that hold the function's scratch descriptor, if any do
    rounding: int = 0  # MODE's two fields for it; 0 is to nearest in both


@lru_cache(maxsize=4096)
def units(register: str) -> tuple[Location, ...]:
    """The words of a physical register."""
    return tuple(map(physical, registers.units(register)))


class Span(NamedTuple):
    """Where a register operand lives: `bits` bits, from bit `shift` of the first location."""

    locations: tuple[Location, ...]
    shift: int
    bits: int
    vector: bool


class Lifter:
    """Builds one effect. An operand is given as itself, by its index, or by LLVM's name for it."""

    def __init__(
        self, instruction: Instruction, classes: Mapping[str, str], context: Context
    ) -> None:
        self.instruction = instruction
        self.classes = classes
        self.target = context.target
        self.mode = context.mode
        self.dynamic = context.dynamic
        self.rounding = context.rounding
        self.scratch = context.scratch
        self.wave_size = context.target.wave_size
        self.opcode: Opcode | None = context.target.opcode(instruction.opcode)
        self.reads: dict[tuple[Mode, tuple[Location, ...]], Term] = {}
        self.writes: list[Write] = []
        self.loads: list[Access] = []
        self.stores: list[Access] = []
        self.event: Event | None = None
        self.jump: tuple[Term, int] | None = None
        self.clobbers: list[tuple[Location, bool]] = []
        self.claims: list[Claim] = []
        self.assumptions: list[str] = []
        self.spare_half = False
        self.traps = t.FALSE
        self.own_poison = self.steers = False
        self._half: int | None = None
        self._placeholders = 0
        self._sampled: Event | None = None  # that reading an operand gives

    def finish(self) -> Effect:
        if self._sampled is not None:
            if self.event or self.loads:
                raise Undecided(f"{self.instruction.opcode} has two inputs from outside the wave")
            self.event = self._sampled
        return Effect(
            tuple(
                Read(placeholder, mode, locations)
                for (mode, locations), placeholder in self.reads.items()
            ),
            tuple(self.writes),
            tuple(self.loads),
            tuple(self.stores),
            self.event,
            self.jump,
            tuple(self.clobbers),
            tuple(self.claims),
            tuple(self.assumptions),
            self.spare_half,
            self.traps,
            self.own_poison,
            self.steers,
            self._half if len(self.writes) == 1 else None,
        )

    def has(self, name: str) -> bool:
        return self.opcode is not None and name in self.opcode.index

    def operand(self, which: Operand | int | str) -> Operand:
        if isinstance(which, str):
            if self.opcode is None or which not in self.opcode.index:
                raise Undecided(f"{self.instruction.opcode} has no operand named {which}")
            which = self.opcode.index[which]
        if isinstance(which, int):
            if which >= len(self.instruction.operands):
                raise Undecided(f"{self.instruction.opcode} lacks operand {which}")
            return self.instruction.operands[which]
        return which

    def register(self, which: Operand | int | str) -> Reg:
        operand = self.operand(which)
        if not isinstance(operand, Reg):
            raise Undecided(f"{self.instruction.opcode} has no register where one belongs")
        return operand

    def immediate(self, which: Operand | int | str, default: int | None = None) -> int:
        """An immediate operand, or `default` if the opcode has no operand of that name."""
        if default is not None and isinstance(which, str) and not self.has(which):
            return default
        operand = self.operand(which)
        if not isinstance(operand, Imm):
            raise Undecided(f"{self.instruction.opcode} has no immediate where one belongs")
        return operand.value

    def span(self, reg: Reg) -> Span:
        """A `vreg_1` is laid out as a lane mask, with `bits` of 1."""
        if not reg.virtual:
            locations, half = units(reg.name), registers.half(reg.name)
            if reg.name == "$private_rsrc_reg":
                locations = DESCRIPTOR_WORDS
            elif reg.name in _APERTURES and self.target.llvm >= 16:
                locations = (physical(f"{reg.name}_lo"), physical(reg.name))
            vector = registers.bank(reg.name) != "sgpr"
            whole = Span(
                locations, 16 * (half or 0), 32 * len(locations) if half is None else 16, vector
            )
        else:
            name = self.classes.get(reg.name, "")
            found = self.target.register_class(name)
            if found is None:
                raise Undecided(f"{reg.name} has the unknown register class '{name}'")
            narrow_scalar = found.bits == 1 and name != "vreg_1"
            bits = 32 if narrow_scalar else found.bits
            count = self.wave_size // 32 if bits == 1 else -(-bits // 32)
            locations = tuple([location_of(VIRTUAL, reg.name, word) for word in range(count)])
            whole = Span(locations, 0, bits, bits > 1 and bool(found.banks - {"sgpr"}))
        if reg.sub is None:
            return whole
        offset, bits = self.target.subregister(reg.sub) or (-1, 0)
        if offset < 0 or offset + bits > 32 * len(whole.locations):
            raise Undecided(f"{reg.name} has no subregister {reg.sub}")
        locations = whole.locations[offset // 32 : -(-(offset + bits) // 32)]
        return Span(locations, offset % 32, bits, whole.vector)

    def placeholder(self, width: int = 32) -> Term:
        """A placeholder, for a load or an event to fill. Width 0 gives a condition."""
        self._placeholders += 1
        made = t.var(self._placeholders, width, PLACEHOLDER | VARYING)
        return made if width else holds(made)

    def fetch(self, mode: Mode, *locations: Location) -> Term:
        key = (mode, locations)
        if key not in self.reads:
            self.reads[key] = self.placeholder(
                0 if mode in (Mode.MASK, Mode.EXEC, Mode.SOME) else 32
            )
        return self.reads[key]

    def held(self, place: Location, whole: bool = False) -> Term:
        if place in _ZEROS:
            return t.const(0)
        if place in _SET_BY_HARDWARE:
            return self._set_by_hardware(place.register)
        return self.fetch(Mode.WHOLE if whole else Mode.ACTIVE, place)

    def _set_by_hardware(self, name: str) -> Term:
        if name == "$src_scc":
            return self.held(SCC, whole=True)
        if name in ("$src_execz", "$src_vccz"):
            lanes = self.mask(Reg(name.replace("src_", "").removesuffix("z")), whole=True)
            return t.from_condition(t.negate(t.any_lane(lanes)))
        if self._sampled is None:
            results = (Returned(self.placeholder(), False, 0),)
            self._sampled = Event(POLL, (), results, needs_lanes=True, opaque=True)
            if name == "$lds_direct":
                place = Observed("M0", self.held(M0, whole=True), False)
                self._sampled = replace(
                    self._sampled, kind="a direct LDS read", operands=(place,), memory=(Space.LDS,)
                )
        if name == "$pc_reg" or (self._sampled.kind == POLL) != (name == POLLED):
            raise Undecided(f"a read of {name} is not modelled")
        return self._sampled.results[0].placeholder

    def undefined(self, label: Location, vector: bool) -> Term:
        return self.fetch(Mode.UNDEFINED_LANES if vector else Mode.UNDEFINED, label)

    def active(self) -> Term:
        return self.fetch(Mode.EXEC)

    def some_active(self) -> Term:
        return self.fetch(Mode.SOME)

    def words(self, which: Operand | int | str, whole: bool = False) -> list[Term]:
        """A register's value, 32 bits at a time; a half register gives one word of 16.

        Say `whole` if the value matters in inactive lanes, or when no lane is active: for every
        operand of a scalar instruction, and for one that is read across lanes.
        """
        reg = self.register(which)
        span = self.span(reg)
        if reg.name in _NULL:
            values = [t.const(0)] * (2 if reg.name == "$sgpr_null64" else 1)
        elif reg.undef:
            values = [self.undefined(location, span.vector) for location in span.locations]
        else:
            values = [self.held(location, whole) for location in span.locations]
        return [t.extract(values[0], span.shift, 16)] if span.bits == 16 else values

    def read(self, which: Operand | int | str, bits: int = 32, whole: bool = False) -> Term:
        """The low `bits` bits, at most 64, of a register, immediate, frame index or symbol.

        An immediate is taken as printed; a 64-bit operand of a real opcode needs `literal64`.
        """
        operand = self.operand(which)
        if isinstance(operand, Imm):
            return t.const(operand.value, bits)
        if isinstance(operand, Reg):
            if operand.name in _NULL:
                return t.const(0, bits)
            value = t.concat(*self.words(operand, whole)[: -(-bits // 32)])
        elif isinstance(operand, FrameIndex):
            value = t.zext(self.fetch(Mode.FRAME, Location(Storage.SLOT, operand.name)), 64)
        elif isinstance(operand, Symbol):
            name = f"{operand.target_flags} {operand.text}+{operand.offset}".strip()
            value = t.var(name, 64)
        else:
            raise Undecided(f"{self.instruction.opcode} has an operand that is not a value")
        if value.width < bits:
            raise Undecided(f"{self.instruction.opcode} reads {bits} bits of a narrower register")
        return t.extract(value, 0, bits)

    def literal64(self, which: Operand | int | str, signed: bool) -> Term:
        """A 64-bit integer operand by its encoding: a literal has 32 bits, and is extended."""
        operand = self.operand(which)
        if not isinstance(operand, Imm):
            return self.read(operand, 64, whole=True)
        value = t.const(operand.value, 64)
        inline = -16 <= as_signed(value) <= 64 or value.value in _INLINE_DOUBLES
        if inline or self.takes_wide_literal():
            return value
        return (t.sext if signed else t.zext)(t.extract(value, 0, 32), 64)

    def takes_wide_literal(self) -> bool:
        """Only an encoding of one word has room for 64 bits more."""
        long = self.opcode is not None and not self.opcode.flags.isdisjoint(("VOP3", "VOP3P"))
        return self.target.has("64-bit-literals") and not long

    def _mask_span(self, reg: Reg) -> tuple[Location, ...]:
        """In wave32 an implicit `$vcc` or `$exec` means its low half."""
        locations = self.span(reg).locations
        if len(locations) < self.wave_size // 32:
            raise Undecided(f"{reg.name} is too narrow for a mask of {self.wave_size} lanes")
        return locations[: self.wave_size // 32]

    def mask(self, which: Operand | int | str, whole: bool = False) -> Term:
        """This lane's bit of a lane mask. Without `whole` it is right in active lanes only."""
        operand = self.operand(which)
        count = self.wave_size // 32
        if not isinstance(operand, Reg) or operand.name in _NULL:
            value = self.read(operand) if count == 1 else self.literal64(operand, signed=False)
            return t.mask_bit(*(t.extract(value, 32 * half, 32) for half in range(count)))
        locations = self._mask_span(operand)
        if operand.undef:
            return t.mask_bit(*(self.undefined(location, False) for location in locations))
        if locations == EXEC[:count]:
            return self.active()
        if whole:
            return t.mask_bit(*(self.held(location, whole=True) for location in locations))
        return self.fetch(Mode.MASK, *locations)

    def scc(self) -> Term:
        for reg in self.instruction.registers():
            if reg.name == SCC.register and reg.undef and not reg.is_def:
                return t.eq(t.extract(self.undefined(SCC, False), 0, 1), 1)
        return t.ne(self.held(SCC, whole=True), 0)

    def set_scc(self, condition: Term) -> None:
        self.writes.append(Write(SCC, t.from_condition(condition), False))

    def set_exec(self, condition: Term) -> None:
        self.write_mask(Reg("$exec"), condition)

    def write_mask(self, which: Operand | int | str, condition: Term) -> None:
        """Write every lane's bit. A compare passes `both(active(), result)`."""
        reg = self.register(which)
        if reg.name not in _NULL:
            self._undefine_rest(reg)
            for half, unit in enumerate(self._mask_span(reg)):
                self.writes.append(Write(unit, t.ballot(condition, half), False))

    def write(
        self, which: Operand | int | str, value: Term | Sequence[Term], whole: bool = False
    ) -> None:
        """Write a register: a vector one in active lanes only, unless `whole`.

        The value has the register's width. Half a register keeps its other half.
        """
        reg = self.register(which)
        if reg.name in _NULL:
            return
        span = self.span(reg)
        given = [value] if isinstance(value, Term) else value
        values = [half for x in given for half in (t.halves(x) if x.width == 64 else (x,))]
        if sum(x.width for x in values) != span.bits:
            raise Undecided(f"{self.instruction.opcode} writes {reg.name} with another width")
        masked = span.vector and not whole
        self._undefine_rest(reg)
        if span.bits == 16:
            values = [t.insert(self._kept(reg, span, masked), span.shift, values[0])]
            self._half = None if reg.virtual and reg.sub is None else span.shift
        if reg.name.startswith("$ttmp"):
            values = [t.apply(_PRIVILEGED, 32, x) for x in values]
        self.writes += [Write(c, x, masked) for c, x in zip(span.locations, values, strict=True)]

    def _kept(self, reg: Reg, span: Span, masked: bool) -> Term:
        """What a location holds beside the half that is being written."""
        location = span.locations[0]
        for earlier in reversed(self.writes):
            if earlier.location == location:
                return earlier.value
        if reg.virtual and reg.sub is None:
            return t.const(0)
        if reg.virtual and reg.undef:
            return self.undefined(location, span.vector)
        return self.held(location, whole=not masked)

    def _undefine_rest(self, reg: Reg) -> None:
        if reg.virtual and reg.undef and reg.sub is not None:
            kept, whole = self.span(reg).locations, self.span(Reg(reg.name))
            self.clobbers += [
                (location, whole.vector) for location in whole.locations if location not in kept
            ]


# 0.5, 1, 2 and 4 with either sign, and 1 / (2 pi).
_INLINE_DOUBLES = frozenset(
    [sign | high << 48 for sign in (0, 1 << 63) for high in (0x3FE0, 0x3FF0, 0x4000, 0x4010)]
    + [0x3FC45F306DC9C882]
)

# What a family of opcodes does to a lifter.
Meaning = Callable[[Lifter], None]
