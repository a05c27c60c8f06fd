"""From an encoded instruction back to the pseudo that LLVM would lower to it.

The tables hold LLVM's own map from pseudos to encodings. An opcode that is not in it, such as an
image or a dual instruction, stands for itself, as it does in MIR.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from verifier.asm.decode import McInst, McOperand
from verifier.mir.model import Imm, Instruction, Operand, Reg
from verifier.target import registers
from verifier.target.subtarget import Target
from verifier.target.tables import Opcode, OperandInfo

_ENCODED_REGISTER = re.compile(r"_(?:ci|vi|gfx9plus|gfxpre11|gfx11plus)(?=_|$)")
_LITERAL = re.compile(r"lit(?:64)?\((-?\w+)\)")
# Their bits are in the source modifiers too, and llc leaves them 0.
_IN_MODIFIERS = frozenset({"op_sel", "op_sel_hi", "neg_lo", "neg_hi"})
_MATRIX = re.compile("V_(?:WMMA|MFMA)")  # whose accumulator is encoded apart from the result
_PRESERVE = Imm(2)  # as `dst_unused`: the rest of the result's register is kept
_IMAGE_ATOMIC = re.compile(r"(IMAGE_ATOMIC_\w+?)(_V\d+_V\d+\w*)")
_OFFSET = re.compile(r"\boffset:(-?\w+)")


@lru_cache(maxsize=1 << 16)
def instruction_of(inst: McInst, target: Target) -> Instruction:
    """One that the tables do not describe gets no opcode, which matters only if it can run."""
    real = target.opcode(inst.opcode)
    understood = all(kind != "Expr" or _LITERAL.fullmatch(text) for kind, text in inst.operands)
    pseudos = _pseudos(real, target) if real else []
    if real is None or not understood or (listed := _listed(inst.operands, real, pseudos)) is None:
        return Instruction("", text=inst.text)
    if any(kind != "Reg" for kind, _ in listed[: real.defs]):  # a constant's code as the result
        return Instruction("", text=inst.text)
    if not _MATRIX.match(real.name):
        # A tied source has no bits of its own, and the disassembler may fill in a neighbour.
        listed = [
            listed[n if x.tied_to is None else x.tied_to] for n, x in enumerate(real.operands)
        ]
    values = [_operand(*pair, real, inst.text) for pair in zip(listed, real.operands, strict=True)]
    opcode, values = _as_selected(*_best(pseudos, real, values), target)
    explicit = [
        value._replace(is_def=n < opcode.defs) if isinstance(value, Reg) else value
        for n, value in enumerate(values)
    ]
    if "EXP" in opcode.flags:
        explicit = _with_unread_sources(opcode, explicit)
    if opcode.name.startswith("DS_GWS") and "data0" in opcode.index:
        explicit[0] = _as_wide_as(opcode.operands[0], explicit[0], target)
    # SIInstrInfo::fixImplicitOperands
    names = {"$vcc": "$vcc_lo"} if target.wave_size == 32 else {}
    implicit = [Reg(names.get(x, x), is_def=True, implicit=True) for x in opcode.implicit_defs]
    implicit += [Reg(names.get(x, x), implicit=True) for x in opcode.implicit_uses]
    if "dst_unused" in opcode.index and values[opcode.index["dst_unused"]] == _PRESERVE:
        implicit += [Reg(x.name, implicit=True, tied=0) for x in values[:1] if type(x) is Reg]
    return Instruction(opcode.name, (*explicit, *implicit), text=inst.text)


def _as_wide_as(info: OperandInfo, operand: Operand, target: Target) -> Operand:
    """From LLVM 22 a word that must lie in an even register is the first of an aligned pair."""
    wanted = target.register_class(info.register_class or "")
    found = registers.family(operand.name) if type(operand) is Reg else None
    if type(operand) is not Reg or found is None or wanted is None or wanted.bits != 64:
        return operand
    if len(registers.units(operand.name)) > 1:
        return operand
    return operand._replace(name=f"{operand.name}_{registers.bank(operand.name)}{found[1] + 1}")


def _with_unread_sources(export: Opcode, operands: list[Operand]) -> list[Operand]:
    """A source that is `off` is encoded as v0. A compressed export has two, with two bits each."""
    compressed, enabled = (operands[export.index[name]] for name in ("compr", "en"))
    width = 1 if compressed == Imm(0) else 2
    marked = list(operands)
    for n in range(4):
        at = export.index[f"src{n}"]
        read = type(enabled) is not Imm or enabled.value >> n * width & (1 << width) - 1
        if not read and type(source := operands[at]) is Reg:
            marked[at] = source._replace(undef=True)
    return marked


def literal_index(inst: McInst) -> int | None:
    """The operand whose literal could have been an inline constant, as a relocation's 0 could."""
    found = [n for n, (kind, _) in enumerate(inst.operands) if kind == "Expr"]
    return found[0] if len(found) == 1 else None


