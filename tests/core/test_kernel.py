"""Each rule, applied where it must not close its goal, and beside that where it does."""

import pytest

from tests.core.harness import END, pair_of, session_for
from verifier import terms as t
from verifier.core import memory
from verifier.core.kernel import BOUND, EXACT, FREE, Goal
from verifier.core.memory import Bytes
from verifier.program.effect import Space
from verifier.program.location import GLOBAL
from verifier.terms import FALSE, TRUE, logic, ops
from verifier.terms.node import HIGH_HALF, UNDEFINED, VARYING, make
from verifier.terms.poison import licence, poison
from verifier.terms.smtlib import Abstraction
from verifier.terms.solver import QUICK


@pytest.fixture
def session():
    return session_for(pair_of(END))


@pytest.fixture
def kernel(session):
    return session.kernel


def words(*names, flags=VARYING):
    return [t.var(name, 32, flags) for name in names]


def goal(a, b, assumption=TRUE, freedom=BOUND):
    return Goal(a, b, assumption, freedom)


def test_congruence_needs_one_operation(kernel):
    x, y = words("x", "y")
    assert not kernel.congruence(goal(t.and_(x, y), t.or_(x, y)))
    assert not kernel.congruence(goal(x, y))
    assert not kernel.congruence(goal(t.extract(x, 0, 8), t.extract(x, 8, 8)))


def test_only_some_operations_commute(kernel):
    x, y = words("x", "y")
    assert not kernel.congruence(goal(t.shl(x, y), t.shl(y, x)), swap=True)
    assert kernel.congruence(goal(t.mul(x, y), make(ops.MUL, 32, (y, x))), swap=True)


def test_what_holds_in_this_lane_says_nothing_of_another(kernel):
    x, y = words("x", "y")
    here, lane = t.eq(x, y), t.const(3)
    x, y = t.and_(x, y), t.or_(x, y)
    assert kernel.holds(x, y, here)
    assert not kernel.congruence(goal(t.at(x, lane), t.at(y, lane), here))
    assert not kernel.across(goal(t.at(x, lane), t.at(y, lane), here))
    across = Abstraction(same={y: x})
    assert not kernel.solve(goal(t.at(x, lane), t.at(y, lane), here), across, False, QUICK)
    assert kernel.solve(goal(t.not_(x), t.not_(y), here), across, False, QUICK)


def test_across_needs_one_operation_on_one_lane(kernel):
    (x,) = words("x")
    assert not kernel.across(goal(t.at(x, t.const(1)), t.at(x, t.const(2))))
    assert not kernel.across(goal(t.ballot(t.eq(x, 0), 0), t.ballot(t.eq(x, 0), 1)))


def test_summands_are_matched_one_for_one(kernel):
    x, y, z = words("x", "y", "z")
    assert not kernel.summands(goal(t.add(x, y), t.add(x, z)), [x, y])
    assert not kernel.summands(goal(t.add(x, y), t.add(x, y, z)), [x, y])
    assert not kernel.summands(goal(t.add(x, y), t.sub(x, y)), [x, y])
    assert not kernel.summands(goal(t.add(x, y), t.add(x, y, 1)), [x, y])
    same = t.or_(y, t.and_(y, z))
    assert kernel.summands(goal(t.add(x, y), t.add(x, same)), [x, same])


def test_only_words_have_pieces(kernel):
    assert not kernel.pieces(goal(logic.flag("c"), logic.flag("d")))


def test_terms_of_two_widths_are_never_equal(kernel):
    (u,) = words("u", flags=VARYING | UNDEFINED)
    assert not kernel.holds(u, t.var("x", 16), TRUE, FREE)


def test_congruence_needs_every_argument(kernel):
    x, y, z = words("x", "y", "z")
    same = t.or_(y, t.and_(y, z))
    assert kernel.congruence(goal(t.shl(x, y), t.shl(x, same)))
    assert not kernel.congruence(goal(t.shl(x, y), t.shl(z, same), t.ult(x, z)))
    assert not kernel.congruence(goal(t.select(t.eq(x, 0), x, y), t.select(t.eq(z, 0), z, same)))


