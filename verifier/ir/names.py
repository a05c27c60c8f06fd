"""Names as LLVM prints them."""

from __future__ import annotations

import re

_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|\\)")


def unquote(name: str) -> str:
    """The name that LLVM writes as `"a\\20b"`, or unquoted."""
    if not name.startswith('"'):
        return name
    data = _ESCAPE.sub(
        lambda match: b"\\" if match[1] == b"\\" else bytes([int(match[1], 16)]),
        name[1:-1].encode(errors="replace"),
    )
    return data.decode(errors="replace")
