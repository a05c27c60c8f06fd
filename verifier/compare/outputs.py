"""The first round: which functions differ, and their finished codes against each other."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from verifier.batch.jobs import TargetName, TextPair
from verifier.batch.plans import Item, Skip, WorkPlan
from verifier.compare.inputs import SIDES, TwoRuns
from verifier.compare.reader import FinishedCode, OutputReader
from verifier.contracts import finished
from verifier.driver.checker import instructions_differ
from verifier.errors import InputError, Undecided
from verifier.legality import sync
from verifier.llvm import emitted
from verifier.llvm.llc import Failure
from verifier.results import Options

_NOT_CHECKED = "the encoding of instructions, counts of registers and stack, debug information"


@dataclass(slots=True)
class CodeDifference:
    """What is known of a function from the two outputs alone."""

    same: bool = False
    mcpu: str = ""
    doubt: str | None = None  # why no proof of its instructions would settle it
    hopeless: bool = False  # nothing that could be proved differs
    obstacle: str | None = None  # why the finished codes are not held against each other


@dataclass(slots=True)
class OutputPlan(WorkPlan):
    """An item's `history` is the side that is its AFTER."""

    functions: dict[str, CodeDifference] = field(default_factory=dict)
    elsewhere: str | None = None  # how the outputs differ outside their functions


@dataclass(frozen=True, slots=True)
class Outputs(TwoRuns):
    def plan(self, scratch: Path) -> WorkPlan:
        runs, notes = self.prepared(scratch)
        sides = [OutputReader(run, scratch / name) for run, name in zip(runs, SIDES, strict=True)]
        outputs = [side.output() for side in sides]
        ours, theirs = outputs
        if isinstance(ours, Failure) or isinstance(theirs, Failure):
            return self._failed(outputs)
        plan = OutputPlan(notes=notes, unchecked=[_NOT_CHECKED])
        for name in dict.fromkeys([*ours.functions, *theirs.functions]):
            if self.settings.function in (None, name):
                plan.functions[name] = _difference(*(x.functions.get(name) for x in (ours, theirs)))
        if self.settings.function is None:
            plan.elsewhere = _elsewhere(ours, theirs)
        else:
            plan.unchecked.append("other functions, data and metadata")
        if not (plan.functions or plan.elsewhere):
            wanted = self.settings.function
            reason = f"no function is named '{wanted}'" if wanted else "no function is compiled"
            plan.skipped.append(Skip(self.origin.file, reason, line=self.origin.line))
        differing = {name: x for name, x in plan.functions.items() if not (x.same or x.hopeless)}
        if differing and not any(side.prints_mir for side in sides):
            plan.items = list(_items(differing, sides, self.settings.options))
        return plan

    def _failed(self, outputs: Sequence[emitted.Emitted | Failure]) -> WorkPlan:
        failed = {side: x for side, x in zip(SIDES, outputs, strict=True) if isinstance(x, Failure)}
        side, failure = list(failed.items())[-1]
        if len(failed) == len(SIDES) and all(x.rejected for x in failed.values()):
            raise InputError(failure.message, self.origin.file)
        who = "with both compilers" if len(failed) == len(SIDES) else f"only with the {side}"
        return WorkPlan(failure=f"{who}, {failure.message}")


def _difference(
    ours: emitted.EmittedFunction | None, theirs: emitted.EmittedFunction | None
) -> CodeDifference:
    if ours is None or theirs is None:
        return CodeDifference(doubt=f"only the {SIDES[ours is None]} emits it", hopeless=True)
    unlike = emitted.first_difference(ours.settings, theirs.settings)
    doubt = unlike and f"its descriptor or linkage differs: {unlike}"
    same_code = ours.code == theirs.code
    return CodeDifference(same_code and not doubt, "", doubt, same_code)


def _elsewhere(ours: emitted.Emitted, theirs: emitted.Emitted) -> str | None:
    """Counts may differ only if some code does."""
    if unlike := emitted.first_difference(ours.rest, theirs.rest):
        return f"data or metadata differs: {unlike}"
    same_code = [x.code for x in ours.functions.values()] == [
        x.code for x in theirs.functions.values()
    ]
    for name, values in ours.counts.items() if same_code else ():
        if unlike := emitted.first_difference(values, theirs.counts.get(name, values)):
            return f"the code is the same, but `{name}` differs: {unlike}"
    return None


def _items(
    differing: dict[str, CodeDifference], sides: list[OutputReader], options: Options
) -> Iterator[Item]:
    versions = [side.finished_versions() for side in sides]
    options = replace(options, pass_name=finished.LAST_PASS, abi=True)
    for name, difference in differing.items():
        try:
            if not all(name in each for each in versions):
                raise Undecided("llc does not print its finished MIR")
            first, second = (side.load(x[name]) for side, x in zip(sides, versions, strict=True))
            difference.mcpu = second.target.mcpu
            if not instructions_differ(first.function, second.function):
                difference.doubt = "the same machine instructions are emitted differently"
                difference.hopeless = True
                continue
            target = _common_target(first, second, options.rules, sides[0].has_machine_fence)
        except (InputError, Undecided) as cause:
            difference.obstacle = cause.cause if isinstance(cause, InputError) else str(cause)
            continue
        for side, (before, after) in ((1, (first, second)), (0, (second, first))):
            old = before.rewritten(finished.bare(before.function, False))
            new = after.rewritten(finished.bare(after.function, True))
            yield Item(TextPair(old, new, _judged_by(before, after, target), options), history=side)


def _judged_by(before: FinishedCode, after: FinishedCode, common: TargetName) -> TargetName:
    """Code is held to the rules of its own release, if the other code means the same there."""
    if after.target == common or finished.misread(
        before.function, common.load(), after.target.load()
    ):
        return common
    return after.target


def _common_target(
    first: FinishedCode, second: FinishedCode, rules: Sequence[str], fenced: bool
) -> TargetName:
    """Raises Undecided if a proof of one code against the other would not mean enough."""
    old, new = sorted((first, second), key=lambda x: x.target.llvm)
    if (old.target.mcpu, old.target.mattr) != (new.target.mcpu, new.target.mattr):
        raise Undecided("they are for different processors or features")
    own, target = old.target.load(), new.target.load()
    if own is not target and (what := finished.misread(old.function, own, target)):
        raise Undecided(f"LLVM {own.llvm} and {target.llvm} do not agree on {what}")
    if finished.hides_a_fence(first.function, second.function, target, fenced):
        raise Undecided(
            "accesses or waits may have changed places, and finished code does not show its fences"
        )
    ours, theirs = (
        Counter(y.rule for y in sync.violations(x.function, target, finished.LAST_PASS, rules))
        for x in (first, second)
    )
    if ours != theirs:
        raise Undecided(
            f"they differ in how they keep the rule {min(ours - theirs | theirs - ours)}"
        )
    return new.target
