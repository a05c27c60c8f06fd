"""Memory instructions, through whole checks: each safe rewrite beside a broken twin."""

import pytest

from verifier.driver.checker import check_pair
from verifier.isa.memory.formats import Format, decode
from verifier.mir.reader import parse_text
from verifier.results import Options
from verifier.target.select import target_for

INPUTS = """\
bb.0:
  liveins: $vgpr0_vgpr1, $vgpr2, $vgpr3, $sgpr4_sgpr5, $sgpr6, $sgpr8_sgpr9_sgpr10_sgpr11, \
$sgpr12_sgpr13_sgpr14_sgpr15_sgpr16_sgpr17_sgpr18_sgpr19
"""
NAMES = {
    "PTR": "$vgpr0_vgpr1",
    "RSRC": "$sgpr8_sgpr9_sgpr10_sgpr11",
    "IMG": "$sgpr12_sgpr13_sgpr14_sgpr15_sgpr16_sgpr17_sgpr18_sgpr19",
    "!x": ", implicit $exec",
    "!m": ", implicit $m0",
}
ONE = "S_ENDPGM 0, implicit $vgpr4"
TWO = "S_ENDPGM 0, implicit $vgpr4_vgpr5"
END = "S_ENDPGM 0"
ATOMIC = ":: (load store monotonic (s32), addrspace 1)"
VOLATILE = ":: (volatile load (s32), addrspace 1)"


def verdict(mcpu, before, after):
    functions = []
    for code in (before, after):
        for short, full in NAMES.items():
            code = code.replace(short, full)
        lines = "".join(f"  {line.strip()}\n" for line in code.split(";"))
        functions += parse_text(INPUTS + lines)
    return check_pair(*functions, target_for(None, mcpu, None, 22), Options(timeout=60)).verdict


