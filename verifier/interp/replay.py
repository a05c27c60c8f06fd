"""Run a stored wave on both versions, with no solver, and say what it shows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from verifier.contracts.prepare import prepare
from verifier.errors import InputError
from verifier.interp.compare import Times
from verifier.interp.machine import Limits, Run
from verifier.interp.parting import parting
from verifier.interp.trial import Bench, Trial
from verifier.interp.wave import Answer, Entry, Key, Variable, Wave, Word, from_json, to_json
from verifier.interp.wording import explained
from verifier.mir.model import Function
from verifier.program.program import SourceText
from verifier.results import Counterexample, Options, Place
from verifier.target.subtarget import Target
from verifier.terms.concrete import in_lane, vague
from verifier.terms.node import TermContext

MOST_STEPS = 400_000


@dataclass(frozen=True, slots=True)
class Step:
    place: Place
    instruction: SourceText
    block: int
    exec: int  # as the step finds it
    writes: dict[str, tuple[int | None, ...]]  # one word, or one for each lane; None if undefined
    lanes: dict[str, int]  # for each location, the lanes that the step wrote
    partial: dict[tuple[str, int], tuple[int, int]]  # a partly undefined word's bits, and which are


@dataclass(frozen=True, slots=True)
class Replay:
    counterexample: Counterexample | None
    before: list[Step]
    after: list[Step]
    parted: Times
    observed: Times = (None, None)


def replay(
    before: Function, after: Function, target: Target, options: Options, wave: dict[str, Any]
) -> Replay:
    inputs = from_json(wave)
    if inputs.size != target.wave_size:
        raise InputError(f"the wave has {inputs.size} lanes, and the target's {target.wave_size}")
    with TermContext(target.wave_size).active():
        bench = Bench(prepare(before, after, target, options))
        trial = bench.run(inputs, Limits(MOST_STEPS), trace=True)
        found, parted = _describe(trial)
        found = found and explained(found, before, after, target)
        observed = trial.difference.times if found and trial.difference else (None, None)
        return Replay(found, _steps(trial.before), _steps(trial.after), parted, observed)


def confirm(bench: Bench, wave: Wave) -> Counterexample | None:
    """The counterexample that a wave gives once it has been stored and read back."""
    return _describe(bench.run(from_json(to_json(wave)), Limits(MOST_STEPS), trace=True))[0]


def _describe(trial: Trial) -> tuple[Counterexample | None, Times]:
    difference, before, after = trial.difference, trial.before, trial.after
    if not (trial.refutes and difference and after and before.trace and after.trace):
        return None, (None, None)
    parted = parting(before.trace, after.trace, difference)
    wave, used = trial.wave, trial.inputs.used
    entries = {key: wave.entries[key] for key in used if key in wave.entries}
    inputs = {_label(key, before): _text(entry) for key, entry in entries.items()}
    placed = trial.inputs.placed
    counterexample = Counterexample(
        wave.size,
        before.entry_exec,
        difference.lane,
        difference.what,
        difference.before,
        difference.after,
        inputs | {name: hex(value) for name, value in placed.items()},
        (_place(before, difference.times[0]), _place(after, difference.times[1])),
        (_place(before, parted[0]), _place(after, parted[1])),
        to_json(replace(wave, exec=before.entry_exec or wave.exec)),
        difference.notes + _notes(trial, entries),
    )
    return counterexample, parted


def _place(run: Run, time: int | None) -> Place | None:
    return None if time is None or not run.trace else run.program.place(run.trace[time].step)


def _label(key: Key, run: Run) -> str:
    if isinstance(key, Variable):
        return key.name
    if isinstance(key, Word):
        when = f" after {_event(run, 'sync', key.event - 1)}" if key.event else ""
        return f"{key.memory} {key.address:#x}{when}"
    return f"result {key.result} of {_event(run, key.channel, key.event)}"


def _event(run: Run, channel: str, index: int) -> str:
    events = next((found for key, found in run.events.items() if key.value == channel), [])
    name = f" ({events[index].step.instruction.opcode})" if index < len(events) else ""
    return f"event {index + 1}{name}"


def _text(entry: Entry) -> str:
    if isinstance(entry, int):
        return hex(entry)
    lanes = sorted(entry)
    step = entry.get(1, 0) - entry.get(0, 0)
    if len(lanes) > 8 and all(entry[lane] == entry.get(0, 0) + step * lane for lane in lanes):
        return f"{entry.get(0, 0):#x} + {step:#x} * lane"
    return ", ".join(f"{entry[lane]:#x} in lane {lane}" for lane in lanes)


def _notes(trial: Trial, entries: dict[Key, Entry]) -> tuple[str, ...]:
    notes = []
    if len(trial.inputs.used) > len(entries):
        notes.append("inputs that are not listed are 0")
    events = (x.event for found in trial.before.events.values() for x in found)
    if any(event.kind == "call" for event in events):
        changes = any(isinstance(key, Word) and key.event for key in entries)
        results = any(isinstance(key, Answer) for key in entries)
        notes.append(
            f"each callee returns {'the results listed' if results else 'zeros'},"
            f" {'changes memory as listed' if changes else 'leaves memory alone'},"
            " and overwrites every register that the ABI lets it"
        )
    return tuple(notes)


def _steps(run: Run | None) -> list[Step]:
    if run is None:
        return []
    program, steps = run.program, []
    for step, block, active, _, written, _ in run.trace or ():
        writes, partial = {}, {}
        for location, _, value in written:
            bits, undefined, _, _ = vague(value)
            lanes = range(program.wave_size if program.vector(location) else 1)
            writes[location.name] = tuple(
                None if in_lane(undefined, n) else in_lane(bits, n) for n in lanes
            )
            for lane in (n for n in lanes if 0 < in_lane(undefined, n) < 0xFFFFFFFF):
                partial[location.name, lane] = (in_lane(bits, lane), in_lane(undefined, lane))
        reached = {location.name: mask for location, mask, _ in written}
        place = program.place(step)
        steps.append(Step(place, step.instruction, block, active, writes, reached, partial))
    return steps
