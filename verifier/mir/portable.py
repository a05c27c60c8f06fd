"""A function made fit for llc to read, whatever form it came from and however it was edited.

llc resolves every name as it parses. A dump names IR blocks in its own way, refers to metadata by
address, and may come with no IR at all; placeholder IR then declares the names that it uses.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from verifier.ir.module import NAME, IrFunction, IrModule, parse_module
from verifier.ir.names import unquote
from verifier.ir.pointers import pointers_of
from verifier.mir.guesses import is_entry
from verifier.mir.memory import FULL_FORM, format_memory
from verifier.mir.model import Block, Function, Instruction, MemOperand, Symbol
from verifier.mir.scan import quote
from verifier.mir.supplement import PLACEHOLDER, UNNAMED

_BLOCK_ATTRIBUTE = re.compile(
    r"\b(?:align \d+|machine-block-address-taken|landing-pad|inlineasm-br-indirect-target"
    r"|call-frame-size \d+)(?=[,)])"
)
_NODE = re.compile(r"!\d+")
_GLOBAL = re.compile(rf"(?:addrspace\((\d+)\)\*? )?@({NAME})")
_DEBUG_NOTES = ("debug-location", "debug-instr-number")


def portable(function: Function) -> tuple[Function, str]:
    """The function, and the text of the IR module to print before it."""
    module = function.module or (function.ir.module.text if function.ir else "")
    if not function.name:
        function = replace(function, name=UNNAMED)
        if function.ir:
            module = re.sub(rf"@{re.escape(function.ir.name)}(?![-\w$.])", f"@{UNNAMED}", module)
    if function.form != "yaml" or not module:
        blocks = [_block(block, function) for block in function.blocks]
        function = replace(function, blocks=blocks)
    known = function.ir.module if function.ir else parse_module(module)
    return function, (module.strip() + "\n" + _placeholder(function, known)).lstrip()


def _block(block: Block, function: Function) -> Block:
    attributes = _BLOCK_ATTRIBUTE.findall(block.label)
    label = f" ({', '.join(attributes)})" if attributes else ""
    name = re.match(r"\.([-\w$.]+)(?: \(|$)", block.label, re.ASCII)
    if name and function.ir and re.search(rf"(?m)^\s*{re.escape(name[1])}:", function.ir.body):
        label = f".{name[1]}{label}"
    if function.form != "debug":
        return replace(block, label=label)
    # A dump shows a variable by its name, from which its metadata cannot be recovered.
    kept = [item for item in block.instructions if not item.opcode.startswith("DBG_")]
    return replace(block, label=label, instructions=[_instruction(i, function.ir) for i in kept])


def _instruction(instruction: Instruction, ir: IrFunction | None) -> Instruction:
    operands = tuple(
        operand
        for operand in instruction.operands
        if not (isinstance(operand, Symbol) and operand.text.startswith("<0x"))
    )
    notes = tuple(
        note
        for note in instruction.notes
        if not note.startswith(_DEBUG_NOTES) and "<0x" not in note
    )
    memory = tuple(_access(access, ir) for access in instruction.memory)
    return replace(instruction, operands=operands, notes=notes, memory=memory)


def _access(access: MemOperand, ir: IrFunction | None) -> MemOperand:
    """llc refuses a name that the IR lacks. Our reader still needs it, to know what it lacks."""
    plain = _readable(access, ir)
    if plain == access:
        return access
    whole = format_memory(replace(access, text=""))
    return replace(access, text=f"{format_memory(replace(plain, text=''))}{FULL_FORM}{whole} */")


def _readable(access: MemOperand, ir: IrFunction | None) -> MemOperand:
    metadata = tuple(
        (kind, node)
        for kind, node in access.metadata
        if _NODE.fullmatch(node) and (ir is None or node in ir.module.metadata)
    )
    base = access.base or ""
    missing = ir and base.startswith("%ir.") and pointers_of(ir).value_of(base) is None
    types = re.findall(f"%{NAME}", base) if base.startswith("`") else []
    if missing or "<badref>" in base or not all(ir and name in ir.module.types for name in types):
        return replace(access, metadata=metadata, base=None, offset=0)
    return replace(access, metadata=metadata)


def _pointer(space: int) -> str:
    return f"ptr addrspace({space})" if space else "ptr"


def _placeholder(function: Function, module: IrModule) -> str:
    """Declarations of the names that the function uses and the module lacks."""
    instructions = list(function.instructions())
    accesses = [_readable(access, function.ir) for item in instructions for access in item.memory]
    lines = list(_globals(function, accesses, module))
    values = {a.base[4:]: a.address_space for a in accesses if a.base and a.base[:4] == "%ir."}
    mentions = [node for access in accesses for _, node in access.metadata]
    mentions += [*_symbols(function), *(note for item in instructions for note in item.notes)]
    nodes = dict.fromkeys(node for text in mentions for node in _NODE.findall(text))
    if function.form == "yaml" and module.text:
        nodes = {}  # the others are the function's own `machineMetadataNodes`
    missing = [f"{node} = !{{i32 {node[1:]}}}" for node in nodes if node not in module.metadata]
    if not module.text and (lines or values or missing):
        lines += _definition(function, values)
    return "\n".join([PLACEHOLDER, *lines, *missing, ""]) if lines or missing else ""


def _globals(function: Function, accesses: list[MemOperand], module: IrModule) -> Iterator[str]:
    spaces = {a.base[1:]: str(a.address_space) for a in accesses if a.base and a.base[0] == "@"}
    for text in [*(access.base or "" for access in accesses), *_symbols(function)]:
        for space, name in _GLOBAL.findall(text):
            spaces[name] = space or spaces.get(name, "")
    # Unnamed globals must come in order, and before LLVM 18 without gaps.
    numbers = [int(name) for name in spaces if name.isdecimal() and len(name) < 7]
    if not module.text:
        spaces = dict.fromkeys(map(str, range(max(numbers, default=-1) + 1)), "") | spaces
    called = {text[1:] for text in _symbols(function, calls=True)}
    for name, space in spaces.items():
        known = f"@{name}" in module.globals or unquote(name) in module.functions
        if not known and unquote(name) != function.name:
            variable = f"@{name} = external addrspace({space or 1}) global i8"
            yield f"declare void @{name}()" if name in called else variable


def _symbols(function: Function, calls: bool = False) -> Iterator[str]:
    for instruction in function.instructions():
        if not calls or "CALL" in instruction.opcode or "TCRETURN" in instruction.opcode:
            for operand in instruction.operands:
                if isinstance(operand, Symbol) and not operand.text.startswith("&"):
                    yield operand.text


def _definition(function: Function, values: dict[str, int]) -> Iterator[str]:
    """Unnamed values are numbered without gaps, so every lower number is defined as well."""
    numbers = [int(name) for name in values if name.isdecimal() and len(name) < 7]
    names = [str(number) for number in range(max(numbers, default=-1) + 1)]
    names += [name for name in values if not name.isdecimal()]
    entry = is_entry(function)
    yield f"define {'amdgpu_kernel ' if entry else ''}void @{quote(function.name)}() {{"
    yield "placeholder.entry:"
    for name in names:
        yield f"  %{name} = freeze {_pointer(values.get(name, 0))} poison"
    yield "  unreachable"
    yield "}"
