"""Reducing the IR that llc miscompiles: each edit is compiled, and the guilty pass checked."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from verifier.batch.compilations import LlcRun
from verifier.batch.jobs import Job, TextPair, check_job
from verifier.batch.plans import Origin, Settings
from verifier.driver.checker import check_pair
from verifier.errors import InputError, Undecided
from verifier.interp.replay import replay
from verifier.ir.module import IrFunction, parse_module
from verifier.llvm import names, pipeline
from verifier.mir.model import Function, of_ir
from verifier.reduce import ir_edits
from verifier.reduce.ir_draft import IrDraft
from verifier.reduce.judge import FaultKind, LlcPass, Wrong
from verifier.reduce.search import Reduction, reduce_pair, size
from verifier.results import Options, Result
from verifier.target.subtarget import Target

T = TypeVar("T")
E = TypeVar("E")  # the evidence that a draft is wrong


@dataclass(slots=True)
class _SourceJudge:
    like: Result
    compiler: LlcPass
    target: Target
    options: Options
    tried: int = 0

    def wrong(self, draft: IrDraft) -> Wrong | None:
        self.tried += 1
        with tempfile.TemporaryDirectory(prefix="waveproof-") as scratch, suppress(InputError):
            pairs = self._pairs(draft, Path(scratch))
            for pair, answer in zip(pairs, check_job(Job(pairs)), strict=False):
                if answer.result.verdict.wrong and _kind(answer.result) == _kind(self.like):
                    return Wrong(*pair.functions(), replace(answer.result, level=self.like.level))
        return None

    def _pairs(self, draft: IrDraft, scratch: Path) -> tuple[TextPair, ...]:
        (path := scratch / "source.ll").write_text(draft.text, encoding="utf-8")
        target, compiler, level = self.target, self.compiler, self.like.level
        settings = Settings(
            target.mcpu, target.mattr or None, target.llvm, target.tables_file, self.options,
            passes=(compiler.pass_name,), llc_timeout=compiler.patience, start=level,
        )  # fmt: skip
        arguments = pipeline.ending_at(level, compiler.arguments)
        plan = LlcRun(Origin(path.name), settings, compiler.llc, str(path), arguments).plan(scratch)
        name = draft.function.name
        return tuple(x.pair for x in plan.items if x.pair and x.pair.after.name == name)


def _kind(result: Result) -> FaultKind:
    """A stored value may become a returned one."""
    return replace(FaultKind.of(result), what="")


def reduce_any(
    start: Wrong,
    module: str,
    target: Target,
    options: Options,
    compiler: LlcPass | None,
    seconds: float,
) -> Reduction:
    """A fault at any level. `module` is the IR that was compiled, if the pair came from one."""
    result, found = start.result, None
    if compiler and (source := parse_module(module).functions.get(result.function)):
        found = _reduce_source(source, result, target, options, compiler, seconds)
        whole = Reduction(start, size(of_ir(source)), 1, True, (), "", module, compiler.arguments)
        found = found or whole
    elif compiler and start.before.form == "ir" and start.before.ir:
        selector = ["-global-isel"] * (compiler.pass_name in names.GLOBAL_ISEL)
        resumed = (*compiler.arguments, *selector, f"-start-before={compiler.pass_name}")
        again = replace(compiler, arguments=resumed)
        found = _reduce_source(start.before.ir, result, target, options, again, seconds)
    if found and found.is_of_source:
        return found
    if start.before.form != "ir":
        pair = reduce_pair(found.wrong if found else start, target, options, compiler, seconds)
        return replace(pair, source=found.source, flags=found.flags) if found else pair
    if start.after.form == "ir":
        return _reduce_ir_pair(start, target, options, seconds)
    cause = "IR and the MIR made of it cannot be edited alike"
    raise InputError(f"{cause}: give --pass and an llc that makes this fault of BEFORE alone")


def _reduce_source(
    source: IrFunction,
    like: Result,
    target: Target,
    options: Options,
    compiler: LlcPass,
    seconds: float,
) -> Reduction | None:
    """None unless the function shows the fault when it is compiled alone."""
    timeout = min(options.timeout, 1 + 4 * like.seconds)
    quick = replace(options, timeout=timeout, cross_check=False, earlier_passes=())
    judge, draft = _SourceJudge(like, compiler, target, quick), IrDraft.of(source)
    wrong = judge.wrong(draft)
    if wrong is None:
        return None
    best, wrong, finished = descend(draft, wrong, smaller_drafts, judge.wrong, seconds)
    return Reduction(
        wrong, draft.size, judge.tried, finished, source=best.text, flags=compiler.arguments
    )


def smaller_drafts(draft: IrDraft) -> Iterable[IrDraft]:
    def weight(one: IrDraft) -> tuple[int, int]:
        return one.size, len(one.definition)

    return (edited for edited in ir_edits.edits(draft) if weight(edited) < weight(draft))


def descend(
    best: T,
    wrong: E,
    smaller: Callable[[T], Iterable[T]],
    judge: Callable[[T], E | None],
    seconds: float,
) -> tuple[T, E, bool]:
    """After a gain it goes on about where it was, since most of what failed will fail again."""
    deadline, rejected, skipped = time.monotonic() + seconds, set[T](), 0
    while True:
        for number, draft in enumerate(smaller(best)):
            if number < skipped or draft in rejected:
                continue
            if time.monotonic() > deadline:
                return best, wrong, False
            if found := judge(draft):
                best, wrong, skipped = draft, found, max(number - 2, 0)
                break
            rejected.add(draft)
        else:
            if not skipped:
                return best, wrong, True
            skipped = 0


def _reduce_ir_pair(start: Wrong, target: Target, options: Options, seconds: float) -> Reduction:
    """With no compiler, an effect that both versions have is deleted from both, if the same wave
    then shows the same difference."""
    known, tried = start.result.counterexample, []
    assert start.before.ir and start.after.ir and known

    def smaller(pair: Sequence[IrDraft]) -> Iterable[tuple[IrDraft, ...]]:
        yield from [tidied] if (tidied := tuple(_tidy(x) for x in pair)) != pair else []
        ours, theirs = ({_lost(x, y): y for y in ir_edits.deletions(x)} for x in pair)
        yield from ((_tidy(ours[line]), _tidy(theirs[line])) for line in ours if line in theirs)

    def judge(pair: Sequence[IrDraft]) -> Wrong | None:
        tried.append(pair)
        before, after = _stage(pair[0], "before.ll"), _stage(pair[1], "after.ll")
        with suppress(InputError, Undecided):
            shown = replay(before, after, target, options, known.wave).counterexample
            if shown and (shown.before, shown.after) == (known.before, known.after):
                result = check_pair(before, after, target, options)
                return Wrong(before, after, result) if result.verdict.wrong else None
        return None

    drafts: tuple[IrDraft, ...] = IrDraft.of(start.before.ir), IrDraft.of(start.after.ir)
    _, wrong, finished = descend(drafts, judge(drafts) or start, smaller, judge, seconds)
    return Reduction(wrong, size(start.before), len(tried), finished)


def _tidy(draft: IrDraft) -> IrDraft:
    return ir_edits.tidy(draft, with_parameters=False)


def _lost(draft: IrDraft, edited: IrDraft) -> frozenset[str]:
    return frozenset(draft.definition.splitlines()) - frozenset(edited.definition.splitlines())


def _stage(draft: IrDraft, file: str) -> Function:
    return of_ir(parse_module(draft.text).functions[draft.function.name], file)
