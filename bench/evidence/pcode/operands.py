"""One instruction with registers, controls and values drawn for it."""

from __future__ import annotations

from dataclasses import dataclass
from random import Random

from verifier.mir.model import Imm, Instruction, Reg
from verifier.target.subtarget import Target
from verifier.target.tables import Opcode, OperandInfo

_HALVES = (
    0,
    1,
    2,
    0xF,
    0x10,
    0x7F,
    0x80,
    0xFF,
    0x100,
    0x3FF,
    0x400,
    0x3800,
    0x37FF,
    0x3C00,
    0x3E00,
)
_HALVES += (0x4100, 0x7BFF, 0x7C00, 0x7C01, 0x7E00, 0x7FFF)
_WORDS = (0, 1, 2, 31, 32, 33, 63, 64, 0xFFFF, 0x10000, 0x7FFFFF, 0x800000, 0xFFFFFF, 0x7FFFFFFF)
_WORDS += (0x3F000000, 0x3EFFFFFF, 0x3F800000, 0x3FC00000, 0x40200000, 0x477FF000, 0x4B000001)
_WORDS += (0x4F000000, 0x4F800000, 0x7F7FFFFF, 0x7F800000, 0x7F800001, 0x7FC00000)
_DOUBLES = tuple(x << 48 for x in (0x10, 0x3FE0, 0x3FF0, 0x4004, 0x41E0, 0x41F0, 0x7FF0, 0x7FF8))
_DOUBLES += (0, 1, 0xFFFFFFFF, 1 << 32, (0x7FF0 << 48) - 1, (0x7FF0 << 48) + 1, (1 << 63) - 1)
_EDGES = {16: _HALVES, 32: _WORDS, 64: _DOUBLES}
_ONE = {16: 0x3C00, 32: 0x3F800000, 64: 0x3FF0 << 48}

NEG, ABS, OP_SEL, OP_SEL_HI, SEXT = 1, 2, 4, 8, 16
_IDENTITY = {"dpp_ctrl": 0xE4, "row_mask": 15, "bank_mask": 15}


