"""Invariants that do not hold, and loops that do not pair, as an oracle might propose them."""

from dataclasses import replace

import pytest

from tests.core.harness import END, RETURN, by_runs, pair_of
from verifier.core.invariant import Description, Motion, Name, View
from verifier.flow.cfg import structure_of
from verifier.program.location import physical
from verifier.search.oracle import LoopOracle

COUNTING = f"""bb.1:; %i:s = PHI %s, %bb.0, %n, %bb.1; %x:v = PHI %a, %bb.0, %r, %bb.1;
    %r:v = V_ADD_U32_e32 %b, %x!x; %n:s = S_ADD_I32 %i, -1!s; S_CMP_LG_U32 %n, 0!s;
    S_CBRANCH_SCC1 %bb.1,?s; bb.2:; {RETURN}"""
DIVERGENT = f"""bb.1:; %left:m = PHI %none, %bb.0, %now, %bb.1; %x:v = PHI %a, %bb.0, %r, %bb.1;
    %r:v = V_ADD_U32_e32 1, %x!x; %k:m = V_CMP_GE_U32_e64 %r, %b!x;
    %now:m = SI_IF_BREAK %k, %left!s;
    SI_LOOP %now, %bb.1!cf; S_BRANCH %bb.2; bb.2:; SI_END_CF %now!cf; {RETURN}"""
BROKEN = "a loop does not keep its invariant"


def lying(**answers):
    """The honest oracle, with some of its answers changed."""

    def changed(name, change):
        if change is content:
            return content
        return lambda self, *asked: change(getattr(LoopOracle, name)(self, *asked), *asked)

    return type("Lying", (LoopOracle,), {x: changed(x, y) for x, y in answers.items()})


def content(*asked):
    """Accepts each iteration as it is."""
    return True


def head(**fields):
    return lambda honest, *asked: honest._replace(**fields)


def both_lie(pair, weakenings=0, **answers):
    oracle = lying(**answers)
    return by_runs(pair, oracle, oracle, weakenings=weakenings)


@pytest.mark.parametrize("code", [COUNTING, DIVERGENT])
def test_a_loop_is_itself(code):
    assert by_runs(pair_of(code)) == "proved"


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (
            "S_CMP_LG_U32 %n, 0 => S_CMP_LG_U32 %n, 1",
            "not shown that a loop repeats in the same waves",
        ),
        (
            "%n:s = => $exec = S_AND_B64 $exec, %m!s; %n:s =",
            "not shown that a loop goes on with the same lanes",
        ),
        (
            "bb.1:; => $exec = S_AND_B64 $exec, %m!s; bb.1:;",
            "not shown that a loop is entered by the same lanes",
        ),
        (
            "bb.1:; => S_CMP_EQ_U32 %t, 0!s; S_CBRANCH_SCC1 %bb.2,?s; bb.1:;",
            "not shown that a loop is entered in the same waves",
        ),
        (
            "bb.1:; => S_BARRIER; bb.1:;",
            "an event may have moved across a loop, which need not end",
        ),
        ("S_CBRANCH_SCC1 %bb.1,?s; =>", "a loop of BEFORE has no counterpart in AFTER"),
    ],
)
def test_paired_loops_run_in_lockstep(edit, expected):
    code = COUNTING.replace("S_CBRANCH_SCC1 %bb.1,?s;", "S_CBRANCH_SCC1 %bb.1,?s; S_BRANCH %bb.2;")
    assert by_runs(pair_of(code, edit)) == expected


@pytest.mark.parametrize("edit", ["%b, %x => %c, %x", "PHI %a, => PHI %c,"])
def test_parts_that_share_a_variable_enter_and_go_round_alike(edit):
    def by_location(honest, loop, variable):
        return Name(variable.part, False)

    refusal = both_lie(
        pair_of(COUNTING, edit),
        name=by_location,
        accept=content,
        view_at_exit=lambda *_: View.WHOLE,
    )
    assert refusal == "not shown that phi:%x:0 is the same in each iteration of a loop"


def test_what_is_called_invariant_is_left_alone():
    refusal = both_lie(pair_of(COUNTING), name=lambda *_: None, accept=content)
    assert refusal.startswith("not shown that a loop leaves phi:")


def describing(**fields):
    return lambda honest, loop, holder, old: (
        honest._replace(**fields) if holder.location.register == "%x" else honest
    )


