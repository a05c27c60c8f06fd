"""Order of accesses and events, and what AFTER may read and claim."""

import pytest

from tests.prove.pairs import check, verdict


def load(result, pointer, offset=0, flags=""):
    claim = f"({flags} load (s32), addrspace 1)"
    return f"{result}:v = GLOBAL_LOAD_DWORD {pointer}, {offset}, 0!x :: {claim};"


def store(pointer, value, offset=0, flags=""):
    claim = f"({flags} store (s32), addrspace 1)"
    return f"GLOBAL_STORE_DWORD {pointer}, {value}, {offset}, 0!x :: {claim};"


LDS = "DS_WRITE_B32_gfx9 %c, %b, 0, 0!x :: (store (s32), addrspace 3);"
END = "S_ENDPGM 0, implicit %r"


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        (load("%r", "%p"), store("%p", "%a", 4), "proved"),
        (load("%r", "%p"), store("%p", "%a"), "refuted"),
        (load("%r", "%p"), store("%q", "%a"), "refuted"),
        (load("%r", "%p", flags="invariant"), store("%q", "%a"), "proved"),
        (load("%r", "%p"), LDS, "proved"),
        (load("%r", "%p"), load("%y", "%q"), "proved"),
        (load("%r", "%p", flags="volatile"), load("%y", "%q", flags="volatile"), "refuted"),
        (load("%r", "%p"), "S_BARRIER;", "refuted"),
    ],
)
def test_a_load_passes(one, other, expected):
    assert check(one + other + END, other + one + END).verdict == expected


@pytest.mark.parametrize(
    ("other", "expected"),
    [(store("%p", "%b", 4), "proved"), (store("%q", "%b"), "refuted"), ("S_BARRIER;", "refuted")],
)
def test_a_store_passes(other, expected):
    one, end = store("%p", "%a"), "S_ENDPGM 0"
    assert check(one + other + end, other + one + end).verdict == expected


@pytest.mark.parametrize(
    ("between", "expected"), [("%p, %b, 4", "proved"), ("%q, %b, 4", "refuted")]
)
def test_a_stored_value_is_forwarded(between, expected):
    code = store("%p", "%a") + store(*between.split(", ")) + load("%r", "%p") + END
    assert verdict(code, f"{load('%r', '%p')} => %r:v = COPY %a;") == expected


@pytest.mark.parametrize(("offset", "expected"), [(4, "proved"), (8, "refuted")])
def test_loads_merge_only_over_bytes_that_were_read(offset, expected):
    before = load("%r", "%p") + load("%y", "%p", offset) + END
    wide = "%w:vreg_64 = GLOBAL_LOAD_DWORDX2 %p, 0, 0!x :: (load (s64), align 4, addrspace 1);"
    assert check(before, f"{wide} %r:v = COPY %w.sub0; {END}").verdict == expected


@pytest.mark.parametrize(("flags", "expected"), [("dereferenceable", "proved"), ("", "refuted")])
def test_a_load_leaves_its_branch(flags, expected):
    moved = load("%x", "%p", flags=flags)
    code = f"""S_CMP_EQ_U32 %s, 0!s; S_CBRANCH_SCC1 %bb.2,?s; bb.1:; {moved}
        bb.2:; %r:v = PHI %a, %bb.0, %x, %bb.1; {END}"""
    assert verdict(code, f"{moved} =>", f"S_CMP_EQ => {moved} S_CMP_EQ") == expected


@pytest.mark.parametrize("claim", ["invariant", "dereferenceable"])
def test_a_claim_may_be_dropped_but_not_made_up(claim):
    plain, claimed = load("%r", "%p") + END, load("%r", "%p", flags=claim) + END
    assert check(claimed, plain).verdict == "proved"
    assert check(plain, claimed).verdict != "proved"


def test_no_wave_puts_a_global_address_in_an_aperture():
    load = "%x:v = {}_LOAD_DWORD %p, 0, 0!x, implicit $flat_scr; S_ENDPGM 0, implicit %x"
    assert check(load.format("GLOBAL"), load.format("FLAT")).verdict != "refuted"
    assert check(load.format("FLAT"), load.format("GLOBAL")).verdict != "proved"
