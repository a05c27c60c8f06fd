"""Two versions of a machine function as the pair that the prover and the interpreter run."""

from __future__ import annotations

from verifier.contracts import convention, entry, fences, frames, linkage, orderings, preloading
from verifier.contracts.claims import MirFacts
from verifier.contracts.phases import phases
from verifier.contracts.stack import lifetimes
from verifier.lift.mir.program import program_of
from verifier.lift.mir.survey import survey
from verifier.mir.model import Function, level_of
from verifier.program.pair import Pair
from verifier.results import Level, Options
from verifier.target.subtarget import Target

_RENAMED = "which IR pointers the accesses to merged stack objects name"


def prepare(before: Function, after: Function, target: Target, options: Options) -> Pair:
    """Raises Undecided, naming the line, if an instruction has no meaning.

    What is learnt of the functions stays in the active term context, so they may not be edited
    while that is in use.
    """
    if level_of(before, after) is not Level.MACHINE:
        from verifier.contracts.ir import prepare as from_ir  # which machine passes need not load

        return from_ir.prepare(before, after, target, options)
    before, unstated = preloading.align(before, after, target)
    before, after, guess = fences.align(before, after, target, options.pass_name)
    first, second, unchecked = phases(before, after, target, options)
    framing = frames.frames_of(before, after, target, options)
    initials = entry.initial_values(before, after, target, options)
    merged = bool(lifetimes.merged(before, after, target))
    unchecked = (*unchecked, _RENAMED) if merged else unchecked
    return Pair(
        program_of(before, target, first, framing.stacks[0], initials[0]),
        program_of(after, target, second, framing.stacks[1], initials[1]),
        MirFacts(before.ir, merged),
        *convention.preserved_registers(before, after, target, options),
        (*entry.assumptions(before, after, target, options), *orderings.assumed(before, target)),
        (*unstated, *unchecked, *framing.unchecked),
        framing.fault or linkage.lost_declaration(survey(before), survey(after)),
        guess,
    )
