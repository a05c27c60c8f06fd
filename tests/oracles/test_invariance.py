"""A verdict depends on what a pair means, not on its names or on the process that checks it."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bench.evidence.compiled import compile_stages
from bench.evidence.draft import copy_of, edited
from verifier.driver.checker import check_pair
from verifier.llvm.llc import find_llc
from verifier.mir.model import BlockRef, Reg
from verifier.results import Options, Verdict
from verifier.target.select import target_for

CORPUS = Path(__file__).parents[2] / "corpus"
SOURCES = [("bitonic", "gfx900"), ("reduce", "gfx1100"), ("spmv", "gfx90a"), ("scan", "gfx1030")]


@cache
def versions(llc, name, mcpu):
    functions = compile_stages(find_llc(llc), CORPUS / "kernels" / f"{name}.ll", mcpu)
    return [function for stages in functions for _, function in stages]


def shuffled(names, random):
    return dict(zip(names, random.sample(names, len(names)), strict=True))


def renamed(function, random):
    """Virtual registers and blocks change names, and so do a kernel's VGPRs that stand alone."""
    blocks = shuffled([block.number for block in function.blocks], random)
    physical = {r.name for x in function.instructions() for r in x.registers() if not r.virtual}
    fixed = {*function.blocks[0].liveins, *(name for name in physical if "_" in name)}
    fixed = {f"${unit}" for name in fixed for unit in name[1:].split("_")}
    names = shuffled(sorted(function.classes), random)
    names |= shuffled(
        sorted(x for x in physical - fixed if x[1:5] == "vgpr" and "_" not in x), random
    )

    def operand(x):
        if isinstance(x, Reg):
            return x._replace(name=names.get(x.name, x.name))
        return BlockRef(blocks[x.number]) if isinstance(x, BlockRef) else x

    copy = copy_of(function)
    for block in copy.blocks:
        block.number = blocks[block.number]
        block.successors = [blocks[number] for number in block.successors]
        block.liveins = [names.get(name, name) for name in block.liveins]
        block.instructions = [
            edited(x, operands=tuple(map(operand, x.operands))) for x in block.instructions
        ]
    classes = {names[name]: held for name, held in function.classes.items()}
    liveins = {name: names.get(virtual) for name, virtual in function.liveins.items()}
    return replace(copy, classes=classes, liveins=liveins)


@settings(
    max_examples=20 * int(os.environ.get("WAVEPROOF_EXAMPLES", "1")),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(source=st.sampled_from(SOURCES), random=st.randoms(use_true_random=True))
def test_a_function_is_proved_against_itself_renamed(llc22, source, random):
    function = random.choice(versions(llc22, *source))
    target = target_for(function, source[1], None, 22)
    result = check_pair(function, renamed(function, random), target, Options(timeout=120))
    assert (result.verdict, result.vacuous) == (Verdict.PROVED, False), result.reason


def results(hash_seed, *folders):
    command = [sys.executable, "-m", "verifier", "batch", *folders, "--json", "--no-cache", "-j0"]
    environment = os.environ | {"PYTHONHASHSEED": hash_seed}
    done = subprocess.run([*command, "--timeout=120"], capture_output=True, env=environment)
    found = json.loads(done.stdout)["results"]
    untimed = ({k: v for k, v in x.items() if k not in ("seconds", "phases")} for x in found)
    return sorted(untimed, key=lambda result: result["file"])


def test_two_processes_give_the_same_verdicts_and_counterexamples():
    """The second meets the cases in the opposite order, so nothing may carry over either."""
    folders = sorted(path.parent for path in CORPUS.glob("[fw]*/*/case.toml"))
    first, second = results("1", *folders), results("2", *reversed(folders))
    assert sum(result["counterexample"] is not None for result in first) > 10
    assert first == second
