"""The values that an instruction's immediate fields can hold.

LLVM's tables give no widths, so these are from the manuals, and bench/encodability.py holds them to
the assembler. MIR keeps a constant sign-extended from its own type, so a field that is not an
address offset may be written as a negative number too.
"""

from __future__ import annotations

import re
from collections.abc import Container

from verifier.target.subtarget import Target
from verifier.target.tables import Opcode

_BITS = {
    "abid": 4, "attr": 6, "attrchan": 2, "bank_mask": 4, "bitop3": 8, "blgp": 3, "bound_ctrl": 1,
    "byte_sel": 2, "cbsz": 3, "clamp": 1, "dmask": 4, "en": 4, "format": 7, "high": 1,
    "offset0": 8, "offset1": 8, "omod": 2, "row_mask": 4, "scale_sel": 4, "tgt": 6, "waitexp": 3,
    "waitvdst": 4, "waitvsrc": 1, "index_key_8bit": 2, "index_key_16bit": 1, "index_key_32bit": 1,
}  # fmt: skip
# The format of a matrix must be one whose elements fill the opcode's register tuple.
_MATRIX_FORMATS = re.compile(r"F8F6F4_(f\d)_(f\d)")
_FORMATS = {"f8": range(2), "f6": range(2, 4), "f4": range(4, 5)}
_FLAT_BITS = {9: 13, 10: 12, 11: 13}  # with the sign
_GFX12_BITS = 24
# The bits of `cpol`, from SIDefines.h. gfx1250 adds `nv` and `scale_offset`.
_GLC, _SLC, _DLC, _SCC = 1, 2, 4, 16
_HINT, _SCOPE, _GFX1250 = 7, 3 << 3, 1 << 5 | 1 << 11


def field_range(target: Target, opcode: Opcode, name: str | None) -> Container[int] | None:
    """None where no limit is known."""
    if name == "cpol":
        return _cache_policies(target, opcode)
    if name == "offset":
        return _offsets(target, opcode)
    if name == "simm16":
        return range(16) if opcode.name == "S_SET_GPR_IDX_MODE" else _either(16)
    if name == "sdata":
        return _either(5 if "PREFETCH" in opcode.name else 7)
    if name == "src0" and opcode.name.startswith("S_") and "BARRIER" in opcode.name:
        return range(-16, 65)  # an inline constant
    if name == "gds" and (target.generation >= 12 or target.has("gfx90a-insts")):
        return range(1)
    if name in ("cbsz", "blgp") and (formats := _MATRIX_FORMATS.search(opcode.name)):
        return _FORMATS[formats[1 + (name == "blgp")]]
    if opcode.name.startswith("V_DIV_SCALE") and (name or "").endswith("_modifiers"):
        return range(2)  # its carry takes the place of the bits for `abs`
    return _either(_BITS[name]) if name in _BITS else None


def _cache_policies(target: Target, opcode: Opcode) -> frozenset[int]:
    """The encoder drops a bit that the processor lacks, or puts it in another field."""
    scalar, generation = "SMRD" in opcode.flags, target.generation
    if generation >= 12:
        bits = _SCOPE | _HINT >> scalar | _GFX1250 * target.has("gfx1250-insts")
    else:
        vector = _SLC | _SCC * target.has("gfx90a-insts")
        bits = _GLC | _DLC * (generation >= 10) | vector * (not scalar)
    return frozenset(value for value in range(bits + 1) if not value & ~bits)


def _offsets(target: Target, opcode: Opcode) -> range | None:
    flags, generation = opcode.flags, target.generation
    if "DS" in flags:
        return _either(16)
    if "MUBUF" in flags or "MTBUF" in flags:
        return range(1 << (_GFX12_BITS - 1 if generation >= 12 else 12))
    if "FLAT" in flags:
        if generation == 8:
            return range(1)
        offsets = _signed(_FLAT_BITS.get(generation, _GFX12_BITS))
        return offsets if generation >= 12 or opcode.name[:5] != "FLAT_" else range(offsets.stop)
    if "SMRD" in flags:
        offsets = _signed(_GFX12_BITS if generation >= 12 else 21)
        return range(offsets.stop) if generation == 8 or "BUFFER" in opcode.name else offsets
    return None


def _signed(bits: int) -> range:
    return range(-(1 << bits - 1), 1 << bits - 1)


def _either(bits: int) -> range:
    return range(-(1 << bits - 1), 1 << bits)
