"""A hunt: rounds of batches, each followed by the reduction of those alarms that may be new.

Rounds have a fixed size and are taken in order, so the findings depend on the seed and not on the
number of workers.
"""

from __future__ import annotations

import contextlib
import itertools
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any

from verifier.batch.jobs import TargetName
from verifier.batch.pool import Pool, Task
from verifier.errors import InputError
from verifier.hunt.batches import Batch, Checked, Failed, run_batch
from verifier.hunt.ir.mutation import Seed
from verifier.hunt.recipes import PROCESSORS, RECIPES, Processor
from verifier.hunt.traits import Traits, source_traits, traits_of
from verifier.llvm import names, pipeline
from verifier.reduce.judge import LlcPass, Wrong
from verifier.reduce.search import Reduction
from verifier.reduce.source import reduce_any
from verifier.results import Level, Options, Result
from verifier.target.select import target_for
from verifier.target.subtarget import Target

_MIR_BATCH, _IR_BATCH, _ROUND = 25, 10, 4
_REDUCING_SECONDS = 120.0
_NEWER: tuple[Processor, ...] = (("gfx950", ""), ("gfx906", ""), ("gfx1201", "+real-true16"))
_NUMBERS = re.compile(r"\bf?\d+")


@dataclass(frozen=True, slots=True)
class Aim:
    compiler: LlcPass
    options: Options
    count: int  # functions
    seed: int = 0
    from_ir: bool = False
    seconds: float | None = None
    mcpu: str | None = None
    mattr: str | None = None
    llvm: int | None = None
    tables: str | None = None
    undecided: bool = False  # keep the pairs that are neither proved nor wrong
    levels: tuple[Level, Level] = (Level.MACHINE, Level.MACHINE)  # the first and the last to check
    seeds: tuple[Seed, ...] = ()  # to mutate, in place of generating


@dataclass(slots=True)
class FoundFault:
    reduction: Reduction
    target: Target
    options: Options
    traits: Traits
    alarms: int = 1


@dataclass(slots=True)
class Hunt:
    """What has been found so far."""

    aim: Aim
    generated: int = 0
    results: list[Result] = field(default_factory=list)
    faults: list[FoundFault] = field(default_factory=list)
    crashes: dict[str, Failed] = field(default_factory=dict)  # the smallest input for each message
    crashed: Counter[str] = field(default_factory=Counter)
    undecided: list[Checked] = field(default_factory=list)
    refused: list[Failed] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)  # workers that died or hung

    def run(
        self, workers: int, progress: Callable[[float], None] | None = None
    ) -> Iterator[FoundFault]:
        """Each distinct fault as it is found. A smaller case may later take its place."""
        started, batches = time.monotonic(), _batches(self.aim)
        patience = 2 * self.aim.options.timeout + 4 * self.aim.compiler.patience
        with Pool(workers) as pool:
            while chosen := list(itertools.islice(batches, _ROUND)):
                items = self._each(pool, run_batch, chosen, patience)
                self.generated += sum(len(batch.numbers) for batch in chosen)
                alarms = [alarm for item in items if (alarm := self._record(item))]
                if len(self.refused) == self.generated:
                    raise InputError(f"llc reads none of the inputs: {self.refused[0].message}")
                yield from self._reduce(pool, alarms, patience + 3 * _REDUCING_SECONDS)
                if progress:
                    progress(self.generated)
                if self.aim.seconds is not None and time.monotonic() - started > self.aim.seconds:
                    return

    def _each(
        self,
        pool: Pool,
        function: Callable[[Any], Iterable[Any]],
        jobs: Sequence[Any],
        patience: float,
    ) -> list[Any]:
        tasks = [Task(function, job, patience, tag=[]) for job in jobs]
        for task in tasks:
            pool.submit(task)
        while pool.load:
            for event in pool.poll():
                if event.ending is None:
                    event.task.tag.append(event.item)
                elif event.ending.error:
                    raise event.ending.error
                elif event.ending.lost:
                    self.lost.append(event.ending.lost)
        return [item for task in tasks for item in task.tag]

    def _record(self, item: Checked | Failed) -> Checked | None:
        if isinstance(item, Checked):
            self.results.append(item.result)
            if item.pair and not item.result.verdict.wrong:
                self.undecided.append(item)
            return item if item.result.verdict.wrong else None
        if item.crashed:
            key = _NUMBERS.sub("_", item.message)
            self.crashed[key] += 1
            self.crashes[key] = min(self.crashes.get(key, item), item, key=lambda x: len(x.text))
        else:
            self.refused.append(item)
        return None

    def _known(self, traits: Traits) -> FoundFault | None:
        like = (fault for fault in self.faults if fault.traits <= traits)
        return max(like, key=lambda fault: len(fault.traits), default=None)

    def _reduce(self, pool: Pool, alarms: list[Checked], patience: float) -> Iterator[FoundFault]:
        """Another fault can hide behind the traits of a known one, so ever fewer of those are
        reduced too: the second, the fourth, the eighth and so on."""
        waiting = [(alarm, _traits(alarm)) for alarm in alarms]
        while waiting:
            chosen: list[tuple[Checked, LlcPass]] = []
            while waiting and len(chosen) < _ROUND:
                alarm, traits = waiting.pop(0)
                known = self._known(traits)
                if known and (known.alarms + 1).bit_count() > 1:
                    known.alarms += 1
                else:
                    chosen.append((alarm, self.aim.compiler))
            for fault in self._each(pool, reduce_alarm, chosen, patience):
                if self._keep(fault):
                    yield fault

    def _keep(self, fault: FoundFault) -> bool:
        known = next((known for known in self.faults if known.traits == fault.traits), None)
        if known is None:
            self.faults.append(fault)
            return True
        known.alarms += 1
        if fault.reduction.size < known.reduction.size:
            self.faults[self.faults.index(known)] = replace(fault, alarms=known.alarms)
        return False


