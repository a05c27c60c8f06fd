"""Instructions of every opcode, with operands at and just past the limits that encodings have.

The draws know nothing of the rules: each field gets the values on both sides of many powers of two.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from verifier.target.subtarget import Target
from verifier.target.tables import Opcode, OperandInfo

_ENCODED = frozenset(
    [
        "SOP1",
        "SOP2",
        "SOPC",
        "SOPK",
        "SOPP",
        "SMRD",
        "VOP1",
        "VOP2",
        "VOPC",
        "VOP3",
        "VOP3P",
        "SDWA",
        "DPP",
        "MUBUF",
        "MTBUF",
        "FLAT",
        "DS",
        "EXP",
        "VINTERP",
        "LDSDIR",
    ]
)
_CONTROL = frozenset({"Branch", "Terminator", "Call", "Return"})
_DEFAULTS = {"dpp_ctrl": 0x151, "row_mask": 15, "bank_mask": 15, "en": 15}
_DEFAULTS |= dict.fromkeys(("dst_sel", "src0_sel", "src1_sel"), 6)
# Fields whose bits are flags or copies, and no number with a limit.
_NOT_NUMBERS = re.compile(r"src\d_modifiers|op_sel\w*|neg_\w+|cpol|swz|fi|vm|compr|imm\w*")
_OFFSET_BITS = (11, 12, 13, 15, 16, 20, 21, 23, 24)
_DPP_CONTROLS = (0, 0xFF, 0x100, 0x101, 0x12F, 0x130, 0x140, 0x142, 0x144, 0x15F, 0x16F, 0x170)
_LITERALS = ("4660", "22136")
# 1.0 as a half, and twice in a word. Whether these are inline depends on the operand's type.
_HALVES = ("15360", "1006648320")
_SOURCES = re.compile(r"src[012][XY]?|soffset")


class Draw(NamedTuple):
    opcode: Opcode
    operands: tuple[str, ...]
    what: str = ""  # how it differs from the opcode's plain instruction
    field: tuple[str, int] | None = None  # the immediate that must survive a round trip

    @property
    def text(self) -> str:
        opcode = self.opcode
        uses = [*self.operands[opcode.defs :], *(f"implicit-def {x}" for x in opcode.implicit_defs)]
        uses += [f"implicit {x}" for x in opcode.implicit_uses]
        results = ", ".join(self.operands[: opcode.defs])
        return f"{results}{' = ' * bool(results)}{opcode.name} {', '.join(uses)}"


def opcodes_of(target: Target) -> list[Opcode]:
    """All that LLVM's map gives an encoding, but for control flow and images."""
    family = "gfx1250" if target.has("gfx1250-insts") else f"gfx{target.generation}"
    found = []
    for name in target.tables.names("opcode"):
        dual = name.startswith("V_DUAL_") and name.endswith(family)
        opcode = target.opcode(name) if dual or target.encodable(name) else None
        if opcode and (dual or (opcode.flags & _ENCODED and not opcode.flags & _CONTROL)):
            found.append(opcode)
    return found


def plain(opcode: Opcode, target: Target) -> Draw | None:
    """With registers that lie apart, in other banks for the halves of a dual instruction."""
    operands: list[str] = []
    start = 8
    for n, info in enumerate(opcode.operands):
        if (tied := _tie(info, n)) is not None:
            operands.append(operands[tied])
        elif info.register_class is None:
            packed = "VOP3P" in opcode.flags and "_PK_" in opcode.name and info.type == "INPUT_MODS"
            default = 8 if packed else _DEFAULTS.get(info.name or "", 0)
            default += info.name == "cpol" and "IsAtomicRet" in opcode.flags
            operands.append("4660" if info.type.startswith("KIMM") else str(default))
        else:
            second = "_DUAL_" in opcode.name and (n == 1 or n >= opcode.index["src0Y"])
            name = _register(info, target, start + 3 * second) or _register(info, target, start + 2)
            if name is None:
                return None
            operands.append(name)
            start += -(-max(name.count("gpr"), 4) // 4) * 4 + 4 * second
    return Draw(opcode, tuple(operands))


def _tie(info: OperandInfo, n: int) -> int | None:
    """The accumulator of a dual instruction is its result, whether or not LLVM ties them."""
    tied = {"src2X": 0, "src2Y": 1}.get(info.name or "", info.tied_to)
    return tied if tied is not None and tied < n else None


def _register(info: OperandInfo, target: Target, start: int, bank: str = "") -> str | None:
    wanted = target.register_class(info.register_class or "")
    if wanted is None:
        return None
    for prefix in (bank,) if bank else ("vgpr", "agpr", "sgpr"):
        first = start % 80 // 4 * 4 if prefix == "sgpr" else start
        name = "$" + "_".join(f"{prefix}{first + n}" for n in range(max(wanted.bits // 32, 1)))
        for spelled in (name, f"{name}_lo16"):
            if wanted.contains(spelled):
                return spelled
    return None


def variations(base: Draw, target: Target, random: Random) -> Iterator[Draw]:
    def with_(changes: dict[int, str], what: str, field: tuple[str, int] | None = None) -> Draw:
        operands = [changes.get(n, old) for n, old in enumerate(base.operands)]
        for n, info in enumerate(base.opcode.operands):
            if (tied := _tie(info, n)) is not None:
                operands[n] = operands[tied]
        return Draw(base.opcode, tuple(operands), what, field)

    def named_changes(chosen: dict[int, str | None]) -> Draw:
        changes = {n: text for n, text in chosen.items() if text}
        return with_(changes, " ".join(f"{infos[n][1].name}={x}" for n, x in changes.items()))

    infos = list(enumerate(base.opcode.operands))
    for n, info in infos:
        if info.name and info.register_class is None and not _NOT_NUMBERS.fullmatch(info.name):
            for value in _values(info.name, random):
                yield with_({n: str(value)}, f"{info.name}={value}", (info.name, value))
    if "cpol" in base.opcode.index and "ATOMIC" in base.opcode.name:
        n = base.opcode.index["cpol"]
        yield with_({n: str(int(base.operands[n]) ^ 1)}, "the other return bit")
    sources = [(n, x) for n, x in infos if _SOURCES.fullmatch(x.name or "") and _tie(x, n) is None]
    for _ in range(4 * len(sources)):
        chosen = {n: _source(x, n, target, random) for n, x in sources if x.register_class}
        if any(chosen.values()):
            yield named_changes(chosen)
    for _ in range(8 * ("_DUAL_" in base.opcode.name)):
        named = {n: _register(x, target, random.randrange(8), "vgpr") for n, x in infos}
        yield named_changes(named)


def _values(name: str, random: Random) -> list[int]:
    if name == "dpp_ctrl":
        return random.sample(_DPP_CONTROLS, 3)
    if name in ("offset", "simm16"):
        limits = [1 << bits for bits in random.sample(_OFFSET_BITS, 3)]
        return [-1, *(x for limit in limits for x in (limit - 1, limit, -limit, -limit - 1))]
    if name == "gds":
        return [1]
    limit = 1 << random.randrange(1, 9)
    return [limit - 1, limit]


def _source(info: OperandInfo, n: int, target: Target, random: Random) -> str | None:
    scalar = _register(info, target, random.choice((4, 4 * n + 8)), "sgpr")
    halves = _HALVES[: 1 + ("V2" in info.type)] if info.type.endswith("16") else ()
    literal = random.choice(_LITERALS + halves)
    return random.choice(
        (None, None, scalar, scalar, "64", f"{int(literal) << 32 * ('FP64' in info.type)}")
    )
