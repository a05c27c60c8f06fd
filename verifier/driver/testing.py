"""Two versions on concrete waves alone, with no attempt at a proof."""

from __future__ import annotations

from typing import NamedTuple

from verifier.budget import Budget
from verifier.contracts.finished import as_selected
from verifier.contracts.prepare import prepare
from verifier.driver.deep_stack import on_a_deep_stack
from verifier.errors import Undecided
from verifier.mir.model import Function
from verifier.results import Counterexample, Options
from verifier.target.subtarget import Target
from verifier.terms.node import TermContext

_WAVES = 32


class Tested(NamedTuple):
    waves: int  # on which they agree
    counterexample: Counterexample | None = None
    doubt: str | None = None  # why the waves say nothing


def comparable(stage: Function) -> Function:
    """Any later stage, as it is run against its source."""
    return stage if stage.form == "ir" or stage.generic else as_selected(stage)


def test(source: Function, stage: Function, target: Target, options: Options) -> Tested:
    from verifier.search.waves.explore import search

    budget = Budget(options.timeout / 4)

    def run() -> Tested:
        with TermContext(target.wave_size).active():
            try:
                found = search(prepare(source, stage, target, options), budget, [], _WAVES)
            except Undecided as cause:
                return Tested(0, doubt=str(cause))
        idle = "the source is undefined on each wave that was tried" if not found.compared else None
        return Tested(found.compared, found.counterexample, found.doubt or idle)

    return on_a_deep_stack(run, budget.cancel)
