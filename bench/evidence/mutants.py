"""Mutants of real pass runs, each judged by the prover and by the interpreter.

A pass run is used only if it is proved as it stands, so the fault is all that keeps a mutant from a
proof. A mutant that breaks a static rule is drawn again, since the prover would not decide it.

Every mutant goes to the prover, with no concrete wave tried first, and to the interpreter. Only
some go through the whole check, since its search and shrinking cost several times as much.
"""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, pairwise
from pathlib import Path
from random import Random

from bench.evidence.compiled import compile_stages
from bench.evidence.draft import Draft, NoSite
from bench.evidence.mutators import MUTATORS
from verifier.batch import cases
from verifier.budget import Budget
from verifier.contracts.prepare import prepare
from verifier.contracts.stale import pair_to_prove
from verifier.driver.checker import check_pair, instructions_differ
from verifier.errors import BudgetExhausted, InputError, Undecided
from verifier.interp.machine import Limits
from verifier.interp.trial import Bench
from verifier.interp.wave import Wave
from verifier.legality.lint import introduced
from verifier.llvm.llc import Llc
from verifier.mir.model import Function
from verifier.mir.printer import format_body
from verifier.mir.reader import read_functions
from verifier.results import Options, Result, Verdict
from verifier.search.candidates import PreviousStage
from verifier.search.prover import Prover
from verifier.search.waves.choose import Draws, mask_for, theme_for
from verifier.search.waves.roles import Roles
from verifier.target.select import target_for
from verifier.target.subtarget import Target
from verifier.terms.node import TermContext
from verifier.terms.solver import Solver

