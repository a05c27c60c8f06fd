import re

import pytest

from verifier.llvm import split
from verifier.llvm.llc import find_llc
from verifier.llvm.pipeline import LlcInput, compile_pipeline
from verifier.llvm.stages import text_of

HEAD = """\
target triple = "amdgcn-amd-amdhsa"
@table = addrspace(4) constant [2 x i32] [i32 1, i32 2]
@lds = internal addrspace(3) global i32 poison
declare i32 @llvm.amdgcn.workitem.id.x()
define internal void @helper(ptr addrspace(1) %p) noinline {
  store i32 7, ptr addrspace(1) %p
  ret void
}
"""
KERNEL = """\
define amdgpu_kernel void @k{n}(ptr addrspace(1) %p) {{
  %i = call i32 @llvm.amdgcn.workitem.id.x(), !range !{n}
  %at = getelementptr i32, ptr addrspace(4) @table, i32 %i
  %x = load i32, ptr addrspace(4) %at
  store i32 %x, ptr addrspace(1) %p
  {extra}
  ret void
}}
!{n} = !{{i32 0, i32 {limit}}}
"""
CALL, LDS = "call void @helper(ptr addrspace(1) %p)", "store volatile i32 %x, ptr addrspace(3) @lds"


def module(count, **extras):
    kernels = (KERNEL.format(n=n, limit=n + 2, extra=extras.get(f"k{n}", "")) for n in range(count))
    return HEAD + "".join(kernels)


def defined(text):
    return re.findall(r"^define .*@(\w+)", text, re.MULTILINE)


def test_parts_hold_each_function_once_and_do_not_grow_with_the_module():
    small, large = (list(split.parts(module(count))) for count in (200, 2000))
    assert sorted(name for part in large for name in defined(part)) == sorted(defined(module(2000)))
    assert max(map(len, large)) < 1.1 * max(map(len, small))


def test_functions_that_share_code_or_lds_stay_together():
    parts = [set(defined(x)) for x in split.parts(module(99, k0=LDS, k98=LDS, k1=CALL, k70=CALL))]
    assert len(parts) > 2
    assert all(any(group <= x for x in parts) for group in ({"k0", "k98"}, {"helper", "k1", "k70"}))


@pytest.mark.parametrize(
    "text",
    [
        module(20),
        module(99, k5="call addrspace(1) void %p()"),
        module(99).replace(
            "store i32 7, ptr addrspace(1) %p", "store i32 7, ptr addrspace(3) @lds"
        ),
        module(99) + "!kernels = !{!100}\n!100 = !{ptr @k3}\n",
        module(99) + "define void @odd() { ret void }\n",
        module(99) + module(1),
    ],
    ids=["small", "indirect call", "LDS in a function", "metadata", "one line", "defined twice"],
)
def test_what_is_not_cut(text):
    assert list(split.parts(text)) == []


@pytest.fixture
def compiled(samples, llc22, monkeypatch):
    monkeypatch.setattr(split, "_PART", 2)

    def run(text, fewest):
        monkeypatch.setattr(split, "_FEWEST", fewest)
        request = LlcInput(find_llc(llc22), str(samples.write("k.ll", text)), samples.folder)
        return compile_pipeline(request, ["-mcpu=gfx900"])

    return run


def test_llc_makes_the_same_stages_of_the_parts(compiled):
    def stages(compilation):
        return {
            history.name: [re.sub(r"!\d+", "", text_of(x.version.text)) for x in history.stages]
            for history in compilation.histories
        }

    text = module(6, k0=LDS, k5=LDS, k1=CALL)
    whole, cut = compiled(text, 100), compiled(text, 4)
    assert (whole.parts, cut.parts > 1, cut.failure) == (1, True, None)
    assert stages(cut) == stages(whole)


def test_an_error_has_its_line_in_the_whole_file(compiled):
    text = module(6, k5="nonsense")
    line = text.split("\n").index("  nonsense") + 1
    assert f"k.ll:{line}:" in compiled(text, 4).failure.message


def test_few_functions_are_cut_if_they_are_long():
    long = "\n".join(f"  %y{n} = add i32 %x, {n}" for n in range(900))
    text = module(12, **{f"k{n}": long for n in range(12)})
    parts = [defined(part) for part in split.parts(text)]
    assert len(parts) > 1 and sorted(x for part in parts for x in part) == sorted(defined(text))
