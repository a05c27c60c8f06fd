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
from verifier.hunt.alarms import REDUCING_SECONDS, Alarm, FoundFault, reduce_alarm
from verifier.hunt.batches import EVERY_PASS, Batch, Checked, Failed, NoAlarm, run_batch
from verifier.hunt.ir.mutation import Seed
from verifier.hunt.recipes import PROCESSORS, RECIPES, Processor
from verifier.hunt.screening import stop_for
from verifier.hunt.traits import Traits
from verifier.llvm import names, pipeline
from verifier.reduce.judge import LlcPass
from verifier.results import Level, Options, Result
from verifier.target.select import target_for

_MIR_BATCH, _IR_BATCH, _SCREENED_BATCH, _ROUND = 25, 10, 50, 4
_EARLIER_REDUCED = 16  # of the alarms that look like a fault of an earlier hunt, one in so many
_NEWER: tuple[Processor, ...] = (("gfx950", ""), ("gfx906", ""), ("gfx1201", "+real-true16"))
_NEWER += (("gfx1010", ""), ("gfx1100", "+real-true16"), ("gfx1200", "+wavefrontsize64"))
_PARTICULARS = re.compile(r"%[\w.]+|\S+:\d+|\b0x[0-9a-f]+\b")
_NUMBERS = re.compile(r"\b0x[0-9a-f]+|\b[ft]?\d+| # D:\d")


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
    prove: bool = False  # screen nothing
    known: tuple[Traits, ...] = ()  # of the faults that earlier hunts found

    @property
    def screens(self) -> bool:
        early = self.levels[0] is not Level.MACHINE
        return early and self.compiler.pass_name == EVERY_PASS and not self.prove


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
    tested: int = 0  # functions that agree with their source on a few waves
    untested: Counter[str] = field(default_factory=Counter)  # and why screening says nothing
    repeated: Counter[Traits] = field(default_factory=Counter)  # alarms of the known faults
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
                alarms = [Alarm(*each) for each in items if self._record(each[0])]
                if len(self.refused) == self.generated:
                    raise InputError(f"llc reads none of the inputs: {self.refused[0].message}")
                yield from self._reduce(pool, alarms, patience + 3 * REDUCING_SECONDS)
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
    ) -> list[tuple[Any, Any]]:
        """Each item, with its job."""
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
        return [(item, task.argument) for task in tasks for item in task.tag]

    def _record(self, item: Checked | Failed | NoAlarm) -> bool:
        """Is it an alarm?"""
        if isinstance(item, NoAlarm):
            self.tested += item.doubt is None
            self.untested.update([_PARTICULARS.sub("_", item.doubt)] if item.doubt else [])
        elif isinstance(item, Checked):
            self.results.append(item.result)
            if item.pair and not item.result.verdict.wrong:
                self.undecided.append(item)
            return item.result.verdict.wrong
        elif item.crashed:
            key = _NUMBERS.sub("_", item.message)
            self.crashed[key] += 1
            self.crashes[key] = min(self.crashes.get(key, item), item, key=lambda x: len(x.text))
        else:
            self.refused.append(item)
        return False

    def _known(self, traits: Traits) -> FoundFault | None:
        like = (fault for fault in self.faults if fault.traits <= traits)
        return max(like, key=lambda fault: len(fault.traits), default=None)

    def _reduce(self, pool: Pool, alarms: list[Alarm], patience: float) -> Iterator[FoundFault]:
        """Another fault can hide behind the traits of a known one, so ever fewer of those are
        reduced too: the second, the fourth, the eighth and so on."""
        waiting = [(alarm, alarm.traits()) for alarm in alarms]
        while waiting:
            chosen: list[Alarm] = []
            while waiting and len(chosen) < _ROUND:
                alarm, traits = waiting.pop(0)
                known = self._known(traits)
                if known and (known.alarms + 1).bit_count() > 1:
                    known.alarms += 1
                elif known or not self._is_repeat(traits):
                    chosen.append(alarm)
            for fault, _ in self._each(pool, reduce_alarm, chosen, patience):
                if self._keep(fault):
                    yield fault

    def _is_repeat(self, traits: Traits) -> bool:
        like = max((known for known in self.aim.known if known <= traits), key=len, default=None)
        if like is not None:
            self.repeated[like] += 1
        return like is not None and self.repeated[like] % _EARLIER_REDUCED != 0

    def _keep(self, fault: FoundFault) -> bool:
        if fault.traits in self.aim.known:
            self.repeated[fault.traits] = self.repeated[fault.traits] or 1
            return False
        known = next((known for known in self.faults if known.traits == fault.traits), None)
        if known is None:
            self.faults.append(fault)
            return True
        known.alarms += 1
        if fault.reduction.size < known.reduction.size:
            self.faults[self.faults.index(known)] = replace(fault, alarms=known.alarms)
        return False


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
    step = _MIR_BATCH if kinds else _SCREENED_BATCH if aim.screens else _IR_BATCH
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
            stop_for(aim.levels[1], compiler.arguments, random) if aim.screens else None,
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
        is_new = (compiler.llc.version or 0) >= 22 and compiler.pass_name == EVERY_PASS
        flags += ["-new-reg-bank-select"] * (is_new and random.random() < 0.2)
    return flags


def _own_targets(aim: Aim, seed: Seed) -> list[TargetName]:
    """Those of its RUN lines that we support."""
    found = []
    for mcpu, mattr in seed.processors:
        with contextlib.suppress(InputError):
            found += _targets(replace(aim, mcpu=mcpu, mattr=mattr or aim.mattr), ())
    return found
