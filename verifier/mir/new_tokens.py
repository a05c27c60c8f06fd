"""Instructions of an LLVM newer than any that we know, with tokens that we cannot read.

Such a token may change anything about its instruction. So it moves into the opcode's name, which no
table has then: the instruction is kept as it stands, and what lies around it can still be proved.
"""

from __future__ import annotations

import hashlib
import re

from verifier.errors import InputError
from verifier.mir.memory import parse_memory
from verifier.mir.operands import parse_use
from verifier.mir.scan import outline, split_commas
from verifier.mir.syntax import FLAGS, NOTES

_PARTS = re.compile(r"((?:[^=]*=)?\s*)((?:[a-z][a-z\d-]*\s+)*)([A-Z]\w*)(.*?)(::.*)?", re.ASCII)
# The blocks of a function are linked by these names.
_CONTROL = re.compile(r"BRANCH|ENDPGM|RETURN|CALL|SETPC|SWAPPC|PHI|BUNDLE|_term")


def without_new_tokens(text: str) -> str | None:
    """The line as we can read it. None if it has no new token, or one that we cannot set aside."""
    shape = outline(text)
    found = _PARTS.fullmatch(shape)
    if found is None or _CONTROL.search(found[3]) or "%bb." in found[4]:
        return None
    defs, flags, opcode, rest, memory = (text[slice(*found.span(n))] for n in range(1, 6))
    new = [flag for flag in flags.split() if flag not in FLAGS]
    kept = [flag for flag in flags.split() if flag in FLAGS]
    operands = split_commas(rest, found[4]) if rest.strip() else []
    for index, operand in enumerate(operands):
        if not operand.lstrip().startswith(NOTES) and not _is_readable(operand, False):
            if re.search(r"[%$]", operand):  # a register might be read or written there
                return None
            new.append(f"{operand.strip()} at {index}")
            operands[index] = " 0"
    if memory and not _is_readable(memory[2:], True):
        new.append(f"memory {memory}")
        memory = ""
    name = f"WITH_{'_'.join(map(_label, new))}_{opcode}"
    return f"{defs}{' '.join([*kept, name])}{','.join(operands)} {memory}".strip() if new else None


def _is_readable(text: str, is_memory: bool) -> bool:
    try:
        parse_memory(text) if is_memory else parse_use(text)
    except InputError:
        return False
    return True


def _label(token: str) -> str:
    """Letters alone stand for themselves. Of anything else, a digest tells two tokens apart."""
    if re.fullmatch(r"[a-z]+", token):
        return token
    word = re.sub(r"[^a-z]", "", token.partition(" ")[0].partition("(")[0])[:20]
    return word + hashlib.sha256(token.encode(errors="replace")).hexdigest()[:12]
