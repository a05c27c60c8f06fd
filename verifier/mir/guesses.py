"""The YAML keys that llc needs and that a dump or a bare body lacks, guessed from the code.

llc verifies a function as it reads it. It must know which registers are reserved, or it takes the
stack pointer and the scratch descriptor for undefined. These guesses are for llc alone: our reader
drops them again.
"""

from __future__ import annotations

import re
from typing import Any

from verifier.mir.model import Function

_NOT_ENTRY = ("amdgpu_gfx", "amdgpu_gfx_whole_wave", "amdgpu_cs_chain", "amdgpu_cs_chain_preserve")
_KERNELS = ("amdgpu_kernel", "spir_kernel")
_ABI_DESCRIPTOR = "$sgpr0_sgpr1_sgpr2_sgpr3"
_SGPR_QUAD = re.compile(r"\$sgpr\d+(?:_sgpr\d+){3}")
_LANE_SPILL = re.compile(r"SI_SPILL_S32_TO_VGPR|SI_RESTORE_S32_FROM_VGPR|V_(?:READ|WRITE)LANE_B32")


def is_entry(function: Function) -> bool:
    if function.ir is None:
        opcodes = (instruction.opcode for instruction in function.instructions())
        return bool(function.info.get("isEntryFunction")) or "S_ENDPGM" in opcodes
    convention = function.ir.calling_convention
    return convention in _KERNELS or (convention[:7] == "amdgpu_" and convention not in _NOT_ENTRY)


def guessed_keys(function: Function) -> dict[str, Any]:
    if function.form == "yaml":
        return {}
    keys: dict[str, Any] = {}
    opcodes = {instruction.opcode for instruction in function.instructions()}
    untold = function.frame.info.keys() <= {"stackSize"}
    if untold and not opcodes.isdisjoint(("ADJCALLSTACKUP", "SI_CALL")):
        keys["frameInfo"] = {**function.frame.info, "adjustsStack": True, "hasCalls": True}
    if not function.info and function.form == "debug":
        keys["machineFunctionInfo"] = _function_info(function)
    return keys


def _function_info(function: Function) -> dict[str, Any]:
    entry = is_entry(function)
    named = {r.name for instruction in function.instructions() for r in instruction.registers()}
    info: dict[str, Any] = {"isEntryFunction": entry}
    written = any(
        register.is_def and register.name == _ABI_DESCRIPTOR and instruction.opcode == "COPY"
        for instruction in function.instructions()
        for register in instruction.registers()
    )
    if not (entry and written) and _ABI_DESCRIPTOR in named and not _renamable(function, "$sgpr0"):
        info["scratchRSrcReg"] = _ABI_DESCRIPTOR
    elif descriptor := _scratch_descriptor(function):
        info["scratchRSrcReg"] = descriptor
    for key, register in (("stackPtrOffsetReg", "$sgpr32"), ("frameOffsetReg", "$sgpr33")):
        # An entry point with no stack may use these two as ordinary registers.
        if not entry or (register in named and not _renamable(function, register)):
            info[key] = register
    if reserved := _lane_registers(function):
        info["wwmReservedRegs"] = reserved
    if function.ir is not None:
        info["mode"] = _mode(function.ir.calling_convention, dict(function.ir.attributes))
    return info


def _renamable(function: Function, name: str) -> bool:
    """A reserved register never is."""
    return any(
        register.renamable and name[1:] in register.name[1:].split("_")
        for instruction in function.instructions()
        for register in instruction.registers()
    )


def _scratch_descriptor(function: Function) -> str | None:
    for instruction in function.instructions():
        private = any(access.address_space == 5 for access in instruction.memory)
        if (private and instruction.opcode.startswith("BUFFER_")) or instruction.opcode == "COPY":
            for register in instruction.registers():
                if _SGPR_QUAD.fullmatch(register.name) and not register.is_def:
                    passed_in = register.name in function.blocks[0].liveins
                    if private or not (
                        passed_in or _renamable(function, register.name.partition("_")[0])
                    ):
                        return register.name
    return None


def _lane_registers(function: Function) -> list[str]:
    """The VGPRs whose lanes hold spilled SGPRs."""
    names = {
        register.name
        for instruction in function.instructions()
        if _LANE_SPILL.fullmatch(instruction.opcode)
        for register in instruction.registers()
        if register.name.startswith("$vgpr") and not register.renamable
    }
    return [name for name in sorted(names) if not _renamable(function, name)]


def _mode(convention: str, attributes: dict[str, str]) -> dict[str, bool]:
    shader = convention.startswith("amdgpu_") and convention not in _KERNELS
    mode = {
        "ieee": attributes.get("amdgpu-ieee", str(not shader).lower()) == "true",
        "dx10-clamp": attributes.get("amdgpu-dx10-clamp", "true") == "true",
    }
    general = attributes.get("denormal-fp-math", "ieee")
    single = attributes.get("denormal-fp-math-f32", general)
    for prefix, setting in (("fp32", single), ("fp64-fp16", general)):
        output, _, source = setting.partition(",")
        mode[f"{prefix}-input-denormals"] = (source or output) != "preserve-sign"
        mode[f"{prefix}-output-denormals"] = output != "preserve-sign"
    return mode
