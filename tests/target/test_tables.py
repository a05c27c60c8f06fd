"""The built-in tables and the file format."""

import gzip
import re

import pytest

from verifier.errors import InputError
from verifier.mir.model import RegMask
from verifier.target import registers
from verifier.target.select import target_for
from verifier.target.tables import VERSIONS, Tables, encode

every_version = pytest.mark.parametrize("llvm", VERSIONS)


def target(mcpu="gfx900", llvm=22, mattr=None):
    return target_for(None, mcpu, mattr, llvm)


def span(prefix, *ranges):
    return {f"${prefix}{n}" for first, last in ranges for n in range(first, last + 1)}


@pytest.mark.parametrize(
    ("name", "units", "half", "bank"),
    [
        ("$vgpr9_vgpr10", ("$vgpr9", "$vgpr10"), None, "vgpr"),
        ("$agpr3", ("$agpr3",), None, "agpr"),
        ("$vgpr0_hi16", ("$vgpr0",), 1, "vgpr"),
        ("$vcc_hi_lo16", ("$vcc_hi",), 0, "sgpr"),
        ("$vcc", ("$vcc_lo", "$vcc_hi"), None, "sgpr"),
        ("$flat_scr", ("$flat_scr_lo", "$flat_scr_hi"), None, "sgpr"),
        ("$ttmp4_ttmp5", ("$ttmp4", "$ttmp5"), None, "sgpr"),
        ("$sgpr_null", ("$sgpr_null",), None, "sgpr"),
        ("$src_shared_base", ("$src_shared_base",), None, "sgpr"),
    ],
)
def test_register_names(name, units, half, bank):
    assert (registers.units(name), registers.half(name), registers.bank(name)) == (
        units,
        half,
        bank,
    )


@every_version
@pytest.mark.parametrize(
    ("name", "operands", "flags"),
    [
        ("V_SUB_U32_e64", "vdst src0 src1 clamp", "VALU VOP3 IntClamp"),
        ("V_MUL_F32_e32", "vdst src0 src1", "VALU VOP2 Commutable"),
        ("S_CBRANCH_SCC1", "simm16", "SALU SOPP Branch Terminator"),
        ("S_CMPK_LT_U32", "sdst simm16", "SALU SOPK"),
        ("DS_READ2_B64_gfx9", "vdst addr offset0 offset1 gds", "DS MayLoad"),
        ("SCRATCH_STORE_BYTE_SADDR", "vdata saddr offset cpol", "FLAT FlatScratch MayStore"),
        ("GLOBAL_ATOMIC_OR_RTN", "vdst vaddr vdata offset cpol", "FlatGlobal IsAtomicRet"),
        ("V_READFIRSTLANE_B32", "vdst src0", "VALU Convergent"),
    ],
)
def test_opcodes_that_are_not_landmarks(llvm, name, operands, flags):
    opcode = target(llvm=llvm).opcode(name)
    if name == "V_READFIRSTLANE_B32" and not opcode.index:  # older releases leave it unnamed
        operands = "None None"
    assert [str(operand.name) for operand in opcode.operands] == operands.split()
    assert opcode.flags >= set(flags.split())
    assert not {"SALU", "VALU"} <= opcode.flags


@every_version
def test_types_ties_and_implicit_operands(llvm):
    machine = target(llvm=llvm)
    mac = machine.opcode("V_MAC_F32_e32")
    assert [o.type for o in mac.operands] == ["REGISTER", "REG_IMM_FP32", "REGISTER", "REGISTER"]
    assert [o.tied_to for o in mac.operands] == [None, None, None, 0]
    assert (mac.defs, mac.implicit_uses) == (1, ("$mode", "$exec"))
    assert machine.opcode("S_ADDC_U32").implicit_defs == ("$scc",)
    assert machine.opcode("V_MQSAD_U32_U8_e64").operands[0].early_clobber
    assert machine.opcode("V_MUL_F64_e64").operands[2].type == "REG_IMM_FP64"
    assert "Variadic" in machine.opcode("PHI").flags
    assert machine.opcode("V_MAC_F32") is None


@every_version
def test_every_operand_of_an_ordinary_family_is_named_and_typed(llvm):
    tables = target(llvm=llvm).tables
    family = re.compile(r"(V_(ADD|CMP|CVT|FMA|PK)|S_LOAD|GLOBAL|BUFFER|DS_(READ|WRITE))_")
    names = [name for name in tables.names("opcode") if family.match(name)][::23]
    assert len(names) > 200
    for opcode in map(tables.opcode, names):
        assert len(opcode.index) in (0, len(opcode.operands)), opcode.name
        assert all(o.type != "UNKNOWN" for o in opcode.operands if o.register_class), opcode.name


def test_operand_classes_follow_the_hardware_mode():
    def operand(machine, name, index):
        return machine.opcode(name).operands[index].register_class

    assert operand(target("gfx900"), "GLOBAL_LOAD_DWORD", 1) == "vreg_64"
    assert operand(target("gfx90a"), "GLOBAL_LOAD_DWORD", 1) == "vreg_64_align2"
    assert operand(target("gfx1030"), "SI_IF", 0) == "sreg_32"
    assert operand(target("gfx1030", mattr="+wavefrontsize64"), "SI_IF", 0) == "sreg_64"