def test_a_word_that_differs_by_lane_is_no_mask(kernel):
    c = t.eq(*words("x", "y"))
    assert not kernel.masks(goal(t.select(c, t.const(-1), t.const(0)), t.ballot(c, 0)))
    assert not kernel.masks(goal(t.ballot(c, 0), t.select(c, t.const(-1), t.const(0))))
    assert not kernel.masks(goal(t.var("s"), t.var("s", 32, VARYING)))


def test_the_bits_of_lanes_that_do_not_exist_are_not_compared():
    wave32 = session_for(pair_of(END, mcpu="gfx1030")).kernel
    x, y = (t.ballot(t.eq(word, 0), 1) for word in words("x", "y"))
    assert not wave32.masks(goal(x, y))
    assert not wave32.masks(goal(*words("x", "y")))


def test_both_cases_are_needed(kernel):
    x, y = words("x", "y")
    c = logic.flag("c")
    for chosen in (t.ite(c, x, y), t.ite(c, y, x)):
        assert not kernel.split(goal(x, chosen), c, 24)
    assert kernel.branch(goal(x, t.ite(c, x, y)), True) is None
    assert kernel.branch(goal(x, t.ite(c, x, y), c), True)
    assert not kernel.holds(x, t.ite(c, x, y), TRUE)


def test_selects_need_one_condition(kernel):
    x, y = words("x", "y")
    c, d = logic.flag("c"), logic.flag("d")
    assert not kernel.selects(goal(t.select(c, x, y), t.select(d, x, y)), False, 24)
    assert not kernel.selects(goal(t.select(c, x, y), t.select(c, y, x)), True, 24)
    assert not kernel.selects(goal(x, t.select(c, x, y)), False, 24)


def test_an_atom_is_read_as_another_only_where_they_are_equal(kernel):
    x, y = words("x", "y")
    ours, theirs, equal = t.eq(x, 7), t.eq(y, 7), t.eq(x, y)
    assert not kernel.identify(ours, theirs.args[0], TRUE)
    assert not kernel.identify(theirs, theirs, TRUE)
    assert kernel.identify(ours.args[0], theirs.args[0], equal)
    assert kernel.conditions(goal(ours, theirs, equal))
    assert not kernel.conditions(goal(ours, theirs))
    assert not kernel.conditions(goal(x, y))


def test_the_solver_is_given_no_equation_that_was_not_proved(kernel):
    x, y = words("x", "y")
    assert not kernel.solve(goal(t.not_(x), t.not_(y)), Abstraction(same={y: x}), True, QUICK)
    assert not kernel.solve(goal(x, y, t.eq(x, y)), Abstraction(), False, QUICK)
    one = memory.at_entry(GLOBAL)
    assert not kernel.solve(goal(one, memory.after_event(GLOBAL, x)), Abstraction(), True, QUICK)


def test_lanes_that_left_are_compared_within_one_loop(kernel):
    assert not kernel.departed(goal(*words("x", "y")))


def test_only_an_undefined_word_of_before_is_chosen(kernel):
    (u,), (x,) = words("u", flags=VARYING | UNDEFINED), words("x")
    assert not kernel.choose(goal(x, u, freedom=FREE))
    assert not kernel.choose(goal(u, x, freedom=EXACT))
    assert not kernel.choose(goal(u, t.add(u, 1)))
    assert not kernel.choose(goal(t.and_(u, t.not_(u)), x, freedom=FREE))
    assert kernel.choose(goal(u, x))


def test_an_undefined_word_has_one_value_in_all_its_slices(kernel):
    (u,), (x, y) = words("u", flags=VARYING | UNDEFINED), words("x", "y")
    assert kernel.choose(goal(t.extract(u, 0, 16), t.extract(x, 0, 16)))
    assert kernel.choose(goal(t.extract(u, 16, 8), t.extract(y, 0, 8)))
    assert kernel.choose(goal(t.extract(u, 8, 8), t.extract(x, 8, 8)))
    assert not kernel.choose(goal(t.extract(u, 4, 8), t.extract(y, 0, 8)))


