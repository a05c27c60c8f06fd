"""Addresses that agree, or nearly, only as polynomials or for lack of overflow."""

import pytest

from verifier import Options, check_pair, target_for
from verifier.llvm.loader import file_versions

SIGNATURE = "void @f(ptr addrspace(1) noundef %p, i32 noundef %i, i32 noundef %j)"
WIDE = "%n = xor i32 %i, -1 | %not = zext i32 %n to i64 | %x = zext i32 %i to i64"
WIDE += " | %y = zext i32 %j to i64 | %less = sub i64 %y, %x"


def version(offsets):
    lines, base = [WIDE], "%p"
    for n, offset in enumerate(offsets.split()):
        lines.append(f"%q{n} = getelementptr i8, ptr addrspace(1) {base}, i64 {offset}")
        base = f"%q{n}"
    body = " | ".join([*lines, f"store i8 1, ptr addrspace(1) {base}", "ret void"])
    text = f'target triple = "amdgcn-amd-amdhsa" | define {SIGNATURE} {{ | {body} | }}'
    return file_versions(text.replace("|", "\n"), "f.ll")[0][1]


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ("%x %not", "4294967295", "proved"),
        ("%x %not", "0", "refuted"),
        ("%not %y", "%less 4294967295", "proved"),
        ("%not %y", "%less", "refuted"),
    ],
)
def test_a_constant_difference_counts(before, after, verdict):
    old, new = version(before), version(after)
    options = Options(pretest=False, cross_check=False)
    result = check_pair(old, new, target_for(old, "gfx900", None, 22), options)
    assert result.verdict == verdict
    assert verdict == "proved" or "the word at global" in result.reason
