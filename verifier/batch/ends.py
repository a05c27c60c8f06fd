"""Where a step is undecided: the source and the final code of its function, on the same waves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from verifier.batch.jobs import CheckReply, TextPair
from verifier.batch.plans import Item
from verifier.batch.worker import memory_limit
from verifier.results import Verdict

if TYPE_CHECKING:
    from verifier.driver.testing import Tested

_CHANGE_THE_CONTRACT = frozenset({"prologepilog", "amdgpu-atomic-optimizer"})


@dataclass(frozen=True, slots=True)
class EndsJob:
    history: int
    steps: tuple[Item, ...]  # all of one function, with their answers
    memory_limit: int

    @property
    def patience(self) -> float:
        first = self.steps[0].pair
        return 60 + (first.options.timeout * len(self.steps) if first else 0)


class EndsReply(NamedTuple):
    history: int
    words: str  # for the closing line
    fault: Item | None = None


def _verdict(item: Item) -> Verdict:
    return item.answer.result.verdict if item.answer else Verdict.UNKNOWN


def jobs(items: Sequence[Item], histories: Sequence[int], megabytes: int) -> Iterator[EndsJob]:
    steps: dict[int, list[Item]] = {history: [] for history in histories}
    for item in items:
        if item.history in steps and item.pair:
            steps[item.history].append(replace(item, parts=()))
    for history, own in steps.items():
        verdicts = {_verdict(x) for x in own if not x.silent}
        from_source = own and own[0].pair and own[0].pair.before.form == "ir"
        if from_source and verdicts - {Verdict.PROVED} and not any(x.wrong for x in verdicts):
            yield EndsJob(history, tuple(own), megabytes)


def test_ends(job: EndsJob) -> Iterator[EndsReply]:
    """A difference is pinned on the open steps since the last stage that agrees with the source."""
    with memory_limit(job.memory_limit):
        last = len(job.steps) - 1
        tested = _against_source(job, last)[1]
        if tested.counterexample is None:
            agree = (
                f"the source and the final code agree on {tested.waves} waves: tested, not proved"
            )
            yield EndsReply(job.history, f"not tested: {tested.doubt}" if tested.doubt else agree)
            return
        suspects: list[str] = []
        for index, step in enumerate(job.steps):
            if _verdict(step) is not Verdict.PROVED and step.pair:
                suspects += step.pair.options.passes
                pair, tested = _against_source(job, index)
                if tested.counterexample is not None and _is_to_blame(job, index):
                    yield EndsReply(job.history, "", _fault(step, pair, tested, suspects))
                    return
                suspects = suspects if tested.doubt else []
        yield EndsReply(
            job.history, "not tested: the ends differ in a way that no open step is to blame for"
        )


def _is_to_blame(job: EndsJob, index: int) -> bool:
    """A frame that is laid out, or one atomic for all lanes, differs from the source by right."""
    step = job.steps[index]
    assert step.pair is not None
    if step.licence or not _CHANGE_THE_CONTRACT.isdisjoint(step.pair.options.passes):
        return False
    earlier = _against_source(job, index - 1)[1] if index else None
    return earlier is None or earlier.counterexample is None


def from_source(pairs: Sequence[TextPair]) -> TextPair:
    """Only selection's dump says where the inputs are, and no later pass moves them."""
    stage, options = pairs[-1].after, replace(pairs[-1].options, pass_name=None, earlier_passes=())
    infos = (x.after.facts.info for x in reversed(pairs))
    inputs = next((x["argumentInfo"] for x in infos if "argumentInfo" in x), None)
    if inputs is not None and not stage.facts.info:
        stage = replace(stage, facts=replace(stage.facts, info={"argumentInfo": inputs}))
    return TextPair(pairs[0].before, stage, pairs[-1].target, options)


def _against_source(job: EndsJob, index: int) -> tuple[TextPair, Tested]:
    from verifier.driver.testing import comparable, test

    pair = from_source([x.pair for x in job.steps[: index + 1] if x.pair])
    options = pair.options
    source, after, _ = pair.load(pair.target.loader())
    after, target = comparable(after), pair.target.load()
    tested = test(source, after, target, options)
    return TextPair.of(source, after, target, options) if tested.counterexample else pair, tested


def _fault(step: Item, pair: TextPair, tested: Tested, suspects: list[str]) -> Item:
    found = tested.counterexample
    assert found is not None
    among = f"; the fault is in one of {', '.join(suspects)}" * (len(suspects) > 1)
    reason = f"{found.what} is {found.before} in the source and {found.after} after it{among}"
    result = replace(
        pair.unknown(reason), verdict=Verdict.REFUTED, counterexample=found, complete=True,
        pass_name=suspects[-1],
    )  # fmt: skip
    return replace(step, pair=pair, answer=CheckReply(result), silent=False)
