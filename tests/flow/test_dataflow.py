"""The solver and liveness against searches for paths, on random graphs."""

import random
from operator import and_, or_

import networkx as nx
import pytest

from verifier.flow import cfg, dataflow, liveness


def random_graph(seed):
    rng = random.Random(seed)
    blocks = rng.sample(range(40), rng.randint(1, 12))
    return rng, {block: rng.choices(blocks, k=rng.randint(0, 3)) for block in blocks}


@pytest.mark.parametrize("seed", range(40))
def test_a_must_problem_finds_the_dominators(seed):
    _, successors = random_graph(seed)
    entry = next(iter(successors))
    found = dataflow.forward(successors, {entry: frozenset()}, lambda b, s: s | {b}, and_)
    flow = cfg.structure_of(tuple((block, tuple(to)) for block, to in successors.items()))
    assert found == {
        block: {other for other in flow.order if other != block and flow.dominates(other, block)}
        for block in flow.order
    }


@pytest.mark.parametrize("seed", range(40))
def test_live_means_that_a_path_reads_before_it_writes(seed):
    rng, successors = random_graph(seed)
    uses = {block: set(rng.sample("abcde", rng.randint(0, 1))) for block in successors}
    definitions = {block: set(rng.sample("abcde", rng.randint(0, 2))) for block in successors}
    live = liveness.live_in(successors, uses, definitions)
    for name in "abcde":
        clear = nx.DiGraph({b: [] if name in definitions[b] else successors[b] for b in successors})
        for block in successors:
            read = any(name in uses[b] for b in {block} | nx.descendants(clear, block))
            assert (name in live[block]) == read


def test_an_edge_is_named_the_same_way_in_both_directions():
    successors = {0: [1, 2], 1: [2], 2: []}
    problem = (lambda _, state: state, or_, lambda block, to, state: state | {(block, to)})
    assert dataflow.forward(successors, {0: frozenset()}, *problem)[1] == {(0, 1)}
    assert dataflow.backward(successors, {2: frozenset()}, *problem)[1] == {(1, 2)}


def test_a_long_row_of_loops_takes_few_visits_and_no_recursion():
    successors = {6000: []}
    for header in range(0, 6000, 2):
        successors |= {header: [header + 1, header + 2], header + 1: [header]}
    visits = []

    def transfer(block, state):
        visits.append(block)
        return state | 1 << block

    assert dataflow.forward(successors, {0: 0}, transfer, or_)[6000] == (1 << 6000) - 1
    assert len(visits) <= 3 * len(successors)


def test_a_read_after_a_write_is_not_exposed():
    assert liveness.summarize([("a", "ab"), ("bc", "")]) == ({"a", "c"}, {"a", "b"})
