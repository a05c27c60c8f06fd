"""One instruction of any opcode, with whatever operands a pattern leaves open drawn at random.

The tables say which class and type each operand has, so that nothing here names an opcode's layout.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

from verifier.hunt import constants, opcodes
from verifier.hunt.builder import FunctionBuilder, Value, bank_of
from verifier.target.tables import Opcode, OperandInfo, RegisterClass

Given = Value | int | str

_SOURCES = ("src0", "src1", "src2")
_NEG, _ABS, _HIGH, _PACKED_DEFAULT = 1, 2, 4, 8
_DPP_ROWS = (0x101, 0x103, 0x111, 0x112, 0x118, 0x121, 0x128, 0x140, 0x141)


def choose(b: FunctionBuilder, names: str, encoding: str = "_e64") -> str:
    found = opcodes.available(names, b.target, encoding)
    b.require(found)
    return b.one(*found)


def op(
    b: FunctionBuilder,
    name: str,
    named: Mapping[str, Given] | None = None,
    *,
    feed: Value | None = None,
    into: Value | None = None,
    flags: str = "",
    tail: str = "",
    plain: bool = False,
    **given: Given,
) -> Value:
    """Gives the first result, or else SCC or VCC. Operands go by LLVM's names, in `named` or as
    keywords. `feed` goes to some source that can take it, `tail` follows the operands, and `plain`
    leaves modifiers off."""
    opcode = b.target.opcode(name)
    b.require(opcode and b.target.encodable(name) is not False)
    assert opcode is not None
    operands = _OperandDraw(b, opcode, plain or b.chance(0.45))
    given |= named or {}
    if feed is not None:
        given = operands.fed(feed, given)
    uses = operands.uses(given)
    for register in opcode.implicit_uses:
        ensure(b, register)
    defs = operands.defs(into, uses)
    implicit = [f"implicit-def {_spelt(b, x)}" for x in opcode.implicit_defs]
    implicit += [f"implicit {_spelt(b, x)}" for x in opcode.implicit_uses]
    early = ["early-clobber " * info.early_clobber for info in opcode.operands]
    left = ", ".join(mark + value.text for mark, value in zip(early, defs, strict=False))
    flags += " nofpexcept" * ("$mode" in opcode.implicit_uses)
    right = ", ".join([*map(str, uses.values()), *implicit])
    b.line(f"{left}{' =' * bool(defs)} {flags} {name} {right}{tail}".strip())
    b.defined.update(opcode.implicit_defs)
    if b.selected and not name.startswith("S_CMP"):
        b.defined.discard("$scc")
    for value in reversed(defs):
        b.made(value)
    if len(defs) > 1:
        b.read(defs[1])  # only its active lanes mean something, so it is never observed whole
        if not plain and b.chance(0.3):
            op(b, "V_CNDMASK_B32_e64", src0=0, src1=1, src2=defs[1], plain=True)
    if not defs and "$vcc" in opcode.implicit_defs:
        return b.made(b.vcc) if b.physical else b.copy(b.vcc)
    return defs[0] if defs else Value("$scc", "sgpr", 1)


def _spelt(b: FunctionBuilder, register: str) -> str:
    return b.vcc.text if register == "$vcc" else register


def ensure(b: FunctionBuilder, register: str) -> None:
    """Gives SCC, VCC or M0 a value, if it has none."""
    if register in b.defined:
        return
    if register == "$scc":
        op(b, choose(b, opcodes.SCALAR_COMPARE))
    elif register == "$vcc" and b.physical:
        op(b, "V_CMP_LT_U32_e32")
    elif register == "$vcc":
        b.line(f"{b.vcc} = COPY {b.read(mask(b))}")
    elif register == "$m0":
        b.line("$m0 = S_MOV_B32 -1")
    b.defined.add(register)


def mask(b: FunctionBuilder) -> Value:
    if any(value.mask for value in b.values) and b.chance(0.5):
        return b.pick("sgpr", b.wave, mask=True)
    return op(b, choose(b, "V_CMP_LT_U32 V_CMP_NE_U32 V_CMP_GT_I32"))


def fit(b: FunctionBuilder, value: Value, wanted: RegisterClass) -> Value:
    """The value in a register that the class has."""
    own = b.target.register_class(value.kind)
    if wanted.includes(own) if own else wanted.contains(value.text) or not wanted.allocatable:
        return value
    bank = value.bank if value.bank in wanted.banks else bank_of(wanted.banks)
    b.require(bank != "sgpr" or value.bank == "sgpr")
    return b.copy(value, bank, _class_within(b, wanted, bank, value.bits))


def _class_within(b: FunctionBuilder, wanted: RegisterClass, bank: str, bits: int) -> str:
    scalar = [f"sreg_{bits}_xm0_xexec", f"sreg_{bits}_xexec", f"sgpr_{bits}"] * (bank == "sgpr")
    for name in (b.kind(bank, bits), *scalar):
        if (kind := b.target.register_class(name)) and wanted.includes(kind):
            return name
    return wanted.name


class _OperandDraw:
    def __init__(self, b: FunctionBuilder, opcode: Opcode, plain: bool) -> None:
        self.b, self.opcode, self.plain = b, opcode, plain
        self.vector = "VALU" in opcode.flags
        target = b.target
        narrow = target.generation < 10 or re.match(r"V_\w+REV_[BI]64", opcode.name)
        self.bus = (1 if narrow else 2) - ("$vcc" in opcode.implicit_uses) if self.vector else 9
        if "SDWA" in opcode.flags and target.generation < 9:
            self.bus = 0
        self.literal = not (self.vector and target.generation < 10 and "_e32" not in opcode.name)
        self.literal &= not any(info.type.startswith("KIMM") for info in opcode.operands)

    def _class(self, info: OperandInfo) -> RegisterClass | None:
        return self.b.target.register_class(info.register_class or "")

    def _is_mask(self, info: OperandInfo) -> bool:
        kind = self._class(info)
        scalar = kind is not None and kind.banks == {"sgpr"}
        return (
            self.vector
            and scalar
            and info.name in ("sdst", "src2")
            and "LANE" not in self.opcode.name
        )

    def fed(self, value: Value, given: dict[str, Given]) -> dict[str, Given]:
        b = self.b
        slots = [
            (info.name, kind.bits)
            for info in self.opcode.operands[self.opcode.defs :]
            if info.name in _SOURCES and info.name not in given and (kind := self._class(info))
            if kind.bits <= value.bits and not self._is_mask(info)
            if self.vector or value.bank == "sgpr"
        ]
        exact = [slot for slot in slots if slot[1] == value.bits]
        b.require(slots)
        chosen = [b.one(*(exact or slots)) for _ in range(1 + b.chance(0.12))]
        b.read(value)
        parts = {str(n): value if bits == value.bits else b.part(value, bits) for n, bits in chosen}
        return given | parts

    def uses(self, given: dict[str, Given]) -> dict[int, Given]:
        infos = list(enumerate(self.opcode.operands))[self.opcode.defs :]
        # Masks and given operands have the first claim on the constant bus.
        order = sorted(infos, key=lambda x: (not self._is_mask(x[1]), x[1].name not in given))
        found = {index: self._use(info, given.get(info.name or "")) for index, info in order}
        return dict(sorted(found.items()))

    def _use(self, info: OperandInfo, given: Given | None) -> Given:
        b, kind = self.b, self._class(info)
        if kind is None:
            return self._immediate(info) if given is None else given
        if given is None:
            given = mask(b) if self._is_mask(info) else self._source(info, kind)
        if not isinstance(given, Value):
            if not (isinstance(given, int) and -16 <= given <= 64):
                self.literal, self.bus = False, self.bus - (given not in _INLINE_FLOATS)
            return given
        if given.bank == "sgpr" and "vgpr" in kind.banks and (self.bus <= 0 or self._dpp()):
            given = b.copy(given, "vgpr")
        given = fit(b, given, kind)
        self.bus -= given.bank == "sgpr"
        return b.read(given)

    def _dpp(self) -> bool:
        return "DPP" in self.opcode.flags

    def _source(self, info: OperandInfo, kind: RegisterClass) -> Given:
        b = self.b
        constant = info.type.startswith(("REG_IMM", "REG_INLINE")) and b.chance(0.2)
        if constant and b.selected and not self.vector and kind.bits == 32:
            return op(b, "S_MOV_B32", src0=constants.word(b.random))
        if constant and not self._dpp():
            free = info.type.startswith("REG_IMM") and self.literal and self.bus > 0
            if free and info.type.endswith(("_INT32", "_FP32")) and b.chance(0.5):
                return constants.word(b.random)
            if "SDWA" not in self.opcode.flags:
                return constants.inline(b.random, int(info.type[-2:]), "_FP" in info.type)
        bank = bank_of(kind.banks)
        if "sgpr" in kind.banks and self.bus > 0 and kind.bits > 16 and b.chance(0.2):
            bank = "sgpr"
        return b.pick(bank, kind.bits)

    def _immediate(self, info: OperandInfo) -> int:
        b, name, flags = self.b, info.name or "", self.opcode.flags
        if name.endswith("_modifiers"):
            return self._modifiers(name.removesuffix("_modifiers"))
        if name.endswith("_sel") and name != "op_sel":
            return b.one(6, 6, 6, 5, 4, b.random.randrange(6))
        if name == "clamp":
            clamps = flags & {"FPClamp", "IntClamp", "ClampLo"} and "VOPC" not in flags
            return int(bool(clamps) and not self.plain and b.chance(0.2))
        if name == "omod":
            return b.one(1, 2, 3) if "FPClamp" in flags and not self.plain and b.chance(0.1) else 0
        if name == "dpp_ctrl":
            shared = (0x151, 0x163) if b.target.generation >= 10 else (0x130, 0x138, 0x13C)
            return b.one(b.random.randrange(256), b.one(*_DPP_ROWS, *shared))
        if name in ("row_mask", "bank_mask"):
            return 15 if b.chance(0.75) else b.random.randrange(1, 15)
        if info.type.startswith("KIMM"):
            return constants.word(b.random) if info.type == "KIMM32" else b.random.getrandbits(15)
        return b.one(0, 1) if name in ("bound_ctrl", "dst_unused") else 0

    def _modifiers(self, source: str) -> int:
        b, flags = self.b, self.opcode.flags
        kind = self.opcode.operands[self.opcode.index[source]]
        floating = "FP" in kind.type or "_F" in self.opcode.name.rpartition("CVT")[0]
        if "VOP3P" in flags and "MIX" not in self.opcode.name:
            swizzle = _PACKED_DEFAULT if self.plain or b.chance(0.5) else b.one(0, 4, 12)
            return swizzle | (b.one(0, 0, 1, 2, 3) if floating and not self.plain else 0)
        if self.plain or b.chance(0.5) or "LANE" in self.opcode.name:
            return 0
        if "MIX" in self.opcode.name:
            return b.one(0, 8, 12) | b.one(0, _NEG, _ABS)
        if floating or self.opcode.name == "V_CNDMASK_B32_e64":
            return b.one(_NEG, _ABS, _NEG | _ABS)
        if "SDWA" in flags and "CNDMASK" not in self.opcode.name:
            return 16 if b.target.llvm >= 21 else 1
        return _HIGH if "VOP3_OPSEL" in flags and "_t16" not in self.opcode.name else 0

    def defs(self, into: Value | None, uses: dict[int, Given]) -> list[Value]:
        b, found = self.b, []
        tied = {
            x.tied_to: uses[n] for n, x in enumerate(self.opcode.operands) if x.tied_to is not None
        }
        for index, info in enumerate(self.opcode.operands[: self.opcode.defs]):
            kind = self._class(info)
            assert kind is not None
            is_mask, bank = self._is_mask(info), bank_of(kind.banks)
            bits = b.wave if is_mask else kind.bits
            if into is not None and index == 0:
                found.append(into)
            elif b.physical and isinstance(same := tied.get(index), Value):
                found.append(same)
            else:
                name = "" if is_mask else _class_within(b, kind, bank, bits)
                found.append(b.fresh(bank, bits, name, is_mask))
        return found


_INLINE_FLOATS = frozenset(
    form
    for bits in (16, 32, 64)
    for value in (0.5, 1.0, 2.0, 4.0, -0.5, -1.0, -2.0, -4.0)
    for form in (
        constants.float_bits(value, bits),
        constants.signed(constants.float_bits(value, bits), bits),
    )
)
