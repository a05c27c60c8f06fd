"""Mutants of proved pass runs, each judged by the prover and by the interpreter.

A pass run is used only if it is proved as it stands, so the fault is all that keeps a mutant from a
proof. A mutant that breaks a static rule is drawn again, since the prover would not decide it.

A proved mutant is mutated again and proved against itself as it was. Waves always compare with the
pass run's BEFORE, so a chain of proved steps that ends in a wrong function counts as a wrong proof.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from random import Random

from bench.evidence.draft import Draft, NoSite
from bench.evidence.mutators import MUTATORS
from bench.evidence.pass_runs import PassRun
from verifier.budget import Budget
from verifier.contracts.prepare import prepare
from verifier.contracts.stale import with_stale_bits_undefined
from verifier.driver.checker import check_pair
from verifier.driver.decide import proves
from verifier.errors import BudgetExhausted, InputError, Undecided
from verifier.interp.machine import Limits
from verifier.interp.trial import Bench
from verifier.interp.wave import Wave
from verifier.legality.lint import introduced
from verifier.legality.shape import require_operands
from verifier.mir.model import Function
from verifier.mir.printer import format_body
from verifier.results import Options, Verdict
from verifier.search.waves.choose import Draws, mask_for, theme_for
from verifier.search.waves.roles import Roles
from verifier.terms.node import TermContext
from verifier.terms.solver import Solver

_ATTEMPTS = 3  # to place one kind of fault in one function
_ACTING_ON_CLAIMS = ("reorder", "reuse", "drop", "across-exec", "out-of-loop")
_WAVES, _ROUNDS = 3, 6  # for a mutant that is not proved, just to count those that differ
_WAVES_IF_PROVED, _ROUNDS_IF_PROVED = 12, 40


@dataclass(frozen=True)
class Plan:
    timeout: float = Options().timeout  # for the prover, and for the whole check
    allowance: float = 3.0  # CPU seconds for a pass run, after which no further mutant is made
    chain: int = 3  # the most steps
    every: int = 100  # one in so many that differ also gets the whole check


@dataclass(frozen=True)
class Mutant:
    run: PassRun
    kinds: tuple[str, ...]  # of each step
    versions: tuple[Function, ...]  # after each step
    digest: str
    proved: bool | None  # of the last step; None if the prover ran out of time
    differs: bool
    verdict: Verdict | None  # of the whole check


class Mutation:
    """The mutants of one pass run. `seen` holds digests, so that none is judged twice."""

    def __init__(self, run: PassRun, plan: Plan, random: Random, seen: set[str]) -> None:
        self.run, self.plan, self.random, self.seen = run, plan, random, seen
        self.solver = Solver(Budget())
        self.origin = f"{run.target.mcpu} {run.options} {_content(run.before)}"

    def mutants(self) -> Iterator[Mutant]:
        """One of each kind that fits, in a random order, until the allowance is spent."""
        with TermContext(self.run.target.wave_size).active():
            if not self.proves(self.run, self.run.after):
                return
            allowance = Budget(self.plan.allowance)
            for kind in self.random.sample(sorted(MUTATORS), len(MUTATORS)):
                for mutant in self._chain(self.run, (kind,), ()):
                    yield mutant
                    if not allowance.remaining():
                        return

    def _chain(
        self, step: PassRun, kinds: tuple[str, ...], earlier: tuple[Function, ...]
    ) -> Iterator[Mutant]:
        function = mutate(step, kinds[-1], Random(self.random.random()))
        if function is None:
            return
        versions = (*earlier, function)
        text = "\n".join([self.origin, *map(_content, versions)])
        digest = hashlib.sha256(text.encode()).hexdigest()[:16]
        if digest in self.seen:
            return
        self.seen.add(digest)
        mutant = self._judge(step, kinds, versions, digest)
        yield mutant
        if mutant.proved and not mutant.differs and len(kinds) < self.plan.chain:
            options = replace(step.options, pass_name=None)
            following = replace(step, before=function, after=function, options=options)
            later = self.random.sample(_ACTING_ON_CLAIMS, 1 + (len(kinds) == 1))
            for kind in later + self.random.sample(sorted(MUTATORS), int(len(kinds) == 1)):
                yield from self._chain(following, (*kinds, kind), versions)

    def _judge(
        self, step: PassRun, kinds: tuple[str, ...], versions: tuple[Function, ...], digest: str
    ) -> Mutant:
        run, function = self.run, versions[-1]
        proved, differs, verdict = self.proves(step, function), False, None
        with suppress(Undecided):
            effort = (_WAVES_IF_PROVED, _ROUNDS_IF_PROVED) if proved else (_WAVES, _ROUNDS)
            differs = tells_apart(run, function, *effort)
        if differs and int(digest, 16) % self.plan.every == 0:
            options = replace(run.options, timeout=self.plan.timeout)
            verdict = check_pair(run.before, function, run.target, options).verdict
        return Mutant(run, kinds, versions, digest, proved, differs, verdict)

    def proves(self, step: PassRun, function: Function) -> bool | None:
        self.solver.budget = Budget(self.plan.timeout)
        try:
            return proves(step.before, function, step.target, step.options, self.solver)
        except BudgetExhausted:
            return None
        except Undecided:
            return False


def _content(function: Function) -> str:
    return f"{format_body(function)}{function.frame}"


def mutate(run: PassRun, kind: str, random: Random) -> Function | None:
    """A legal version of AFTER with one fault of this kind, if a few attempts find one."""
    original = _content(run.after)
    for _ in range(_ATTEMPTS):
        draft = Draft(run.before, run.after, run.target, random)
        try:
            MUTATORS[kind](draft)
            require_operands(draft.function, run.target)
        except (NoSite, InputError):
            continue
        mutant = draft.function
        if _content(mutant) != original and not introduced(
            run.before, mutant, run.target, (), run.options.pass_name
        ):
            return mutant
    return None


def tells_apart(run: PassRun, function: Function, waves: int, rounds: int) -> bool:
    """Concrete waves alone, drawn from other seeds than those of the check's own search."""
    pair = prepare(run.before, function, run.target, run.options)
    pair = with_stale_bits_undefined(pair, run.before, run.target)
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