def _pseudos(real: Opcode, target: Target) -> list[Opcode]:
    """A few encodings are missing from the map, and are named after their pseudo as others are."""
    encoding = real.name.removesuffix("_format")
    names = target.tables.get(f"pseudos {encoding}") or [encoding.rpartition("_")[0]]
    return [x for x in map(target.opcode, names) if x and "Pseudo" in x.flags]


def _listed(
    operands: Sequence[McOperand], real: Opcode, pseudos: Sequence[Opcode]
) -> list[McOperand] | None:
    """The disassembler leaves out operands that repeat others, and on gfx90a adds one to DS."""
    wanted = real.operands
    if "DS" in real.flags and len(operands) == len(wanted) + 1:
        return list(operands[:-1])
    modifiers = {n for n, info in enumerate(wanted) if info.name in _IN_MODIFIERS}
    alike = [x.operands for x in (real, *pseudos[:1]) if len(x.operands) == len(wanted)]
    tied = {n: x.tied_to for each in alike for n, x in enumerate(each) if x.tied_to is not None}
    ties = set(tied)
    for missing in (set(), modifiers, ties, modifiers | ties):
        if len(operands) + len(missing) == len(wanted):
            listed = list(operands)
            for n in sorted(missing):
                listed.insert(n, listed[tied[n]] if n in tied else ("Imm", "0"))
            return listed
    return None


def _operand(operand: McOperand, info: OperandInfo, real: Opcode, printed: str) -> Operand:
    kind, text = operand
    if kind == "Reg":
        return Reg("$" + (_ENCODED_REGISTER.sub("", text).lower() or "noreg"))
    literal = _LITERAL.fullmatch(text)
    value = int(literal[1] if literal else text, 0)
    if info.name == "offset" and "FLAT" in real.flags and (offset := _OFFSET.search(printed)):
        return Imm(int(offset[1], 0))  # only the printer knows the width and sign of the field
    bits = _signed_bits(info, real)
    return Imm(value - (1 << bits) if bits and value >> bits - 1 == 1 else value)


def _signed_bits(info: OperandInfo, real: Opcode) -> int | None:
    """The width at which MIR holds a constant sign-extended."""
    if info.name == "simm16" and "SOPK" in real.flags and "_I32" in real.name:
        return 16
    is_source = info.type.startswith(("REG_IMM", "REG_INLINE", "KIMM"))
    return 32 if is_source and not info.type.endswith("64") else None


def _best(
    pseudos: Sequence[Opcode], real: Opcode, values: list[Operand]
) -> tuple[Opcode, list[Operand]]:
    """Pseudos that share an encoding differ only in what they ask of the register allocator."""

    def fit(entry: tuple[Opcode, list[Operand]]) -> tuple[int, int, int]:
        name = entry[0].name
        ties = sum(info.tied_to is not None for info in entry[0].operands)
        return ties, len(name) * real.name.startswith(f"{name}_"), -len(name)

    tried = [(opcode, _operands_for(opcode, real, values)) for opcode in pseudos]
    fitting = [(opcode, operands) for opcode, operands in tried if operands is not None]
    return max(fitting, key=fit, default=(real, values))


def _as_selected(
    opcode: Opcode, values: list[Operand], target: Target
) -> tuple[Opcode, list[Operand]]:
    """Where two opcodes have the same bytes, the one that says what this processor does."""
    name, index = opcode.name, opcode.index
    if "DS" in opcode.flags and "gds" in index:
        needs_m0 = target.generation < 9 or values[index["gds"]] != Imm(0)
        twin = target.opcode(name.replace("_gfx9", "") + ("" if needs_m0 else "_gfx9"))
        return twin or opcode, values
    if "SMRD" in opcode.flags and "_SGPR" in name:
        twin = target.opcode(name.replace("_SGPR_IMM", "_IMM").replace("_SGPR", "_IMM"))
        if twin and "soffset" in index and values[index["soffset"]] == Reg("$sgpr_null"):
            named = dict(zip((info.name for info in opcode.operands), values, strict=True))
            return twin, [named.get(info.name, Imm(0)) for info in twin.operands]
    if match := _IMAGE_ATOMIC.fullmatch(name):  # the lowest cache bit asks for the result
        twin, policy = target.opcode(f"{match[1]}_NORTN{match[2]}"), values[index["cpol"]]
        if twin and type(policy) is Imm and not policy.value & 1:
            return twin, values[opcode.defs :]
    return opcode, values


def _operands_for(opcode: Opcode, real: Opcode, values: Sequence[Operand]) -> list[Operand] | None:
    operands = list(values)
    names = [info.name for info in real.operands]
    # DPP pseudos lack the bit that fetches from inactive lanes, and stand for its being clear.
    if names[-1:] == ["fi"] and "fi" not in opcode.index and operands[-1] == Imm(0):
        del operands[-1], names[-1]
    if len(operands) != len(opcode.operands):
        return None
    for name, value, info in zip(names, operands, opcode.operands, strict=True):
        if name and info.name and name != info.name:
            return None
        if info.tied_to is not None and value != operands[info.tied_to]:
            return None
    return operands
