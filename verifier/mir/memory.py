"""The memory operands that follow `::`, from text and back."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import lru_cache

from verifier.errors import InputError
from verifier.mir.model import MemOperand
from verifier.mir.scan import NUMBER, outline, shown, split_commas

# Our printer leaves out what llc would refuse, and keeps the whole operand in a comment.
FULL_FORM = " /* in full: "

_ORDERING = "unordered|monotonic|acquire|release|acq_rel|seq_cst"
_ACCESS = re.compile(
    r'(?P<flags>(?:(?:volatile|non-temporal|dereferenceable|invariant|"[^"]*")\s+)*)'
    r"(?P<load>load\s+)?(?P<store>store\s+)?"
    r'(?:syncscope\("(?P<scope>[^"]*)"\)\s+)?'
    rf"(?:(?P<ordering>{_ORDERING})\s+(?:(?P<failure>{_ORDERING})\s+)?)?"
    rf"(?:\((?P<type>[^()]*)\)|(?P<bytes>{NUMBER})|unknown-size)"
    r"(?:\s+(?:from|into|on)\s+(?P<base>\S.*))?"
)
_OFFSET = re.compile(rf"\s([-+])\s*({NUMBER})$")
_TYPE = re.compile(rf"(?:<({NUMBER}) x )?([spif]|bf)({NUMBER})>?")
_FRAME = re.compile(rf"(%(?:fixed-)?stack\.{NUMBER})(?:\..*)?")
_SETTING = re.compile(rf"(align|basealign|addrspace)\s+({NUMBER})|!([\w.]+)\s+(\S.*)")
_WORD_FLAGS = ("volatile", "non-temporal", "dereferenceable", "invariant")
_POINTER_BITS = {2: 32, 3: 32, 5: 32, 6: 32, 7: 160, 8: 128, 9: 192}


@lru_cache(maxsize=1 << 14)
def parse_memory(text: str) -> tuple[MemOperand, ...]:
    """Everything after `::`, to the end of the line."""
    parts = [part.strip() for part in split_commas(text, outline(text))]
    return tuple(_operand(part) for part in parts)


def _operand(text: str) -> MemOperand:
    if text.endswith(") */") and FULL_FORM in text:
        return replace(_operand(text[:-3].rpartition(FULL_FORM)[2]), text=text)
    inner = text[1:-1] if text[:1] == "(" and text[-1:] == ")" else ""
    first, *rest = split_commas(inner, outline(inner))
    match = _ACCESS.fullmatch(first.strip())
    if match is None or not (match["load"] or match["store"]):
        raise InputError(f"cannot read the memory operand {shown(text)}")
    numbers, metadata = _settings(rest)
    base, offset = _address(match["base"])
    size = int(match["bytes"]) if match["bytes"] else _size(match["type"])
    return MemOperand(
        load=bool(match["load"]),
        store=bool(match["store"]),
        size=size,
        address_space=numbers.get("addrspace", _constant_space(base)),
        base=base,
        offset=offset,
        align=_alignment(numbers, size, offset),
        flags=frozenset(flag.strip('"') for flag in match["flags"].split()),
        ordering=match["ordering"],
        scope=match["scope"],
        metadata=metadata,
        text=text,
        failure_ordering=match["failure"],
    )


def _settings(parts: list[str]) -> tuple[dict[str, int], tuple[tuple[str, str], ...]]:
    numbers, metadata = {}, []
    for part in parts:
        match = _SETTING.fullmatch(part.strip())
        if match is None:
            raise InputError(f"cannot read {shown(part)} in a memory operand")
        if match[1]:
            numbers[match[1]] = int(match[2])
        else:
            metadata.append((match[3], match[4]))
    return numbers, tuple(metadata)


def _address(text: str | None) -> tuple[str | None, int]:
    if text is None:
        return None, 0
    offset = 0
    if match := _OFFSET.search(text):
        text, offset = text[: match.start()].rstrip(), int(match[1] + match[2])
    if match := _FRAME.fullmatch(text):
        text = match[1]
    return None if text == "unknown-address" else text, offset


def _constant_space(base: str | None) -> int:
    match = re.match(rf"`ptr addrspace\(({NUMBER})\)", base or "")
    return int(match[1]) if match else 0


def _size(low_level_type: str | None) -> int | None:
    if low_level_type is None or "vscale" in low_level_type:
        return None
    match = _TYPE.fullmatch(low_level_type.strip())
    if match is None:
        raise InputError(f"cannot read the type {shown(low_level_type)} of a memory operand")
    bits = _POINTER_BITS.get(int(match[3]), 64) if match[2] == "p" else int(match[3])
    return (int(match[1] or 1) * bits + 7) // 8


def _alignment(numbers: dict[str, int], size: int | None, offset: int) -> int | None:
    """Left out, it is the size rounded up to a power of two. The offset can only lower it."""
    align = numbers.get("align") or numbers.get("basealign")
    if align is None and size:
        align = 1 << (size - 1).bit_length()
    return min(align, offset & -offset) if align and offset else align


def format_memory(operand: MemOperand) -> str:
    """The operand's own text while that still describes it, since it has more detail."""
    if operand.text and parse_memory(operand.text) == (operand,):
        text = operand.text
        # The debug form does not quote the IR name of a stack object, and llc does not need it.
        return re.sub(r"(%stack\.\d+)\.[^,)]*?( [-+] \d+)?(?=[,)])", r"\1\2", text, count=1)
    words = [flag for flag in _WORD_FLAGS if flag in operand.flags]
    words += [f'"{flag}"' for flag in sorted(operand.flags.difference(_WORD_FLAGS))]
    words += ["load"] * operand.load + ["store"] * operand.store
    if operand.scope is not None:
        words.append(f'syncscope("{operand.scope}")')
    words += filter(None, (operand.ordering, operand.failure_ordering))
    words.append("unknown-size" if operand.size is None else f"(s{operand.size * 8})")
    if operand.base or operand.offset:
        words.append("on" if operand.load and operand.store else "from" if operand.load else "into")
        words.append((operand.base or "unknown-address") + format_offset(operand.offset))
    parts = [" ".join(words)]
    if operand.align and operand.align != operand.size:
        parts.append(f"align {operand.align}")
    parts += [f"!{kind} {node}" for kind, node in operand.metadata]
    if operand.address_space:
        parts.append(f"addrspace {operand.address_space}")
    return "(" + ", ".join(parts) + ")"


def format_offset(offset: int) -> str:
    return f" {'-' if offset < 0 else '+'} {abs(offset)}" if offset else ""
