"""Where the pointers of an IR function come from.

A pointer is *based on* the objects that it reaches through address arithmetic, casts, phis and
selects. Whatever else makes a pointer is an object of its own, of kind `unknown` unless LLVM's
language reference promises something about it. A value goes by its name, and a constant by its
text. An instruction or a function that cannot be read yields no fact.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple

from verifier.errors import InputError, Undecided
from verifier.ir.global_reader import read_operand
from verifier.ir.model import (
    ArrayType,
    ConstantExpression,
    Filler,
    GlobalRef,
    GlobalVariable,
    IntType,
    IrInstruction,
    IrOperand,
    IrType,
    LocalRef,
    Number,
    PointerType,
    StructType,
    VectorType,
)
from verifier.ir.module import IrFunction
from verifier.ir.tokens import spelled, tokenize
from verifier.ir.types import allocation_size, bits_of, field_offsets
from verifier.limits import MAX_NESTING

# These return a pointer based on their first argument.
_FORWARDING = (
    "@llvm.amdgcn.make.buffer.rsrc",
    "@llvm.launder.invariant.group",
    "@llvm.strip.invariant.group",
    "@llvm.ptrmask",
)
# These access memory through a pointer and keep no copy of it.
_NOT_CAPTURING = (
    *(f"@llvm.{name}." for name in ("lifetime", "dbg", "memcpy", "memmove", "memset")),
    *(f"@llvm.amdgcn.{s}.ptr.{t}buffer.load." for s in ("raw", "struct") for t in ("", "t")),
    *(f"@llvm.amdgcn.{s}load.{to}lds." for s in ("", "global.") for to in ("", "to.")),
)
_NO_INSTRUCTION = IrInstruction("")


class Object(NamedTuple):
    """`kind` is alloca, global, noalias (an argument), argument, loaded or unknown."""

    name: str
    kind: str
    space: int | None = None
    from_constant: bool = False  # loaded from the constant address space


class PointerOffset(NamedTuple):
    """`base + offset + sum(index * scale)`, in bytes."""

    base: str
    offset: int
    indexes: tuple[tuple[str, int], ...]


@lru_cache(maxsize=64)
def pointers_of(function: IrFunction) -> Pointers:
    return Pointers(function)


class Pointers:
    def __init__(self, function: IrFunction) -> None:
        self._module = function.module
        self._objects: dict[str, tuple[Object, ...]] = {}
        self._addresses: dict[str, PointerOffset] = {}
        self._constants: dict[str, IrInstruction] = {}
        self.readable = True
        try:
            parameters, blocks = function.signature.parameters, function.code.blocks
        except InputError:
            parameters, blocks, self.readable = (), (), False
        self._arguments = {parameter.name: parameter for parameter in parameters}
        self._labels = [block.label for block in blocks]
        self._instructions = [item for block in blocks for item in block.instructions]
        self._defined = {item.name: item for item in self._instructions if item.name}

    def value_of(self, base: str) -> str | None:
        """The IR value that the base of a memory operand names, if this function has it."""
        if base.startswith("`"):
            operand = read_operand(base.strip("`"), self._module.named_types)
            return self.name_of(operand) if operand else None
        if base.startswith("@"):
            return spelled(base)
        name = spelled("%" + base.removeprefix("%ir."))
        if name[1:].isdecimal() and not self._numbered_as_llvm_does:
            return None
        return name if name in self._defined or name in self._arguments else None

    @cached_property
    def _numbered_as_llvm_does(self) -> bool:
        """`%ir.5` counts unnamed values without gaps, which typed IR may leave."""
        names = {n for n in (*self._arguments, *self._defined, *self._labels) if n[1:].isdecimal()}
        return all(f"%{number}" in names for number in range(len(names)))

    def name_of(self, operand: IrOperand) -> str:
        match operand:
            case LocalRef(_, name) | GlobalRef(_, name) | Filler(_, name):
                return name
            case ConstantExpression(_, instruction):
                self._constants[instruction.text] = instruction
                return instruction.text
            case Number(PointerType(), 0):
                return "null"
        return repr(operand)

    def definition(self, value: str) -> IrInstruction:
        found = self._defined.get(value) or self._constants.get(value)
        return _NO_INSTRUCTION if found is None or found.unread else found

    def _variable(self, name: str) -> GlobalVariable | None:
        """None for an alias, and for one that is missing or cannot be read."""
        try:
            found = self._module.variables.get(name)
        except InputError:
            return None
        return None if found is None or found.aliasee else found

    def objects(self, value: str) -> tuple[Object, ...]:
        """Every object that the pointer may be based on. There is at least one."""
        if value not in self._objects:
            found, seen, pending = [], {value}, [value]
            for current in pending:
                sources = [self.name_of(source) for source in _sources(self.definition(current))]
                # No access can go through an undefined pointer, so that arm of a phi is moot.
                if not sources and current not in ("undef", "poison"):
                    found.append(self._object(current))
                pending += [source for source in dict.fromkeys(sources) if source not in seen]
                seen.update(sources)
            self._objects[value] = tuple(found) or (Object(value, "unknown"),)
        return self._objects[value]

    def _object(self, name: str) -> Object:
        argument = self._arguments.get(name)
        if argument and isinstance(argument.type, PointerType):
            own = "noalias" in argument.attributes or "byval" in argument.attributes
            return Object(name, "noalias" if own else "argument", argument.type.space)
        if name.startswith("@") and (variable := self._variable(name)):
            return Object(name, "global", variable.space)
        definition = self.definition(name)
        if definition.opcode == "alloca":
            return Object(name, "alloca", 5)
        if definition.opcode == "load" and isinstance(definition.type, PointerType):
            constant = definition.operands[0].type == PointerType(4)
            return Object(name, "loaded", definition.type.space, constant)
        return Object(name, "unknown")

    def address(self, value: str) -> PointerOffset:
        if value not in self._addresses:
            address = PointerOffset(value, 0, ())
            for _ in range(MAX_NESTING):
                step = self._step(self.definition(address.base))
                if step is None:
                    break
                indexes = tuple(sorted(address.indexes + step.indexes))
                address = PointerOffset(step.base, address.offset + step.offset, indexes)
            self._addresses[value] = address
        return self._addresses[value]

    def offset_in_bounds(self, value: str) -> int:
        """How many bytes before it a pointer is known to lie in the same object."""
        total = 0
        for _ in range(MAX_NESTING):
            definition = self.definition(value)
            step = self._step(definition) if "inbounds" in definition.flags else None
            if step is None or step.offset < 0:
                break
            total, value = total + step.offset, step.base
            if step.indexes:
                last = definition.operands[-1]
                return total if isinstance(last, Number) else total - step.offset
        return total

    def _step(self, definition: IrInstruction) -> PointerOffset | None:
        if definition.opcode not in ("bitcast", "getelementptr") or not _sources(definition):
            return None
        base, *indexes = definition.operands
        try:
            return _element_offset(self.name_of(base), definition.element_type, indexes)
        except Undecided:
            return None

    def is_unconstrained(self, index: str) -> bool:
        """Is this index an argument or loaded value of which the IR says nothing?"""
        for _ in range(MAX_NESTING):
            if index in self._arguments:
                return "range" not in self._arguments[index].attributes
            definition = self.definition(index)
            if definition.opcode not in ("sext", "zext", "trunc", "freeze"):
                return definition.opcode == "load" and "range" not in dict(definition.metadata)
            index = self.name_of(definition.operands[0])
        return False

    @cached_property
    def attachments(self) -> frozenset[tuple[str, str]]:
        """The metadata on the function's instructions, as a memory operand lists its own."""
        return frozenset(pair for item in self._instructions for pair in item.metadata)

    @cached_property
    def escaped(self) -> frozenset[str]:
        """Objects whose address may be copied to memory, an integer or a callee, at any time."""
        return self._reached(name for item in self._instructions for name in _leaked(item))

    @cached_property
    def with_lifetime(self) -> frozenset[str]:
        """Allocas with lifetime markers, which stack colouring may lay over one another."""
        calls = (i for i in self._instructions if i.unread or _calls(i, ("@llvm.lifetime.",)))
        return self._reached(name for call in calls for name in _mentioned(call))

    def _reached(self, values: Iterable[str]) -> frozenset[str]:
        return frozenset(item.name for value in set(values) for item in self.objects(value))


