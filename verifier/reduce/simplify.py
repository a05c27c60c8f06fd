"""Edits that keep the number of instructions, and leave only the details that the fault needs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from verifier.ir.module import NAME, parse_module
from verifier.ir.names import unquote
from verifier.mir.model import FrameIndex, Function, Imm, Instruction, MemOperand, Reg
from verifier.mir.scan import quote
from verifier.reduce import edits
from verifier.reduce.edits import Draft
from verifier.target.subtarget import Target
from verifier.target.tables import Opcode

_NEUTRAL = {"dst_sel": 6, "src0_sel": 6, "src1_sel": 6, "row_mask": 15, "bank_mask": 15}
_NEUTRAL |= {"dpp_ctrl": 1, "bound_ctrl": 1}
_SWITCHES = re.compile(r"src\d_modifiers|clamp|omod|dst_unused|cpol|offset")
PLAIN: tuple[str, ...] = (
    "V_XOR_B32",
    "V_ADD_F32",
    "V_ADD3_U32",
    "V_FMA_F32",
    "V_NOT_B32",
    "V_FLOOR_F32",
)
PLAIN += ("V_ADD_U16", "V_ADD_F16", "S_XOR_B32", "S_XOR_B64")
_ENCODING = re.compile(r"(_t16|_fake16)?(_e32|_e64)?(_sdwa|_dpp)?$")
_WATCHERS = ("S_ENDPGM", "S_NOP", "SI_RETURN")
_DERIVED = {"argumentInfo", "occupancy", "maxMemoryClusterDWords", "returnsVoid", "dynLDSAlign"}
_DERIVED |= {"maxKernArgAlign", "maxAlignment", "maxCallFrameSize"}
_DEFINITION = re.compile(
    rf"^define (?P<head>[^@\n]*)@(?P<name>{NAME})\((?P<arguments>(?:[^()\n]|\([^()\n]*\))*)\)"
    r"[^\n]*\{\n.*?^\}",
    re.MULTILINE | re.DOTALL,
)
_LINKAGE = re.compile(r"\b(?:private|internal|available_externally|(?:linkonce|weak)(?:_odr)?) ")
_ORIGIN = re.compile(r"^(?:; ModuleID|source_filename) = .*\n", re.MULTILINE)
_UNSET = ("", "0", "false", "$private_rsrc_reg", "$fp_reg", "$sp_reg", "[]")


def stem(opcode: str) -> str:
    """An opcode without its encoding."""
    return _ENCODING.sub("", opcode)


def watched(draft: Draft) -> list[tuple[Instruction, Reg]]:
    """The operands that are there only to be observed, in instructions that all versions share."""
    return [
        (item, register)
        for item in shared(draft)
        if item.opcode.startswith(_WATCHERS)
        for register in item.registers()
        if register.implicit and not register.is_def
    ]


def unwatched(draft: Draft, dropped: list[tuple[Instruction, Reg]]) -> Draft:
    owners = {item for item, _ in dropped}

    def change(item: Instruction) -> Instruction:
        if item not in owners:
            return item
        return replace(item, operands=tuple(x for x in item.operands if (item, x) not in dropped))

    return edits.rewrite(draft, change)


def shared(draft: Draft) -> list[Instruction]:
    others = set(draft[-1].instructions())
    return [item for item in draft[0].instructions() if item in others]


def without_hints(draft: Draft) -> Draft:
    """No `killed` or `renamable`, which get in the way of every other edit."""

    def bare(register: Reg) -> Reg:
        return register._replace(killed=False, renamable=False)

    return edits.rewrite(draft, lambda item: edits.with_registers(item, bare))


def simpler(instruction: Instruction, target: Target) -> Iterator[Instruction]:
    if instruction.flags - {"nofpexcept", "frame-setup", "frame-destroy"}:
        yield replace(instruction, flags=instruction.flags & {"nofpexcept"})
    opcode = target.opcode(instruction.opcode)
    if opcode is None:
        return
    yield from _plainer_opcodes(instruction, opcode, target)
    for name, neutral in switched_on(instruction, target):
        if not (name.startswith("dst_") and _preserves(instruction, opcode)):
            yield edits.with_operand(instruction, opcode.index[name], neutral)


def switched_on(instruction: Instruction, target: Target) -> Iterator[tuple[str, Imm]]:
    """The modifiers that do something, each with the value at which it would not."""
    opcode = target.opcode(instruction.opcode)
    for info, operand in zip(opcode.operands if opcode else (), instruction.operands, strict=False):
        name = info.name or ""
        if isinstance(operand, Imm) and (name in _NEUTRAL or _SWITCHES.fullmatch(name)):
            packed = "VOP3P" in edits.flags(instruction, target) and name.endswith("_modifiers")
            neutral = Imm(8 if packed else _NEUTRAL.get(name, 0))
            if operand != neutral:
                yield name, neutral


def _preserves(instruction: Instruction, opcode: Opcode) -> bool:
    return instruction.operands[opcode.index["dst_unused"]] == Imm(2)


def _plainer_opcodes(item: Instruction, opcode: Opcode, target: Target) -> Iterator[Instruction]:
    """A fault that survives these does not need its opcode, and like faults come to look alike."""
    own = stem(opcode.name)
    for plain in PLAIN[: PLAIN.index(own)] if own in PLAIN else PLAIN:
        other = target.opcode(plain + opcode.name[len(own) :])
        if other is None or not target.encodable(other.name) or other.defs != opcode.defs:
            continue
        sources = [{n for n in x.index if re.fullmatch(r"src\d", n)} for x in (other, opcode)]
        if sources[0] != sources[1] or other.implicit_defs != opcode.implicit_defs:
            continue
        if all(
            info.name in opcode.index
            and info.register_class == opcode.operands[opcode.index[info.name or ""]].register_class
            for info in other.operands
        ) and set(other.implicit_uses) <= set(opcode.implicit_uses):
            explicit = [item.operands[opcode.index[info.name or ""]] for info in other.operands]
            lost = set(opcode.implicit_uses) - set(other.implicit_uses)
            rest = item.operands[len(opcode.operands) :]
            implicit = [x for x in rest if not (isinstance(x, Reg) and x.name in lost)]
            flags = item.flags if "$mode" in other.implicit_uses else frozenset()
            yield Instruction(other.name, (*explicit, *implicit), flags)


def tidy_heading(draft: Draft) -> Draft:
    """Without the keys that llc prints and can do without, and without unused stack objects."""
    used = {x.name for i in edits.instructions(draft) for x in i.operands if type(x) is FrameIndex}
    laid_out = any(_stated(f.frame.info.get("stackSize", 0)) for f in draft)
    result = []
    for function in draft:
        objects = function.frame.objects if used or laid_out else {}
        frame = replace(function.frame, objects=objects, info=_essential(function.frame.info))
        result.append(replace(function, preamble="", info=_essential(function.info), frame=frame))
    return tuple(result)


def _stated(value: Any) -> bool:
    return value is not None and str(value).lower() not in _UNSET


def _essential(keys: Any) -> dict[str, Any]:
    kept = {key: value for key, value in keys.items() if key not in _DERIVED and _stated(value)}
    if all(map(_stated, kept.get("mode", {}).values())):
        kept.pop("mode", None)
    return kept


def alone(function: Function) -> Function:
    """With the other functions only declared, or llc would run the pass on their empty MIR."""

    def declared(match: re.Match[str]) -> str:
        if unquote(match["name"]) == function.name:
            return match[0]
        return f"declare {_LINKAGE.sub('', match['head'])}@{match['name']}({match['arguments']})"

    module = function.module or (function.ir.module.text if function.ir else "")
    module = _DEFINITION.sub(declared, _ORIGIN.sub("", module))
    ir = parse_module(module).functions.get(function.name) if function.ir else None
    return replace(function, module=module, ir=ir) if ir else function


def without_ir(draft: Draft) -> Iterator[Draft]:
    """First with no IR, then with only the function's calling convention and attributes."""
    ir = draft[0].ir
    if ir is None:
        return
    bare = edits.rewrite(draft, _unnamed_accesses)
    if ir.calling_convention == "ccc":
        yield tuple(_with_module(function, "") for function in bare)
    attributes = [f'"{key}"="{value}"' for key, value in ir.attributes.items() if "-" in key]
    for kept in ([], attributes):
        convention = "" if ir.calling_convention == "ccc" else f"{ir.calling_convention} "
        head = " ".join([f"define {convention}void @{quote(draft[0].name)}()", *kept])
        triple = f'target triple = "{ir.module.triple}"\n' if ir.module.triple else ""
        module = f"{triple}{head} {{\n  unreachable\n}}\n"
        if len(module) < len(ir.module.text):
            yield tuple(_with_module(function, module) for function in bare)


def _with_module(function: Function, module: str) -> Function:
    ir = parse_module(module).functions.get(function.name) if module else None
    blocks = [replace(block, label="") for block in function.blocks]
    preamble = function.preamble if not function.frame.objects else ""  # it names their allocas
    return replace(function, module=module, ir=ir, blocks=blocks, preamble=preamble)


def _unnamed_accesses(instruction: Instruction) -> Instruction:
    def unnamed(access: MemOperand) -> MemOperand:
        if (access.base or "").startswith(("%stack", "%fixed-stack")):
            return replace(access, metadata=(), text="")
        return replace(access, base=None, offset=0, metadata=(), text="")

    return replace(instruction, memory=tuple(map(unnamed, instruction.memory)), notes=())
