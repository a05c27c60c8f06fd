"""The registers and stack slots in which arguments and results are passed.

The sources are AMDGPUCallingConv.td, and `getRegisterTypeForCallingConv` in SIISelLowering.cpp.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from verifier import terms as t
from verifier.errors import Undecided
from verifier.ir.model import ArrayType, Attributes, IrType, StructType, VectorType
from verifier.ir.types import bits_of, type_text
from verifier.lift.ir import limbs
from verifier.lift.ir.floats import format_of
from verifier.lift.ir.limbs import Limbs
from verifier.lift.ir.values import leaves
from verifier.target.subtarget import Target
from verifier.terms import Term

KERNELS = ("amdgpu_kernel", "spir_kernel")
SHADERS = tuple(f"amdgpu_{stage}" for stage in ("vs", "gs", "ps", "cs", "hs", "ls", "es"))
FUNCTIONS = ("ccc", "fastcc", "coldcc")
_UNMODELLED = ("byval", "inalloca", "preallocated", "swifterror", "swiftself", "nest")


class Passed(NamedTuple):
    """One word of an argument or result."""

    fields: tuple[tuple[int, int], ...]  # the element and the limb of each, from bit 0 up
    extension: str = ""  # `signext` or `zeroext`; with neither, the bits above are undefined
    register: str = ""
    offset: int = 0  # on the stack, if it has no register

    def word(self, value: Sequence[Limbs], spare: Term) -> Term:
        used = tuple([value[element][limb] for element, limb in self.fields])
        if self.extension:
            return limbs.resized(limbs.of(*used), 32, self.extension == "signext")[0]
        return t.insert(spare, 0, t.concat(*used))


def registers(bank: str, first: int, last: int) -> list[str]:
    return [f"${bank}{number}" for number in range(first, last + 1)]


def words(kind: IrType, attributes: Attributes, target: Target) -> list[Passed]:
    if refused := [name for name in _UNMODELLED if name in attributes]:
        raise Undecided(f"an argument with `{refused[0]}` is not modelled")
    if target.llvm < 18 and "bfloat" in type_text(kind):
        raise Undecided("how LLVM 15 to 17 pass a bfloat is not modelled")
    extension = next((name for name in ("signext", "zeroext") if name in attributes), "")
    return [Passed(fields, extension) for fields in _fields(kind, 0)]


def _fields(kind: IrType, first: int) -> Iterator[tuple[tuple[int, int], ...]]:
    if isinstance(kind, StructType | ArrayType):
        for member in kind.fields if isinstance(kind, StructType) else [kind.element] * kind.length:
            yield from _fields(member, first)
            first += len(leaves(member))
    elif isinstance(kind, VectorType) and bits_of(kind.element) == 16:
        for low in range(0, kind.length, 2):
            yield tuple([(first + n, 0) for n in range(low, min(low + 2, kind.length))])
    elif isinstance(kind, VectorType) and bits_of(kind.element) > 32 and bits_of(kind.element) % 32:
        raise Undecided(f"how {type_text(kind)} is passed is not modelled")
    else:
        for index, leaf in enumerate(leaves(kind), first):
            yield from (((index, limb),) for limb in range(-(-leaf.bits // 32)))


class Assigner:
    """Hands out registers in order, and then the stack."""

    def __init__(self, vectors: Iterable[str], scalars: Iterable[str] = ()) -> None:
        self._free = {False: iter(vectors), True: iter(scalars)}
        self.stack = 0

    def assign(self, parts: Iterable[Passed], scalar: bool = False) -> list[Passed]:
        return [self._one(part, scalar) for part in parts]

    def _one(self, part: Passed, scalar: bool) -> Passed:
        if register := next(self._free[scalar], ""):
            return part._replace(register=register)
        if scalar:
            raise Undecided("an `inreg` value for which no SGPR is known is not modelled")
        self.stack += 4
        return part._replace(offset=self.stack - 4)


def argument_registers(convention: str) -> list[str]:
    """The last VGPR of a function's 32 holds the work-item ids."""
    if convention in FUNCTIONS:
        return registers("vgpr", 0, 30)
    if convention == "amdgpu_gfx":
        return registers("vgpr", 0, 31)
    if convention in SHADERS:
        return registers("vgpr", 0, 135)
    raise Undecided(f"the calling convention {convention} is not modelled")


def results(convention: str, kind: IrType, attributes: Attributes, target: Target) -> list[Passed]:
    """A shader gives integers in SGPRs, and floats in VGPRs."""
    argument_registers(convention)
    if "inreg" in attributes:
        raise Undecided("an `inreg` result is not modelled")
    vectors = registers("vgpr", 0, 31 if convention in FUNCTIONS else 135)
    assigner, elements = Assigner(vectors, registers("sgpr", 0, 43)), leaves(kind)
    found = []
    for part in words(kind, attributes, target):
        leaf = elements[part.fields[0][0]]
        in_vgpr = format_of(leaf.type) in ("half", "float")
        if convention in SHADERS and format_of(leaf.type) == "bfloat":
            raise Undecided("a shader's bfloat result is not modelled")
        found += assigner.assign([part], convention in SHADERS and not in_vgpr)
    if assigner.stack:
        raise Undecided("a result that is returned in memory is not modelled")
    return found
