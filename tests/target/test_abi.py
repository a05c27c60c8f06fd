"""Calling conventions, with llc as the oracle. WAVEPROOF_TEST_LLC names another release's llc."""

import os
import re
import shutil
import subprocess
from functools import cache

import pytest

from verifier.ir.module import parse_module
from verifier.mir.model import RegMask
from verifier.mir.reader import parse_text
from verifier.target import abi, registers
from verifier.target.select import target_for

LLC = os.environ.get("WAVEPROOF_TEST_LLC", "llc-22")
needs_llc = pytest.mark.skipif(not shutil.which(LLC), reason=f"needs {LLC}")


def llc(text, mcpu, *options):
    command = [LLC, "-mtriple=amdgcn-amd-amdpal", f"-mcpu={mcpu}", "-o", "-", *options]
    return subprocess.run(command, input=text, capture_output=True, text=True)


@cache
def llc_target(mcpu):
    banner = subprocess.run([LLC, "--version"], capture_output=True, text=True).stdout
    return target_for(None, mcpu, None, int(re.search(r"version (\d+)", banner)[1]))


def both_forms(module, mcpu):
    """Each function after instruction selection, as YAML and as a dump with its IR."""
    options = ("-stop-after=finalize-isel", "-print-after=finalize-isel")
    process = llc(module, mcpu, *options)
    assert process.returncode == 0, process.stderr
    dumps = parse_text(process.stderr)
    for dump in dumps:
        dump.ir = parse_module(module).functions[dump.name]
    return list(zip(parse_text(process.stdout), dumps, strict=True))


def mir(header="", body="SI_RETURN", ir=""):
    module = f"--- |\n  {ir}\n...\n" if ir else ""
    return f"{module}---\nname: f\n{header}\nbody: |\n  bb.0:\n    {body}\n...\n"


@pytest.mark.parametrize(
    ("text", "entry", "convention"),
    [
        (mir("machineFunctionInfo: {isEntryFunction: true}"), True, "amdgpu_kernel"),
        (mir("machineFunctionInfo: {isEntryFunction: false}", "S_ENDPGM 0"), False, "ccc"),
        (mir(ir="define amdgpu_ps void @f() { ret void }"), True, "amdgpu_ps"),
        (mir(ir="define amdgpu_gfx void @f() { ret void }"), False, "amdgpu_gfx"),
        ("bb.0:\n  S_ENDPGM 0\n", True, "amdgpu_kernel"),
        ("bb.0:\n  S_ENDPGM 0\nbb.1:\n  SI_RETURN\n", False, "ccc"),
        ("bb.0:\n  S_NOP 0\n", None, "ccc"),
    ],
)
def test_entry_points(text, entry, convention):
    (function,) = parse_text(text)
    assert (abi.is_entry(function), abi.calling_convention(function)) == (entry, convention)
    saved = abi.callee_saved(function, target_for(None, "gfx900", None, 22))
    assert ("$vgpr40" in saved) == (not entry)


def test_a_dump_without_ir_hides_the_convention():
    text = "# Machine code for function f: NoPHIs\nbb.0:\n  SI_RETURN\n"
    (function,) = parse_text(text + "# End machine code for function f.\n")
    target = target_for(None, "gfx900", None, 22)
    assert abi.callee_saved(function, target) is None
    assert abi.float_mode(function, target).assumed
    assert abi.reserved(function, target) >= {"$sgpr0", "$sgpr3", "$sgpr32", "$sgpr33"}


def test_denormal_fpenv():
    ir = "define void @f() denormal_fpenv(dynamic, float: preservesign|ieee) { ret void }"
    (function,) = parse_text("bb.0:\n  SI_RETURN\n")
    function.ir = parse_module(ir).functions["f"]
    mode = abi.float_mode(function, target_for(None, "gfx900", None, 23))
    assert mode == abi.FloatMode(f32_denormals_out=False)
    assert mode.assumed


