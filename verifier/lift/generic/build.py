"""From a generic instruction to its effects, by way of the instruction of IR that it is like."""

from __future__ import annotations

import re
import struct
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from verifier import terms as t
from verifier.errors import Undecided
from verifier.flow.cfg import structure
from verifier.ir.model import (
    VOID,
    GlobalRef,
    IntType,
    IrInstruction,
    IrOperand,
    IrType,
    LocalRef,
    StructType,
    VectorType,
    Verbatim,
)
from verifier.ir.module import IrFunction
from verifier.ir.tokens import spelled
from verifier.isa.effects import with_locations
from verifier.isa.lifter import Context, Lifter
from verifier.lift.generic import memory, opcodes
from verifier.lift.generic.opcodes import Meaning
from verifier.lift.generic.registers import BANKS, as_float, intrinsic_of, type_of
from verifier.lift.ir import fast_math, instructions, intrinsics, limbs, vectors
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.limbs import Limbs
from verifier.lift.ir.scope import IrScope, Surroundings
from verifier.lift.ir.values import Elements, Fixed, Held, Unset, leaves, width_of
from verifier.lift.mir.survey import survey
from verifier.mir.model import BlockRef, Function, Imm, Instruction, Operand, Reg, Symbol
from verifier.program.effect import Effect, Mode
from verifier.program.location import Location, wave
from verifier.terms import ops
from verifier.terms.node import reachable

_MEANINGS = opcodes.MEANINGS | memory.MEANINGS
_PREDICATE = re.compile(r"(?:int|float)pred\((\w+)\)")
_CONSTANT = re.compile(r"(i(\d+)|half|bfloat|float|double) (\S+)")
_NUMBERS = {"true": "1", "false": "0"}
_BIT = IntType(1)
_UNDEFINED = wave("undef").register


