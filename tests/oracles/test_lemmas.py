"""A few lemmas on a few operands. bench/lemmas.py draws many for each."""

import pytest

from bench.evidence.lemmas import Subject, check
from verifier import terms as t

SUBJECTS = [
    Subject("float", "float", "fdiv float %a, %b"),
    Subject("float", "float", "call float @llvm.exp.f32(float %a)"),
    Subject("double", "half", "fptrunc double %a to half"),
    Subject("i32", "i32", "sdiv i32 %a, %b", digits=23),
    Subject("i64", "i64", "udiv i64 %a, %b", constant=7),
    Subject("i64", "i64", "srem i64 %a, %b"),
]


@pytest.mark.parametrize("subject", SUBJECTS, ids=str)
def test_the_lemma_holds_and_would_not_of_another_sequence(subject):
    findings = list(check(subject, 512))
    assert findings
    assert [x for x in findings if not x.holds] == []
    broken = check(subject, 512, amend=lambda way: way._replace(value=t.xor(way.value, 16)))
    assert not any(x.holds for x in broken)
