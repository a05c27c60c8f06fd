"""Reading tables out of an LLVM whose private enums are not known."""

import json
import random
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

from verifier.errors import InputError
from verifier.target import calibrate, landmarks
from verifier.target.generate import build_entries, generate_tables
from verifier.target.select import target_for
from verifier.target.tables import Tables, bundled, encode

REFERENCE = bundled(22)
FIRST_TARGET_TYPE = 13


@cache
def sample():
    words = f"{landmarks.OPERAND_NAMES} {landmarks.OPERAND_TYPES} {landmarks.FLAGS}"
    names = {*words.replace(":", " ").split(), *list(REFERENCE.names("opcode"))[::60]}
    return list(filter(None, map(REFERENCE.opcode, sorted(names))))


def shuffled(values, start=0):
    order = sorted(set(values))
    random.Random(1).shuffle(order)
    return {value: start + number for number, value in enumerate(order)}


def renumbered_dump(change=lambda name, row: row, with_names=True):
    """What dump.cpp would print for an LLVM 22 with every private enum in another order."""
    operands = [operand for opcode in sample() for operand in opcode.operands]
    names = shuffled(o.name for o in operands if o.name and with_names)
    common = {"UNKNOWN": 0, "IMMEDIATE": 1, "REGISTER": 2, "PCREL": 4, "GENERIC_IMM_0": 12}
    common |= {f"GENERIC_{number}": 6 + number for number in range(6)}
    types = common | shuffled({o.type for o in operands} - set(common), FIRST_TARGET_TYPE)
    bits = shuffled(calibrate.TARGET_FLAGS)
    rows = [["llvm", "23.0.0git", FIRST_TARGET_TYPE], ["registers", ""], ["class", "X", 32, 1, []]]
    for opcode in sample():
        raw = [
            [names.get(o.name, -1), types[o.type], -1, 0, 0 if o.register_class else -1]
            for o in opcode.operands
        ]
        target_flags = sum(1 << bits[flag] for flag in opcode.flags if flag in bits)
        flags = sorted(opcode.flags - set(bits))
        row = ["opcode", opcode.name, opcode.defs, flags, target_flags, [], [], raw]
        rows.append(change(opcode.name, row))
    return "\n".join(json.dumps(row) for row in rows if row)


def read(tmp_path, dump, reference):
    (tmp_path / "t").write_bytes(encode(build_entries(dump, reference)))
    return Tables(str(tmp_path / "t"))


def facts(opcode):
    return opcode.flags, [(operand.name, operand.type) for operand in opcode.operands]


def differing(tables):
    pairs = ((opcode, tables.opcode(opcode.name)) for opcode in sample())
    return [right.name for right, found in pairs if found and facts(found) != facts(right)]


def test_landmarks_alone_recover_renumbered_enums(tmp_path):
    assert differing(read(tmp_path, renumbered_dump(), None)) == []


def test_the_vote_makes_up_for_lost_landmarks(tmp_path):
    gone = ("V_FMA_F32_e64", "V_MOV_B32_dpp", "V_MOV_B32_sdwa", "V_CMP_EQ_U32_sdwa")
    dump = renumbered_dump(lambda name, row: None if name in gone else row)
    assert differing(read(tmp_path, dump, None))
    tables = read(tmp_path, dump, REFERENCE)
    assert (differing(tables), tables.notes) == ([], ())


def test_a_landmark_that_changed_its_order_misnames_nothing(tmp_path):
    def swap(name, row):
        if name == "GLOBAL_LOAD_DWORD_SADDR":
            row[-1][1:3] = row[-1][2:0:-1]
        return row

    alone = read(tmp_path, renumbered_dump(swap), None).opcode("GLOBAL_LOAD_DWORD_SADDR")
    assert [operand.name for operand in alone.operands[1:3]] == ["vaddr", None]
    voted = read(tmp_path, renumbered_dump(swap), REFERENCE).opcode("GLOBAL_LOAD_DWORD_SADDR")
    assert [operand.name for operand in voted.operands[1:3]] == ["vaddr", "saddr"]


def test_new_values_stay_unnamed(tmp_path):
    new = ["opcode", "V_NEW", 0, [], 1 << 63, [], [], [[200, 99, -1, 0, 0]]]
    tables = read(tmp_path, f"{renumbered_dump()}\n{json.dumps(new)}", REFERENCE)
    assert facts(tables.opcode("V_NEW")) == (frozenset(), [(None, "UNKNOWN")])


def test_without_static_libraries_names_come_from_the_reference(tmp_path):
    tables = read(tmp_path, renumbered_dump(with_names=False), REFERENCE)
    assert differing(tables) == []
    assert "operand names" in tables.notes[0]


def fake_llvm(folder, version="22.1.0", targets="AMDGPU X86"):
    script = folder / "bin/llvm-config"
    script.parent.mkdir()
    script.write_text(
        f'#!/bin/sh\ncase "$1" in --version) echo {version};; --targets-built) echo {targets};;\n'
        "*) echo 'llvm-config: error: missing: libLLVMAMDGPUDesc.a' >&2; exit 1;; esac\n"
    )
    script.chmod(0o755)
    return str(folder)


def test_errors(tmp_path, monkeypatch):
    def fails(cause, llvm_dir, out="t"):
        with pytest.raises(InputError, match=cause):
            generate_tables(llvm_dir, str(tmp_path / out))

    for name in "abc":
        (tmp_path / name).mkdir()
    fails("no such folder", str(tmp_path / "none"))
    fails("no bin/llvm-config", str(tmp_path))
    fails("lacks the AMDGPU target", fake_llvm(tmp_path / "a", targets="X86"))
    fails("15 or newer", fake_llvm(tmp_path / "b", version="14.0.6"))
    unbuilt = fake_llvm(tmp_path / "c")
    fails("cannot write", unbuilt, "none/t")
    monkeypatch.setenv("CXX", "sh")
    fails("missing: libLLVMAMDGPUDesc.a", unbuilt)
    monkeypatch.setenv("CXX", str(tmp_path / "no-compiler"))
    fails(r"no C\+\+ compiler", unbuilt)
    assert not (tmp_path / "t").exists()


@pytest.mark.skipif(
    not (shutil.which("llvm-config-22") and shutil.which("c++")), reason="needs LLVM 22 and c++"
)
def test_a_real_install_gives_the_built_in_tables(tmp_path):
    prefix = subprocess.check_output(["llvm-config-22", "--prefix"], text=True).strip()
    if not Path(prefix, "lib/libLLVMAMDGPUUtils.a").exists():
        pytest.skip("needs LLVM 22's development files")
    generate_tables(prefix, str(tmp_path / "t"))
    target = target_for(None, "gfx90a", None, None, str(tmp_path / "t"))
    assert (target.llvm, target.notes, differing(target.tables)) == (22, (), [])
    assert target.callee_saved("ccc") == target_for(None, "gfx90a", None, 22).callee_saved("ccc")
