"""From a wrong rewrite of a generated function to a reduced case."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from verifier.hunt.batches import Batch, Checked, blame
from verifier.hunt.builder import GeneratedFunction
from verifier.hunt.traits import Traits, source_traits, traits_of
from verifier.interp.wave import Wave
from verifier.ir.module import parse_module
from verifier.reduce.ir_draft import IrDraft
from verifier.reduce.judge import Wrong
from verifier.reduce.search import Reduction
from verifier.reduce.source import descend, reduce_any, smaller_drafts
from verifier.results import Level, Options
from verifier.target.subtarget import Target

REDUCING_SECONDS = 120.0


@dataclass(frozen=True, slots=True)
class Alarm:
    checked: Checked
    batch: Batch

    def traits(self) -> Traits:
        pair, result = self.checked.pair, self.checked.result
        assert pair is not None
        if result.level is not Level.MACHINE:
            return source_traits(self.checked.source, result)
        return traits_of(*pair.functions(), result, pair.target.load())


@dataclass(slots=True)
class FoundFault:
    reduction: Reduction
    target: Target
    options: Options
    traits: Traits
    alarms: int = 1


def reduce_alarm(alarm: Alarm) -> Iterator[FoundFault]:
    """Runs in a worker."""
    checked, reduction = _by_screening(alarm) or (alarm.checked, None)
    assert checked.pair is not None
    target, options = checked.pair.target.load(), checked.pair.options
    if reduction is None or not reduction.is_of_source:
        compiler = replace(alarm.batch.compiler, pass_name=options.pass_name or "")
        start = Wrong(*checked.pair.functions(), checked.result)
        reduction = reduce_any(start, checked.source, target, options, compiler, REDUCING_SECONDS)
    wrong = reduction.wrong
    if reduction.is_of_source:
        traits = source_traits(reduction.source, wrong.result)
    else:
        traits = traits_of(wrong.before, wrong.after, wrong.result, target)
    yield FoundFault(reduction, target, options, traits)


def _by_screening(alarm: Alarm) -> tuple[Checked, Reduction] | None:
    """An edit is kept if its code still differs from it, which takes no dumps to see. None if
    the same pass is not to blame in the end."""
    batch, old = alarm.batch, alarm.checked
    if old.wave is None:
        return None
    name, waves, tried = old.result.function, [old.wave], []

    def judge(draft: IrDraft) -> Wave | None:
        tried.append(draft)
        found = batch.screening.difference(draft.text, name, waves[-1])
        waves.extend([found] if found else [])
        return found

    start = IrDraft.of(parse_module(old.source).functions[name])
    best, wave, finished = descend(start, old.wave, smaller_drafts, judge, REDUCING_SECONDS)
    new = blame(batch, GeneratedFunction(name, best.text), wave)
    if not (new and new.pair and new.result.verdict.wrong):
        return None
    wrong = Wrong(*new.pair.functions(), new.result)
    reduction = Reduction(wrong, start.size, len(tried), finished, (), "", best.text, new.arguments)
    return (new, reduction) if new.result.pass_name == old.result.pass_name else None