def _traits(alarm: Checked) -> Traits:
    assert alarm.pair is not None
    if alarm.result.level is not Level.MACHINE:
        return source_traits(alarm.source, alarm.result)
    return traits_of(*alarm.pair.functions(), alarm.result, alarm.pair.target.load())


def reduce_alarm(job: tuple[Checked, LlcPass]) -> Iterator[FoundFault]:
    """Runs in a worker."""
    alarm, compiler = job
    assert alarm.pair is not None
    target, options = alarm.pair.target.load(), alarm.pair.options
    compiler = replace(compiler, pass_name=options.pass_name or "", arguments=alarm.arguments)
    start = Wrong(*alarm.pair.functions(), alarm.result)
    reduction = reduce_any(start, alarm.source, target, options, compiler, _REDUCING_SECONDS)
    wrong = reduction.wrong
    if reduction.is_of_source:
        traits = source_traits(reduction.source, wrong.result)
    else:
        traits = traits_of(wrong.before, wrong.after, wrong.result, target)
    yield FoundFault(reduction, target, options, traits)


def _targets(aim: Aim, processors: Sequence[Processor]) -> list[TargetName]:
    """The user's, or else those of the list that this LLVM has."""
    llvm = aim.llvm or aim.compiler.llc.version
    if aim.mcpu:
        return [TargetName.of(target_for(None, aim.mcpu, aim.mattr, llvm, aim.tables))]
    tables = target_for(None, "gfx900", None, llvm, aim.tables).tables
    found = []
    for mcpu, feature in processors:
        if tables.get(f"processor {mcpu}"):
            features = [feature if tables.get(f"feature {feature[1:]}") else "", aim.mattr]
            found.append(target_for(None, mcpu, ",".join(filter(None, features)), llvm, aim.tables))
    return [TargetName.of(target) for target in found]


def _batches(aim: Aim) -> Iterator[Batch]:
    recipes = () if aim.from_ir else RECIPES[aim.compiler.pass_name]
    kinds: list[tuple[int | None, Iterator[TargetName]]] = [
        (index, itertools.cycle(_targets(aim, recipe.processors)))
        for index, recipe in enumerate(recipes)
    ]
    step = _MIR_BATCH if kinds else _IR_BATCH
    early = aim.levels[0] is not Level.MACHINE
    kinds = kinds or [(None, itertools.cycle(_targets(aim, PROCESSORS + _NEWER * early)))]
    for first, (recipe, targets) in zip(range(0, aim.count, step), itertools.cycle(kinds)):
        numbers = range(first, min(first + step, aim.count))
        random, compiler, target = Random(f"{aim.seed} {first}"), aim.compiler, next(targets)
        if early:
            compiler = replace(compiler, arguments=(*_flags(compiler, random), *compiler.arguments))
        seed = random.choice(aim.seeds) if aim.seeds else None
        if seed and not aim.mcpu:
            target = random.choice(_own_targets(aim, seed) or [target])
        yield Batch(
            compiler,
            target,
            aim.options,
            recipe,
            aim.seed,
            numbers,
            aim.undecided,
            aim.levels,
            seed,
        )


def _flags(compiler: LlcPass, random: Random) -> list[str]:
    """A selector and a level of optimization, unless the user or the pass settles one."""
    level, is_global = random.choice("0122233"), random.random() < 0.4
    if names.selects(compiler.pass_name):
        is_global = compiler.pass_name in names.GLOBAL_ISEL
    flags = []
    if not any(re.fullmatch(r"--?O=?\d?", word) for word in compiler.arguments):
        flags.append(f"-O{level}")
    if is_global and pipeline.option(compiler.arguments, "global-isel") is None:
        flags += ["-global-isel", "-global-isel-abort=2"]  # SelectionDAG takes what it cannot do
    return flags


def _own_targets(aim: Aim, seed: Seed) -> list[TargetName]:
    """Those of its RUN lines that we support."""
    found = []
    for mcpu, mattr in seed.processors:
        with contextlib.suppress(InputError):
            found += _targets(replace(aim, mcpu=mcpu, mattr=mattr or aim.mattr), ())
    return found
