"""A generic function with the machine's PHIs, branches and control-flow pseudos."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from verifier.errors import Undecided
from verifier.lift.generic.registers import classes_of, intrinsic_of
from verifier.lift.mir.survey import Survey, survey
from verifier.mir.model import Block, BlockRef, Function, Instruction, Operand, Symbol
from verifier.target.subtarget import Target
from verifier.terms.node import memoized

# These have the operands of the machine's, but for the name of an intrinsic.
_RENAMED = {
    "G_PHI": "PHI", "G_BR": "S_BRANCH", "G_IMPLICIT_DEF": "IMPLICIT_DEF", "G_SI_CALL": "SI_CALL",
    "G_FENCE": "ATOMIC_FENCE", "G_FRAME_INDEX": "COPY", "amdgcn.end.cf": "SI_END_CF",
    "amdgcn.if.break": "SI_IF_BREAK",
}  # fmt: skip
_BRANCHING = {"amdgcn.if": "SI_IF", "amdgcn.else": "SI_ELSE", "amdgcn.loop": "SI_LOOP"}
CONVERSION = "G_COPY"  # of a condition, from one bank or class to another


@memoized
def with_machine_control(function: Function, target: Target) -> Function:
    classes, facts, layout = classes_of(function, target), survey(function), function.blocks
    blocks = []
    for block, following in zip(layout, [*layout[1:], None], strict=True):
        made = list(_rewritten(block, following, facts))
        code = [_with_conversion(x, function, classes) for x, _ in made]
        blocks.append(replace(block, instructions=code, lines=[line for _, line in made]))
    return replace(function, blocks=blocks, classes=classes, generic=False)


def _operands(instruction: Instruction) -> tuple[Operand, ...]:
    skipped = Symbol if intrinsic_of(instruction) else ()
    return tuple([x for x in instruction.operands if not isinstance(x, skipped)])


def _with_conversion(copy: Instruction, function: Function, classes: dict[str, str]) -> Instruction:
    names = [x.name for x in copy.registers()] if copy.opcode == "COPY" else []
    conditions = [function.types.get(x) for x in names[:2]] == ["s1", "s1"]
    has_bank = any(function.classes.get(x) != classes.get(x) for x in names)
    return replace(copy, opcode=CONVERSION) if conditions and has_bank else copy


def _rewritten(
    block: Block, following: Block | None, facts: Survey
) -> Iterator[tuple[Instruction, int]]:
    code = list(
        zip(block.instructions, block.lines or [block.line] * len(block.instructions), strict=True)
    )
    branch = next((x for x, _ in code if x.opcode == "G_BRCOND"), None)
    chain = _deciding(branch, facts) if branch else []
    for instruction, line in code:
        name = intrinsic_of(instruction) or instruction.opcode
        if instruction is branch and chain:
            yield from ((x, line) for x in _pseudo(block, following, chain, branch))
            return
        if name in _RENAMED:
            yield replace(instruction, opcode=_RENAMED[name], operands=_operands(instruction)), line
        elif instruction not in chain:
            yield instruction, line


def _deciding(branch: Instruction, facts: Survey) -> list[Instruction]:
    """The control-flow intrinsic that a branch depends on, last, and the negation between."""
    writer = facts.only_writer(next(branch.registers()))
    chain = [writer] if writer else []
    if writer and writer.opcode == "G_XOR":
        source, constant = map(facts.only_writer, list(writer.registers())[1:])
        negates = constant is not None and constant.operands[1:] in _TRUE
        chain = [writer, source] if source and negates else []
    return chain if chain and intrinsic_of(chain[-1]) in _BRANCHING else []


_TRUE = [(Symbol(f"i1 {text}"),) for text in ("true", "-1", "1")]


def _pseudo(
    block: Block, following: Block | None, chain: list[Instruction], branch: Instruction
) -> Iterator[Instruction]:
    """It jumps where the intrinsic's condition is false."""
    rest = block.instructions[block.instructions.index(branch) + 1 :]
    targets = [branch.operands[1], *(x.operands[0] for x in rest if x.opcode == "G_BR")]
    targets += [BlockRef(following.number)] if following and not rest else []
    if len(targets) != 2 or len(rest) > 1 or any(x not in block.instructions for x in chain):
        raise Undecided("a control-flow intrinsic is apart from its branch")
    taken, other = targets if len(chain) == 1 else targets[::-1]
    call = chain[-1]
    operands = (*_operands(call)[1:], other)
    yield replace(call, opcode=_BRANCHING[intrinsic_of(call)], operands=operands)
    yield replace(branch, opcode="S_BRANCH", operands=(taken,))
