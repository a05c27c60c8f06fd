"""A machine opcode applied to values, for the intrinsics that only name one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa.effects import meaning_of
from verifier.isa.lifter import Lifter, Meaning, Span
from verifier.lift.ir import limbs
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.limbs import Limbs
from verifier.mir.model import Imm, Instruction, Operand, Reg
from verifier.program.effect import Mode
from verifier.program.location import M0, VIRTUAL, Location, location_of
from verifier.terms import FALSE, Term, strict

Given = Mapping[Any, Limbs | int]  # by LLVM's name for each operand, or by its index


class ValueRegisters(Lifter):
    """An instruction whose registers are values of a computation. `run` gives its results."""

    def __init__(self, c: Computation) -> None:
        super().__init__(c.instruction, {}, c.context)
        self._c = c
        self._spans: dict[str, Span] = {}
        self._values: dict[Location, Term] = {}

    def new(self, bits: int, vector: bool, is_def: bool = False, name: str = "") -> Reg:
        """`name` is that of a physical register, for which it then stands."""
        name, count = name or f"%operand {len(self._spans)}", -(-bits // 32)
        locations = tuple([location_of(VIRTUAL, name, word) for word in range(count)])
        self._spans[name] = Span(locations, 0, 32 * count, vector)
        return Reg(name, is_def=is_def)

    def holding(self, value: Limbs, vector: bool = True, reg: Reg | None = None) -> Reg:
        reg = reg or self.new(limbs.size(value), vector)
        for location, word in zip(self.span(reg).locations, value, strict=True):
            spare = self._c.any_bits(32)[0] if word.width < 32 else word
            self._values[location] = t.insert(spare, 0, word)
        return reg

    def span(self, reg: Reg) -> Span:
        return self._spans.get(reg.name) or super().span(reg)

    def placeholder(self, width: int = 32) -> Term:
        return self._c.placeholder(width)

    def fetch(self, mode: Mode, *locations: Location) -> Term:
        return self._c.fetch(mode, *locations)

    def held(self, place: Location, whole: bool = False) -> Term:
        """IR gives a lane that is off no value."""
        if place not in self._values:
            return super().held(place, whole)
        vector = place.register in self._spans and self._spans[place.register].vector
        if not (whole and vector):
            return self._values[place]
        return t.ite(self.active(), self._values[place], self._c.any_bits(32)[0])

    def mask(self, which: Operand | int | str, whole: bool = False) -> Term:
        operand = self.operand(which)
        bit = self._values.get(self.span(operand).locations[0]) if type(operand) is Reg else None
        return super().mask(which, whole) if bit is None else t.eq(t.extract(bit, 0, 1), 1)

    def run(self, instruction: Instruction, meaning: Meaning | None = None) -> list[Limbs]:
        c = self._c
        self.instruction, self.opcode = instruction, self.target.opcode(instruction.opcode)
        (meaning or meaning_of(instruction.opcode, self.target))(self)
        written = {x.location: x.value for x in self.writes if x.location.register in self._spans}
        c.writes += [x for x in self.writes if x.location not in written]
        c.loads += self.loads
        c.stores += self.stores
        c.assumptions += self.assumptions
        c.clobbers += [x for x in self.clobbers if x[0].register not in self._spans]
        c.event = self.event
        defs = (x.name for x in instruction.registers() if x.is_def)
        spans = (self._spans[x] for x in defs if x in self._spans)
        return [tuple([written[x] for x in span.locations if x in written]) for span in spans]


def run(c: Computation, name: str, given: Given, results: Sequence[int] = ()) -> list[Limbs]:
    """An immediate that is not given is 0. A result of one bit is this lane's, of a mask."""
    opcode, registers = c.target.opcode(name), ValueRegisters(c)
    if opcode is None:
        raise Undecided(f"{name} is not in the tables of LLVM {c.target.llvm}")
    operands: list[Operand] = []
    for index, info in enumerate(opcode.operands):
        found = c.target.register_class(info.register_class or "")
        vector = found is not None and bool(found.banks - {"sgpr"})
        value = given.get(info.name or index, given.get(index, 0))
        if index < opcode.defs:
            bits = results[index] if index < len(results) else found.bits if found else 32
            operands.append(registers.new(c.wave_size if bits == 1 else bits, vector, True))
        elif isinstance(value, int):
            operands.append(Imm(value))
        elif found is not None:
            operands.append(registers.holding(value, vector))
        else:
            sign = immediate(value) >> 15 if limbs.size(value) == 16 else 0
            operands.append(Imm(immediate(value) - (sign << 16)))
    for fixed in (M0.register, "$vcc_lo"):
        if isinstance(held := given.get(fixed), tuple):
            registers.holding(held, False, Reg(fixed))
    made = registers.run(Instruction(name, tuple(operands), memory=c.instruction.memory))
    return [
        limbs.of_truth(t.mask_bit(*value)) if bits == 1 else limbs.field(value, 0, bits)
        for value, bits in zip(made, results, strict=False)
    ]


def immediate(value: Limbs) -> int:
    number = limbs.number(value)
    if number is None:
        raise Undecided("an intrinsic is given a variable where a constant belongs")
    return number


def with_own_poison(c: Computation, results: Sequence[Limbs]) -> list[Limbs]:
    """For results that were computed from `whole` operands."""
    c.each_poison = [t.some(map(strict.is_poison, x)) if x else FALSE for x in results]
    return [tuple(map(strict.frozen, x)) for x in results]