@every_version
def test_register_classes(llvm):
    lookup = target(llvm=llvm).register_class
    aligned = lookup("av_64_align2")
    assert (aligned.bits, aligned.banks, aligned.allocatable) == (64, {"vgpr", "agpr"}, True)
    assert aligned.contains("$agpr2_agpr3")
    for outsider in ("$vgpr1_vgpr2", "$vgpr2", "$vgpr2_vgpr5", "$sgpr2_sgpr3", "$vcc"):
        assert not aligned.contains(outsider)
    assert lookup("sreg_64").contains("$exec")
    assert not lookup("sreg_64_xexec").contains("$exec")
    assert lookup("sreg_64").includes(lookup("sgpr_64"))
    assert not lookup("sgpr_64").includes(lookup("sreg_64"))
    assert not lookup("vs_32").allocatable
    assert lookup("vreg_1").bits == 1
    assert lookup("vreg_65") is None


@every_version
def test_subregister_ranges_agree_with_their_names(llvm):
    machine = target(llvm=llvm)
    for name in machine.tables.names("subregister"):
        bits = set()
        for number, half in re.findall(r"(?=\w)(?:sub(\d+))?_?(lo16|hi16)?_?", name):
            start = 32 * int(number or 0) + (16 if half == "hi16" else 0)
            bits |= set(range(start, start + (16 if half else 32)))
        if "_hi16_" not in name:
            assert machine.subregister(name) == (min(bits), len(bits)), name
    assert machine.subregister("sub2_sub3") == (64, 64)
    assert machine.subregister("sub1_hi16") == (48, 16)
    assert machine.subregister("sub32") is None


@every_version
def test_encodable(llvm):
    assert target("gfx900", llvm).encodable("V_ADD_F32_sdwa") is True
    assert target("gfx1100", llvm).encodable("V_ADD_F32_sdwa") is False
    assert target("gfx900", llvm).encodable("V_ADD_LSHL_U32_e64") is True
    assert target("gfx900", llvm).encodable("V_XOR3_B32_e64") is False
    assert target("gfx900", llvm).encodable("SI_IF") is None
    assert target("gfx900", llvm).encodable("V_NO_SUCH") is None


@every_version
def test_callee_saved(llvm):
    vgprs = span("vgpr", *((first, first + 7) for first in range(40, 256, 16)))
    striped = span("sgpr", (30, 39), (48, 55), (64, 71), (80, 87), (96, 105))
    sgprs = striped if llvm >= 21 else span("sgpr", (30, 105))
    assert target("gfx908", llvm).callee_saved("ccc") == vgprs | sgprs
    assert target("gfx90a", llvm).callee_saved("fastcc") == vgprs | sgprs | span("agpr", (32, 255))
    graphics = target("gfx1030", llvm).callee_saved("amdgpu_gfx")
    assert graphics == vgprs | span("sgpr", (4, 31), (64, 105))
    assert target("gfx900", llvm).callee_saved("amdgpu_kernel") == frozenset()


def test_listed_and_unknown_masks():
    preserved = target().preserved
    listed = RegMask(None, ("$sgpr4_sgpr5", "$vgpr1", "$vgpr2_lo16"))
    assert preserved(listed) == {"$sgpr4", "$sgpr5", "$vgpr1"}
    assert preserved(RegMask(None, ("$sgpr4",), 955)) is None
    assert preserved(RegMask("csr_of_a_fork")) is None


def test_lookup_finds_exactly_the_keys(tmp_path):
    entries = {f"opcode {'A' * (n % 5 + 1)}{n}": [n] for n in range(60)} | {"opcode A": [-1]}
    about = {"about": {"format": 1, "llvm": "23.0.0git", "notes": []}}
    (tmp_path / "t").write_bytes(encode(entries | about))
    tables = Tables(str(tmp_path / "t"))
    assert {key: tables.get(key) for key in entries} == entries
    assert [tables.get(key) for key in ("", "a", "opcode", "opcode AA", "zz", "é")] == [None] * 6
    assert len(list(tables.names("opcode"))) == len(entries)
    assert tables.llvm == 23


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot read"),
        (b"", "not a table file"),
        (b"bb.0:\n", "not a table file"),
        (gzip.compress(b"about\t{", mtime=0), "not a table file"),
        (encode({"about": {"format": 1}}), "not a table file"),
        (encode({"about": {"format": 1, "llvm": "22", "notes": []}})[:-9], "not a table file"),
        (encode({"about": {"format": 99}}), "format 99"),
    ],
    ids=["missing", "empty", "not gzip", "not JSON", "no release", "cut short", "later format"],
)
def test_bad_table_files(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "t").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        target_for(None, "gfx900", None, None, str(tmp_path / "t"))
