"""Two versions on concrete waves alone, with no attempt at a proof."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from verifier.budget import Budget
from verifier.contracts.finished import as_selected
from verifier.contracts.prepare import prepare
from verifier.driver.deep_stack import on_a_deep_stack
from verifier.errors import Undecided
from verifier.mir.model import Function, level_of
from verifier.results import Counterexample, Options, Result, Verdict
from verifier.target.subtarget import Target
from verifier.terms.node import TermContext

if TYPE_CHECKING:
    from verifier.interp.wave import Wave

_WAVES = 32
_SCREENING_WAVES = 7
_NOT_SHOWN = "AFTER differs from the source on a wave, and BEFORE is not shown to differ from AFTER"
_IDLE = "the source is undefined on each wave that was tried"


class Tested(NamedTuple):
    waves: int  # on which they agree
    counterexample: Counterexample | None = None
    doubt: str | None = None  # why the waves say nothing


class Screened(NamedTuple):
    differing: Wave | None = None
    doubt: str | None = None  # why the waves say nothing


def comparable(stage: Function) -> Function:
    """Any later stage, as it is run against its source."""
    return stage if stage.form == "ir" or stage.generic else as_selected(stage)


def test(source: Function, stage: Function, target: Target, options: Options) -> Tested:
    from verifier.search.waves.explore import search

    def run() -> Tested:
        budget = Budget(options.timeout / 4)
        with TermContext(target.wave_size).active():
            try:
                found = search(prepare(source, stage, target, options), budget, [], _WAVES)
            except Undecided as cause:
                return Tested(0, doubt=str(cause))
        idle = None if found.compared else _IDLE
        return Tested(found.compared, found.counterexample, found.doubt or idle)

    return on_a_deep_stack(run, lambda: None)


def by_wave(
    before: Function, after: Function, target: Target, options: Options, wave: Wave
) -> Result:
    """`refuted` if this wave or one of a few others shows it, and otherwise `unknown`. It is not
    for machine passes, which have rules to keep as well."""
    from verifier.interp.wording import explained
    from verifier.search.waves.explore import search

    result = Result(
        after.file, after.name, Verdict.UNKNOWN, _NOT_SHOWN, target.llvm, target.mcpu,
        options.pass_name, level=level_of(before, after),
    )  # fmt: skip

    def run() -> Result:
        with TermContext(target.wave_size).active():
            try:
                pair = prepare(before, after, target, options)
                ran = search(pair, Budget(options.timeout / 4), [], _SCREENING_WAVES, known=[wave])
            except Undecided as cause:
                return replace(result, reason=str(cause))
            if (found := ran.counterexample) is None:
                return replace(result, reason=ran.doubt or _NOT_SHOWN)
            return replace(
                result,
                verdict=Verdict.REFUTED,
                reason=f"{found.what} is {found.before} in BEFORE and {found.after} in AFTER",
                assumptions=tuple(dict.fromkeys((*target.notes, *pair.assumptions))),
                counterexample=explained(found, before, after, target),
            )

    return on_a_deep_stack(run, lambda: None)


class WaveScreen:
    """A few waves for each of many functions, which share the meanings of their instructions."""

    def __init__(self, target: Target, options: Options) -> None:
        self._target, self._options = target, options
        self._terms = TermContext(target.wave_size)

    def __call__(
        self, source: Function, stage: Function, known: Sequence[Wave] = (), only: bool = False
    ) -> Screened:
        """The `known` waves are tried first, or `only` those."""
        from verifier.search.waves.explore import glance

        def run() -> Screened:
            budget = Budget(self._options.timeout / 4)
            with self._terms.active():
                try:
                    pair = prepare(source, comparable(stage), self._target, self._options)
                    found = glance(pair, budget, 0 if only else _SCREENING_WAVES, known)
                except Undecided as cause:
                    return Screened(doubt=str(cause))
            return Screened(found.differing, found.doubt or (None if found.compared else _IDLE))

        return on_a_deep_stack(run, lambda: None)
