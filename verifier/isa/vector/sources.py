"""Source operands: constants by their encoding, lane shuffles, selects and modifiers."""

from __future__ import annotations

from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa import constants, floats, integers
from verifier.isa.lifter import Lifter
from verifier.isa.vector.dpp import Shuffle
from verifier.isa.vector.layout import Source
from verifier.isa.vector.rules import width_of
from verifier.mir.model import Imm, Reg
from verifier.target import registers
from verifier.target.tables import Opcode
from verifier.terms import Operation, Term, ops

NEG, ABS, OP_SEL_0, OP_SEL_1 = 1, 2, 4, 8
NEG_HIGH, DESTINATION_HIGH = ABS, OP_SEL_1
# The low bit and the width of each SDWA select.
FIELDS = ((0, 8), (8, 8), (16, 8), (24, 8), (0, 16), (16, 16), (0, 32))


def sdwa_field(lifter: Lifter, which: int | str) -> tuple[int, int]:
    code = lifter.immediate(which)
    if not 0 <= code < len(FIELDS):
        raise Undecided(f"{lifter.instruction.opcode} has the SDWA select {code}")
    return FIELDS[code]


def implicit_vcc(lifter: Lifter) -> Reg:
    for reg in lifter.instruction.registers():
        if reg.implicit and not reg.is_def and reg.name in ("$vcc", "$vcc_lo"):
            return Reg("$vcc", undef=reg.undef)
    return Reg("$vcc")


