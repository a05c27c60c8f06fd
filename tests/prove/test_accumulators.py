"""Loops as a matrix multiplication has them, with dozens of accumulators."""

from tests.prove.pairs import check, edited

COUNT = 48


def sums(name):
    numbers = range(COUNT)
    phis = "".join(f"%{name}{n}:v = PHI %start, %bb.0, %next{n}, %bb.1;" for n in numbers)
    adds = "".join(f"%next{n}:v = V_ADD3_U32_e64 %{name}{n}, %a, {n}!x;" for n in numbers)
    kept = "".join(f", implicit %next{n}" for n in numbers)
    return f"""%start:v = V_MOV_B32_e32 0!x;
    bb.1:; {phis} %i:s = PHI %zero, %bb.0, %i1, %bb.1; {adds}
      %i1:s = S_ADD_U32 %i, 1!s; S_CMP_LT_U32 %i1, %s!s; S_CBRANCH_SCC1 %bb.1,?s;
    bb.2:; S_ENDPGM 0{kept}"""


def test_renamed_accumulators_that_start_as_the_counter_does():
    assert check(sums("x"), sums("y")).verdict == "proved"
    wrong = edited(sums("y"), "%y7, %a => %y8, %a")
    assert check(sums("x"), wrong).verdict == "refuted"
