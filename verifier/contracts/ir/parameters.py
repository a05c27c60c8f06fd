"""A function's arguments as inputs, and the registers in which machine code finds them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from verifier import terms as t
from verifier.contracts.ir.inputs import first_argument, is_from_version_5, is_kernel
from verifier.errors import Undecided
from verifier.ir.model import (
    ArrayType,
    IntType,
    IrType,
    LocalRef,
    Parameter,
    PointerType,
    StructType,
)
from verifier.ir.module import IrFunction
from verifier.ir.types import store_size
from verifier.lift.ir import calls, convention, limbs, memory, pointers
from verifier.lift.ir.convention import Assigner, Passed
from verifier.lift.ir.limbs import Limbs
from verifier.lift.ir.scope import Given, InMemory
from verifier.lift.ir.values import Fixed, leaves
from verifier.lift.mir.stack.survey import live_in
from verifier.mir.model import Function, MemOperand
from verifier.target import registers
from verifier.target.kernel_inputs import kernel_arguments, kernel_inputs
from verifier.target.subtarget import Target
from verifier.terms import FALSE, Term
from verifier.terms.node import VARYING

_ALWAYS_THERE = frozenset({"invariant", "dereferenceable"})
_FAT_PARTS = StructType((PointerType(pointers.BUFFER), IntType(32)))
_PIXEL_INPUTS, _INTERPOLANTS, _PERSPECTIVE, _POSITION_W = 16, 0x7F, 0xF, 11


def constant_claim(size: int, offset: int) -> MemOperand:
    """Of bytes at an offset in the kernarg segment."""
    align = min(offset & -offset, 16) or 16
    return MemOperand(True, False, size, pointers.CONSTANT, align=align, flags=_ALWAYS_THERE)


def preloaded(ir: IrFunction, machine: Function, target: Target) -> dict[str, Term]:
    """The SGPRs that hold words of the kernarg segment, if the code counts on that."""
    inputs = kernel_inputs(ir, target)
    found = {
        f"$sgpr{number}": t.var(f"the kernel's arguments, word {offset // 4}")
        for number, offset in (inputs.preloaded if inputs else {}).items()
    }
    stated = machine.info.get("argumentInfo")
    places = [str(x.get("reg")) for x in stated.values()] if isinstance(stated, Mapping) else []
    taken = {unit for place in places for unit in registers.units(place)}
    uses = found.keys() & live_in(machine) - taken
    return found if uses or "firstKernArgPreloadReg" in (stated or ()) else {}


def of_kernel(ir: IrFunction, segment: Limbs, first_words: Limbs = ()) -> tuple[Given, ...]:
    """`first_words` are those of the segment that are in registers."""
    found: list[Given] = []
    for parameter, place in zip(ir.signature.parameters, kernel_arguments(ir) or (), strict=True):
        offset = first_argument(ir) + place.offset
        address = limbs.add(segment, limbs.constant(offset, 64))
        if "byref" in parameter.attributes:
            found.append(((Fixed(address),),))
        elif place.preloaded and offset + place.size <= 4 * len(first_words):
            spans = memory.spans_of(parameter.type)
            fields = (limbs.field(first_words, 8 * offset + low, bits) for low, bits in spans)
            found.append(tuple([(Fixed(x),) for x in fields]))
        elif not leaves(parameter.type):
            found.append(())
        else:
            claim = constant_claim(store_size(parameter.type), offset)
            found.append(InMemory(claim, limbs.word(address), memory.spans_of(parameter.type)))
    return tuple(found)


def _is_uniform(ir: IrFunction, parameter: Parameter, target: Target) -> bool:
    ignored = ir.calling_convention in convention.FUNCTIONS and target.llvm < 18
    return "inreg" in parameter.attributes and not ignored


def _variables(ir: IrFunction, parameter: Parameter, target: Target) -> list[Limbs]:
    """A pointer that is not as aligned as it says is poison, so it may be taken to be aligned."""
    flags = 0 if _is_uniform(ir, parameter, target) else VARYING
    elements, found = leaves(parameter.type), []
    zeros = min(int(parameter.attributes.get("align") or 1).bit_length() - 1, 16)
    for index, leaf in enumerate(elements):
        name = f"argument {parameter.name}" + f"[{index}]" * (len(elements) > 1)
        widths = limbs.widths(leaf.bits)
        names = [f"{name}, word {n}" for n in range(len(widths))] if widths[1:] else [name]
        words = [t.var(*pair, flags) for pair in zip(names, widths, strict=True)]
        words[0] = t.and_(words[0], -1 << zeros)
        found.append(tuple(words))
    return found


def as_passed_in_ir(ir: IrFunction, kind: IrType) -> IrType:
    """A function takes a buffer fat pointer as a descriptor and an offset."""
    return _FAT_PARTS if kind == PointerType(pointers.FAT) and not is_kernel(ir) else kind


def of_function(ir: IrFunction, version: IrFunction, target: Target) -> tuple[Given, ...]:
    """For two versions of IR: the arguments of the first, as one of them takes them."""

    def element(name: str, value: Limbs, defined: bool) -> Fixed:
        return Fixed(value, FALSE if defined else calls.may_be_poison(name, value[0]))

    found: list[Given] = []
    for parameter, own in zip(ir.signature.parameters, version.signature.parameters, strict=True):
        values = [
            element(f"{parameter.name}[{n}]", value, "noundef" in parameter.attributes)
            for n, value in enumerate(_variables(ir, parameter, target))
        ]
        if own.type != parameter.type:
            if own.type != _FAT_PARTS:
                raise Undecided("the function's signature changed, which is not modelled")
            ((words, poison),) = values
            values = [Fixed(words[1:], poison), Fixed(words[:1], poison)]
        found.append(tuple([(x,) for x in values]))
    return tuple(found)


def as_passed(
    ir: IrFunction, machine: Function, stack: Term, target: Target
) -> tuple[tuple[Given, ...], dict[str, Term]]:
    """With the entry value of each register. `stack` is where the caller's arguments begin."""
    given: list[Given] = []
    entry: dict[str, Term] = {}
    for parameter, parts in zip(ir.signature.parameters, _places(ir, machine, target), strict=True):
        value = _variables(ir, parameter, target)
        pieces: list[list[Fixed | InMemory]] = [[Fixed((x,)) for x in each] for each in value]
        for part in parts:
            flags = VARYING * part.register.startswith("$v")
            if part.register:
                spare = t.var(f"the unused bits of {part.register}", 32, flags)
                entry[part.register] = part.word(value, spare)
            for position, (element, limb) in enumerate(() if part.register else part.fields):
                if part.extension:
                    raise Undecided("an extended argument on the stack is not modelled")
                spans = ((16 * position, value[element][limb].width),)
                claim = _slot(machine, part.offset)
                pieces[element][limb] = InMemory(claim, t.add(stack, part.offset), spans)
        whole = ((Fixed(x),) for x in value)
        given.append(tuple(whole if all(x.register for x in parts) else map(tuple, pieces)))
    return tuple(given), entry


