"""Each obligation on events, met and missed."""

from dataclasses import replace

import pytest

from tests.core.harness import END, RETURN, by_runs, pair_of, with_events
from verifier.program.effect import Space
from verifier.program.location import physical
from verifier.program.pair import PreservedRegister

SUM = f"%r:v = V_ADD_U32_e32 %a, %b!x; {RETURN}"
STORE = f"GLOBAL_STORE_DWORD %p, %a, 0, 0!x; {END}".replace(
    "!x;", "!x :: (store (s32), addrspace 1);"
)
NARROWER = "$exec = S_AND_B64 $exec, %m!s"


@pytest.mark.parametrize(
    ("code", "edit", "expected"),
    [
        (SUM, "%a, %b => %b, %a", "proved"),
        (SUM, "%a, %b => %a, %c", "not shown that $vgpr0 of SI_RETURN is the same"),
        (SUM, "SI_RETURN implicit $vgpr0 => SI_RETURN", "SI_RETURN lacks $vgpr0"),
        (
            SUM,
            f"SI_RETURN => {NARROWER}; SI_RETURN",
            "not shown that EXEC is the same at SI_RETURN",
        ),
        (STORE, "%p, %a => %p, %b", "not shown that global memory is the same at S_ENDPGM"),
        (
            f"S_NOP 0, implicit %a; {END}",
            "S_NOP 0, implicit %a; =>",
            "not shown that AFTER has a match for S_NOP of BEFORE",
        ),
        (
            END,
            f"{END} => S_NOP 0, implicit %a; {END}",
            "not shown that BEFORE has a match for S_NOP",
        ),
        (
            f"S_BARRIER; S_SLEEP 1; {END}",
            "S_BARRIER; S_SLEEP 1 => S_SLEEP 1; S_BARRIER",
            "not shown that AFTER has a match for S_BARRIER of BEFORE",
        ),
    ],
)
def test_an_event_is_held_to_its_counterpart(code, edit, expected):
    assert by_runs(pair_of(code, edit)) == expected


def test_an_operand_counts_only_if_after_has_its_lanes():
    pair = pair_of(SUM, f"SI_RETURN => {NARROWER}; SI_RETURN")
    blind = [with_events(x, sees_exec=False) for x in (pair.before, pair.after)]
    refusal = by_runs(replace(pair, before=blind[0], after=blind[1]))
    assert refusal == "not shown that the same lanes reach SI_RETURN"


def test_an_event_may_not_order_more_memory():
    pair = pair_of(END)
    wider = with_events(pair.after, memory=(Space.GLOBAL, Space.LDS, Space.SCRATCH))
    assert (
        by_runs(replace(pair, after=wider))
        == "S_ENDPGM orders other kinds of memory than in BEFORE"
    )


@pytest.mark.parametrize(
    ("source", "expected"),
    [("%s", "proved"), ("%t", "not shown that $sgpr4 is preserved for the caller")],
)
def test_a_preserved_register_is_as_it_was(source, expected):
    pair = pair_of(SUM, f"SI_RETURN => $sgpr4 = COPY {source}; SI_RETURN")
    owed = (PreservedRegister(physical("$sgpr4"), False),)
    assert by_runs(replace(pair, preserved=owed, establishes=True)) == expected


TWICE = f"""%u:v = COPY undef $vgpr9; %x:v = V_MUL_LO_U32_e64 %u, %c!x;
    %y:v = V_MUL_LO_U32_e64 %u, %b!x; {END}, implicit %x, implicit %y"""


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        (["%u, %c => %a, %c", "%u, %b => %a, %b"], "proved"),
        (
            ["%u, %c => %a, %c", "%u, %b => %b, %b"],
            "not shown that operand 2 of S_ENDPGM is the same",
        ),
        (
            ["%u, %c => %a, %c"],
            "AFTER uses an undefined value both as BEFORE does and in another way",
        ),
    ],
)
def test_a_consumed_undefined_value_is_chosen_once(edits, expected):
    assert by_runs(pair_of(TWICE, *edits)) == expected


def test_an_event_declares_no_less():
    pair, warning = pair_of(END), frozenset(["it overwrites $vgpr2"])
    assert by_runs(replace(pair, after=with_events(pair.after, declares=warning))) == "proved"
    refusal = by_runs(replace(pair, before=with_events(pair.before, declares=warning)))
    assert refusal == "S_ENDPGM no longer declares that it overwrites $vgpr2"


def test_an_event_claims_no_more_of_its_memory():
    pair = pair_of(STORE.replace("(store", "(volatile store"), "(s32), => (s32), !tbaa !3,")
    assert by_runs(pair) == "GLOBAL_STORE_DWORD claims !tbaa metadata, and BEFORE does not"
    assert by_runs(replace(pair, before=pair.after, after=pair.before)) == "proved"