class GenericLifter:
    """`function` has its banks, and `classes` say how each register is held."""

    def __init__(
        self,
        function: Function,
        classes: dict[str, str],
        ir: IrFunction,
        around: Surroundings,
        generous: bool,
    ) -> None:
        self.function, self.classes, self.facts = function, classes, survey(function)
        self.ir, self.around, self.generous = ir, around, generous
        self.masks: set[Location] = set()
        self.implied = fast_math.implied_by(ir.attributes)
        self._count = 0

    def __call__(self, instruction: Instruction, context: Context) -> list[Effect]:
        scope = IrScope(context, self.ir, self.around, self.generous)
        defs = [x for x in instruction.registers() if x.is_def and not x.implicit]
        self._count += 1
        name = defs[0].name if defs else f"%({self._count})"
        licences = frozenset() if self.generous else fast_math.LICENCES | {"nsz"}
        scope.start(instruction, 0, f"%ir.{name}", (instruction.flags | self.implied) - licences)
        scope.claims, scope.inside = instruction.memory, self._inside(instruction)
        self._spans = Lifter(instruction, self.classes, context)
        value = self._compute(scope, instruction, defs)
        scope.flags = frozenset()
        for reg in defs:
            places = self._places(reg)
            scope.keeps_lanes = reg.name in self._escaping
            given, value = value[: len(places)], value[len(places) :]
            scope.move(places, self._fitted(scope, given, places[0].bits), reg.name in self._merged)
        self.masks |= scope.masks
        scalar = any(not self._spans.span(x).vector and not self._is_mask(x) for x in defs)
        if self._lacks_a_move_to_sgprs(instruction, defs, scope):
            raise Undecided(
                f"{name} is in the scalar bank, and is computed lane by lane from VGPRs"
            )
        return [_placed(step.effect, name, scalar) for step in scope.steps]

    def _lacks_a_move_to_sgprs(self, user: Instruction, defs: list[Reg], scope: IrScope) -> bool:
        """No pass after RegBankSelect moves such an instruction to the vector unit."""
        banks = self.function.classes
        sources = (banks.get(x.name) for x in user.registers() if not x.is_def)
        return (
            any(not (self._spans.span(x).vector or self._is_mask(x)) for x in defs)
            and any(x in ("vgpr", "agpr", "vcc") for x in sources)
            and not any(
                x.op in ops.ACROSS
                for step in scope.steps
                for x in reachable([write.value for write in step.effect.writes])
            )
        )

    def _compute(self, scope: IrScope, instruction: Instruction, defs: list[Reg]) -> Elements:
        name, rest = intrinsic_of(instruction), instruction.operands[len(defs) :]
        sources = [x for x in rest if not (isinstance(x, Reg) and x.implicit)][bool(name) :]
        if instruction.opcode == "G_BRCOND" and isinstance(sources[1], BlockRef):
            condition = self._fitted(scope, self._value(sources[0])[0], 1)
            return scope.compute(
                _branch, (self._is_wave_wide(sources[0]), sources[1].number), condition
            )
        if (given := self.around.inputs.get(name.removeprefix("amdgcn."))) is not None:
            return (given,)
        lower, signature = _meaning(name or instruction.opcode, scope)
        if "RegBankSelected" in self.function.properties:
            lower = opcodes.SHIFTS_IN_A_BANK.get(instruction.opcode, lower)
        made, _, taken = signature.partition("=")
        found = (
            _PREDICATE.fullmatch(sources[0].text)
            if sources and isinstance(sources[0], Symbol)
            else None
        )
        operands, described = [], list[IrOperand]()
        for source, letter in zip(sources[bool(found) :], taken.ljust(len(sources)), strict=False):
            value, kind = self._value(source)
            operands.append(self._fitted(scope, value, 1) if letter == "c" else value)
            is_node = isinstance(source, Symbol) and source.text.startswith("!")
            described.append(
                Verbatim(VOID, source.text)
                if is_node and isinstance(source, Symbol)
                else LocalRef(_as(letter, kind), "")
            )
        results = [_as(*x) for x in zip(made.ljust(len(defs)), map(self._type, defs), strict=False)]
        call = IrInstruction(
            instruction.opcode, "", _together(results), tuple(described), scope.flags,
            predicate=found[1] if found else "", callee=GlobalRef(VOID, f"@llvm.{name}"),
        )  # fmt: skip
        return lower(scope, call, operands)

    def _type(self, reg: Reg) -> IrType:
        stated = self.function.types.get(reg.name)
        return type_of(stated) if stated else IntType(self._spans.span(reg).bits)

    def _is_mask(self, reg: Reg) -> bool:
        """A condition in a register class is a lane mask, and one in a bank of words is a bit."""
        span, bank = self._spans.span(reg), self.function.classes.get(reg.name, "_")
        in_class = bank not in BANKS and not span.vector and span.bits == self._spans.wave_size
        return span.bits == 1 or (in_class and self._type(reg) == _BIT)

    def _is_wave_wide(self, operand: Operand) -> bool:
        """Is it a mask that selection is bound to test as a whole?"""
        assert isinstance(operand, Reg)
        return self._is_mask(operand) and self.function.classes.get(operand.name, "_") != "_"

    def _places(self, reg: Reg) -> tuple[Held, ...]:
        locations = self._spans.span(reg).locations
        if self._is_mask(reg):
            return (Held(locations, 1, 0, True),)
        return tuple([
            Held(locations[low // 32 : -(-(low + bits) // 32)], bits, low % 32)
            for _, bits, low in leaves(self._type(reg))
        ])  # fmt: skip

    def _value(self, operand: Operand) -> tuple[Elements, IrType]:
        if isinstance(operand, Imm):
            return (Fixed(limbs.constant(operand.value, 32)),), IntType(32)
        if isinstance(operand, Symbol):
            value = self._literal(operand)
            return value, IntType(width_of(value[0]))
        if not isinstance(operand, Reg):
            raise Undecided("a generic instruction has an operand that is not a value")
        kind, writer = self._type(operand), self._origin(operand)
        if operand.undef:
            return tuple([Unset(leaf.bits) for leaf in leaves(kind)]), kind
        if writer and writer.opcode in ("G_CONSTANT", "G_FCONSTANT"):
            return self._value(writer.operands[1])[0], kind
        if writer and writer.opcode == "G_ZEXT" and isinstance(kind, IntType):
            (narrow,), _ = self._value(writer.operands[1])
            if isinstance(narrow, Fixed):
                return (Fixed(limbs.resized(narrow.limbs, kind.bits)),), kind
        return self._places(operand), kind

    def _origin(self, reg: Reg) -> Instruction | None:
        """What defines it, through copies that keep the type."""
        writer, kind = self.facts.only_writer(reg), self.function.types.get(reg.name)
        for _ in range(8):
            source = writer.operands[1] if writer and writer.opcode == "COPY" else None
            if not isinstance(source, Reg) or self.function.types.get(source.name) != kind:
                break
            writer = self.facts.only_writer(source)
        return writer

    def _literal(self, symbol: Symbol) -> Elements:
        text = symbol.text
        if text.startswith("shufflemask("):
            numbers = text.removeprefix("shufflemask(")[:-1].split(", ")
            return tuple(
                Fixed(limbs.constant(int(x), 32)) if x.isdecimal() else vectors.poison_of(32)
                for x in numbers
            )
        if text.startswith("@") and not symbol.target_flags:
            address = limbs.of(self.around.address_of(spelled(text)))
            return (Fixed(limbs.add(address, limbs.constant(symbol.offset, limbs.size(address)))),)
        if found := _CONSTANT.fullmatch(text):
            return (Fixed(_constant(*found.groups())),)
        if text.startswith("!"):
            return (Fixed(limbs.constant(0, 32)),)
        raise Undecided(f"the generic operand {text} is not modelled")

    def _fitted(self, scope: IrScope, value: Elements, bits: int) -> Elements:
        """From a condition to a word that holds it, or back."""
        if width_of(value[0]) == bits:
            return value
        if 1 not in (bits, width_of(value[0])):
            raise Undecided("a generic result is not of its register's type")
        if bits == 1 and "RegBankSelected" in self.function.properties:
            return tuple(scope.compute(_condition, (), [x], [1])[0] for x in value)
        call = IrInstruction("zext", "", IntType(bits))
        return tuple(instructions.LOWERINGS["zext"](scope, call, [(x,)])[0] for x in value)

    def _inside(self, access: Instruction) -> int:
        """The constant that was last added to a flat pointer, within one object."""
        flat = (x for x in access.registers() if self.function.types.get(x.name) == "p0")
        pointers = [x for x in flat if not x.is_def] if access.memory else []
        writer = pointers and self._origin(pointers[-(access.opcode == "G_STORE")])
        if not writer or writer.opcode != "G_PTR_ADD" or "inbounds" not in writer.flags:
            return 0
        constant = self._origin(list(writer.registers())[2])
        text = getattr(constant.operands[1], "text", "") if constant else ""
        return max(int(text[4:]), 0) if re.fullmatch(r"i64 -?\d+", text) else 0

    @cached_property
    def _merged(self) -> set[str]:
        return {x.name for phi in self.facts.each(frozenset({"G_PHI"})) for x in phi.registers()}

    @cached_property
    def _escaping(self) -> set[str]:
        """Until banks are chosen: the values that are used outside the loop that defines them."""
        cfg, blocks = structure(self.function), self.function.blocks
        homes = {
            x.name: cfg.loops[header].blocks
            for block in blocks
            if (header := cfg.loop_of.get(block.number)) is not None
            for instruction in block.instructions
            for x in instruction.registers()
            if x.is_def and "RegBankSelected" not in self.function.properties
        }
        return {
            x.name
            for block in blocks
            for user in block.instructions
            for x, edge in zip(user.operands, (*user.operands[1:], None), strict=False)
            if isinstance(x, Reg) and x.name in homes
            if (
                edge.number
                if user.opcode == "G_PHI" and isinstance(edge, BlockRef)
                else block.number
            )
            not in homes[x.name]
        }


def _meaning(name: str, scope: IrScope) -> Meaning:
    if name.startswith("G_"):
        found = _MEANINGS.get(name.removeprefix("G_"))
    else:
        lowering = intrinsics.lowering_of(name, scope)
        found = Meaning(lowering, opcodes.SIGNATURES.get(name, "")) if lowering else None
    if found is None:
        raise Undecided(f"{name if name.startswith('G_') else '@llvm.' + name} is not modelled")
    return found


def _as(letter: str, kind: IrType) -> IrType:
    if letter == "c":
        return VectorType(kind.length, _BIT) if isinstance(kind, VectorType) else _BIT
    return as_float(kind) if letter == "f" else kind


def _together(results: Sequence[IrType]) -> IrType:
    return StructType(tuple(results), True) if len(results) > 1 else next(iter(results), VOID)


def _constant(kind: str, bits: str | None, text: str) -> Limbs:
    """A float is printed as the double that equals it."""
    if bits:
        return limbs.constant(int(_NUMBERS.get(text, text)), int(bits))
    if text.startswith(("0xH", "0xR")):
        return limbs.constant(int(text[3:], 16), 16)
    double = (
        int(text, 16) if text.startswith("0x") else int.from_bytes(struct.pack(">d", float(text)))
    )
    if kind == "double":
        return limbs.constant(double, 64)
    if double >> 52 & 0x7FF == 0x7FF:
        return limbs.constant(double >> 63 << 31 | double >> 29 & 0x7FFFFFFF, 32)
    return limbs.constant(
        int.from_bytes(struct.pack(">f", *struct.unpack(">d", double.to_bytes(8)))), 32
    )


def _condition(c: Computation, word: Limbs) -> Sequence[Limbs]:
    """Selection may test the low bit, or the whole word."""
    c.poison_if(limbs.less(limbs.constant(1, limbs.size(word)), word, False))
    return [limbs.field(word, 0, 1)]


def _branch(c: Computation, of_wave: bool, target: int, condition: Limbs) -> Sequence[Limbs]:
    c.trap_if(c.poisons[0])
    taken = limbs.truth(condition)
    c.jump = (t.any_lane(t.both(c.active(), taken)) if of_wave else taken, target)
    return []


def _placed(effect: Effect, name: str, scalar: bool) -> Effect:
    """Its undefined values go by its result, and a scalar is written whatever EXEC is."""
    if any(x.mode is Mode.UNDEFINED_LANES for x in effect.reads):
        effect = with_locations(
            effect, lambda x: wave(name, x.word) if x.register == _UNDEFINED else x
        )
    if not scalar:
        return effect
    whole = {Mode.ACTIVE: Mode.WHOLE, Mode.UNDEFINED_LANES: Mode.UNDEFINED}
    across = any(x.mode is Mode.EXEC for x in effect.reads)
    reads = (x if across else x._replace(mode=whole.get(x.mode, x.mode)) for x in effect.reads)
    return replace(
        effect, reads=tuple(reads), writes=tuple([x._replace(masked=False) for x in effect.writes])
    )
