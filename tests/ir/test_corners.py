"""The waves that IR is run on, and what they may not count as a difference."""

from tests.ir.conftest import module, whole
from verifier import Options, target_for
from verifier.driver.testing import WaveScreen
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
