"""`--merge`: consecutive passes as one step, which is split until each part is proved or alone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from verifier.batch.plans import Item
from verifier.results import Verdict


def merged(items: Sequence[Item]) -> list[Item]:
    return [_step(run) for run in _runs(items)]


def must_split(item: Item) -> bool:
    return bool(item.parts and item.answer and item.answer.result.verdict is not Verdict.PROVED)


def halves(item: Item) -> list[Item]:
    middle = len(item.parts) // 2
    return [_step(item.parts[:middle]), _step(item.parts[middle:])]


def changing_passes(item: Item) -> tuple[str, ...]:
    """Those that would have had a result of their own."""
    pairs = (part.pair for part in item.parts if not part.silent)
    return tuple(name for pair in pairs if pair for name in pair.options.passes)


def _runs(items: Sequence[Item]) -> Iterator[list[Item]]:
    run: list[Item] = []
    for item in items:
        if run and not _goes_on(run, item):
            yield run
            run = []
        run.append(item)
    if run:
        yield run


def _goes_on(run: list[Item], item: Item) -> bool:
    """Not across a pass that was left out."""
    from verifier.driver.merging import may_merge

    last, pair = run[-1].pair, item.pair
    if last is None or pair is None or run[-1].history != item.history:
        return False
    same_level = run[-1].level is item.level
    return same_level and last.after is pair.before and may_merge(_passes([*run, item]))


def _passes(run: Sequence[Item]) -> tuple[str, ...]:
    return tuple(name for item in run if item.pair for name in item.pair.options.passes)


def _step(run: Sequence[Item]) -> Item:
    first, last = run[0].pair, run[-1].pair
    if len(run) == 1 or first is None or last is None:
        return run[0]
    options = replace(last.options, earlier_passes=_passes(run)[:-1])
    pair = replace(last, before=first.before, options=options)
    return replace(run[-1], pair=pair, silent=all(x.silent for x in run), parts=tuple(run))
