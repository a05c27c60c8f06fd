"""Which pseudocode describes which of LLVM's opcodes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module

from verifier.target.select import target_for
from verifier.target.subtarget import Target

# The newest processor of each manual, which has the most opcodes.
PROCESSORS = {"cdna": "gfx950", "rdna3": "gfx1151", "rdna4": "gfx1200"}

_ALU = re.compile("SOP[12CK]Op|VOP[123C](P|SD)?Op")
_ENCODING = re.compile(r"_(e32|e64|sdwa|dpp|t16|fake16|nosdst|term|opsel|pseudo|gfx\d+)(?=_|$)")
# Assembly names that LLVM's opcodes have not followed.
_RENAMED = {
    r"(AND|OR)N2": r"\1_NOT1",
    r"(AND|OR)N1": r"\1_NOT0",
    r"FF1_I32|FFBL": "CTZ_I32",
    r"FLBIT_I32_B|FFBH_U": "CLZ_I32_U",
    r"FLBIT_I32(?=$|_I64)|FFBH_I32": "CLS_I32",
    r"^(.)_ADDC_": r"\1_ADD_CO_CI_",
    r"^(.)_SUBB(REV)?_": r"\1_SUB\2_CO_CI_",
    r"^V_(ADDC|SUBB|SUBBREV)_": r"V_\1_CO_",
    r"^V_(ADD|SUB|SUBREV)_(?=[UI])": r"V_\1_NC_",
    r"^S_(ADDK?|SUB)_(?=.32)": r"S_\1_CO_",
    r"^S_(ADD|SUB)_(?=U64)": r"S_\1_NC_",
    r"_MAD_(?=.64)": "_MAD_CO_",
    r"((MIN|MAX|MED)+3?)_F": r"\1_NUM_F",
    "_TRU_": "_T_",
    "_FLR_": "_FLOOR_",
    "_RPI_": "_NEAREST_",
    "_PK(RTZ|NORM)_": r"_PK_\1_",
    "_LEGACY_F32": "_DX9_ZERO_F32",
    "_DOT2C_": "_DOT2ACC_",
}


@cache
def library(manual: str) -> dict[str, str]:
    texts = import_module(f"tinygrad.runtime.autogen.amd.{manual}.str_pcode").PCODE
    alu = (op for op in texts if _ALU.fullmatch(type(op).__name__))
    return {re.sub("_E(32|64)$", "", op.name): texts[op] for op in alu}


def target_of(manual: str, wave_size: int = 64) -> Target:
    mattr = None if manual == "cdna" else f"+wavefrontsize{wave_size}"
    return target_for(None, PROCESSORS[manual], mattr, 22)


def plain_name(opcode: str) -> str:
    return _ENCODING.sub("", opcode)


def assembly_name(opcode: str, manual: str) -> str | None:
    name = plain_name(opcode)
    names = [name, *(re.sub(old, new, name) for old, new in _RENAMED.items())]
    if manual == "cdna" and re.fullmatch(r"V_(MAD|FMA)_.16_e64", opcode):
        names.insert(0, name.replace("_", "_LEGACY_").replace("V_LEGACY", "V"))
    return next((x for x in names if x in library(manual)), None)


def described(manual: str) -> Iterator[tuple[str, str]]:
    """Each opcode that llc can emit and the manual describes, with its name there."""
    target = target_of(manual)
    for opcode in target.tables.names("opcode"):
        if opcode.startswith(("S_", "V_")) and (name := assembly_name(opcode, manual)):
            flags = target.opcode(opcode).flags
            if "Pseudo" in flags and (target.encodable(opcode) or opcode.endswith("_term")):
                yield opcode, name
