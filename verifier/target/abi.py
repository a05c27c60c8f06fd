"""What a function may expect from its caller, and what it owes.

The sources are, in order of trust: `machineFunctionInfo`, the IR function, and the instructions.
The debug form has no `machineFunctionInfo`, and a log may lack the IR too.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from verifier.memo import tabulated
from verifier.mir.model import FrameIndex, Function, Instruction, Reg
from verifier.target import registers
from verifier.target.subtarget import Target

SCRATCH_DESCRIPTOR = "$sgpr0_sgpr1_sgpr2_sgpr3"
STACK_POINTER = "$sgpr32"
FRAME_POINTER = "$sgpr33"
BASE_POINTER = "$sgpr34"
_STACK_ALIGNMENT = 16

_STAGES = frozenset(f"amdgpu_{stage}" for stage in ("vs", "gs", "ps", "cs", "hs", "ls", "es"))
_ENTRY_CONVENTIONS = _STAGES | {"amdgpu_kernel", "spir_kernel"}
_SHADER_CONVENTIONS = _STAGES | {"amdgpu_cs_chain", "amdgpu_cs_chain_preserve"}
_RETURNS_TO_CALLER = re.compile(
    r"SI_RETURN$|S_SETPC_B64_return|SI_TCRETURN|SI_WHOLE_WAVE_FUNC_RETURN"
)
_ENDS_THE_WAVE = frozenset({"S_ENDPGM", "S_ENDPGM_SAVED", "SI_RETURN_TO_EPILOG"})

# SIRegisterInfo::getReservedRegs, without what depends on the function.
_ALWAYS_RESERVED = re.compile(
    r"\$(exec|flat_scr|xnack_mask|tba|tma)_(lo|hi)$|\$(mode|m0|lds_direct|asynccnt|tensorcnt)$"
    r"|\$src_|\$sgpr_null(64|_hi)?$"
)
_TRAP_REGISTERS = frozenset(f"$ttmp{number}" for number in range(16))
# Keys of `machineFunctionInfo`, each with the register that llc takes when it is left out.
_STACK_KEYS = {
    "scratchRSrcReg": "$private_rsrc_reg",
    "frameOffsetReg": "$fp_reg",
    "stackPtrOffsetReg": "$sp_reg",
}
_RESERVING_KEYS = ("wwmReservedRegs", "sgprForEXECCopy", "longBranchReservedReg", "vgprForAGPRCopy")


def incoming_descriptor(function: Function) -> str:
    """Where a caller passes the scratch descriptor. A chain function has arguments in s[0:3]."""
    chained = "cs_chain" in (calling_convention(function) or "")
    return "$sgpr48_sgpr49_sgpr50_sgpr51" if chained else SCRATCH_DESCRIPTOR


def is_entry(function: Function) -> bool | None:
    """Is it started by the hardware, with no caller to return to? None if nothing tells."""
    stated = function.info.get("isEntryFunction")
    if stated is not None:
        return _truth(stated)
    if function.ir is not None:
        return function.ir.calling_convention in _ENTRY_CONVENTIONS
    opcodes = {instruction.opcode for instruction in function.instructions()}
    # A trap ends the wave in any function, so one return to a caller outweighs it.
    if any(_RETURNS_TO_CALLER.match(opcode) for opcode in opcodes):
        return False
    return True if opcodes & _ENDS_THE_WAVE else None


def calling_convention(function: Function) -> str | None:
    """The IR's name for it. A MIR file without IR holds `ccc` functions and kernels.

    None for a dump without IR that is not plainly an entry point: it may be `amdgpu_gfx`.
    """
    if function.ir is not None:
        return function.ir.calling_convention
    if is_entry(function):
        return "amdgpu_kernel"
    return None if function.form == "debug" else "ccc"


def callee_saved(function: Function, target: Target) -> frozenset[str] | None:
    """The units that the function must hand back unchanged. None if its convention is unknown."""
    if is_entry(function):
        return frozenset()
    convention = calling_convention(function)
    return None if convention is None else target.callee_saved(convention)


@dataclass(frozen=True, slots=True)
class FloatMode:
    """The MODE register at entry. A denormal field is True where denormals are kept.

    `assumed` says that the input does not fix the mode. It takes no part in comparisons, since llc
    prints the very defaults that a typed file leaves out.
    """

    ieee: bool = True
    dx10_clamp: bool = True
    f32_denormals_in: bool = True
    f32_denormals_out: bool = True
    f16_f64_denormals_in: bool = True
    f16_f64_denormals_out: bool = True
    assumed: bool = field(default=False, compare=False)


def float_mode(function: Function, target: Target) -> FloatMode:
    """The mode that llc compiles the function for.

    Reading a MIR file, llc takes the mode from `machineFunctionInfo` and the defaults for what that
    leaves out, whatever the IR says. gfx12 has no IEEE or DX10 bit: there llc goes by the calling
    convention alone.
    """
    attributes = function.ir.attributes if function.ir else {}
    ieee = not (function.ir and function.ir.calling_convention in _SHADER_CONVENTIONS)
    stated = function.info.get("mode")
    f32, wide = _denormal_attributes(attributes)
    dynamic = "dynamic" in f32 + wide
    if function.form == "yaml" or function.ir is None:
        mode = stated if isinstance(stated, Mapping) else {}
        bits = [_truth(mode.get(key, True)) for key in ("ieee", "dx10-clamp")]
        denormals = [
            _truth(mode.get(f"{types}-{way}-denormals", True))
            for types in ("fp32", "fp64-fp16")
            for way in ("input", "output")
        ]
        assumed = stated is None or dynamic
    else:
        bits = [
            attributes.get(key, "") == "true" if attributes.get(key) else default
            for key, default in (("amdgpu-ieee", ieee), ("amdgpu-dx10-clamp", True))
        ]
        flushing = ("preservesign", "positivezero") if target.llvm < 16 else ("preservesign",)
        denormals = [kind not in flushing for kind in f32 + wide]
        assumed = dynamic
    if target.generation >= 12:
        bits = [ieee, True]
    f32_in, f32_out, wide_in, wide_out = denormals
    return FloatMode(bits[0], bits[1], f32_in, f32_out, wide_in, wide_out, assumed)


def _denormal_attributes(attributes: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """The kinds for inputs and outputs, of f32 and of the other types."""
    wide = attributes.get("denormal-fp-math", "")
    f32 = attributes.get("denormal-fp-math-f32", "")
    # From LLVM 23: denormal_fpenv(ieee, float: preservesign|ieee)
    for part in filter(None, attributes.get("denormal_fpenv", "").split(",")):
        if ":" in part:
            f32 = part.partition(":")[2]
        else:
            wide = part

    def kinds(text: str) -> list[str]:
        listed = re.findall(r"\w+", text.replace("-", "")) or ["ieee"]
        return [listed[-1], listed[0]]  # the text has the output first

    return kinds(f32 or wide), kinds(wide)


def reserved(function: Function, target: Target) -> frozenset[str]:
    """The units that may be read without being live-in, because they hold a value from the start.

    Registers beyond the occupancy budget are left out: LLVM reserves them only to keep the
    allocator away. Without `machineFunctionInfo` the stack's registers are inferred, and the VGPRs
    that earlier passes set aside are not known.
    """
    names = list(_stack_registers(function, target))
    for key in _RESERVING_KEYS:
        names += re.findall(r"\$\w+", str(function.info.get(key, "")))
    if _has_base_pointer(function, target):
        names.append(BASE_POINTER)
    return _always_reserved(target).union(*map(registers.units, names))


@cache
def _always_reserved(target: Target) -> frozenset[str]:
    _, special = target.tables.get("registers")
    whole = (name for name in special if registers.half(name) is None)
    found = _TRAP_REGISTERS.union(filter(_ALWAYS_RESERVED.match, whole))
    return found | {"$vcc_hi"} if target.wave_size == 32 and target.llvm < 19 else found


def _stack_registers(function: Function, target: Target) -> Iterator[str]:
    if function.form == "yaml":
        yield from (str(function.info.get(key, default)) for key, default in _STACK_KEYS.items())
        return
    yield from (*_STACK_KEYS.values(), STACK_POINTER, FRAME_POINTER)
    if target.flat_scratch:
        return
    if not is_entry(function):
        yield incoming_descriptor(function)
    for instruction in filter(_is_buffer_access, function.instructions()):
        yield from _scratch_descriptors(instruction, target)


@tabulated
def _is_buffer_access(instruction: Instruction) -> bool:
    return instruction.opcode.startswith("BUFFER_")


def _scratch_descriptors(instruction: Instruction, target: Target) -> Iterator[str]:
    """An entry point keeps its descriptor in any four SGPRs, which its stack accesses name."""
    private = any(access.address_space == 5 for access in instruction.memory)
    opcode = target.opcode(instruction.opcode)
    if opcode and (private or any(isinstance(o, FrameIndex) for o in instruction.operands)):
        place = opcode.index.get("srsrc", len(instruction.operands))
        for operand in instruction.operands[place : place + 1]:
            if isinstance(operand, Reg) and not operand.virtual:
                yield operand.name


def _has_base_pointer(function: Function, target: Target) -> bool:
    """Does it realign its stack? Before LLVM 20 that takes s34 only if it has stack arguments."""
    objects = function.frame.objects.values()
    stated = str(function.frame.info.get("maxAlignment", ""))
    alignments = [o.align for o in objects if not o.fixed] + [
        int(stated) if stated.isdigit() else 1
    ]
    asked = function.ir and {"stackrealign", "alignstack"} & function.ir.attributes.keys()
    if (max(alignments) <= _STACK_ALIGNMENT and not asked) or is_entry(function):
        return False
    return target.llvm >= 20 or any(o.fixed for o in objects)


def _truth(value: Any) -> bool:
    return str(value).lower() in ("true", "yes", "on")
