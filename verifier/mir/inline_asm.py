"""The flag operands of inline assembly, from the words that a dump prints in their place.

The numbers are those of `InlineAsm::Flag`: the kind in bits 0-2, the count of operands that follow
in bits 3-15, and with bit 31 the group that this one is tied to in bits 16-30. Those bits otherwise
number a register class, differently in each LLVM release, so a class given by name leaves them 0.
"""

from __future__ import annotations

import re

from verifier.errors import InputError
from verifier.mir.scan import shown

_EFFECTS = {
    "sideeffect": 1,
    "alignstack": 2,
    "attdialect": 0,
    "inteldialect": 4,
    "mayload": 8,
    "maystore": 16,
    "isconvergent": 32,
    "unwind": 64,
}
_KINDS = {"reguse": 1, "regdef": 2, "regdef-ec": 3, "clobber": 4, "imm": 5, "mem": 6, "func": 7}
_MEMORY_CONSTRAINTS = {"es": 1, "i": 2, "k": 3, "m": 4, "o": 5, "v": 6}
_GROUP = re.compile(
    r"(?:\$\d+:\[)?(reguse|regdef-ec|regdef|clobber|imm|mem|func)(?::([\w?]+))?"
    r"(?: tiedto:\$(\d{1,4}))?(?: foldable)?\]?"
)
_STRING = re.compile(r'\s*(&(?:"[^"]*"|[-\w$.]*))((?:\s*\[\w+\])+)\s*')


def numbered(texts: list[str]) -> list[str]:
    """The operand texts of an INLINEASM, with a number for each flag that is given in words."""
    if texts and (match := _STRING.fullmatch(texts[0])):
        string = '&""' if match[1] == "&" else match[1]
        texts = [string, _effects(re.findall(r"\w+", match[2])), *texts[1:]]
    elif len(texts) > 1 and texts[1].strip()[:1].isalpha():
        texts = [texts[0], _effects(texts[1].split()), *texts[2:]]
    result = list(texts)
    following: list[str] = []
    for index in range(len(texts) - 1, 1, -1):
        text = texts[index].strip()
        if match := _GROUP.fullmatch(text):
            result[index] = str(_flag(match, following[::-1]))
            following = []
        else:
            following.append(text)
    return result


def _effects(words: list[str]) -> str:
    for word in words:
        if word not in _EFFECTS:
            raise InputError(f"unknown inline assembly effect {shown(word)}")
    return str(sum(_EFFECTS[word] for word in set(words)))


def _flag(match: re.Match[str], following: list[str]) -> int:
    kind, detail, tied = match.groups()
    count = 0
    for text in following:
        # After the last group come its source location and the instruction's implicit operands.
        if text.startswith(("!", "<")) or (count and text.startswith("implicit")):
            break
        count += 1
    flag = _KINDS[kind] | count << 3
    if tied is not None:
        return flag | int(tied) << 16 | 1 << 31
    return flag | _MEMORY_CONSTRAINTS.get(detail, 0) << 16 if kind == "mem" else flag