@needs_llc
@pytest.mark.parametrize("mcpu", ["gfx900", "gfx1200"])
def test_ir_gives_the_mode_that_llc_prints(mcpu):
    if mcpu == "gfx1200" and llc_target("gfx900").llvm < 18:
        pytest.skip("this llc has no gfx12")
    conventions = ["ccc", "amdgpu_kernel", "amdgpu_ps", "amdgpu_cs", "amdgpu_gfx"]
    attributes = [
        "",
        '"amdgpu-ieee"="false"',
        '"amdgpu-ieee"="true" "amdgpu-dx10-clamp"="false"',
        '"denormal-fp-math"="preserve-sign"',
        '"denormal-fp-math"="positive-zero,ieee"',
        '"denormal-fp-math-f32"="preserve-sign,ieee"',
        '"denormal-fp-math"="ieee,preserve-sign" "denormal-fp-math-f32"="ieee,ieee"',
    ]
    module = "".join(
        f"define {convention} void @{convention}{number}() {text} {{ ret void }}\n"
        for convention in conventions
        for number, text in enumerate(attributes)
    )
    target = llc_target(mcpu)
    modes = set()
    for printed, dump in both_forms(module, mcpu):
        mode = abi.float_mode(dump, target)
        assert tuple(printed.info["mode"].values()) == (
            *(mode.ieee, mode.dx10_clamp, mode.f32_denormals_in, mode.f32_denormals_out),
            *(mode.f16_f64_denormals_in, mode.f16_f64_denormals_out),
        ), dump.name
        assert abi.float_mode(printed, target) == mode
        assert abi.is_entry(dump) == abi.is_entry(printed)
        modes.add(mode)
    assert len(modes) >= 8


@needs_llc
def test_llc_reads_the_mode_of_a_mir_file_from_its_yaml_alone():
    ir = 'define amdgpu_ps void @f() "denormal-fp-math"="preserve-sign" { ret void }'
    text = mir("machineFunctionInfo: {mode: {dx10-clamp: false}}", "S_ENDPGM 0", ir)
    printed = llc(text, "gfx900", "-x", "mir", "-run-pass=none").stdout
    for form in (text, printed):
        mode = abi.float_mode(parse_text(form)[0], llc_target("gfx900"))
        assert mode == abi.FloatMode(dx10_clamp=False)


@needs_llc
@pytest.mark.parametrize("mcpu", ["gfx900", "gfx90a"])
@pytest.mark.parametrize("convention", ["ccc", "amdgpu_gfx"])
def test_cut_masks_are_recovered(mcpu, convention):
    module = (
        f"declare {convention} void @g()\n"
        f"define {convention} void @f() {{\n call {convention} void @g()\n ret void }}\n"
    )
    ((printed, dump),) = both_forms(module, mcpu)
    named, cut = (
        next(o for i in f.instructions() for o in i.operands if isinstance(o, RegMask))
        for f in (printed, dump)
    )
    target = llc_target(mcpu)
    assert cut.omitted and target.mask_name(cut) == named.name
    kept = {unit for unit in target.preserved(cut) if registers.family(unit)}
    assert kept == abi.callee_saved(dump, target)


REALIGNED = "frameInfo: {maxAlignment: 32}\nstack: [{id: 0, size: 4, alignment: 32}]\n"


@needs_llc
@pytest.mark.parametrize(
    ("mcpu", "header"),
    [
        ("gfx900", ""),
        ("gfx1030", ""),
        ("gfx900", REALIGNED),
        ("gfx900", REALIGNED + "fixedStack: [{id: 0, size: 4}]"),
        ("gfx900", REALIGNED + "machineFunctionInfo: {isEntryFunction: true}"),
        (
            "gfx900",
            "machineFunctionInfo: {scratchRSrcReg: '$sgpr8_sgpr9_sgpr10_sgpr11', "
            "stackPtrOffsetReg: '$sgpr32', frameOffsetReg: '$sgpr33', wwmReservedRegs: ['$vgpr5']}",
        ),
    ],
)
def test_reserved_is_what_the_machine_verifier_lets_through(mcpu, header):
    target = llc_target(mcpu)
    special = [r for r in target.tables.get("registers")[1] if registers.units(r) == (r,)]
    probed = {r for r in special if not re.search(r"noreg|_(ci|vi|gfx\w+)$", r)}
    probed |= {f"${bank}{n}" for bank in ("sgpr", "vgpr") for n in range(40)} | {"$ttmp3"}
    body = "\n    ".join(f"S_NOP 0, implicit {name}" for name in sorted(probed))
    text = mir(f"tracksRegLiveness: true\n{header}", body)
    complaints = llc(text, mcpu, "-x", "mir", "-run-pass=none").stderr
    undefined = set(re.findall(r"- operand 1: +implicit (\$\w+)", complaints))
    assert abi.reserved(parse_text(text)[0], target) & probed == probed - undefined


@needs_llc
@pytest.mark.parametrize("convention", ["amdgpu_kernel", "ccc"])
def test_a_dump_shows_the_stack_registers(convention):
    module = (
        f'target datalayout = "A5"\ndefine {convention} void @f() {{\n'
        " %p = alloca i32, addrspace(5)\n store volatile i32 1, ptr addrspace(5) %p\n ret void }\n"
    )
    ((printed, dump),) = both_forms(module, "gfx900")
    target = llc_target("gfx900")
    assert abi.reserved(dump, target) >= abi.reserved(printed, target) - {
        *registers.units(printed.info.get("sgprForEXECCopy") or "$noreg"),
    }
