"""Reads a file of assembly text, an object file or a linked code object."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from verifier.asm import detect, elf, source
from verifier.asm.functions import FunctionReader
from verifier.asm.tools import Tools
from verifier.errors import InputError
from verifier.mir.model import Function
from verifier.mir.reader import read_limited
from verifier.target.select import target_for
from verifier.target.subtarget import Target, load
from verifier.target.tables import FIRST_FOR_ASSEMBLY, NEWEST


def read_assembly(
    path: str, mcpu: str | None = None, mattr: str | None = None, tables: str | None = None
) -> list[Function]:
    """The functions of a file, or of standard input for `-`, with the opcodes of LLVM 22."""
    file = "<stdin>" if path == "-" else str(path)
    return parse_assembly(read_limited(path), file, mcpu, mattr, tables)


def opcode_release(tables: str | None) -> int:
    """The version of LLVM whose tools read assembly, and whose opcodes it gets."""
    return load(os.path.abspath(tables)).llvm if tables else NEWEST


def parse_assembly(
    data: bytes, file: str, mcpu: str | None, mattr: str | None, tables: str | None
) -> list[Function]:
    if data.startswith(detect.BUNDLE_MAGICS):
        cause = "this is an offload bundle; clang-offload-bundler --unbundle gives its code objects"
        raise InputError(cause, file)
    llvm = opcode_release(tables)
    if llvm < FIRST_FOR_ASSEMBLY:
        raise InputError(f"assembly needs the tables of LLVM {FIRST_FOR_ASSEMBLY} or newer", file)
    tools = Tools.find(llvm, file)
    is_text = not data.startswith(detect.ELF_MAGIC)
    stated: str | None
    waves: list[str] = []

    def target_with(features: list[str]) -> Target:
        return _target(stated, [*waves, *features], mcpu, mattr, tables, file)

    with tempfile.TemporaryDirectory(prefix="waveproof-") as folder:
        if is_text:
            text = source.decode_text(data, file)
            stated, size = source.stated_processor(text), source.stated_wave_size(text)
            waves += [f"+wavefrontsize{size}"] if size else []
            code = elf.CodeObject(
                source.assemble(text, target_with([]), tools, Path(folder)), tools
            )
        else:
            Path(folder, "code.o").write_bytes(data)
            code = elf.CodeObject(Path(folder, "code.o"), tools)
            stated = code.processor
        functions = FunctionReader(code, tools, target_with, is_text).functions()
    if not functions:
        raise InputError("it holds no instruction", file)
    return functions


def _target(
    stated: str | None,
    features: list[str],
    mcpu: str | None,
    mattr: str | None,
    tables: str | None,
    file: str,
) -> Target:
    """Encoded code is for one processor and wave size, so an option cannot overrule the file."""
    if not (stated or mcpu):
        raise InputError("the input names no processor: give --mcpu, as in --mcpu gfx90a", file)
    waves = [x for x in features if "wavefrontsize" in x][-1:]
    features = [x for x in features if "wavefrontsize" not in x] + waves
    own = target_for(None, stated or mcpu, ",".join(features), None, tables)
    given = target_for(None, mcpu or own.mcpu, mattr, None, tables)
    switches = [
        x for x in own.mattr.split(",") if x not in waves or "wavefrontsize" not in given.mattr
    ]
    target = target_for(None, given.mcpu, ",".join([*switches, given.mattr]), None, tables)
    if target.mcpu != own.mcpu:
        raise InputError(f"it is for {own.mcpu}, but --mcpu says {target.mcpu}", file)
    if waves and target.wave_size != own.wave_size:
        raise InputError(f"it is for wave{own.wave_size}, but --mattr says otherwise", file)
    return target
