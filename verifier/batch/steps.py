"""`--merge`: consecutive passes as one step, which is split until each part is proved or alone."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from verifier.batch.jobs import TextPair
from verifier.batch.plans import Item
from verifier.llvm.names import FRAME_LOWERING
from verifier.llvm.stages import text_of
from verifier.results import DIVERGENT_BRANCH, NOT_ONE_STEP, Verdict

_FIXES_COPIES, _LEGALIZER = "si-fix-sgpr-copies", "si-memory-legalizer"
_CONTRACTS = (FRAME_LOWERING, _LEGALIZER, "post-RA-hazard-rec")  # each owes something new
_ORDERED = re.compile(r"ATOMIC_FENCE|volatile |unordered|monotonic|acquire|release|acq_rel|seq_cst")
_FRAMED = re.compile(r"Frame Objects:|%stack\.|SI_CALL|SI_TCRETURN")
# A step that holds one of these is seldom proved.
_BEST_ALONE = frozenset({"loop-reduce", "amdgpu-atomic-optimizer", "amdgpu-lower-module-lds"})
_FEW_PARTS = 8  # which cost less, one by one, than another step that fails


def merged(items: Sequence[Item]) -> list[Item]:
    return [_step(run) for run in _runs(items)]


def must_split(item: Item) -> bool:
    return bool(item.parts and item.answer and item.answer.result.verdict is not Verdict.PROVED)


def split(item: Item) -> list[Item]:
    """Where the contract changes, if that was the trouble. Else into several short steps at once,
    since a proof that fails costs as much as those of a few passes."""
    parts, passes = item.parts, _passes(item.parts)
    cuts = [passes.index(name) for name in _CONTRACTS if name in passes]
    cuts += [1] * (passes[0] in (_FIXES_COPIES, *_CONTRACTS))
    reason = item.answer.result.reason if item.answer else ""
    if reason.startswith((NOT_ONE_STEP, DIVERGENT_BRANCH)) and any(cuts):
        cut = next(filter(None, cuts))
        return [_step(parts[:cut]), _step(parts[cut:])]
    if len(parts) <= _FEW_PARTS:
        return list(parts)
    count = -(-len(parts) // _FEW_PARTS)
    ends = [len(parts) * n // count for n in range(count + 1)]
    return [_step(parts[start:end]) for start, end in pairwise(ends)]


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
    """Not across a pass that was left out, nor where the text shows that it would be refused."""
    from verifier.driver.merging import may_merge

    last, pair = run[-1].pair, item.pair
    if last is None or pair is None or run[-1].history != item.history:
        return False
    if last.options.established or pair.options.established:
        return False
    if _lowers_orderings(last) or _lowers_orderings(pair) or _lays_frame(pair):
        return False
    if not _BEST_ALONE.isdisjoint((last.options.pass_name, pair.options.pass_name)):
        return False
    same_level = run[-1].level is item.level
    return same_level and last.after is pair.before and may_merge(_passes([*run, item]))


def _lowers_orderings(pair: TextPair) -> bool:
    return pair.options.pass_name == _LEGALIZER and bool(_ORDERED.search(text_of(pair.before.text)))


def _lays_frame(pair: TextPair) -> bool:
    return pair.options.pass_name == FRAME_LOWERING and bool(
        _FRAMED.search(text_of(pair.after.text))
    )


def _passes(run: Sequence[Item]) -> tuple[str, ...]:
    return tuple(name for item in run if item.pair for name in item.pair.options.passes)


def _step(run: Sequence[Item]) -> Item:
    first, last = run[0].pair, run[-1].pair
    if len(run) == 1 or first is None or last is None:
        return run[0]
    options = replace(last.options, earlier_passes=_passes(run)[:-1])
    pair = replace(last, before=first.before, options=options)
    return replace(run[-1], pair=pair, silent=all(x.silent for x in run), parts=tuple(run))
