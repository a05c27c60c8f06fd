"""The text of one operand."""

from __future__ import annotations

import re
from functools import lru_cache

from verifier.errors import InputError
from verifier.mir.model import (
    BlockRef,
    FrameIndex,
    Imm,
    Operand,
    Reg,
    RegMask,
    SubRegIndex,
    Symbol,
)
from verifier.mir.scan import NUMBER, outline, shown

# A virtual register and the class, bank or `_` that the text gives it.
Annotation = tuple[str, str]

# llc insists on `$vcc` where an opcode implies it, and narrows it for wave32 after reading.
WAVE32_VCC = "$vcc /* $vcc_lo */"

TYPE = r"[spif]\d+|bf16|<[^<>]*>"  # of a generic register

_REGISTER = re.compile(
    r"((?:[a-z-]+\s+)*)([%$][-\w$]+|_)(?:\.(\w+))?(?:\s*:\s*(\w+))?"
    rf"\s*(?:\(tied-def\s+({NUMBER})\))?(?:\((?:{TYPE})\))?",
    re.ASCII,
)
_REGISTER_FLAGS = {
    "def": ("is_def",),
    "implicit": ("implicit",),
    "implicit-def": ("implicit", "is_def"),
    "undef": ("undef",),
    "killed": ("killed",),
    "dead": ("dead",),
    "early-clobber": ("early_clobber",),
    "renamable": ("renamable",),
    "internal": ("internal",),
    "debug-use": ("debug",),
}
_INTEGER = re.compile(rf"-?(?:{NUMBER}|0[xX][0-9a-fA-F]{{1,16}})")
_NUMBERED = re.compile(rf"%(bb|stack|fixed-stack)\.({NUMBER})(?:\..*)?")
_RESERVED = frozenset(
    ("%bb", "%stack", "%fixed-stack", "%subreg", "%const", "%jump-table", "%ir", "%ir-block")
)
_NAMED_MASK = re.compile(r"(?:csr|amdgpu)_\w+")
_LISTED_MASK = re.compile(rf"<regmask((?: \$\w+)*)(?: and ({NUMBER}) more\.\.\.| \.\.\.)?>")
_CONSTANT = re.compile(r"(?:half|bfloat|float|double|(?:ppc_)?fp128|x86_fp80|[isp]\d+)\s+[-+\w.]+")
_SYMBOL = re.compile(
    r"[@&](?:[-\w$.]+|_+)|!.+|<.*>(?: = .*)?|%(?:const|jump-table)\.\d+|%ir(?:-block)?\..+"
    r"|(?:blockaddress|intrinsic|intpred|floatpred|shufflemask|target-index|liveout|lanemask"
    r"|dbg-instr-ref)\s*_+|_+(?: = .*)?|distinct !.+"
)
_OFFSET = re.compile(rf"([-+])\s+({NUMBER})$|(?<=\s)([-+])({NUMBER})$")
_TARGET_FLAGS = re.compile(r"target-flags\(([^()]*)\)\s*")
_COMMENT = re.compile(r'("[^"]*")|/\*.*?\*/')


@lru_cache(maxsize=1 << 16)
def parse_use(text: str) -> tuple[Operand, Annotation | None]:
    """An operand to the right of the opcode."""
    text = text.strip()
    if "/*" in text:
        # Our printer keeps a cut mask, which llc cannot read, in a comment beside a named one.
        if cut := re.fullmatch(r"\w+ /\* (<regmask.*>) \*/", text):
            return _listed_mask(cut[1]), None
        text = text.replace(WAVE32_VCC, "$vcc_lo")
        text = _COMMENT.sub(lambda match: match[1] or "", text).strip()
    if register := _register(text, False):
        return register
    return _other(text), None


@lru_cache(maxsize=1 << 16)
def parse_def(text: str) -> tuple[Operand, Annotation | None]:
    """An operand to the left of `=`."""
    if register := _register(text.strip(), True):
        return register
    raise InputError(f"expected a register before '=', found {shown(text)}")


@lru_cache(maxsize=1024)
def _flag_values(words: str, is_def: bool) -> tuple[bool, ...]:
    fields = {"is_def"} if is_def else set()
    for word in words.split():
        if word not in _REGISTER_FLAGS:
            raise InputError(f"unknown register flag {shown(word)}")
        fields.update(_REGISTER_FLAGS[word])
    return tuple(field in fields for field in Reg._fields[2:-1])


def _register(text: str, is_def: bool) -> tuple[Reg, Annotation | None] | None:
    match = _REGISTER.fullmatch(text)
    if match is None:
        return None
    words, name, sub, register_class, tied = match.groups()
    if sub and name in _RESERVED:
        return None
    if name[0] != "%":
        name = "$noreg" if name == "_" else name.lower()
        if register_class:
            raise InputError(f"the physical register {name} cannot have a register class")
    flags = _flag_values(words, is_def)
    register = Reg._make((name, sub, *flags, None if tied is None else int(tied)))
    return register, (name, register_class.lower()) if register_class else None


def _other(text: str) -> Operand:
    if not text:
        raise InputError("an operand is missing after a comma")
    if _INTEGER.fullmatch(text):
        return _immediate(text)
    if match := _NUMBERED.fullmatch(text):
        number = int(match[2])
        return BlockRef(number) if match[1] == "bb" else FrameIndex(f"%{match[1]}.{number}")
    if match := re.fullmatch(r"%subreg\.(\w+)", text):
        return SubRegIndex(match[1])
    if _NAMED_MASK.fullmatch(text):
        return RegMask(text)
    if text.startswith("<regmask"):
        return _listed_mask(text)
    if match := re.fullmatch(r"CustomRegMask\(([$\w,\s]*)\)", text):
        return RegMask(None, tuple(match[1].replace(",", " ").split()))
    return Symbol(text) if _CONSTANT.fullmatch(text) else _symbol(text)


def _immediate(text: str) -> Imm:
    value = int(text, 16 if "x" in text.lower() else 10)
    if not -(1 << 63) <= value < 1 << 64:
        raise InputError(f"the immediate {text} does not fit in 64 bits")
    return Imm(value - (1 << 64) if value >> 63 == 1 else value)


def _listed_mask(text: str) -> RegMask:
    match = _LISTED_MASK.fullmatch(text)
    if match is None:
        raise InputError(f"cannot read the register mask {shown(text)}")
    return RegMask(None, tuple(match[1].split()), int(match[2] or 0))


def _symbol(whole: str) -> Symbol:
    text, flags, offset = whole, "", 0
    if match := _TARGET_FLAGS.match(text):
        text, flags = text[match.end() :], match[1]
    if match := _OFFSET.search(text):
        text, offset = text[: match.start()].rstrip(), int("".join(match.groups("")))
    flagged = flags and (_INTEGER.fullmatch(text) or _NUMBERED.fullmatch(text))
    if text == "_" or not (flagged or _SYMBOL.fullmatch(outline(text))):
        raise InputError(f"cannot read the operand {shown(whole)}")
    return Symbol(text, flags, offset)
