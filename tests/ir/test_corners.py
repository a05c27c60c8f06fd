"""The waves that IR is run on, and what they may not count as a difference."""

import pytest

from tests.ir.conftest import check_modules, module, whole
from verifier import Options, target_for
from verifier.driver.testing import WaveScreen
from verifier.interp.replay import replay
from verifier.interp.wave import APERTURES, LDS, Variable, Wave, to_json
from verifier.llvm.loader import file_versions

RET = "%r = bitcast float %v to i32 | ret i32 %r"
MAGNITUDE = f"%v = call float @llvm.fabs.f32(float %w) | {RET}"


def test_arithmetic_may_leave_a_signalling_nan(of_ir):
    before, after = f"%w = fadd float %x, 0.0 | {MAGNITUDE}", MAGNITUDE.replace("%w", "%x")
    result = of_ir(before, after, timeout=2)
    assert result.verdict == "unknown" and "signalling NaN" in result.reason


def test_a_nan_may_not_become_infinite(of_ir):
    cut = "%i = bitcast float %x to i32 | %c = icmp eq i32 %i, 2139095041"
    cut += " | %w = fadd float %x, 2.0 | %v = select i1 %c, float 0x7FF0000000000000, float %w"
    assert of_ir(f"%v = fadd float %x, 2.0 | {RET}", f"{cut} | {RET}").verdict == "refuted"


def test_a_few_waves_find_a_corner_beside_lanes_that_divide_by_zero():
    before = "%q = sdiv i32 %b, %a | %r = icmp slt i32 %q, 2147483647 | ret i1 %r"
    texts = (module(x, "i1 @f(i32 %a, i32 %b)") for x in (before, "ret i1 true"))
    old, new = (file_versions(whole(x), "f.ll")[0][1] for x in texts)
    screen = WaveScreen(target_for(old, "gfx900", None, 22), Options())
    assert screen(old, new).differing is not None
    assert screen(old, old) == (None, None)


def test_only_what_is_canonicalized_must_be_quiet(of_ir):
    quiet = "%v = call float @llvm.canonicalize.f32(float %x)"
    assert of_ir(f"{quiet} | {RET}", f"%v = freeze float %x | {RET}").verdict == "refuted"
    kept = f"{quiet.replace('%v', '%q')} | store float %q, ptr addrspace(1) %p"
    before, after = f"%w = fadd float %y, 0.0 | {MAGNITUDE}", MAGNITUDE.replace("%w", "%y")
    assert of_ir(f"{kept} | {before}", f"{kept} | {after}", timeout=2).verdict == "unknown"


@pytest.mark.parametrize(
    ("body", "parameters", "entries"),
    [
        pytest.param(
            "store <3 x i16> %v, ptr addrspace(5) %p, align 2",
            "ptr addrspace(5) %p, <3 x i16> %v",
            {"argument %p": 0x100000},
            id="a store in parts, far up the stack",
        ),
        pytest.param(
            "store <3 x i16> %v, ptr %p, align 2",
            "ptr %p, <3 x i16> %v",
            {"argument %p, word 0": 0xFFFFFFFE, "argument %p, word 1": APERTURES[LDS]}
            | {"argument %v[2]": 1},
            id="past the end of an aperture",
        ),
    ],
)
def test_a_wave_at_the_edge_of_memory_refutes_no_right_code(selected, body, parameters, entries):
    code = selected(f"{body} | ret void", f"void @f({parameters})", flags=("-global-isel",))
    wave = to_json(Wave(64, 1, {Variable(name): x for name, x in entries.items()}))
    before, after = code.steps["legalizer"]
    target = target_for(after, code.mcpu, None, 22)
    assert replay(before, after, target, Options(), wave).counterexample is None


@pytest.mark.parametrize("name", ["minnum", "maximum", "minimumnum"])
def test_an_extreme_need_not_flush_a_denormal(name):
    head = 'float @f(float %x) "denormal-fp-math-f32"="preserve-sign,preserve-sign"'
    before = module(f"%r = call float @llvm.{name}.f32(float %x, float %x) | ret float %r", head)
    assert check_modules(before, module("ret float %x", head), 1).verdict == "unknown"
    assert check_modules(before, module("ret float 0.0", head), 1).verdict == "refuted"


def test_an_extended_result_may_be_anything_only_if_it_is_poison(selected):
    head = "zeroext i16 @f(i16 %a)"
    assert selected("%r = shl i16 %a, 24 | ret i16 %r", head).verdicts()["amdgpu-isel"] == "proved"
    code = selected("ret i16 %a", head)
    assert code.check("amdgpu-isel", "65535", "-1").verdict == "refuted"


def test_a_volatile_load_of_one_place_is_uniform(selected):
    body = """e: | %v = load volatile i32, ptr addrspace(1) %p | %c = icmp eq i32 %v, 1
    | br i1 %c, label %t, label %f | t: | store volatile i32 %v, ptr addrspace(1) %p
    | br label %f | f: | ret void"""
    code = selected(body, "void @f(ptr addrspace(1) inreg %p)")
    assert not code.check("amdgpu-isel", timeout=2).verdict.wrong
    assert code.check("amdgpu-isel", "S_MOV_B32 1", "S_MOV_B32 2").verdict == "refuted"


def test_a_load_of_a_vector_may_count_on_its_padding(selected):
    body = "%v = load <3 x i4>, ptr addrspace(1) %p | %r = zext <3 x i4> %v to <3 x i16>"
    code = selected(f"{body} | ret <3 x i16> %r", "<3 x i16> @f(ptr addrspace(1) %p)")
    result = code.check("amdgpu-isel", timeout=1)
    assert result.verdict == "unknown" and "padding" in result.reason


def test_nothing_is_mapped_just_below_an_aperture(selected):
    body = "%q = getelementptr inbounds i8, ptr %p, i64 -4088 | %r = load i32, ptr %q | ret i32 %r"
    code = selected(body, "i32 @f(ptr %p)", mcpu="gfx1200")
    entries = {"argument %p, word 0": 0xE0, "argument %p, word 1": APERTURES[LDS]}
    wave = to_json(Wave(32, 1, {Variable(name): x for name, x in entries.items()}, 1))
    before, after = code.steps["amdgpu-isel"]
    target = target_for(after, code.mcpu, None, 22)
    assert replay(before, after, target, Options(), wave).counterexample is None


def test_a_new_waterfall_loop_may_split_an_event(selected):
    store = "call void @llvm.amdgcn.raw.ptr.buffer.store.format.f32"
    body = f"{store}(float %v, ptr addrspace(8) %r, i32 0, i32 0, i32 0) | ret void"
    code = selected(body, "void @f(ptr addrspace(8) %r, float %v)", flags=("-global-isel",))
    result = code.check("regbankselect", timeout=1)
    assert result.verdict == "unknown" and "waterfall loop" in result.reason
