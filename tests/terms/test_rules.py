"""Every simplifier rule, against a reference that simplifies nothing and against Z3.

The examples are fixed. `WAVEPROOF_EXAMPLES=20` runs twenty times as many.
"""

import os
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.terms.pool import Entry, Pool, edge
from verifier import terms as t
from verifier.budget import Budget
from verifier.errors import BudgetExhausted
from verifier.terms import assuming as context
from verifier.terms import logic, node, ops, polynomials, words
from verifier.terms.concrete import Vague, vague
from verifier.terms.evaluate import evaluate
from verifier.terms.rebuild import rebuild, substitute
from verifier.terms.smtlib import LANE, Abstraction, QueryBuilder
from verifier.terms.solver import QUICK, Satisfiable, Solver

EVERYTHING = ("words", "arithmetic", "logic", "lanes")
LANE_SETS = (ops.ANY, ops.FIRST, ops.BALLOT)


def seeded(examples):
    count = examples * int(os.environ.get("WAVEPROOF_EXAMPLES", "1"))
    fixed = settings(max_examples=count, derandomize=True, deadline=None, database=None)
    return lambda test: fixed(given(seed=st.integers(0, 2**32))(test))


def ask(text):
    """Z3 counts no steps while it takes a wide product apart, so time is limited too."""
    with suppress(BudgetExhausted):
        return Solver(Budget(2)).check(text, QUICK)
    return Satisfiable.UNKNOWN


@pytest.mark.parametrize(
    "families",
    [("words",), ("words", "arithmetic"), ("logic", "lanes"), ("words", "lanes"), EVERYTHING],
    ids="-".join,
)
@seeded(30)
def test_a_term_has_the_value_of_what_was_asked_for(families, seed):
    pool = Pool(seed, families)
    for entry in pool.grow(40):
        assert pool.evaluate(entry.term) == entry.waves, entry.recipe
        values = {x for wave in entry.waves for x in wave}
        if not entry.term.flags & node.VARYING:
            assert all(len(set(wave)) == 1 for wave in entry.waves), entry.recipe
        if entry.width:
            assert max(values) <= words.largest(entry.term), entry.recipe
            assert not any(x % (1 << words.low_zeros(entry.term)) for x in values)


@seeded(25)
def test_z3_finds_no_input_on_which_a_rule_is_wrong(seed):
    pool = Pool(seed, ("words", "arithmetic", "logic"), waves=1)
    for entry in pool.grow(25):
        smt, operands = entry.operation.smt, [x.term for x in entry.args if isinstance(x, Entry)]
        if smt is None or list(entry.term.args) == operands:
            continue
        query = QueryBuilder(pool.size, Abstraction())
        names = [query.name(x.term, LANE) if isinstance(x, Entry) else x for x in entry.args]
        wanted = smt([x.width for x in operands], *names) if callable(smt) else smt.format(*names)
        question = f"(assert (distinct {query.name(entry.term, LANE)} {wanted}))"
        assert ask(query.text() + question) is not Satisfiable.SAT, entry.recipe


def cared(pool, term, care):
    pairs = zip(pool.evaluate(term), care.waves, strict=True)
    return [x for wave, marks in pairs for x, mark in zip(wave, marks, strict=True) if mark]


@seeded(50)
def test_a_term_under_a_care_set_keeps_its_value_there(seed):
    pool = Pool(seed, ("logic", "lanes"), waves=5)
    for entry in pool.grow(30):
        care, term = pool.condition(), entry.term
        wanted = cared(pool, term, care)
        if entry.width:
            assert cared(pool, context.under(term, care.term), care) == wanted
            other = pool.word(entry.width).term
            same = context.same_under(term, other, care.term)
            assert not same or cared(pool, other, care) == wanted
            continue
        assert cared(pool, context.simplify(term, care.term), care) == wanted
        assert cared(pool, logic.restrict(term, care.term), care) == wanted
        assert context.possible(t.both(term, care.term)) or not any(wanted)
        assert not context.implies(care.term, term) or all(wanted)
        assert not logic.subset(care.term, term) or all(wanted)
        assert logic.subset(care.term, term) == (t.without(care.term, term) is t.FALSE)
        whole = pool.evaluate(context.uniform_part(term))
        assert all(all(a) or not any(b) for a, b in zip(whole, entry.waves, strict=True))


@seeded(40)
def test_filling_variables_gives_the_value_on_what_filled_them(seed):
    pool = Pool(seed, EVERYTHING if seed % 3 else ("words", "logic", "lanes"))
    entries = list(pool.grow(25))
    fillers = {}
    for variable, own in pool.variables.items():
        if variable.label != "exec" and pool.random.random() < 0.6:
            banned = ~variable.flags & node.VARYING
            fitting = [x for x in entries if x.width == own.width and not x.term.flags & banned]
            constants = [pool.constant(own.width)] if own.width else [own]
            fillers[variable] = pool.random.choice(fitting[:6] + constants)
    marked = {x: t.var((x.label, x.flags), x.width, x.flags | node.PLACEHOLDER) for x in fillers}
    for entry in entries:
        holed = rename(entry.term, marked)
        values = {marked[variable]: filler.term for variable, filler in fillers.items()}
        filled = pool.evaluate(substitute(holed, values, node.PLACEHOLDER))
        for wave, found in enumerate(filled):
            inputs = pool.inputs(wave) | {x: pool.value(y, wave) for x, y in fillers.items()}
            assert found == pool.lanes(entry.term, evaluate(entry.term, inputs, pool.size))


