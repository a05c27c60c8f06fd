import random

import networkx as nx

from verifier.flow import cfg, chains
from verifier.mir.model import Block, Function
from verifier.mir.reader import parse_text
from verifier.target.select import target_for


def shaped(edges):
    return Function("f", [Block(number, successors=list(to)) for number, to in edges.items()])


def test_a_loop_is_finished_before_its_exit_whichever_way_the_branches_point():
    edges = {0: [2], 1: [], 2: [1, 3], 3: [4], 4: [4, 5], 5: [2], 6: [1]}
    flow = cfg.structure(shaped(edges))
    assert flow.order == (0, 2, 3, 4, 5, 1)
    assert flow.order == cfg.structure(shaped({n: to[::-1] for n, to in edges.items()})).order
    assert flow.loops == {2: cfg.Loop(2, {2, 3, 4, 5}, None), 4: cfg.Loop(4, {4}, 2)}
    assert flow.loop_of == {0: None, 1: None, 2: 2, 3: 2, 4: 4, 5: 2}
    assert flow.predecessors[1] == (2,)
    assert flow.reducible


def test_a_cycle_with_two_entries_is_irreducible():
    flow = cfg.structure(shaped({0: [1, 2], 1: [2], 2: [1]}))
    assert (flow.reducible, flow.loops, flow.order) == (False, {}, (0, 1, 2))


def test_random_graphs_against_the_definitions():
    rng = random.Random(0)
    for _ in range(200):
        function = shaped({n: rng.sample(range(8), rng.randrange(3)) for n in range(8)})
        flow, graph = cfg.structure(function), cfg.graph(function)
        assert sorted(flow.order) == sorted({0} | nx.descendants(graph, 0))
        for a in flow.order[1:]:
            avoiding = {0} | nx.descendants(nx.restricted_view(graph, [a], []), 0)
            assert {b for b in flow.order if not flow.dominates(a, b)} == avoiding
        for header, loop in flow.loops.items():
            start = flow.order.index(header)
            assert set(flow.order[start : start + len(loop.blocks)]) == loop.blocks


def test_chains_follow_parts_of_registers_phis_and_calls():
    (function,) = parse_text("""
bb.0:
  undef %0.sub0:vreg_64 = COPY $vgpr0
  %0.sub1:vreg_64 = COPY $vgpr1
  $sgpr4_sgpr5 = S_MOV_B64 0
  $sgpr36 = S_MOV_B32 0
bb.1:
  %1:vgpr_32 = PHI %0.sub1, %bb.0, %2, %bb.1
  %2:vgpr_32 = COPY $sgpr5
  $sgpr30_sgpr31 = SI_CALL undef $sgpr4_sgpr5, 0, csr_amdgpu
  S_NOP 0, implicit $sgpr36
  S_BRANCH %bb.1
""")
    graph = chains.def_use(function, target_for(None, "gfx900", None, 22))
    assert set(graph.edges(data="register")) == {
        ((0, 1), (1, 0), "%0"),
        ((1, 1), (1, 0), "%2"),
        ((0, 2), (1, 1), "$sgpr5"),
        ((1, 2), (1, 1), "$sgpr5"),
        ((0, 3), (1, 3), "$sgpr36"),
    }
