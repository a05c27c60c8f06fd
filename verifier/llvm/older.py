"""IR that LLVM 22 wrote, in the spelling that older releases read too."""

from __future__ import annotations

import re

SINCE = 22

_NEW_ATTRIBUTE = re.compile(r"(?m)^(attributes #.*?) nocreateundeforpoison\b")
_NEW_MEMORY = re.compile(r", target_mem\d: \w+(?=[,)])")
_LIFETIME = re.compile(r"(?m)^(declare )?(.*@llvm\.lifetime\.(?:start|end)[.\w]*\()(?=ptr)")


def respelled(ir: str) -> str:
    """Without the attributes that are new, and with lifetime markers that give a size."""
    ir = _NEW_MEMORY.sub("", _NEW_ATTRIBUTE.sub(r"\1", ir))
    return _LIFETIME.sub(lambda x: f"{x[0]}i64 {'immarg' if x[1] else '-1'}, ", ir)