def test_an_undefined_scalar_is_one_word_for_all_lanes(kernel):
    (u,), (x,), (s, r) = words("u", flags=UNDEFINED), words("x"), words("s", "r", flags=0)
    assert not kernel.choose(goal(u, x))
    assert kernel.choose(goal(u, s, HIGH_HALF))
    assert not kernel.choose(goal(u, r, t.negate(HIGH_HALF)))


def test_an_undefined_word_that_is_used_twice_is_not_free(kernel):
    (u,), (x, y) = words("u", flags=VARYING | UNDEFINED), words("x", "y")
    low = t.extract(u, 0, 16)
    assert not kernel.holds(t.concat(low, low), x, TRUE, FREE)
    assert not kernel.holds(t.select(t.slt(u, 0), t.neg(u), u), t.neg(y), TRUE, FREE)
    bit = t.mask_bit(t.var("m", 32, UNDEFINED))
    assert kernel.holds(bit, t.eq(x, 0), TRUE, FREE)
    assert not kernel.conditions(
        goal(
            t.both(bit, t.eq(t.var("m", 32, UNDEFINED), 0)),
            t.both(t.eq(x, 0), t.eq(t.var("m", 32, UNDEFINED), 0)),
            freedom=FREE,
        )
    )


def test_poison_is_refined_in_one_direction(kernel):
    x, y = words("x", "y")
    wraps = t.carry(x, y)
    plain, flagged = t.add(x, y), poison(t.add(x, y), wraps)
    assert kernel.holds(flagged, plain, TRUE)
    assert not kernel.holds(plain, flagged, TRUE)
    assert not kernel.unflag(goal(flagged, plain, freedom=EXACT), {flagged})
    assert not kernel.unflag(goal(plain, x), {plain})
    assert not kernel.flag_holds(goal(plain, flagged))
    assert not kernel.flag_holds(goal(x, y))
    assert not kernel.flag_holds(goal(x, t.select(logic.flag("c"), x, y)))
    assert kernel.flag_holds(goal(plain, flagged, t.negate(wraps)))


def test_poison_frees_only_what_is_made_from_it(kernel):
    x, y = words("x", "y")
    wraps = t.carry(x, y)
    flagged = poison(t.add(x, y), wraps)
    assert kernel.poisoned(goal(t.xor(flagged, y), x, wraps), 4)
    assert not kernel.poisoned(goal(flagged, x), 4)
    assert not kernel.poisoned(goal(flagged, x, wraps, EXACT), 4)
    assert not kernel.poisoned(goal(t.and_(flagged, y), x, wraps), 4)
    assert not kernel.poisoned(goal(t.select(logic.flag("c"), flagged, y), x, wraps), 4)


def test_poison_that_matches_two_values_does_not_make_them_equal(kernel):
    x, y = words("x", "y")
    wraps = t.carry(x, y)
    flagged, saturated = poison(t.add(x, y), wraps), t.select(wraps, t.const(-1), t.add(x, y))
    assert kernel.holds(flagged, saturated, TRUE)
    assert kernel.holds(flagged, t.add(x, y), TRUE)
    apart = t.xor(saturated, t.add(x, y))
    both_twins = Abstraction(same={saturated: flagged, t.add(x, y): flagged})
    assert not kernel.solve(goal(t.const(0), apart), both_twins, True, QUICK)


def test_a_licence_changes_no_value_and_does_not_spread_back(kernel):
    x, y = words("x", "y")
    licensed = poison(t.mul(x, y), licence("reassoc"))
    assert kernel.holds(licensed, t.mul(x, y), TRUE)
    assert not kernel.holds(licensed, x, TRUE)
    assert not kernel.holds(t.mul(x, y), licensed, TRUE)


def place(name, offset=0):
    return Bytes(Space.GLOBAL, t.var(name, 64, VARYING), offset, 4)