# The target, BEFORE, a safe AFTER, and the edit that breaks it.
REWRITES = {
    "a negative offset is written as 32 bits": (
        "gfx900",
        f"$vgpr4 = GLOBAL_LOAD_DWORD PTR, -16, 0!x; {ONE}",
        f"$vgpr4 = GLOBAL_LOAD_DWORD PTR, 4294967280, 0!x; {ONE}",
        ("4294967280", "4294967284"),
    ),
    "global loads merge": (
        "gfx900",
        f"$vgpr4 = GLOBAL_LOAD_DWORD PTR, 8, 0!x; $vgpr5 = GLOBAL_LOAD_DWORD PTR, 12, 0!x; {TWO}",
        f"$vgpr4_vgpr5 = GLOBAL_LOAD_DWORDX2 PTR, 8, 0!x; {TWO}",
        ("PTR, 8", "PTR, 12"),
    ),
    "global stores merge": (
        "gfx900",
        f"GLOBAL_STORE_DWORD PTR, $vgpr3, 0, 0!x; GLOBAL_STORE_DWORD PTR, $vgpr2, -4, 0!x; {END}",
        f"GLOBAL_STORE_DWORDX2 PTR, $vgpr2_vgpr3, -4, 0!x; {END}",
        ("-4", "0"),
    ),
    "a scalar base with no vector offset": (
        "gfx900",
        f"PTR = COPY $sgpr4_sgpr5; $vgpr4 = GLOBAL_LOAD_DWORD PTR, 16, 0!x; {ONE}",
        "$vgpr2 = V_MOV_B32_e32 0!x;"
        f"$vgpr4 = GLOBAL_LOAD_DWORD_SADDR $sgpr4_sgpr5, $vgpr2, 16, 0!x; {ONE}",
        ("e32 0", "e32 4"),
    ),
    "a signed byte": (
        "gfx900",
        f"$vgpr4 = GLOBAL_LOAD_UBYTE PTR, 1, 0!x; $vgpr4 = V_BFE_I32_e64 $vgpr4, 0, 8!x; {ONE}",
        f"$vgpr4 = GLOBAL_LOAD_SBYTE PTR, 1, 0!x; {ONE}",
        ("SBYTE", "UBYTE"),
    ),
    "a D16 load keeps the other half": (
        "gfx900",
        "$vgpr4 = GLOBAL_LOAD_USHORT PTR, 2, 0!x; $vgpr2 = V_AND_B32_e32 65535, $vgpr2!x;"
        f"$vgpr4 = V_LSHL_OR_B32_e64 $vgpr4, 16, $vgpr2!x; {ONE}",
        f"$vgpr4 = COPY $vgpr2; $vgpr4 = GLOBAL_LOAD_SHORT_D16_HI PTR, 2, 0, $vgpr4!x; {ONE}",
        ("D16_HI", "D16"),
    ),
    "a store of the high half": (
        "gfx900",
        f"$vgpr4 = V_LSHRREV_B32_e32 16, $vgpr2!x; GLOBAL_STORE_SHORT PTR, $vgpr4, 0, 0!x; {END}",
        f"GLOBAL_STORE_SHORT_D16_HI PTR, $vgpr2, 0, 0!x; {END}",
        ("_D16_HI", ""),
    ),
    "a true16 store": (
        "gfx1100",
        f"GLOBAL_STORE_SHORT_t16 PTR, $vgpr2_hi16, 0, 0!x; {END}",
        f"GLOBAL_STORE_SHORT_D16_HI PTR, $vgpr2, 0, 0!x; {END}",
        ("_D16_HI", ""),
    ),
    "scalar loads merge": (
        "gfx900",
        "$sgpr20 = S_LOAD_DWORD_SGPR_IMM $sgpr4_sgpr5, $sgpr6, 4, 0;"
        "$sgpr21 = S_LOAD_DWORD_SGPR_IMM $sgpr4_sgpr5, $sgpr6, 8, 0;"
        f"{END}, implicit $sgpr20_sgpr21",
        "$sgpr20_sgpr21 = S_LOAD_DWORDX2_SGPR_IMM $sgpr4_sgpr5, $sgpr6, 4, 0;"
        f"{END}, implicit $sgpr20_sgpr21",
        ("SGPR_IMM $sgpr4_sgpr5, $sgpr6", "IMM $sgpr4_sgpr5"),
    ),
    "scalar buffer loads merge": (
        "gfx900",
        "$sgpr20 = S_BUFFER_LOAD_DWORD_IMM RSRC, 0, 0;"
        "$sgpr21 = S_BUFFER_LOAD_DWORD_IMM RSRC, 4, 0;"
        f"{END}, implicit $sgpr20_sgpr21",
        f"$sgpr20_sgpr21 = S_BUFFER_LOAD_DWORDX2_IMM RSRC, 0, 0; {END}, implicit $sgpr20_sgpr21",
        ("RSRC, 0", "RSRC, 4"),
    ),
    "buffer loads merge": (
        "gfx900",
        "$vgpr4 = BUFFER_LOAD_DWORD_OFFEN $vgpr2, RSRC, $sgpr6, 4, 0, 0!x;"
        f"$vgpr5 = BUFFER_LOAD_DWORD_OFFEN $vgpr2, RSRC, $sgpr6, 8, 0, 0!x; {TWO}",
        f"$vgpr4_vgpr5 = BUFFER_LOAD_DWORDX2_OFFEN $vgpr2, RSRC, $sgpr6, 4, 0, 0!x; {TWO}",
        ("$sgpr6", "0"),
    ),
    "a typed load takes its first components": (
        "gfx1030",
        f"$vgpr4_vgpr5 = TBUFFER_LOAD_FORMAT_XY_IDXEN $vgpr2, RSRC, 0, 4, 64, 0, 0!x; {ONE}",
        f"$vgpr4 = TBUFFER_LOAD_FORMAT_X_IDXEN $vgpr2, RSRC, 0, 4, 64, 0, 0!x; {ONE}",
        ("0, 4, 64", "0, 8, 64"),
    ),
    "paired LDS offsets count elements": (
        "gfx900",
        "$vgpr4 = DS_READ_B32_gfx9 $vgpr2, 8, 0!x; $vgpr5 = DS_READ_B32_gfx9 $vgpr2, 40, 0!x;"
        f"{TWO}",
        f"$vgpr4_vgpr5 = DS_READ2_B32_gfx9 $vgpr2, 2, 10, 0!x; {TWO}",
        ("2, 10", "8, 40"),
    ),
    "ST64 offsets count 64 elements": (
        "gfx900",
        "DS_WRITE_B32_gfx9 $vgpr2, $vgpr0, 256, 0!x; DS_WRITE_B32_gfx9 $vgpr2, $vgpr1, 768, 0!x;"
        f"{END}",
        f"DS_WRITE2ST64_B32_gfx9 $vgpr2, $vgpr0, $vgpr1, 1, 3, 0!x; {END}",
        ("ST64", ""),
    ),
    "M0 bounds LDS on gfx8": (
        "gfx803",
        f"$m0 = S_MOV_B32 -1; DS_WRITE_B32 $vgpr2, $vgpr3, 16, 0!m!x; {END}",
        f"$sgpr20 = S_MOV_B32 -1; $m0 = COPY $sgpr20; DS_WRITE_B32 $vgpr2, $vgpr3, 16, 0!m!x;{END}",
        ("-1", "8"),
    ),
    "an unused atomic result": (
        "gfx900",
        f"$vgpr4 = GLOBAL_ATOMIC_ADD_RTN PTR, $vgpr2, 4, 1!x {ATOMIC}; {END}",
        f"GLOBAL_ATOMIC_ADD PTR, $vgpr2, 4, 0!x {ATOMIC}; {END}",
        ("ADD", "SUB"),
    ),
    "an offset folds into an atomic": (
        "gfx900",
        "$vgpr0 = V_ADD_CO_U32_e32 8, $vgpr0, implicit-def $vcc!x;"
        "$vgpr1, $vcc = V_ADDC_U32_e64 0, $vgpr1, $vcc, 0!x;"
        f"GLOBAL_ATOMIC_ADD PTR, $vgpr2, 4, 0!x {ATOMIC}; {END}",
        f"GLOBAL_ATOMIC_ADD PTR, $vgpr2, 12, 0!x {ATOMIC}; {END}",
        ("12", "4"),
    ),
    "a volatile load stays, with any cache policy": (
        "gfx900",
        f"$vgpr4 = GLOBAL_LOAD_DWORD PTR, 0, 0!x {VOLATILE}; {END}",
        f"$vgpr5 = GLOBAL_LOAD_DWORD PTR, 0, 1!x {VOLATILE}; {END}",
        (f"$vgpr5 = GLOBAL_LOAD_DWORD PTR, 0, 1!x {VOLATILE};", ""),
    ),
}