def draw(random: Random, width: int) -> int:
    """A boundary value with either sign, a float near 1, packed halves, small bytes, or any."""
    kind = random.randrange(10)
    if kind < 4:
        edge = random.choice(_EDGES[width])
        return random.choice((edge, edge, edge | 1 << width - 1, -edge)) & (1 << width) - 1
    if kind < 6 and width > 16:
        return draw(random, width // 2) | draw(random, width // 2) << width // 2
    if kind == 6:
        near = _ONE[width] + random.randrange(-1 << width - 6, 1 << width - 4)
        return near | random.getrandbits(1) << width - 1
    small = int.from_bytes(bytes([random.choice((0x0F, 0x3F))]) * 8, "little")
    return random.getrandbits(width) & (small if kind == 7 else -1)


@dataclass(frozen=True)
class Place:
    """Where a register operand lives."""

    name: str
    cells: tuple[str, ...]
    bits: int
    shift: int = 0

    @property
    def vector(self) -> bool:
        return self.cells[0][1:5] in ("vgpr", "agpr")


class Sample:
    """`cells` holds a list of words, one for each lane, for every register."""

    def __init__(self, opcode: Opcode, target: Target, random: Random) -> None:
        self.opcode, self.target, self.random = opcode, target, random
        self.size = target.wave_size
        self.places: dict[int, Place] = {}
        self.controls: dict[str, int] = {}
        self.cells: dict[str, list[int]] = {}
        operands = [self._operand(index, info) for index, info in enumerate(opcode.operands)]
        operands += [Reg(name, is_def=True, implicit=True) for name in opcode.implicit_defs]
        operands += [Reg(name, implicit=True) for name in opcode.implicit_uses]
        if self.controls.get("dst_unused") == 2:
            operands.append(Reg(self.places[0].name, implicit=True, tied=0))
        self.instruction = Instruction(opcode.name, tuple(operands))

    def place(self, name: str) -> Place | None:
        return self.places.get(self.opcode.index.get(name, -1))

    def read(self, place: Place, lane: int) -> int:
        words = (self.cells[cell][lane] << 32 * index for index, cell in enumerate(place.cells))
        return sum(words) >> place.shift & (1 << place.bits) - 1

    def fill(self) -> None:
        """New values. Sources are often equal or adjacent, where comparisons turn."""
        random, lanes = self.random, range(self.size)
        self.exec = random.getrandbits(self.size) | random.choice((0, (1 << self.size) - 1))
        self.vcc, self.scc = random.getrandbits(self.size), random.getrandbits(1)
        if "SALU" in self.opcode.flags or "LANE_" in self.opcode.name:
            self.exec = random.choice((self.exec, self.exec, self.exec << self.size // 2, 0))
            self.exec &= (1 << self.size) - 1
        if "PERMLANE" in self.opcode.name:  # their pseudocode is silent on inactive sources
            self.exec = (1 << self.size) - 1
        last: list[int] = []
        for place in self.places.values():
            width = 32 * min(len(place.cells), 2)
            values = [draw(random, width) for _ in (lanes if place.vector else (0,))]
            for lane in range(min(len(last), len(values))):
                if random.random() < 0.2:
                    values[lane] = (
                        random.choice((0, 0, 1, -1)) + random.choice((1, 1, -1)) * last[lane]
                    )
            last = values = values * (self.size // len(values))
            for index, cell in enumerate(place.cells):
                self.cells[cell] = [value >> 32 * index & 0xFFFFFFFF for value in values]
        for name, value in (("$exec", self.exec), ("$vcc", self.vcc)):
            self.cells[f"{name}_lo"] = [value & 0xFFFFFFFF] * self.size
            self.cells[f"{name}_hi"] = [value >> 32] * self.size
        self.cells["$scc"] = [self.scc] * self.size

    def _operand(self, index: int, info: OperandInfo) -> Reg | Imm:
        if info.register_class is None:
            value = self.controls[info.name or ""] = self._control(info)
            return Imm(value)
        place = self.places.get(info.tied_to) or self._register(index, info)
        self.places[index] = place
        return Reg(place.name, is_def=index < self.opcode.defs)

    def _register(self, index: int, info: OperandInfo) -> Place:
        found = self.target.register_class(info.register_class)
        bank = next(bank for bank in ("vgpr", "agpr", "sgpr") if bank in found.banks)
        if info.name == "sdst" and "SDWA" in self.opcode.flags:
            bank = "sgpr"
        names = [f"{bank}{8 + 4 * index + k}" for k in range(max(1, found.bits // 32))]
        cells = tuple(f"${name}" for name in names)
        if found.bits == 16:
            half = self.random.getrandbits(1)
            return Place(cells[0] + ("_lo16", "_hi16")[half], cells, 16, 16 * half)
        return Place("$" + "_".join(names), cells, found.bits)

    def _control(self, info: OperandInfo) -> int:
        name, random = info.name or "", self.random
        if name == "simm16":
            value = draw(random, 16)
            return value if self.opcode.name.endswith("_U32") else value - (value >> 15 << 16)
        if info.type.startswith("KIMM"):
            return draw(random, int(info.type[4:]))
        if name.endswith("_modifiers"):
            return self._modifiers(name.removesuffix("_modifiers"))
        if name in ("src0_sel", "src1_sel", "dst_sel"):
            return random.choice((0, 1, 2, 3, 4, 5, 6, 6))
        limits = {"dst_unused": 3, "bitop3": 256, "bound_ctrl": 2}
        return random.randrange(limits[name]) if name in limits else _IDENTITY.get(name, 0)

    def is_float(self, source: str) -> bool:
        type_ = self.opcode.operands[self.opcode.index[source]].type
        if source == "src1" and ("LDEXP" in self.opcode.name or "CLASS" in self.opcode.name):
            return False  # an integer, though some forms give it a float's operand type
        return "FP" in type_ or "BF" in type_

    def _modifiers(self, source: str) -> int:
        flags, name, random = self.opcode.flags, self.opcode.name, self.random
        if "_IU" in name:
            return OP_SEL_HI | (source != "src2" and random.getrandbits(1))
        if "VOP3P" in flags:
            if "_DOT" in name:
                return OP_SEL_HI
            return random.getrandbits(4) & (15 if self.is_float(source) else OP_SEL | OP_SEL_HI)
        if self.is_float(source):
            return random.choice((0, 0, NEG, ABS, NEG | ABS))
        return SEXT * random.getrandbits(1) if "SDWA" in flags else 0
