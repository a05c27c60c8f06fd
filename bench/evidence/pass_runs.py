"""Pass runs to put faults into, in lots. A lot depends only on its source, seed and number."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from random import Random

from bench.evidence.compiled import Stages, compile_early_steps, compile_stages, parsed
from verifier.batch import cases
from verifier.batch.jobs import TargetName
from verifier.errors import InputError
from verifier.hunt.batches import Batch, compile_batch
from verifier.hunt.builder import file_of
from verifier.hunt.ir.programs import program
from verifier.hunt.recipes import RECIPES
from verifier.llvm import names
from verifier.llvm.llc import Llc
from verifier.mir.model import Function
from verifier.mir.reader import read_functions
from verifier.reduce.judge import LlcPass
from verifier.results import Options, Verdict
from verifier.target.select import target_for
from verifier.target.subtarget import Target

TARGETS = ("gfx900", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1200")
_GENERATED = 6  # functions in a lot
_COMPILED = 4  # pass runs taken from one compilation


@dataclass(frozen=True)
class PassRun:
    name: str
    before: Function
    after: Function
    target: Target
    options: Options

    @property
    def size(self) -> int:
        return sum(len(block.instructions) for block in self.after.blocks)

    @property
    def allocated(self) -> bool:
        return "NoVRegs" in self.after.properties


class CaseRuns:
    """The case folders that expect a proof, one in a lot."""

    def __init__(self, paths: Sequence[Path], seed: int) -> None:
        folders = filter(cases.is_case, _under(paths))
        self.work = [x for x in folders if cases.read_case(x).expect is Verdict.PROVED]
        Random(seed).shuffle(self.work)

    def lot(self, number: int) -> list[PassRun]:
        folder = self.work[number % len(self.work)]
        case = cases.read_case(folder)
        before, after = (read_functions(str(folder / x))[0] for x in (cases.BEFORE, cases.AFTER))
        target = target_for(before, case.mcpu, case.mattr, case.llvm)
        options = Options(case.pass_name, case.assume, (), case.abi)
        return [PassRun(folder.name, before, after, target, options)]


class GeneratedRuns:
    """What llc makes of the functions that `waveproof hunt` aims at each pass."""

    def __init__(self, llc: Llc, seed: int) -> None:
        self.llc, self.seed = llc, seed
        self.work = [(name, i) for name, recipes in RECIPES.items() for i in range(len(recipes))]
        Random(seed).shuffle(self.work)

    def lot(self, number: int) -> list[PassRun]:
        name, index = self.work[number % len(self.work)]
        mcpu, mattr = Random(f"{self.seed} {number}").choice(RECIPES[name][index].processors)
        target = target_for(None, mcpu, mattr, self.llc.version)
        numbers = range(number * _GENERATED, (number + 1) * _GENERATED)
        compiler = LlcPass(self.llc, name)
        batch = Batch(compiler, TargetName.of(target), Options(), index, self.seed, numbers)
        with tempfile.TemporaryDirectory() as scratch:
            histories, _ = compile_batch(batch, batch.samples(), Path(scratch))
            stages = list(map(parsed, histories))
        return [run for one in stages for run in _runs_of(one, target, "generated")]


class CompiledRuns:
    """Some pass runs of each compilation of the IR files, whatever the size of the function."""

    def __init__(self, llc: Llc, paths: Sequence[Path], seed: int) -> None:
        self.llc, self.seed = llc, seed
        files = [x for x in _under(paths) if x.suffix == ".ll" and not cases.is_case(x.parent)]
        self.work = [(path, mcpu) for path in files for mcpu in _targets(path)]
        Random(seed).shuffle(self.work)

    def lot(self, number: int) -> list[PassRun]:
        path, mcpu = self.work[number % len(self.work)]
        try:
            functions = compile_stages(self.llc, path, mcpu)
        except InputError:
            return []
        runs = []
        for stages in functions:
            target = target_for(stages[0][1], mcpu, None, self.llc.version)
            runs += _runs_of(stages, target, path.stem)
        return Random(f"{self.seed} {number}").sample(runs, min(_COMPILED, len(runs)))


class SelectionRuns:
    """SelectionDAG, and GlobalISel's last pass, on the IR that `waveproof hunt` generates."""

    def __init__(self, llc: Llc, seed: int) -> None:
        self.llc, self.seed, self.work = llc, seed, TARGETS

    def lot(self, number: int) -> list[PassRun]:
        random = Random(f"{self.seed} {number}")
        target = target_for(None, random.choice(TARGETS), None, self.llc.version)
        text = file_of([program(f"f{n}", random, target, True) for n in range(_GENERATED)])
        extra = ("-global-isel", "-global-isel-abort=2") * (number % 3 == 2)
        with tempfile.TemporaryDirectory() as scratch:
            (path := Path(scratch, "input.ll")).write_text(text)
            try:
                steps = compile_early_steps(self.llc, path, target.mcpu, None, extra)
            except InputError:
                return []
        return [
            PassRun(f"selected-{after.name}-{target.mcpu}", before, after, target, Options(name))
            for name, before, after in steps
            if name in ("amdgpu-isel", "instruction-select")
        ]


def _under(paths: Sequence[Path]) -> list[Path]:
    return [x for path in paths for x in (path, *sorted(path.rglob("*")))]


def _targets(path: Path) -> Sequence[str]:
    first = path.read_text(encoding="utf-8-sig").partition("\n")[0]
    return first.removeprefix("; mcpu:").split() if first.startswith("; mcpu:") else TARGETS


def _runs_of(stages: Stages, target: Target, source: str) -> list[PassRun]:
    return [
        PassRun(f"{source}-{after.name}-{target.mcpu}", before, after, target, Options(name))
        for (_, before), (name, after) in pairwise(stages)
        if name and not names.selects(name) and _texts(before) != _texts(after)
    ]


def _texts(function: Function) -> list[str]:
    return [instruction.text for instruction in function.instructions()]
