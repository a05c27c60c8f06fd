"""Which pass is blamed for a missing wait, and when a lost wait leaves a pair undecided."""

from pathlib import Path

import pytest

from tests.legality.sync_lines import function, target_of
from verifier.batch.compilations import LlcRun
from verifier.batch.plans import Origin, Settings
from verifier.legality import sync
from verifier.llvm.llc import find_llc

INSERTS, LATER, EARLIER = "si-insert-waitcnts", "si-pre-emit-peephole", "machine-scheduler"
CORPUS = Path(__file__).parents[2] / "corpus" / "sync"


def outcome(before, after, pass_name=None, name="gfx90a", established=()):
    target = target_of(name)
    pair = (function(before, target), function(after, target), target, pass_name, (), established)
    if found := sync.introduced(*pair):
        return found[0].rule
    review = sync.review(*pair)
    return "undecided" if review.undecided else "unchecked" if review.unchecked else "kept"


@pytest.mark.parametrize(
    ("before", "after", "pass_name", "expected"),
    [
        ("load use", "load use", INSERTS, "read-before-wait"),
        ("load use", "load vm(0) use", INSERTS, "kept"),
        ("load use", "load use", LATER, "kept"),
        ("load use", "load use", "si-memory-legalizer", "kept"),
        ("load vm(0) use", "load use", LATER, "read-before-wait"),
        ("load vm(0) use", "load use", None, "read-before-wait"),
        ("load vm(0) use", "load use vm(0)", None, "read-before-wait"),
        ("load vm(0) use", "load 1: use", None, "read-before-wait"),
        ("sload suse load vm(0) use", "sload suse load use", None, "read-before-wait"),
        ("load vm(0) use", "load use", EARLIER, "undecided"),
        ("other", "load use", None, "kept"),
        ("keep", "load keep", None, "kept"),
        ("nop", "nop load use", None, "unchecked"),
        ("load use", "load vm(0) use", None, "unchecked"),
        ("write store/release/agent", "write store/release/agent", INSERTS, "kept"),
        (
            "write store/release/agent",
            "write store/release/agent",
            "si-memory-legalizer",
            "release-before-wait",
        ),
    ],
)
def test_blame(before, after, pass_name, expected):
    assert outcome(before, after, pass_name) == expected


@pytest.mark.parametrize(
    ("before", "after", "established", "expected"),
    [
        ("load vm(0) use", "load use vm(0)", [INSERTS], "read-before-wait"),
        ("load vm(0) other use", "load other vm(0) use", [INSERTS], "kept"),
        ("load use", "load other use", [INSERTS], "kept"),
        ("other", "load use", ["si-memory-legalizer"], "kept"),
        ("other", "load use", ["post-RA-hazard-rec"], "kept"),
    ],
)
def test_another_pass_keeps_only_what_was_established(before, after, established, expected):
    assert outcome(before, after, EARLIER, established=established) == expected


@pytest.mark.parametrize(
    ("before", "after", "pass_name", "expected"),
    [
        ("write soft-lgkm(0) barrier", "write barrier", INSERTS, "soft-wait-dropped"),
        ("write soft-lgkm(0) barrier", "write lgkm(0) barrier", INSERTS, "kept"),
        ("store soft-lgkm(0) barrier", "store barrier", INSERTS, "kept"),
        ("dma direct barrier", "dma barrier", INSERTS, "soft-wait-dropped"),
        ("dma store direct barrier", "dma store vm(1) barrier", INSERTS, "kept"),
        ("write lgkm(0) barrier", "write barrier lgkm(0)", LATER, "synchronizing-wait-lost"),
        ("write lgkm(0) other barrier", "write other lgkm(0) barrier", LATER, "kept"),
        (
            "write skip 1: 2: lgkm(0) barrier",
            "write skip 1: lgkm(0) 2: barrier",
            None,
            "synchronizing-wait-lost",
        ),
        ("write skip 1: 2: lgkm(0) barrier", "write lgkm(0) skip 1: 2: barrier", None, "kept"),
        (
            "1: dma vm(1) barrier again 2:",
            "1: dma vm(2) barrier again 2:",
            None,
            "synchronizing-wait-lost",
        ),
        ("write read lgkm(0) use barrier", "read write lgkm(1) use barrier", None, "undecided"),
        ("store vm(0) barrier", "store barrier", None, "undecided"),
        ("load vm(0) barrier", "load barrier", None, "undecided"),
        ("store vm(0) or/monotonic/agent", "store or/monotonic/agent", None, "undecided"),
        ("load vm(0) use load5 vm(0)", "load load5 vm(1) use", None, "kept"),
        ("load vm(0) vm(0) use", "load vm(0) use", None, "kept"),
        ("asm lgkm(0) use", "asm use lgkm(0)", None, "undecided"),
        ("other depctr other", "other other", None, "undecided"),
    ],
)
def test_a_wait_is_kept_if_the_same_work_completes(before, after, pass_name, expected):
    assert outcome(before, after, pass_name) == expected


@pytest.mark.parametrize(
    ("pass_name", "broken"), [(None, 0), (EARLIER, 0), (INSERTS, 1), (LATER, 1)]
)
def test_lint_asks_for_what_is_due(pass_name, broken):
    target = target_of("gfx900")
    assert len(sync.violations(function("load use", target), target, pass_name)) == broken


def test_a_pass_that_changes_nothing_is_still_held_to_its_property(llc22, waveproof):
    source = CORPUS / "store-overtakes-scalar-load" / "after.mir"
    options = ("--pass", INSERTS, "--mcpu", "gfx900", "--llc", llc22, "-j0")
    (violation,) = waveproof("passes", source, *options, "--json").column("violations")[0]
    assert "S_LOAD_DWORD" in violation["earlier"]["text"]
    assert (violation["path"], violation["cure"]) == ([0], "a wait for lgkmcnt(0)")


@pytest.mark.parametrize("source", sorted(CORPUS.glob("*/source.ll")), ids=lambda p: p.parent.name)
def test_plain_ir_reaches_the_fault(source, llc22, waveproof):
    mcpu = (source.parent / "case.toml").read_text().split('"')[1]
    options = ("--pass", INSERTS, "--mcpu", mcpu, "--llc", llc22, "-j0", "--json")
    assert "illegal" in waveproof("passes", source, *options).column("verdict")


def test_a_compilation_has_a_stage_for_each_pass_that_owes_something(llc22, tmp_path):
    (source := tmp_path / "f.ll").write_text("define amdgpu_kernel void @f() { ret void }")
    run = LlcRun(Origin("f.ll"), Settings(mcpu="gfx900"), find_llc(llc22), str(source))
    silent = {item.pair.options.pass_name for item in run.plan(tmp_path).items if item.silent}
    assert silent >= {"si-memory-legalizer", INSERTS, "post-RA-hazard-rec"}
