"""llc's dumps leave out the stack size, and a remark gives it."""

import re

import pytest

from verifier import Options, check_pair, target_for
from verifier.llvm.llc import find_llc
from verifier.llvm.loader import Loader
from verifier.llvm.log import index_log
from verifier.llvm.pipeline import LlcInput, compile_pipeline

SOURCE = """target triple = "amdgcn-amd-amdhsa"
define void @f(i32 %i) {
  %a = alloca [5 x i32], addrspace(5)
  %p = getelementptr i32, ptr addrspace(5) %a, i32 %i
  store volatile i32 1, ptr addrspace(5) %p
  ret void
}
"""


@pytest.mark.parametrize(
    ("remark", "proved", "unchecked"),
    [(r"\g<0>", True, False), ("8 stack bytes", False, False), ("", True, True)],
)
def test_the_frame_must_lie_within_it(llc22, tmp_path, remark, proved, unchecked):
    (path := tmp_path / "f.ll").write_text(SOURCE)
    compile_pipeline(LlcInput(find_llc(llc22), str(path), tmp_path), ["-mcpu=gfx900"])
    (log,) = tmp_path.glob("llc*.log")
    log.write_text(re.sub(r"\d+ stack bytes", remark, log.read_text()))
    stages = index_log(str(log)).histories[0].stages
    at = [x.pass_name for x in stages].index("prologepilog")
    before, after = Loader().pair(stages[at - 1].version, stages[at].version)
    target = target_for(after, "gfx900", None, 22)
    result = check_pair(before, after, target, Options("prologepilog", timeout=3))
    assert (result.verdict == "proved") == proved, result.reason
    assert any("stack size" in x for x in result.unchecked) == unchecked