TARGETS = ("gfx900", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1200")
_ATTEMPTS = 6  # to place one kind of fault in one function


@dataclass(frozen=True)
class Plan:
    seed: int = 0
    largest: int = 160  # instructions in a function
    runs: int = 10  # pass runs taken from each compilation
    each: int = 30  # mutants of a pass run of 50 instructions; a longer one gets fewer
    waves: int = 2  # tried on each mutant; six times as many if it is proved or sampled
    patience: float = 0.05  # CPU seconds for the prover, or twice what the true pair took
    every: int = 25  # one in so many is sampled: if it differs, it goes through the whole check
    timeout: float = 10.0  # of that check


@dataclass(frozen=True)
class PassRun:
    source: Path
    before: Function
    after: Function
    target: Target
    options: Options

    @property
    def allocated(self) -> bool:
        return "NoVRegs" in self.after.properties


@dataclass(frozen=True)
class Mutant:
    run: PassRun
    kind: str
    function: Function
    differs: bool
    proved: bool
    cut_short: bool  # the prover ran out of time
    result: Result | None  # of the whole check, where a sampled mutant differs


def mutants(llc: Llc, paths: Sequence[Path], plan: Plan) -> Iterator[Mutant]:
    """Without end, unless no source gives a pass run. The order depends only on the seed."""
    work = [(path, mcpu) for path in paths for mcpu in _targets(path)]
    numbers = count()
    for lap in count():
        Random(f"{plan.seed} {lap}").shuffle(work)
        found = False
        for path, mcpu in work:
            random = Random(f"{plan.seed} {lap} {path.name} {mcpu}")
            runs = _case(path, plan) if path.is_dir() else _pass_runs(llc, path, mcpu, plan, random)
            for run in runs:
                found = True
                yield from _mutants_of(run, plan, Random(random.random()), numbers)
        if not found:
            return


def sources(paths: Sequence[Path]) -> list[Path]:
    """The IR files and case folders at or under these paths."""
    found = [x for path in paths for x in (path, *sorted(path.rglob("*")))]
    return [x for x in found if x.suffix == ".ll" or cases.is_case(x)]


def _targets(path: Path) -> Sequence[str]:
    if path.is_dir():
        return [""]
    first = path.read_text(encoding="utf-8-sig").partition("\n")[0]
    return first.removeprefix("; mcpu:").split() if first.startswith("; mcpu:") else TARGETS


def _case(folder: Path, plan: Plan) -> list[PassRun]:
    case = cases.read_case(folder)
    if case.expect is not Verdict.PROVED:
        return []
    before, after = (read_functions(str(folder / x))[0] for x in (cases.BEFORE, cases.AFTER))
    target = target_for(before, case.mcpu, case.mattr, case.llvm)
    options = Options(case.pass_name, case.assume, (), case.abi, plan.timeout, pretest=False)
    return [PassRun(folder, before, after, target, options)]


def _pass_runs(llc: Llc, path: Path, mcpu: str, plan: Plan, random: Random) -> list[PassRun]:
    try:
        functions = compile_stages(llc, path, mcpu)
    except InputError:
        return []
    runs = []
    for stages in functions:
        target = target_for(stages[0][1], mcpu, None, llc.version)
        for (_, before), (name, after) in pairwise(stages):
            if _size(after) <= plan.largest and instructions_differ(before, after):
                options = Options(pass_name=name, timeout=plan.timeout, pretest=False)
                runs.append(PassRun(path, before, after, target, options))
    return random.sample(runs, min(plan.runs, len(runs)))


def _size(function: Function) -> int:
    return sum(len(block.instructions) for block in function.blocks)


def _mutants_of(
    run: PassRun, plan: Plan, random: Random, numbers: Iterator[int]
) -> Iterator[Mutant]:
    TermContext(run.target.wave_size).activate()
    used = time.process_time()
    if not _proves(run, run.after, plan.timeout):
        return
    patience = max(plan.patience, 2 * (time.process_time() - used))
    wanted = max(2, round(plan.each * min(1, 50 / _size(run.after)) ** 3))
    made = set()
    for kind in random.sample(sorted(MUTATORS), len(MUTATORS)) * 3:
        function = mutate(run, kind, Random(random.random()))
        if function is not None and (text := format_body(function)) not in made:
            whole = Random(next(numbers)).randrange(plan.every) == 0
            yield judge(run, kind, function, plan.waves, patience, whole)
            made.add(text)
            if len(made) == wanted:
                return


def mutate(run: PassRun, kind: str, random: Random) -> Function | None:
    """A legal version of AFTER with one fault of this kind, if a few attempts find one."""
    texts = [instruction.text for instruction in run.after.instructions()]
    for _ in range(_ATTEMPTS):
        draft = Draft(run.before, run.after, run.target, random)
        try:
            MUTATORS[kind](draft)
        except NoSite:
            continue
        mutant = draft.function
        claims = kind == "flag" and texts != [x.text for x in mutant.instructions()]
        if not claims and not instructions_differ(run.after, mutant):
            continue
        if not introduced(run.before, mutant, run.target, (), run.options.pass_name):
            return mutant
    return None


def judge(
    run: PassRun, kind: str, function: Function, waves: int, patience: float, whole: bool
) -> Mutant:
    proof = _proves(run, function, patience)
    differs, result = False, None
    with suppress(Undecided):
        effort = (6 * waves, 40) if proof or whole else (waves, 6)
        differs = tells_apart(run, function, *effort)
    if whole and differs:
        result = check_pair(run.before, function, run.target, run.options)
    proved = bool(proof) or (result is not None and result.verdict is Verdict.PROVED)
    return Mutant(run, kind, function, differs, proved, proof is None, result)


def _proves(run: PassRun, function: Function, seconds: float) -> bool | None:
    """Both of the check's attempts at a proof. None if time ran out."""
    try:
        pair = prepare(run.before, function, run.target, run.options)
        pair = pair_to_prove(pair, run.before, function, run.target)
        prover = Prover(pair, Solver(Budget(seconds)), PreviousStage())
        proof = prover.quick() or prover.thorough()
    except BudgetExhausted:
        return None
    except Undecided:
        return False
    return proof is not None and proof.vacuity is None


def tells_apart(run: PassRun, function: Function, waves: int, rounds: int) -> bool:
    """Concrete waves alone, drawn from other seeds than those of the check's own search."""
    pair = prepare(run.before, function, run.target, run.options)
    bench, roles = Bench(pair), Roles((pair.before, pair.after))
    limits = Limits(rounds * bench.length, Budget(run.options.timeout))
    for number in range(waves):
        random = Random(f"oracle {number}")
        draws = Draws(roles, theme_for(number, random), random, bench.size)
        wave = Wave(bench.size, mask_for(number, random, bench.size), {}, random.getrandbits(16))
        # The first run invents the inputs, so only the second is a run of one fixed wave.
        if bench.run(wave, limits, draws).refutes and bench.run(wave, limits).refutes:
            return True
    return False