def rename(term, variables):
    """The same term over other variables, rebuilt from the leaves up."""
    done = {old: new if new.width else logic.holds(new) for old, new in variables.items()}
    for part in sorted(node.reachable([term]), key=lambda part: part.id):
        if part not in done and part.args:
            done[part] = rebuild(part, [done[arg] for arg in part.args])
        done.setdefault(part, part if part.width or part.op is ops.CONST else logic.holds(part))
    return done[term]


def pinned(pool, term, wave, lane):
    """A query about one lane of a concrete wave, and the name of the term's value there."""
    query = QueryBuilder(pool.size, Abstraction(every_lane=lane % 4 == 0))
    name = query.name(term, LANE)
    query.require()
    lines = [f"(assert (= {LANE} (_ bv{lane} 32)))"]
    for variable, instances in query.free.items():
        width, words = max(variable.width, 1), pool.variables[variable].waves[wave]
        table = "#b" + "".join(f"{word:0{width}b}" for word in reversed(words))
        for where, own in instances.items():
            index = f"((_ zero_extend {len(table) - 34}) (bvmul {where} (_ bv{width} 32)))"
            value = f"((_ extract {width - 1} 0) (bvlshr {table} {index}))"
            if len(set(words)) == 1:
                value = f"(_ bv{words[0]} {width})"
            lines.append(f"(assert (= {own} {value if variable.width else f'(= {value} #b1)'}))")
    return "\n".join([query.text(), *lines]), name


@seeded(30)
def test_the_solver_admits_each_real_wave_and_no_other_value(seed):
    pool = Pool(seed, EVERYTHING if seed % 2 else ("logic", "lanes"), waves=1)
    for entry in list(pool.grow(20))[-4:]:
        lane = pool.random.randrange(pool.size)
        text, name = pinned(pool, entry.term, 0, lane)
        word = entry.waves[0][lane]
        value = f"(_ bv{word} {entry.width})" if entry.width else ("false", "true")[word]
        assert ask(f"{text}(assert (= {name} {value}))") is not Satisfiable.UNSAT, entry.recipe
        # A lane set is known only in the lanes that a query names, so it may take other values.
        if not any(part.op in LANE_SETS for part in node.reachable([entry.term])):
            assert ask(f"{text}(assert (distinct {name} {value}))") is not Satisfiable.SAT


@seeded(40)
def test_bits_that_are_called_defined_do_not_depend_on_undefined_ones(seed):
    pool = Pool(seed, EVERYTHING, waves=1)
    random, inputs = pool.random, pool.inputs(0)
    loose = [x for x in inputs if x.label != "exec" and random.random() < 0.4]
    uniform = (1 << pool.size) - 1
    masks = {
        x: edge(random, x.width or pool.size) if x.width or x.flags else uniform for x in loose
    }

    def flipped(variable):
        mask = masks[variable]
        if not variable.width and not variable.flags:
            return inputs[variable] ^ random.choice((0, mask))
        return inputs[variable] ^ mask & random.choice((mask, random.getrandbits(64)))

    for entry in pool.grow(30):
        marked = inputs | {x: Vague(inputs[x], mask) for x, mask in masks.items()}
        bits, undefined, *_ = vague(evaluate(entry.term, marked, pool.size))
        for _ in range(3):
            other = evaluate(entry.term, inputs | {x: flipped(x) for x in masks}, pool.size)
            assert not np.any((bits ^ other | undefined) ^ undefined), entry.recipe


def differ(a, b, *facts):
    query = QueryBuilder(64, Abstraction())
    query.require(*facts, unequal=(a, b))
    return ask(query.text()) is Satisfiable.SAT


def test_the_solver_knows_of_an_uninterpreted_operation_only_what_is_declared():
    x, y, z = (t.var(name) for name in "xyz")
    plain, commuting = t.Operation("plain"), t.Operation("commuting", commutes=True)
    assert differ(t.apply(plain, 32, x, y), t.apply(plain, 32, y, x))
    assert differ(t.apply(plain, 32, x, y), t.apply(commuting, 32, x, y))
    assert not differ(t.apply(plain, 32, x, y), t.apply(plain, 32, z, y), t.eq(x, z))
    assert not differ(t.apply(commuting, 32, x, y), t.apply(commuting, 32, y, z), t.eq(x, z))


def test_values_that_agree_in_one_lane_may_differ_as_whole_waves():
    x, y = (t.var(name, 32, node.VARYING) for name in "xy")
    assert differ(t.whole_wave(x), t.whole_wave(y), t.eq(x, y))
    assert differ(t.at(x, t.const(3)), t.at(y, t.const(3)), t.eq(x, y))
    assert not differ(t.at(x, t.const(3)), t.at(y, t.const(3)), t.eq(x, y), t.eq(t.LANE, 3))


@seeded(60)
def test_a_polynomial_has_the_value_of_its_word(seed):
    pool = Pool(seed, ("words", "arithmetic", "logic"))
    entries = [x for x in pool.grow(40) if x.width]
    for a, b in zip(entries, pool.random.sample(entries, len(entries)), strict=True):
        other = b.term if b.width == a.width else t.const(0, a.width)
        wanted = pool.evaluate(t.sub(a.term, other))
        own = polynomials.term_of(polynomials.modular_difference(a.term, other), a.width)
        assert pool.evaluate(own) == wanted, a.recipe
        wide = polynomials.term_of(polynomials.difference(a.term, other), 64)
        assert pool.evaluate(t.extract(wide, 64 - a.width, a.width)) == wanted, a.recipe