def _element_offset(base: str, kind: IrType, operands: list[IrOperand]) -> PointerOffset | None:
    offset, indexes = 0, []
    kind = ArrayType(0, kind)
    for index in operands:
        if not isinstance(index.type, IntType) or index.type.bits > 64:
            return None
        if isinstance(kind, StructType):
            if not isinstance(index, Number) or index.bits >= len(kind.fields):
                return None
            offset, kind = offset + field_offsets(kind)[index.bits], kind.fields[index.bits]
            continue
        if not isinstance(kind, ArrayType | VectorType) or not _laid_out_alike(kind):
            return None
        kind = kind.element
        if isinstance(index, Number):
            sign = 1 << index.type.bits - 1
            offset += ((index.bits ^ sign) - sign) * allocation_size(kind)
        elif isinstance(index, LocalRef):
            indexes.append((index.name, allocation_size(kind)))
        else:
            return None
    return PointerOffset(base, offset, tuple(indexes))


@lru_cache(maxsize=256)
def _laid_out_alike(kind: IrType) -> bool:
    """In every release? Buffer pointers have grown, and odd vector elements have no address."""
    if isinstance(kind, StructType):
        return all(map(_laid_out_alike, kind.fields))
    if isinstance(kind, VectorType) and bits_of(kind.element) != 8 * allocation_size(kind.element):
        return False
    if isinstance(kind, ArrayType | VectorType):
        return _laid_out_alike(kind.element)
    return not isinstance(kind, PointerType) or kind.space < 7


