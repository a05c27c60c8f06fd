"""What an edit of assembly must preserve.

Unlike MIR, assembly does not say who reads which register or which accesses are shared. As it is
read, a function shows the least that any caller can see. `showing_most` makes it show the most:

- A call reads and writes every register that either version names, as a callee may under
  interprocedural allocation.
- A return shows the registers that may hold results, those that the C convention of any release
  saves, and the inactive lanes of every vector register. Any other way out shows every register.
- An access is volatile if it is atomic, has cache bits, stores to LDS, through which the lanes of
  a wave may talk without a barrier, or may reach a stack whose layout is not known.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from verifier.asm import blocks
from verifier.asm.facts import INDEXED, facts_of
from verifier.mir.model import Block, Function, Imm, Instruction, MemOperand, Reg, RegMask, Symbol
from verifier.target import abi, registers
from verifier.target.subtarget import Target

ANY_INPUT = "every register may hold any value at entry, and any two pointers may overlap"
_PLAIN = "an access without cache bits is not atomic, and lanes talk only through LDS or atomics"
_SYMBOLS = "the code and data that it names are the same in both files"
_CALLEES = "a callee neither reads nor writes the inactive lanes"
_C_RESULTS = frozenset(f"$vgpr{number}" for number in range(32))
_FIRST_SAVED_SGPR = 30
_ENCODED_IN_MIR = re.compile("V_DUAL_|IMAGE_")  # the opcodes that llc selects without a pseudo
_VOLATILE = (MemOperand(load=True, store=True, flags=frozenset({"volatile"})),)


def unreadable(before: Function, after: Function) -> str | None:
    """Why the two cannot be compared at all."""
    if before.form != after.form:
        return "one version is assembly and the other is MIR; give both in one form"
    old, new = (function.ir.attributes if function.ir else {} for function in (before, after))
    if any(old.get(key) != new.get(key) for key in ("target-cpu", "target-features")):
        return "the versions are for different processors, wave sizes or modes"
    causes = {"BEFORE": facts_of(before).undecided, "AFTER": facts_of(after).undecided}
    return next((f"in {side}, {cause}" for side, cause in causes.items() if cause), None)


def beyond_the_model(before: Function, after: Function, target: Target) -> Iterator[str]:
    """Why neither a proof nor a counterexample would count."""
    old, new = facts_of(before).descriptor, facts_of(after).descriptor
    if old and new:
        ours, theirs = old.settings(target), new.settings(target)
        yield from (f"the kernel descriptors differ in {x}" for x in ours if ours[x] != theirs[x])
        if not old.rounds_as_usual:
            yield "the kernel descriptor sets a rounding mode, which is not modelled"
        if old.preload and not _same_preloading(before, after):
            yield "the code that stands in for preloaded arguments differs"
    elif old or new:
        yield "only one version has a kernel descriptor"
    for block in (*before.blocks, *after.blocks):
        for instruction in block.instructions:
            if cause := _not_modelled(instruction, block, target):
                yield f"`{instruction.text}` {cause}"


def doubt_of_proof(before: Function, after: Function, target: Target) -> str | None:
    """Cache bits are all that an access keeps of its ordering and scope."""
    old, new = (
        [bits for x in function.instructions() if (bits := _cache_bits(x, target))]
        for function in (before, after)
    )
    if old != new:
        return "cache bits changed, and assembly does not say what ordering or scope they serve"
    return None


def doubt_of_refutation(before: Function, after: Function, target: Target) -> str | None:
    """Why a wave that tells the versions apart may be one that nobody can run or see."""
    opcodes = _opcodes(before, after)
    if not opcodes.isdisjoint((blocks.CALL, blocks.TAIL_CALL)):
        return "assembly does not say what a callee reads and writes"
    if _has_scratch_descriptor(before, after, target) and any(
        re.match("BUFFER_(LOAD|STORE)", name) for name in opcodes
    ):
        return "assembly does not say which buffer accesses go to scratch"
    if not abi.is_entry(before) and any(name.startswith("SCRATCH_") for name in opcodes):
        return "assembly does not say which part of the stack is the function's own"
    return None


def what_is_not_said(before: Function) -> str:
    """Why a difference that only `showing_most` shows may not count."""
    if facts_of(before).results is None and any(map(blocks.returns, before.blocks)):
        return "assembly does not say which registers are results; name them with --results"
    return "assembly does not say which registers and accesses other code can see"


def assumptions(before: Function, after: Function, target: Target) -> Iterator[str]:
    """What a proof of the forms that show the most still rests on."""
    opcodes, results = _opcodes(before, after), facts_of(before).results
    both = [*before.instructions(), *after.instructions()]
    if results is not None and any(map(blocks.returns, before.blocks)):
        yield f"the results are in {', '.join(results) or 'no register'}"
    if blocks.RETURN in opcodes:
        where = ", with results in v0 to v31 at most" if results is None else ""
        yield f"its callers rely only on the C calling convention{where}"
    if blocks.CALL in opcodes:
        yield _CALLEES
    if any(_accesses(instruction, target) for instruction in both):
        yield _PLAIN
    if any(map(_names_symbol, both)):
        yield _SYMBOLS


def showing_most(before: Function, after: Function, target: Target) -> tuple[Function, Function]:
    names = {x.name for f in (before, after) for each in f.instructions() for x in each.registers()}
    units = {unit for name in names for unit in registers.units(name)}
    special = ("$vcc_", "$m0", "$scc", "$flat_scr_")
    stack = ("BUFFER_",) * _has_scratch_descriptor(before, after, target)
    linked = not _opcodes(before, after).isdisjoint((blocks.CALL, blocks.END, *blocks.LEAVES))
    if linked or any(map(blocks.falls_off, (*before.blocks, *after.blocks))):
        stack += ("SCRATCH_",)
    named = sorted(x for x in units if registers.family(x) or x.startswith(special))
    exposure = _Exposure(target, named, facts_of(before).results is not None, stack)
    return exposure.function(before), exposure.function(after)


@dataclass(frozen=True, slots=True)
class _Exposure:
    """Shows a register by an `S_NOP` that keeps it alive."""

    target: Target
    named: list[str]  # the units that either version names, of those that hold a value
    results_given: bool
    stack: tuple[str, ...]  # how the opcodes start that may reach a stack which others see

    def function(self, function: Function) -> Function:
        made = []
        for block in function.blocks:
            rows = list(zip(block.instructions, block.lines, strict=True))
            rows += [(blocks.end_with(()), block.line)] * blocks.falls_off(block)
            rows = [(new, line) for old, line in rows for new in self._in_place_of(old)]
            instructions, lines = [row[0] for row in rows], [row[1] for row in rows]
            made.append(replace(block, instructions=instructions, lines=lines))
        return replace(function, blocks=made)

    def _in_place_of(self, instruction: Instruction) -> list[Instruction]:
        name, text = instruction.opcode, instruction.text
        if name == blocks.CALL:
            return self._call(instruction)
        if name == blocks.RETURN:
            seen = list(filter(self._is_owed, self.named))
        elif name == blocks.TAIL_CALL or (name == blocks.END and not self.results_given):
            seen = self.named
        elif self._is_shared(instruction):
            return [replace(instruction, memory=_VOLATILE)]
        else:
            return [instruction]
        return [*_keeping(seen, text), *self._inactive_lanes(text), instruction]

    def _call(self, call: Instruction) -> list[Instruction]:
        link = {unit for x in call.registers() if x.is_def for unit in registers.units(x.name)}
        shared = [unit for unit in self.named if unit not in link]
        operands = [operand for operand in call.operands if type(operand) is not RegMask]
        operands += [Reg(unit, is_def=True, implicit=True) for unit in shared]
        seen = [unit for unit in shared if unit != "$scc"]
        return [*_keeping(seen, call.text), replace(call, operands=tuple(operands))]

    def _is_owed(self, unit: str) -> bool:
        """Which SGPRs from s30 on are saved depends on the release. Scratch has registers too."""
        kind, number = registers.family(unit) or ("", 0)
        if kind == "sgpr*1":
            return number >= _FIRST_SAVED_SGPR or (number < 4 and not self.target.flat_scratch)
        if unit.startswith(("$flat_scr", "$ttmp")) or unit in self.target.callee_saved("ccc"):
            return True
        return unit in _C_RESULTS and not self.results_given

    def _is_shared(self, instruction: Instruction) -> bool:
        opcode = self.target.opcode(instruction.opcode)
        if opcode is None or not _accesses(instruction, self.target):
            return False
        if "MayStore" in opcode.flags and not opcode.flags.isdisjoint(("MayLoad", "DS")):
            return True
        return opcode.name.startswith(self.stack) or bool(_cache_bits(instruction, self.target))

    def _inactive_lanes(self, text: str) -> list[Instruction]:
        size = self.target.wave_size
        mask = Reg("$exec" if size == 64 else "$exec_lo")
        operands = (mask._replace(is_def=True), mask, Reg("$scc", is_def=True, implicit=True))
        flip = Instruction(f"S_NOT_B{size}", operands, text=text)
        kept = _keeping([unit for unit in self.named if registers.bank(unit) != "sgpr"], text)
        return [flip, *kept, flip] if kept else []


def _keeping(units: list[str], text: str) -> list[Instruction]:
    uses = [Reg(unit, implicit=True) for unit in units]
    return [Instruction("S_NOP", (Imm(0), *uses), text=text)] if units else []


def _same_preloading(before: Function, after: Function) -> bool:
    """Then a run from the second entry is the rest of a run from the first."""
    old, new = ([x.text for x in f.blocks[0].instructions[:-1]] for f in (before, after))
    leads = (f.blocks[0].successors == [facts_of(f).preloaded_entry] for f in (before, after))
    return old == new and all(leads)


def _not_modelled(instruction: Instruction, block: Block, target: Target) -> str | None:
    name = instruction.opcode
    opcode = target.opcode(name)
    if INDEXED.match(name):
        return "reaches registers that it does not name"
    if name.startswith("IMAGE_") and target.generation < 10:
        return "does not encode how many registers its address has"
    if name == "S_SETPC_B64":
        return "is a long branch, which is not modelled"
    if name == "S_GETPC_B64" and not _starts_an_address(instruction, block):
        return "gives an address that depends on where it stands"
    if opcode and "Pseudo" not in opcode.flags and not _ENCODED_IN_MIR.match(name):
        return "has no form in MIR, and is not modelled"
    if opcode and "_I64" in name:
        for operand, info in zip(instruction.operands, opcode.operands, strict=False):
            if type(operand) is Imm and operand.value >> 31 == 1 and info.type.endswith("INT64"):
                return "has a literal that may or may not be sign-extended"
    return None


def _starts_an_address(counter: Instruction, block: Block) -> bool:
    """Does each use of this instruction in the block lead straight to the addition of a symbol?"""
    between = ("S_SEXT_I32_I16", "S_DELAY_ALU", "S_WAITCNT_DEPCTR", "S_NOP")
    code = [x for x in block.instructions if x.opcode not in between]
    low = registers.units(next(counter.registers()).name)[0]
    return all(
        following.opcode == "S_ADD_U32"
        and _names_symbol(following)
        and following.operands[1] == Reg(low)
        for instruction, following in zip(code, [*code[1:], counter], strict=True)
        if instruction is counter
    )


def _names_symbol(instruction: Instruction) -> bool:
    return any(type(operand) is Symbol for operand in instruction.operands)


def _opcodes(before: Function, after: Function) -> set[str]:
    return {x.opcode for function in (before, after) for x in function.instructions()}


def _has_scratch_descriptor(before: Function, after: Function, target: Target) -> bool:
    """May some buffer be scratch, which interleaves the bytes of the lanes?"""
    descriptors = [(facts_of(x).descriptor, abi.is_entry(x)) for x in (before, after)]
    return not target.flat_scratch and any(
        kernel.has_scratch if kernel else not entry for kernel, entry in descriptors
    )


def _accesses(instruction: Instruction, target: Target) -> bool:
    opcode = target.opcode(instruction.opcode)
    moves = opcode is not None and not opcode.flags.isdisjoint({"MayLoad", "MayStore"})
    return moves and any(not x.implicit for x in instruction.registers())


def _cache_bits(instruction: Instruction, target: Target) -> int:
    opcode = target.opcode(instruction.opcode)
    bits = instruction.operands[opcode.index["cpol"]] if opcode and "cpol" in opcode.index else None
    return bits.value if type(bits) is Imm else 0
