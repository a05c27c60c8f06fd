"""Decoded functions as text, so that workers, the cache and dumps need no assembler."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from verifier.asm.build import machine_function
from verifier.asm.descriptor import KernelDescriptor
from verifier.asm.facts import AssemblyFacts, facts_of
from verifier.errors import InputError
from verifier.mir.model import Block, Function, Instruction
from verifier.mir.operands import parse_use
from verifier.mir.printer import format_operand

FORMAT = 1


def write(functions: Sequence[Function]) -> str:
    """A line of JSON for each function, which is a listing by itself."""
    heading = {"kind": "waveproof assembly", "version": FORMAT}
    return "\n".join(json.dumps(heading | _function_data(function)) for function in functions)


def parse(text: str, file: str) -> Function:
    """One line of a listing."""
    try:
        data = json.loads(text)
        if data["version"] != FORMAT:
            cause = f"its assembly is stored in version {data['version']}; this reads {FORMAT}"
            raise InputError(cause, file)
        return _function(data, file)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"its stored assembly is damaged ({error})", file) from None


def _function_data(function: Function) -> dict[str, object]:
    attributes = function.ir.attributes if function.ir else {}
    return {
        "name": function.name,
        "line": function.line,
        "mcpu": attributes["target-cpu"],
        "mattr": attributes["target-features"],
        "facts": facts_of(function),
        "blocks": [
            {
                "line": block.line,
                "successors": block.successors,
                "instructions": [
                    [line, x.text, x.opcode, *map(format_operand, x.operands)]
                    for line, x in zip(block.lines, block.instructions, strict=True)
                ],
            }
            for block in function.blocks
        ],
    }


def _function(entry: Any, file: str) -> Function:
    blocks = []
    for number, block in enumerate(entry["blocks"]):
        instructions = [_instruction(*row[1:]) for row in block["instructions"]]
        lines = [int(row[0]) for row in block["instructions"]]
        blocks.append(Block(number, instructions, lines, block["successors"], line=block["line"]))
    descriptor, preloaded, undecided, results = entry["facts"]
    facts = AssemblyFacts(
        descriptor and KernelDescriptor(*descriptor),
        preloaded,
        undecided,
        None if results is None else tuple(results),
    )
    name, line = entry["name"], entry["line"]
    return machine_function(name, blocks, facts, entry["mcpu"], entry["mattr"], file, line)


@lru_cache(maxsize=1 << 16)
def _instruction(text: str, opcode: str, *operands: str) -> Instruction:
    """Cached, so that two versions share their equal instructions, as they do in MIR."""
    return Instruction(opcode, tuple([parse_use(operand)[0] for operand in operands]), text=text)
