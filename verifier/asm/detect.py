"""Tells assembly from MIR, without importing its reader."""

from __future__ import annotations

import re
from pathlib import PurePath

ELF_MAGIC = b"\x7fELF"
BUNDLE_MAGICS = (b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB")
LISTING_START = '{"kind": "waveproof assembly"'

_SUFFIXES = frozenset({".s", ".asm", ".amdgcn", ".o", ".co", ".hsaco"})
_DIRECTIVE = re.compile(rb"^[ \t]*(?:\.amdgcn_target|\.text|s_endpgm|s_setpc_b64)\b", re.M)
_MIR = re.compile(rb"^[ \t]*(?:body:|bb\.\d+\S*:|# Machine code for function)", re.M)


def is_assembly(data: bytes, file: str) -> bool:
    if data.startswith((ELF_MAGIC, *BUNDLE_MAGICS)):
        return True
    if _MIR.search(data):
        return False
    return PurePath(file).suffix.lower() in _SUFFIXES or _DIRECTIVE.search(data) is not None
