"""Hardware registers, MODE among them, and the program counter."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa import observe, signals
from verifier.isa.lifter import Lifter, Meaning
from verifier.mir.model import Imm, Instruction, Operand, Reg, Symbol
from verifier.program.effect import Write
from verifier.program.location import MODE, SCC, Location, physical
from verifier.target.subtarget import Target
from verifier.terms import Term

_MODE_ID = 1
_APERTURES_ID = 15
SCHEDULING_MODE_ID = 26  # from gfx12 on
_FLAT_SCRATCH_IDS = {20: physical("$flat_scr_lo"), 21: physical("$flat_scr_hi")}
_STATUS_ID, _PRIVATE_STATE_ID = 2, 4
_MODE_FIELDS = {"S_ROUND_MODE": 0, "S_DENORM_MODE": 4}
SETTERS = frozenset(
    {*_MODE_FIELDS, *(f"S_SETREG{x}_B32{y}" for x in ("", "_IMM32") for y in ("", "_mode"))}
)
ACCESSORS = SETTERS | {"S_GETREG_B32"}
_NO_EXCEPTION = "an instruction that LLVM takes to raise no float exception sets no flag of one"
_ONE_SUCCESSOR = "the offset of a long branch, which MIR does not show, leads to its successor"
_SAME_PLACE = "S_GETPC_B64 gives the same address wherever it stands"


class Field(NamedTuple):
    register: int
    offset: int
    width: int

    def overlaps(self, other: Field) -> bool:
        ends = (x.offset + x.width for x in (self, other))
        return self.register == other.register and max(self.offset, other.offset) < min(ends)


# ME_ID of HW_ID2: which kind of queue launched the wave.
_MICRO_ENGINE = Field(24, 8, 2)


def meaning(name: str, target: Target) -> Meaning | None:
    return _set_register if name in SETTERS else _MEANINGS.get(name)


def field_of(instruction: Instruction) -> Field:
    """The bits of a hardware register that an instruction reads or sets."""
    if instruction.opcode in _MODE_FIELDS:
        return Field(_MODE_ID, _MODE_FIELDS[instruction.opcode], 4)
    code = instruction.operands[1] if len(instruction.operands) > 1 else None
    if not isinstance(code, Imm):
        raise Undecided(f"{instruction.opcode} does not name a hardware register")
    offset = code.value >> 6 & 31
    return Field(code.value & 63, offset, min((code.value >> 11 & 31) + 1, 32 - offset))


def sets_mode(instruction: Instruction) -> bool:
    return instruction.opcode in SETTERS and field_of(instruction).register == _MODE_ID


def reaches_exception_flags(instruction: Instruction, target: Target) -> bool:
    """Those of floats, which are in TRAPSTS, and from gfx12 on in EXCP_FLAG_USER."""
    return field_of(instruction).overlaps(Field(3 if target.generation < 12 else 18, 0, 7))


def _location(lifter: Lifter, field: Field) -> Location | None:
    if field.register == _MODE_ID:
        return MODE
    return _FLAT_SCRATCH_IDS.get(field.register) if lifter.target.generation in (10, 11) else None


def _set_register(lifter: Lifter) -> None:
    field = field_of(lifter.instruction)
    value, location = lifter.read(0, field.width, whole=True), _location(lifter, field)
    if location is None:
        signals.signal(lifter, "S_SETREG {} bits {}+{}".format(*field), values=[value])
    else:
        old = lifter.held(location, whole=True)
        lifter.writes.append(Write(location, t.insert(old, field.offset, value), False))


def _get_register(lifter: Lifter) -> None:
    field = field_of(lifter.instruction)
    location = _location(lifter, field)
    apertures = field.register == _APERTURES_ID and lifter.target.generation < 12
    engine = field == _MICRO_ENGINE and lifter.target.generation >= 10
    if location is not None:
        word = lifter.held(location, whole=True)
    elif apertures or engine or lifter.instruction.opcode.endswith("_const"):
        word = t.var(f"hardware register {field.register}")
    else:
        kind = "S_GETREG {} bits {}+{}".format(*field)
        signals.signal(lifter, kind, values=_mirrored(lifter, field), skippable=True)
        if reaches_exception_flags(lifter.instruction, lifter.target):
            lifter.assumptions.append(_NO_EXCEPTION)
        return
    lifter.write(0, t.zext(t.extract(word, field.offset, field.width), 32))


def _mirrored(lifter: Lifter, field: Field) -> list[Term]:
    """SCC, EXECZ and VCCZ, if they lie in the field. LLVM does not keep them for such a read."""
    scc = (_STATUS_ID, 0) if lifter.target.generation < 12 else (_PRIVATE_STATE_ID, 9)
    bits = {"scc": scc, "execz": (_STATUS_ID, 9), "vccz": (_STATUS_ID, 10)}
    return [
        t.apply(
            t.Operation(f"the copy of {name.upper()} in a status register"),
            32,
            lifter.read(Reg(f"$src_{name}"), whole=True),
        )
        for name, bit in bits.items()
        if field.overlaps(Field(*bit, 1))
    ]


def _get_pc(lifter: Lifter) -> None:
    """The counter has 48 bits. gfx12 fills the rest with zeros, and the pseudo repairs that.

    gfx1250 has 57.
    """
    bits = 57 if lifter.target.has("gfx1250-insts") else 48
    zeros = lifter.instruction.opcode == "S_GETPC_B64" and zero_extends_pc(lifter.target)
    lifter.write(0, (t.zext if zeros else t.sext)(t.extract(t.var("pc", 64), 0, bits), 64))
    lifter.assumptions.append(_SAME_PLACE)


def zero_extends_pc(target: Target) -> bool:
    return target.generation == 12 and target.llvm >= 18 and not target.has("gfx1250-insts")


def is_relative(operand: Operand) -> bool:
    """Is it a relocation whose value depends on where the instruction stands?"""
    return isinstance(operand, Symbol) and "rel" in operand.target_flags


@dataclass(frozen=True, slots=True)
class RelativeAddress:
    """What S_GETPC_B64 and an addition of two relocations leave in a register pair.

    A relocation counts from its own literal, so its offset must make up for the bytes from the
    value of the counter to that literal: `distances`.
    """

    to: Reg
    low: Operand
    high: Operand
    distances: tuple[int, int]
    extended: bool = True  # the counter's top 16 bits are right

    def __call__(self, lifter: Lifter) -> None:
        low = t.halves(self._address(self.low, self.distances[0], "lo"))[0]
        if self.high == Imm(0):  # a fixup within the section, which the low word spans
            high = t.halves(self._address(self.low, self.distances[0], "lo"))[1]
        else:
            high = t.halves(self._address(self.high, self.distances[1], "hi"))[1]
        if not self.extended:
            high = t.apply(t.Operation("an address from a zero-extended PC"), 32, high)
        lifter.write(self.to, [low, high])
        observe.clobber(lifter, SCC)

    @staticmethod
    def _address(symbol: Operand, distance: int, half: str) -> Term:
        if not isinstance(symbol, Symbol):
            raise Undecided("a PC-relative address has no symbol")
        flags = symbol.target_flags
        if flags and not flags.endswith((f"rel32-{half}", "rel64", "gotpcrel")):
            raise Undecided(f"a PC-relative address has the relocation {flags} in its {half} word")
        name = f"the GOT entry of {symbol.text}" if "got" in flags else symbol.text
        return t.add64(t.var(name, 64), t.const(symbol.offset - distance, 64))


@dataclass(frozen=True, slots=True)
class LongBranch:
    """The jump that branch-relaxation makes, with the registers that held its address."""

    block: int
    used: tuple[Location, ...] = ()

    def __call__(self, lifter: Lifter) -> None:
        observe.clobber(lifter, *self.used)
        lifter.jump = (t.TRUE, self.block)
        lifter.assumptions.append(_ONE_SUCCESSOR)


def _relative_pseudo(lifter: Lifter) -> None:
    """Before LLVM 18 the pseudo already holds the distances of its expansion."""
    distances = (4, 12) if lifter.target.llvm < 18 else (0, 0)
    RelativeAddress(lifter.register(0), lifter.operand(1), lifter.operand(2), distances)(lifter)


def group_size(lifter: Lifter, stated: int | None = None) -> None:
    """The size of the static LDS, if `machineFunctionInfo` or the IR tells it."""
    unknown = t.apply(t.Operation("GET_GROUPSTATICSIZE"), 32, t.const(0))
    lifter.write(0, unknown if stated is None else t.const(stated))


_MEANINGS: dict[str, Meaning] = {
    "S_GETREG_B32": _get_register,
    "S_GETREG_B32_const": _get_register,
    "S_GETPC_B64": _get_pc,
    "S_GETPC_B64_pseudo": _get_pc,
    "SI_PC_ADD_REL_OFFSET": _relative_pseudo,
    "GET_GROUPSTATICSIZE": group_size,
}