# As above, but the broken twin differs in something that has no concrete meaning.
OPAQUE = {
    "image channels merge": (
        "gfx1030",
        "$vgpr4 = IMAGE_LOAD_V1_V1_gfx10 $vgpr2, IMG, 2, 0, -1, 0, 0, 0, 0, 0, 0!x;"
        f"$vgpr5 = IMAGE_LOAD_V1_V1_gfx10 $vgpr2, IMG, 8, 0, -1, 0, 0, 0, 0, 0, 0!x; {TWO}",
        f"$vgpr4_vgpr5 = IMAGE_LOAD_V2_V1_gfx10 $vgpr2, IMG, 10, 0, -1, 0, 0, 0, 0, 0, 0!x; {TWO}",
        ("IMG, 10", "IMG, 6"),
    ),
    "an NSA address becomes a tuple": (
        "gfx1030",
        "$vgpr4 = IMAGE_LOAD_V1_V2_nsa_gfx10 $vgpr2, $vgpr3, IMG, 1, 1, -1, 0, 0, 0, 0, 0, 0!x;"
        f"{ONE}",
        f"$vgpr4 = IMAGE_LOAD_V1_V2_gfx10 $vgpr2_vgpr3, IMG, 1, 1, -1, 0, 0, 0, 0, 0, 0!x; {ONE}",
        ("$vgpr2_vgpr3", "PTR"),
    ),
    "a typed load keeps its number format": (
        "gfx900",
        f"$vgpr4_vgpr5 = TBUFFER_LOAD_FORMAT_XY_OFFSET RSRC, 0, 4, 5, 0, 0!x; {ONE}",
        f"$vgpr4 = TBUFFER_LOAD_FORMAT_X_OFFSET RSRC, 0, 4, 5, 0, 0!x; {ONE}",
        ("4, 5,", "4, 21,"),
    ),
    "a buffer's size counts": (
        "gfx900",
        "$sgpr10 = S_MOV_B32 64; $vgpr4 = BUFFER_LOAD_DWORD_OFFEN $vgpr2, RSRC, 0, 0, 0, 0!x;"
        f"{ONE}",
        "$sgpr10 = S_MOVK_I32 64; $vgpr4 = BUFFER_LOAD_DWORD_OFFEN $vgpr2, RSRC, 0, 0, 0, 0!x;"
        f"{ONE}",
        ("64", "32"),
    ),
}


@pytest.mark.parametrize("name", REWRITES)
def test_a_safe_rewrite_is_proved_and_its_twin_refuted(name):
    mcpu, before, after, edit = REWRITES[name]
    assert verdict(mcpu, before, after) == "proved"
    assert verdict(mcpu, before, after.replace(*edit).strip()) == "refuted"


@pytest.mark.parametrize("name", OPAQUE)
def test_an_opaque_twin_is_not_proved(name):
    mcpu, before, after, edit = OPAQUE[name]
    assert verdict(mcpu, before, after) == "proved"
    assert verdict(mcpu, before, after.replace(*edit)) in ("unknown", "refuted")


def test_swizzled_accesses_do_not_merge():
    before = (
        "$vgpr4 = BUFFER_LOAD_DWORD_OFFSET RSRC, 0, 4, 0, 1!x;"
        f"$vgpr5 = BUFFER_LOAD_DWORD_OFFSET RSRC, 0, 8, 0, 1!x; {TWO}"
    )
    after = f"$vgpr4_vgpr5 = BUFFER_LOAD_DWORDX2_OFFSET RSRC, 0, 4, 0, 1!x; {TWO}"
    assert verdict("gfx900", before, after) == "unknown"


def test_a_read_does_not_pass_a_load_into_lds():
    fill = "$m0 = S_MOV_B32 0; GLOBAL_LOAD_LDS_DWORD PTR, 0, 0!m!x"
    read = "$vgpr2 = V_MOV_B32_e32 0!x; $vgpr4 = DS_READ_B32_gfx9 $vgpr2, 8, 0!x"
    assert verdict("gfx90a", f"{fill}; {read}; {ONE}", f"{read}; {fill}; {ONE}") != "proved"


# The numbers are llvm-mc's encodings of these formats.
@pytest.mark.parametrize(
    ("value", "generation", "expected"),
    [
        (116, 9, Format(1, 32, "float")),
        (69, 9, Format(2, 16, "uint")),
        (6, 9, None),
        (77, 10, Format(4, 32, "float")),
        (56, 10, Format(4, 8, "unorm")),
        (36, 10, None),
        (63, 11, Format(4, 32, "float")),
        (57, 12, Format(4, 16, "float")),
    ],
)
def test_buffer_formats(value, generation, expected):
    assert decode(value, generation) == expected