def _calls(instruction: IrInstruction, prefixes: tuple[str, ...]) -> bool:
    callee = instruction.callee
    return isinstance(callee, GlobalRef) and f"{callee.name}.".startswith(prefixes)


def _sources(instruction: IrInstruction) -> tuple[IrOperand, ...]:
    """The pointers that a value is made from; none if it is an object."""
    opcode, operands = instruction.opcode, instruction.operands
    if opcode == "select":
        operands = operands[1:]
    elif opcode == "getelementptr" or _calls(instruction, _FORWARDING):
        operands = operands[:1]
    elif opcode not in ("phi", "bitcast", "addrspacecast"):
        return ()
    types = (instruction.type, *(operand.type for operand in operands))
    return operands if all(isinstance(kind, PointerType) for kind in types) else ()


def _mentioned(instruction: IrInstruction) -> list[str]:
    """The local names in its text, wherever they stand and whether or not it was understood."""
    names = (spelled(token) for token in tokenize(instruction.text) if token[0] == "%")
    return [name for name in names if name != instruction.name]


def _leaked(instruction: IrInstruction) -> list[str]:
    """The values whose address an instruction lets out, if they are pointers."""
    opcode, operands = instruction.opcode, instruction.operands
    if instruction.unread:
        return _mentioned(instruction)
    # A pointer can only be an index or a condition as an integer, and that cast leaks it.
    if opcode in ("load", "icmp") or _sources(instruction) or _calls(instruction, _NOT_CAPTURING):
        return []
    if instruction.callee:
        return _mentioned(instruction)
    if opcode in ("store", "atomicrmw", "cmpxchg"):
        operands = operands[:1] if opcode == "store" else operands[1:]
    return [operand.name for operand in operands if isinstance(operand, LocalRef)]