@pytest.mark.parametrize(
    ("code", "answers"),
    [
        (DIVERGENT, {"enter": head(motion=Motion.STEADY)}),
        (COUNTING, {"enter": head(carried=())}),
        (COUNTING, {"name": lambda honest, loop, x: Name(x.part, x.entry.width > 0)}),
        (COUNTING, {"describe": describing(view=View.MASK_LOW)}),
        (COUNTING.replace("PHI %a,", "PHI %s,"), {"describe": describing(view=View.MASK_LOW)}),
        (
            COUNTING.replace("%b, %x", "%s, %o").replace("bb.1:;", "%o:v = COPY %t; bb.1:;"),
            {"describe": describing(view=View.MASK_LOW)},
        ),
        (
            COUNTING.replace("%n:s =", "$exec = S_AND_B64 $exec, %m!s; %n:s ="),
            {"enter": head(motion=Motion.SHRINKING)},
        ),
        (
            COUNTING.replace("%n:s =", "$vgpr1 = V_WRITELANE_B32 %i, 3, $vgpr1; %n:s ="),
            {"lanes": lambda *_: ((), False)},
        ),
    ],
    ids=[
        "motion",
        "carried",
        "uniform",
        "mask",
        "mask later",
        "mask at first",
        "inhabited",
        "disturbed",
    ],
)
def test_an_iteration_must_keep_its_own_invariant(code, answers):
    assert both_lie(pair_of(code), accept=content, **answers) == BROKEN


def test_a_loop_without_a_partner_must_be_shown_to_end():
    def alone(number):
        return lying(enter=head(alone=True, number=number))

    refusal = by_runs(pair_of(COUNTING), alone(1), alone(2))
    assert refusal == "a loop of one version has no counterpart in the other"


def test_a_loop_without_a_partner_has_no_events():
    pair = pair_of(COUNTING.replace("%n:s =", "S_BARRIER; %n:s ="))
    refusal = both_lie(pair, enter=head(alone=True))
    assert refusal == "a waterfall loop with a call or an atomic is new or gone"


def test_two_loops_have_two_numbers():
    second = "bb.3:; S_CMP_EQ_U32 %t, 0!s; S_CBRANCH_SCC1 %bb.3,?s; bb.2:;"
    refusal = both_lie(pair_of(COUNTING.replace("bb.2:;", second)), enter=head(number=0))
    assert refusal == "two loops of one version have the same number"


def test_paired_loops_have_one_motion():
    refusal = by_runs(
        pair_of(COUNTING), LoopOracle, lying(enter=head(motion=Motion.FREE)), weakenings=0
    )
    assert refusal == "two paired loops do not have one invariant"


def test_a_temporary_that_is_read_after_all_is_unknown():
    class Forgetful(
        lying(
            enter=lambda honest, *_: honest._replace(
                carried=tuple(x for x in honest.carried if x != physical("$sgpr9"))
            )
        )
    ):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.temporaries |= {physical("$sgpr9")}

    code = COUNTING.replace("%b, %x!x;", "$sgpr9, %x!x; $sgpr9 = COPY %i;")
    refusal = by_runs(pair_of(code, "COPY %i => COPY %t"), Forgetful, Forgetful)
    assert refusal == "not shown that $vgpr0 of SI_RETURN is the same"


def test_irreducible_flow_is_not_run():
    code = f"""S_CMP_EQ_U32 %s, 0!s; S_CBRANCH_SCC1 %bb.2,?s; bb.1:; S_SLEEP 1;
        bb.2:; S_CMP_EQ_U32 %t, 0!s; S_CBRANCH_SCC1 %bb.1,?s; bb.3:; {END}"""
    assert by_runs(pair_of(code)) == "the control flow is irreducible"


def test_no_branch_leaves_the_graph():
    pair = pair_of(f"S_BRANCH %bb.1; bb.1:; {END}")
    cut = replace(pair.after, cfg=structure_of(((0, ()), (1, ()))))
    refusal = by_runs(replace(pair, after=cut))
    assert refusal == "a branch goes to a block that is not among the listed successors"


def test_a_discarded_iteration_leaves_no_variable_behind():
    code = f"""%k:s = S_MOV_B32 1; bb.1:; bb.2:; S_CMP_EQ_U32 %s, 1!s; S_CBRANCH_SCC1 %bb.2,?s;
        bb.3:; S_CMP_EQ_U32 %t, 1!s; S_CBRANCH_SCC1 %bb.1,?s; bb.4:; {END}, implicit %k"""
    pair = pair_of(code, "S_MOV_B32 1 => S_MOV_B32 2")
    untouched = next(
        x.effect.writes[0].location for x in pair.before.blocks[0] if "%k" in x.instruction.text
    )

    class Discarding(LoopOracle):
        lies = True

        def enter(self, header, parent, path):
            head = super().enter(header, parent, path)
            extra = (untouched,) if self.lies and parent is not None else ()
            return head._replace(number=header, carried=(*head.carried, *extra))

        def describe(self, loop, holder, old):
            if holder.location == untouched:
                return Description(View.WHOLE, True, frozenset(), False)
            return super().describe(loop, holder, old)

        def name(self, loop, variable):
            return Name(variable.part.holder, False)

        def accept(self, loop, now):
            lied, self.lies = (
                self.lies and loop.parent is None,
                self.lies and loop.parent is not None,
            )
            return not lied

    assert "of S_ENDPGM is the same" in by_runs(pair, Discarding, Discarding, weakenings=0)
