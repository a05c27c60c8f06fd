"""Choosing a target."""

import pickle
import shutil

import pytest

from verifier.errors import InputError
from verifier.mir.reader import parse_text
from verifier.target.select import target_for
from verifier.target.tables import VERSIONS, bundled, bundled_path


def function(attributes="", triple="amdgcn-amd-amdhsa"):
    return parse_text(
        f'--- |\n  target triple = "{triple}"\n  define void @f() {attributes} {{ ret void }}\n'
        "...\n---\nname: f\nbody: |\n  bb.0:\n    SI_RETURN\n...\n"
    )[0]


@pytest.mark.parametrize(
    ("mcpu", "mattr", "generation", "wave_size", "flat_scratch"),
    [
        ("fiji", None, 8, 64, False),
        ("fiji", "+enable-flat-scratch", 8, 64, False),
        ("gfx900", "+enable-flat-scratch", 9, 64, True),
        ("gfx90a", None, 9, 64, False),
        ("gfx942", None, 9, 64, True),
        ("gfx9-generic", "-dpp", 9, 64, False),
        ("gfx1030", None, 10, 32, False),
        ("gfx1030", "+wavefrontsize64", 10, 64, False),
        ("gfx1100", "-wavefrontsize32,+wavefrontsize64", 11, 64, True),
        ("gfx1100", "+wavefrontsize32,-wavefrontsize64", 11, 32, True),
        ("gfx1250", None, 12, 32, True),
    ],
)
def test_processors(mcpu, mattr, generation, wave_size, flat_scratch):
    target = target_for(None, mcpu, mattr, None)
    assert (target.generation, target.wave_size, target.flat_scratch) == (
        generation,
        wave_size,
        flat_scratch,
    )
    assert target.has(f"wavefrontsize{wave_size}")
    assert not target.has(f"wavefrontsize{96 - wave_size}")


@pytest.mark.parametrize("llvm", VERSIONS)
def test_every_processor_from_gfx8_on_loads(llvm):
    names = [n for n in bundled(llvm).names("processor") if n[:4] in ("gfx8", "gfx9", "gfx1")]
    for name in names:
        target = target_for(None, name, None, llvm)
        assert name.startswith(f"gfx{target.generation}")
        assert target.wave_size == (32 if target.generation >= 10 else 64)
    assert len(names) > 25


def test_switches_follow_implications():
    assert not target_for(None, "gfx900", None, 22).has("mai-insts")
    assert target_for(None, "gfx900", "+mai-insts", 22).has("mai-insts")
    assert target_for(None, "gfx900", "+gfx950-insts", 22).has("permlane16-swap")
    assert not target_for(None, "gfx950", "-permlane16-swap", 22).has("gfx950-insts")
    assert "'warp'" in target_for(None, "gfx900", "+warp", 22).notes[0]


def test_defaults_come_from_the_function():
    stated = function('"target-cpu"="gfx1030" "target-features"="+wavefrontsize64,+xnack"')
    target = target_for(stated, None, None, None)
    assert (target.mcpu, target.wave_size, target.llvm, target.notes) == ("gfx1030", 64, 22, ())
    chosen = target_for(stated, "gfx1100", "+wavefrontsize32", 19)
    assert (chosen.mcpu, chosen.wave_size, chosen.has("xnack")) == ("gfx1100", 32, True)


@pytest.mark.parametrize(
    ("arch", "mcpu"),
    [
        ("amdgpu9.0a", "gfx90a"),
        ("amdgpu12.50", "gfx1250"),
        ("amdgpu10.3", "gfx10-3-generic"),
        ("amdgpu11", "gfx11-generic"),
    ],
)
def test_triple_names_the_processor(arch, mcpu):
    assert target_for(function(triple=f"{arch}-amd-amdhsa"), None, None, None).mcpu == mcpu
    assert target_for(None, arch, None, None).mcpu == mcpu


def test_target_id():
    target = target_for(None, "gfx90a:sramecc+:xnack-", None, None)
    assert (target.mcpu, target.has("sramecc"), target.has("xnack")) == ("gfx90a", True, False)


def test_interned_and_picklable():
    target = target_for(None, "gfx90a:xnack+", None, None)
    assert target is target_for(function(), "gfx90a", "+xnack", 22)
    assert target is pickle.loads(pickle.dumps(target))
    assert target is target_for(None, target.mcpu, target.mattr, target.llvm)


def test_newer_llvm_uses_the_newest_tables_and_says_so():
    target = target_for(None, "gfx942", None, 24)
    assert (target.llvm, target.tables.llvm) == (24, 22)
    assert "LLVM 24 is newer" in target.notes[0]


def test_given_tables_set_the_version(tmp_path):
    path = shutil.copy(bundled_path(17), tmp_path)
    target = target_for(None, "gfx900", None, None, path)
    assert (target.llvm, target.opcode("WWM_COPY_X"), target.notes) == (17, None, ())
    assert "those of LLVM 17" in target_for(None, "gfx900", None, 22, path).notes[0]


@pytest.mark.parametrize(
    ("mcpu", "mattr", "llvm", "cause"),
    [
        (None, None, None, "--mcpu"),
        ("gfx9000", None, None, "no processor 'gfx9000'.*gfx90a"),
        ("gfx940", None, 22, "LLVM 15 to 20 has it"),
        ("tahiti", None, None, "gfx8 or newer"),
        ("gfx90a:xnack", None, None, "gfx90a:xnack-"),
        ("gfx900", "+wavefrontsize32", None, "no wave32"),
        ("gfx1030", "+wavefrontsize32,+wavefrontsize64", None, "both"),
        ("gfx900", None, 14, "15 or newer"),
    ],
)
def test_errors(mcpu, mattr, llvm, cause):
    with pytest.raises(InputError, match=cause):
        target_for(function(), mcpu, mattr, llvm)
