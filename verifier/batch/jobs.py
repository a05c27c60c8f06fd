"""Pairs to check, and checking a run of them in one process."""

from __future__ import annotations

import contextlib
import gc
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from verifier.batch.worker import describe, memory_limit
from verifier.errors import InputError, Undecided
from verifier.llvm.stages import Version
from verifier.mir.model import level_of
from verifier.results import Level, Options, Result, Verdict
from verifier.target.tables import NEWEST

if TYPE_CHECKING:
    from verifier.driver.checker import Checker
    from verifier.llvm.loader import Loader
    from verifier.mir.model import Function
    from verifier.target.subtarget import Target

_LOOKAHEAD_BYTES = 1 << 20  # of stages whose instructions go to the rules together


@dataclass(frozen=True, slots=True)
class TargetName:
    """A target by its settings, with nothing left to defaults."""

    mcpu: str
    mattr: str
    llvm: int
    tables: str | None = None

    @classmethod
    def of(cls, target: Target) -> TargetName:
        return cls(target.mcpu, target.mattr, target.llvm, target.tables_file)

    def loader(self) -> Loader:
        from verifier.llvm.loader import Loader

        return Loader(newer=self.llvm > NEWEST)

    def load(self) -> Target:
        from verifier.target.select import target_for

        return target_for(None, self.mcpu, self.mattr, self.llvm, self.tables)


@dataclass(frozen=True, slots=True)
class TextPair:
    """All that one check depends on, unparsed."""

    before: Version
    after: Version
    target: TargetName
    options: Options

    @classmethod
    def of(cls, before: Function, after: Function, target: Target, options: Options) -> TextPair:
        """For functions that were built, and so have no text yet."""
        from verifier.mir.printer import format_function

        def version(side: str, function: Function) -> Version:
            text = format_function(function, target.llvm)
            if function.form == "ir":
                return Version(function.name, f"{side}.ll", 1, text, form="ir")
            return Version(function.name, f"{side}.mir", 1, text)

        names = TargetName.of(target)
        return cls(version("before", before), version("after", after), names, options)

    def functions(self) -> tuple[Function, Function]:
        """As they are checked."""
        return self.load(self.target.loader())[:2]

    def load(self, loader: Loader) -> tuple[Function, Function, tuple[str, ...]]:
        """BEFORE, AFTER, and what is assumed of changed opcodes and of what a dump lacks."""
        from verifier.llvm.newer import with_changed_opcodes
        from verifier.llvm.selection import with_implied_inputs

        target, functions = self.target.load(), loader.pair(self.before, self.after)
        (before, first), (after, second) = (with_changed_opcodes(x, target) for x in functions)
        if level_of(before, after) is Level.SELECTION:
            after, implied = with_implied_inputs(after, target)
            second += implied
        return before, after, tuple(dict.fromkeys([*first, *second]))

    def inline(self) -> TextPair:
        """The same pair, needing no log."""
        return replace(self, before=self.before.inline(), after=self.after.inline())

    @property
    def reads_a_log(self) -> bool:
        texts = (
            text for side in (self.before, self.after) for text in (side.text, side.facts.module)
        )
        return not all(isinstance(text, str) for text in texts)

    def unknown(self, cause: str) -> Result:
        """For a pair whose check did not end."""
        after, target = self.after, self.target
        verdict, pass_name = Verdict.UNKNOWN, self.options.pass_name
        return Result(
            after.file,
            after.name,
            verdict,
            cause,
            target.llvm,
            target.mcpu,
            pass_name,
            complete=False,
        )


@dataclass(frozen=True, slots=True)
class Job:
    """A function's pairs are adjacent and in pipeline order, so each stage is analysed once."""

    pairs: tuple[TextPair, ...]
    memory_limit: int = 0  # megabytes

    @property
    def patience(self) -> float:
        """A check keeps its own time limit. This is for one that cannot, and allows for parsing."""
        largest = max(pair.before.size + pair.after.size for pair in self.pairs)
        return 2 * self.pairs[0].options.timeout + 10 + largest / 200_000


@dataclass(frozen=True, slots=True)
class CheckReply:
    result: Result
    error: InputError | None = None  # the pair is unreadable
    cached: bool = False


def check_job(job: Job) -> Iterator[CheckReply]:
    """One answer for each pair, whatever goes wrong with it."""
    try:
        for pair, answer in zip(job.pairs, _answers(job), strict=True):
            proved = answer.result.verdict is Verdict.PROVED
            if proved and not pair.options.cross_check:
                gc.freeze()  # only waves leave cycles, so the collector need not visit these terms
            elif not proved and not pair.options.earlier_passes:
                gc.collect(1)
            yield answer
    finally:
        gc.unfreeze()


def _answers(job: Job) -> Iterator[CheckReply]:
    from verifier.driver.checker import Checker

    loaders, checker = {pair.target: pair.target.loader() for pair in job.pairs}, Checker()
    for pair, ahead in _with_lookahead(job.pairs):
        loader = loaders[pair.target]
        try:
            answer = CheckReply(_check(pair, loader, checker, job.memory_limit, ahead))
        except InputError as error:
            answer = CheckReply(pair.unknown(f"unreadable: {error}"), error)
        except Undecided as cause:
            answer = CheckReply(pair.unknown(str(cause)))
        except MemoryError:
            raise  # the pool replaces this process, and runs the rest of the job in the next
        except Exception as error:
            answer = CheckReply(pair.unknown(describe(error)))
        yield answer


def _with_lookahead(pairs: Sequence[TextPair]) -> Iterator[tuple[TextPair, Sequence[TextPair]]]:
    """Each pair, and with the first of a run of small machine passes, the whole run."""
    start = 0
    while start < len(pairs):
        end, size = start, 0
        while end < len(pairs) and pairs[end].target == pairs[start].target:
            size += pairs[end].after.size
            small = pairs[end].after.size < _LOOKAHEAD_BYTES // 8
            if size > _LOOKAHEAD_BYTES or not small or pairs[end].before.form != "dump":
                break
            end += 1
        yield pairs[start], pairs[start:end]
        yield from ((pair, ()) for pair in pairs[start + 1 : end])
        start = max(end, start + 1)


def _check(
    pair: TextPair, loader: Loader, checker: Checker, megabytes: int, ahead: Sequence[TextPair]
) -> Result:
    from verifier.legality.lint import foresee

    target = pair.target.load()
    with memory_limit(megabytes):
        start, coming = time.process_time(), []
        with contextlib.suppress(Exception):  # the pair that it belongs to will meet it again
            for later in ahead:
                coming.append((loader.read_ahead(later.after), later.options.pass_name))
        before, after, assumed = pair.load(loader)
        parsed = time.process_time()
        with contextlib.suppress(Exception):
            foresee(coming, target)
        rules = time.process_time() - parsed
        result = checker.check(before, after, target, pair.options)
    rules += result.phases.get("rules", 0.0)
    return replace(
        result,
        phases={"parsing": parsed - start, **result.phases, "rules": rules},
        assumptions=(*result.assumptions, *assumed),
    )
