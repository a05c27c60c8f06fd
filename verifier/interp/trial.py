"""One wave through both versions."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, replace

from verifier.interp import claims, reordering
from verifier.interp.compare import Difference, first_difference
from verifier.interp.frame import ConcreteFrame
from verifier.interp.inputs import Chooser, Inputs
from verifier.interp.machine import End, Limits, Machine, Run
from verifier.interp.undefined import impossible_value
from verifier.interp.wave import Wave
from verifier.program.effect import Channel, Effect, Space
from verifier.program.pair import Pair
from verifier.program.program import Program, Step

_FUSED = ("FMA", "MAD", "MAC")
_FAR = "the only difference found needs a global address of over 48 bits"


@dataclass(frozen=True, slots=True)
class Trial:
    inputs: Inputs
    before: Run
    after: Run | None = None  # not run if BEFORE gave nothing to compare with
    difference: Difference | None = None

    @property
    def wave(self) -> Wave:
        return self.inputs.wave

    @property
    def refutes(self) -> bool:
        return self.difference is not None and self.difference.doubt is None

    @property
    def steps(self) -> int:
        return self.before.steps + (self.after.steps if self.after else 0)


class Bench:
    """A traced run is also searched for impossible values. With `traces`, every run is one."""

    def __init__(self, pair: Pair, traces: bool = False) -> None:
        self.pair = pair
        self.traces = traces
        self.size = pair.before.wave_size
        self.length = max(len(_steps(pair.before)), len(_steps(pair.after)))
        self._loose = _licensed(pair)

    def run(
        self, wave: Wave, limits: Limits, chooser: Chooser | None = None, trace: bool = False
    ) -> Trial:
        """With a chooser the wave gains the inputs that it lacks, and must be run again without."""
        trial, guess = self._compare(wave, limits, chooser, trace, True), self.pair.guess
        found = trial.difference
        if guess is not None and guess.one_lane and wave.exec.bit_count() == 1:
            guess = guess if found and found.what.startswith(guess.but_in) else None
        if found is None or not (guess or found.doubt == reordering.ADDED_FENCE):
            return trial
        if guess is None or guess.only_fences:
            unfenced = self._compare(wave, limits, chooser, trace, False)
            if unfenced.refutes:
                return unfenced
            if guess and guess.placed and unfenced.difference:
                return trial
        if guess is None or found.doubt:
            return trial
        return replace(trial, difference=replace(found, doubt=guess.doubt))

    def _compare(
        self, wave: Wave, limits: Limits, chooser: Chooser | None, trace: bool, fences: bool
    ) -> Trial:
        pair, inputs = self.pair, Inputs(wave, chooser, self.pair.before.stack.placement)
        frame, trace = ConcreteFrame(pair, inputs), trace or self.traces
        first = Machine(pair.before, inputs, frame, True, self._loose)
        first.fences = fences
        before = first.execute(limits, trace)
        endless = before.end is End.REPEATS and not pair.before.must_progress
        if not (before.end is End.FINISHED or endless):
            return Trial(inputs, before)
        steps = 4 * before.steps + 80 * self.length + 1000
        # By then the versions differ; and after a guess of BEFORE, nothing more can be certain.
        events = sum(map(len, before.events.values()))
        events += 2 if before.steered else 3 * events + 64
        limits = limits._replace(steps=steps, events=events if not endless else math.inf)
        machine = Machine(pair.after, inputs, frame, False, {})
        machine.exacting = not before.astray
        machine.fences, machine.unplaced = fences, first.unplaced
        machine.partners = before.events.get(Channel.SYNC, ())
        after = machine.execute(limits, trace)
        difference = first_difference(pair, before, after) or impossible_value(before, after)
        if difference is None or claims.broken(before, pair.facts):
            return Trial(inputs, before, after)
        if difference.doubt is None:
            doubt = claims.reordering_doubt(before, after, pair.facts)
            doubt = doubt or _truncated(before, after)
            difference = replace(difference, doubt=doubt or reordering.doubt(before, after))
        return Trial(inputs, before, after, difference)


def _truncated(before: Run, after: Run) -> str | None:
    """Older targets reach global memory through a descriptor, whose base has 48 bits."""
    far = (x for x in before.memory.touches if x.access.space is Space.GLOBAL and x.site[1] >> 48)
    by_buffer = any(x.access.space is Space.BUFFER for x in after.memory.touches)
    return _FAR if before.program.strict_poison and by_buffer and next(far, None) else None


def _steps(program: Program) -> list[Step]:
    return [step for steps in program.blocks.values() for step in steps]


def _licensed(pair: Pair) -> dict[Effect, str]:
    """BEFORE's instructions that have a fast-math licence which the rewrite may have used.

    `contract` is used by fusing, `reassoc` by giving an operation other operands, and the rest by
    replacing the operation.
    """
    old = _steps(pair.before)
    licensed = [
        (step, claim.flag) for step in old for claim in step.effect.claims if claim.violated is None
    ]
    if not licensed:
        return {}
    new = _steps(pair.after)
    lost = Counter(map(_operation, old))
    lost.subtract(map(_operation, new))
    fused = lost[_FUSED[0]] != 0
    texts = {step.instruction.text for step in new}

    def used(step: Step, flag: str) -> bool:
        if step.instruction.text in texts and flag != "contract":
            return False
        return fused if flag == "contract" else flag == "reassoc" or lost[_operation(step)] > 0

    return {
        step.effect: f"what the flag `{flag}` allows" for step, flag in licensed if used(step, flag)
    }


def _operation(step: Step) -> str:
    """The opcode without its encoding, and without the form of a multiply-add."""
    name = step.instruction.opcode
    if any(word in name for word in _FUSED):
        return _FUSED[0]
    return name.removesuffix("_e32").removesuffix("_e64").removesuffix("_sdwa")
