"""Makes a machine function of the form `asm`."""

from __future__ import annotations

from verifier.asm import blocks
from verifier.asm.addresses import quoted
from verifier.asm.facts import FORM, AssemblyFacts
from verifier.ir.module import parse_module
from verifier.mir.model import Block, Function


def machine_function(
    name: str, body: list[Block], facts: AssemblyFacts, mcpu: str, mattr: str, file: str, line: int
) -> Function:
    """The target, the convention and the float mode go where MIR has them: in an IR function.

    Code with neither a descriptor nor a return is taken for an entry point.
    """
    attributes = {"target-cpu": mcpu, "target-features": mattr}
    unknown_mode = {"denormal-fp-math": "dynamic,dynamic"}
    attributes |= facts.descriptor.float_attributes() if facts.descriptor else unknown_mode
    returns = any(x.opcode in blocks.LEAVES for block in body for x in block.instructions[-1:])
    convention = "ccc" if returns else "amdgpu_kernel"
    listed = " ".join(f"{quoted(key)}={quoted(value)}" for key, value in attributes.items())
    text = f"define {convention} void @{quoted(name)}() {listed} {{\n  unreachable\n}}\n"
    (ir,) = parse_module(text).functions.values()
    properties = frozenset({"NoPHIs", "NoVRegs"})
    return Function(
        name,
        body,
        properties=properties,
        info={FORM: facts},
        ir=ir,
        form=FORM,
        file=file,
        line=line,
    )
