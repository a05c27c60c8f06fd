"""What all the steps of one function come to, from its source IR to its final code."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from verifier.batch.plans import Chain, Finished
from verifier.results import Result, Verdict


@dataclass(frozen=True, slots=True)
class Conclusion:
    file: str
    function: str
    mcpu: str
    wrong: Result | None  # the first faulty step
    open_steps: tuple[Result, ...]  # undecided, or proved of only a part of what changed
    gaps: tuple[str, ...]  # why some of the way has no step
    assumptions: tuple[str, ...]
    tested: str = ""  # what concrete waves say of its two ends

    @property
    def proved(self) -> bool:
        return not (self.wrong or self.open_steps or self.gaps)


def conclusions(source: Finished) -> Iterator[Conclusion]:
    """One for each function that was compiled, unless only the machine passes were asked for."""
    results: dict[int, list[Result]] = {}
    for outcome in source.outcomes:
        if outcome.result.function:
            results.setdefault(outcome.history, []).append(outcome.result)
    for history, chain in source.plan.chains.items():
        yield _conclusion(source, chain, results.get(history, []))


def _conclusion(source: Finished, chain: Chain, results: list[Result]) -> Conclusion:
    others = [result for result in results if not result.verdict.wrong]
    failure = ["the compilation failed, or its log is damaged"] * bool(source.plan.failure)
    late_start = ["the dumps do not show the source"] * (not chain.from_source and not chain.gaps)
    return Conclusion(
        source.origin.file,
        chain.function,
        chain.mcpu,
        next((result for result in results if result.verdict.wrong), None),
        tuple(x for x in others if x.verdict is not Verdict.PROVED or x.unchecked),
        (*chain.gaps, *late_start, *failure),
        tuple(dict.fromkeys(fact for result in results for fact in result.assumptions)),
        chain.tested,
    )