class Sources:
    """Reads one operation's sources. `strange` collects the modifiers of no known meaning."""

    def __init__(self, lifter: Lifter, opcode: Opcode, name: str) -> None:
        self.lifter = lifter
        self.opcode = opcode
        self.name = name
        self.whole = name.startswith("S_")
        self.strange: list[str] = []

    def read(self, source: Source, type_: str, shuffle: Shuffle | None, ignored: int = 0) -> Term:
        """`ignored` are modifier bits that say something else than how to read this source."""
        if type_ == "m":
            return self.lifter.mask(source.value)
        bits = 0 if source.modifiers is None else self.lifter.immediate(source.modifiers)
        bits &= ~ignored
        whole = self.whole or (shuffle is not None and shuffle.active is None)
        value = self._raw(source.value, type_, whole)
        if shuffle is not None:
            value = shuffle.fetch(value)
        if source.select is not None:
            value, bits = self._sdwa(value, source, type_, bits)
        elif "VOP3P" in self.opcode.flags:
            value, bits = self._packed(value, type_, bits)
        else:
            value, bits = self._plain(value, source.value, type_, bits)
        if bits:
            self.strange.append(f"{self.opcode.operands[source.value].name} modifiers {bits}")
        return value

    def _raw(self, index: int, type_: str, whole: bool) -> Term:
        """A word of 32 or 64 bits, or of 16 from half a register."""
        lifter, width = self.lifter, width_of(type_)
        operand = lifter.operand(index)
        if isinstance(operand, Imm):
            return self._constant(index, operand.value, type_)
        if isinstance(operand, Reg) and width == 16 and lifter.span(operand).bits == 16:
            return lifter.read(operand, 16, whole)
        return lifter.read(operand, max(width, 32), whole)

    def _constant(self, index: int, value: int, type_: str) -> Term:
        width, inline = width_of(type_), -16 <= value <= 64
        wanted, target = self.opcode.operands[index].type, self.lifter.target
        if type_ in ("2b16", "2f16"):
            return constants.packed(value, wanted, self.name, self.opcode, target)
        if type_ != "f32" and (found := constants.misread(value, self.name)) is not None:
            return found
        if type_ == "b16" and (found := constants.as_integer(value, wanted)) is not None:
            return found
        if wanted.endswith("_BF16") and (found := constants.bfloat(value, target)) is not None:
            return found
        # Above a packed word, an inline integer may be extended or repeated. No source says which.
        if type_ in ("2b32", "2f32") and value not in (0, -1):
            inline = False
        if inline or "PSEUDO" in self.opcode.name:
            return t.const(value, max(width, 32))
        if type_ == "f64":
            return self._double(index, value)
        if type_ in ("b64", "i64"):
            return self.lifter.literal64(index, signed=type_ == "i64")
        if width == 32 and type_ != "mix":
            return t.const(value)
        # The constant is as wide as one element, and no source says what lies above it.
        low = t.const(value, max(width // 2, 16))
        return t.concat(low, t.apply(Operation("the bits above a constant"), low.width, low))

    def _double(self, index: int, value: int) -> Term:
        """A literal is the upper half. Up to LLVM 17 MIR holds only that half."""
        target = self.lifter.target
        if target.llvm < 18 and -(1 << 31) <= value < 1 << 32:
            return t.const(value << 32, 64)
        constant = t.const(value, 64)
        inline = value >> 32 and self.lifter.literal64(index, signed=False) is constant
        if value & 0xFFFFFFFF and not inline and not self.lifter.takes_wide_literal():
            raise Undecided(f"{self.opcode.name} has an f64 literal with low bits set")
        return constant

    def _sdwa(self, value: Term, source: Source, type_: str, bits: int) -> tuple[Term, int]:
        """The encoder keeps SEXT on an integer source, NEG and ABS on a float, and no more."""
        assert source.select is not None
        real = type_[0] == "f" or (
            type_[0] == "s" and "FP" in self.opcode.operands[source.value].type
        )
        signed = not real and bool(bits & (16 if self.lifter.target.llvm >= 21 else 1))
        if value.width != 32:
            raise Undecided(f"{self.opcode.name} selects from an operand that is not 32 bits wide")
        field = t.extract(value, *sdwa_field(self.lifter, source.select))
        value = t.extract(integers.extend(field, 32, signed), 0, width_of(type_))
        return _with_sign(value, bits) if real else value, 0

    def _plain(self, value: Term, index: int, type_: str, bits: int) -> tuple[Term, int]:
        if width_of(type_) == 16:
            high = bool(bits & OP_SEL_0) and "op_sel" in self.opcode.index
            if value.width == 32:
                value = t.halves(value)[high]
            else:  # the register names the half, and op_sel can only repeat that
                high = high and registers.half(self.lifter.register(index).name) == 1
            bits &= ~(OP_SEL_0 * high)
        if type_[0] in "fs":
            return _with_sign(value, bits), bits & ~(NEG | ABS)
        return value, bits

    def _packed(self, value: Term, type_: str, bits: int) -> tuple[Term, int]:
        if type_ == "mix":
            if not bits & OP_SEL_1:
                return _with_sign(self._single(value), bits), bits & ~(NEG | ABS | OP_SEL_0)
            half = _with_sign(t.halves(value)[bool(bits & OP_SEL_0)], bits)
            return floats.Floats(self.lifter).convert(half, 32), bits & ~15
        if type_ == "iu32":
            return t.concat(value, t.const(bits & NEG, 1)), bits & ~(NEG | OP_SEL_1)
        if type_[0] != "2":
            known = NEG if type_[0] == "f" else 0
            return _with_sign(value, bits & known), bits & ~(known | OP_SEL_1)
        if bits & (OP_SEL_0 | OP_SEL_1) != OP_SEL_1 and self._may_ignore_op_sel():
            return value, bits ^ OP_SEL_1  # what differs from no selection
        low, high = (t.halves(value)[bool(bits & bit)] for bit in (OP_SEL_0, OP_SEL_1))
        if type_[1] == "f":
            low, high = _with_sign(low, bits & NEG), floats.neg(high) if bits & NEG_HIGH else high
            bits &= ~(NEG | NEG_HIGH)
        return t.concat(low, high), bits & ~(OP_SEL_0 | OP_SEL_1)

    def _may_ignore_op_sel(self) -> bool:
        """`hasDOTOpSelHazard`."""
        target = self.lifter.target
        return self.name.startswith("DOT") and (
            target.generation >= 11 or target.has("gfx940-insts")
        )

    def _single(self, value: Term) -> Term:
        """LLVM holds a mix operand's constant as an f16, even where it is read as an f32."""
        if value.op is ops.CONCAT and value.args[0].op is ops.CONST:
            return t.apply(Operation("an f16 constant read as an f32"), 32, value.args[0])
        return value


def _with_sign(value: Term, bits: int) -> Term:
    if bits & ABS:
        value = floats.abs_(value)
    return floats.neg(value) if bits & NEG else value