def after_stores(*stores):
    contents = memory.at_entry(GLOBAL)
    for where, word in stores:
        contents = memory.put(contents, where, word)
    return contents


def test_stores_commute_only_if_they_are_apart(session):
    x, y = words("x", "y")
    for other, apart in ((place("p", 4), True), (place("p", 2), False), (place("q"), False)):
        stores = [(place("p"), x), (other, y)]
        swapped = goal(after_stores(*stores), after_stores(*stores[::-1]))
        assert session.stores.commute(swapped, 1) == apart
        assert not session.stores.commute(swapped, 0)
        assert not session.stores.commute(swapped, 2)
    assert not session.stores.commute(goal(after_stores(), after_stores((place("p"), x))), 0)


def test_a_store_has_one_size_and_one_address_space(session):
    (x,) = words("x")
    ours = after_stores((place("p"), x))
    theirs = after_stores((place("p")._replace(space=Space.BUFFER), x))
    assert not session.stores.commute(goal(ours, theirs), 0)


def test_only_before_may_have_an_overwritten_store(session):
    x, y = words("x", "y")
    twice, once = after_stores((place("p"), y), (place("p"), x)), after_stores((place("p"), x))
    assert session.stores.overwritten(goal(twice, once), 1)
    assert not session.stores.overwritten(goal(twice, once, freedom=EXACT), 1)
    assert not session.kernel.holds(once, twice, TRUE)
    elsewhere = after_stores((place("q"), y), (place("p"), x))
    assert not session.stores.overwritten(goal(elsewhere, once), 1)


def test_only_before_may_store_what_the_bytes_held(session):
    start, buffer = after_stores(), place("p")._replace(space=Space.BUFFER)
    held = memory.load([start], place("p"), True, 0)
    same = after_stores((place("p"), held))
    assert session.stores.unchanged(goal(same, start))
    assert not session.stores.unchanged(goal(same, start, freedom=EXACT))
    assert not session.kernel.holds(start, same, TRUE)
    assert not session.stores.unchanged(goal(after_stores((place("q"), held)), start))
    unchecked = after_stores((buffer, memory.load([start], buffer, True, 0)))
    assert not session.stores.unchanged(goal(unchecked, start))


def test_a_load_skips_only_stores_that_are_apart(session):
    (x,) = words("x")
    untouched = memory.load([after_stores()], place("p"), True, 0)
    for where, apart in ((place("p", 4), True), (place("q"), False)):
        contents = after_stores((where, x))
        later = goal(untouched, memory.load([contents], place("p"), True, 0))
        assert session.stores.skip(later, {contents}) == apart
        assert not session.stores.loads(later)


def test_a_scalar_load_may_miss_a_vector_store(session):
    (x,) = words("x")
    contents = after_stores((place("q"), x))
    vector, scalar = (
        memory.load([contents], place("p"), coherent, 8) for coherent in (True, False)
    )
    assert session.stores.loads(goal(scalar, vector))
    assert not session.stores.loads(goal(vector, scalar))
    assert memory.load([contents], place("q"), False, 8) is not x
    assert memory.load([contents], place("q"), True, 8) is x
    assert not session.kernel.holds(FALSE, t.eq(x, 0), TRUE)


def test_a_poisoned_twin_does_not_replace_befores_own_value(kernel):
    value, choice = t.var("value"), logic.flag("choice")
    flagged = poison(value, logic.flag("violated"))
    assert kernel.holds(flagged, value, TRUE)
    goal = Goal(t.ite(choice, flagged, value), flagged, TRUE, BOUND)
    assert not kernel.solve(goal, Abstraction(frozenset([flagged]), {value: flagged}), False, QUICK)


def test_no_argument_is_compared_after_one_that_differs(kernel):
    w, x, y, z = words("w", "x", "y", "z")
    same, y, z = t.eq(y, z), t.and_(y, z), t.or_(y, z)
    assert not kernel.congruence(goal(t.concat(w, y), t.concat(x, z), same))
    assert kernel.twin(z) is None
    assert kernel.congruence(goal(t.concat(w, y), t.concat(w, z), same))