def _slot(machine: Function, offset: int) -> MemOperand:
    objects = machine.frame.objects.items()
    name = next((x for x, item in objects if item.fixed and item.offset == offset), None)
    align = min(offset & -offset, 16) or 16
    return MemOperand(True, False, 4, pointers.PRIVATE, name, align=align, flags=_ALWAYS_THERE)


def _places(ir: IrFunction, machine: Function, target: Target) -> list[list[Passed]]:
    name, parameters = ir.calling_convention, ir.signature.parameters
    if ir.signature.variadic:
        raise Undecided("a variadic function is not modelled")
    vectors = convention.argument_registers(name)
    uniform = [_is_uniform(ir, x, target) for x in parameters]
    skipped: set[int] = set()
    if name == "amdgpu_ps":
        skipped, reserved = _pixel_inputs(ir, uniform)
        vectors = vectors[reserved:]
    assigner = Assigner(vectors, _scalars(ir, machine, target))
    return [
        [] if n in skipped else assigner.assign(convention.words(x.type, x.attributes, target), y)
        for n, (x, y) in enumerate(zip(parameters, uniform, strict=True))
    ]


def _scalars(ir: IrFunction, machine: Function, target: Target) -> list[str]:
    """They come after the other inputs, such as Mesa's pointer to a shader's scratch descriptor.

    LLVM 18 and 19 lay a function's over its other inputs, and 19 goes by those that it opts out of.
    """
    name, triple = ir.calling_convention, ir.module.triple
    if name in convention.SHADERS:
        return convention.registers("sgpr", 2 * ("mesa3d" in triple), 43)
    if name == "amdgpu_gfx":
        return convention.registers("sgpr", 4, 29)
    if target.llvm == 18:
        first = 0 if target.flat_scratch else 4
        return convention.registers("sgpr", first, first + 3)
    stated, free = machine.info.get("argumentInfo"), ["privateSegmentBuffer"] * target.flat_scratch
    if target.llvm < 20:
        opts_out = any(x.startswith("amdgpu-no-") for x in ir.attributes)
        if opts_out or "amdhsa" not in triple or not is_from_version_5(ir, target):
            return []
        free.append("queuePtr")
    if not isinstance(stated, Mapping):
        return []
    given = (y for x, y in stated.items() if x not in free)
    places = (str(x.get("reg")) for x in given if isinstance(x, Mapping))
    taken = {unit for place in places for unit in registers.units(place)}
    return [x for x in convention.registers("sgpr", 0, 29) if x not in taken]


def _pixel_inputs(ir: IrFunction, uniform: Sequence[bool]) -> tuple[set[int], int]:
    """The parameters that get no register, and how many VGPRs the hardware fills before the rest.

    It leaves out an input that is not asked for, but always gives some interpolation mode.
    """
    operands = (x for instruction in ir.code.instructions() for x in instruction.operands)
    used = {x.name for x in operands if isinstance(x, LocalRef)}
    asked = int(ir.attributes.get("InitialPSInputAddr") or "0", 0)
    numbers = [n for n, scalar in enumerate(uniform) if not scalar][:_PIXEL_INPUTS]
    for bit, number in enumerate(numbers):
        parameter = ir.signature.parameters[number]
        if isinstance(parameter.type, StructType | ArrayType):
            raise Undecided("a pixel shader's input of this type is not modelled")
        asked |= (parameter.name in used) << bit
    skipped = {number for bit, number in enumerate(numbers) if not asked >> bit & 1}
    lacking = not asked & _INTERPOLANTS or (not asked & _PERSPECTIVE and asked >> _POSITION_W & 1)
    return skipped, 2 * bool(lacking)
