"""Waits, hardware hazards and the memory model: which stage owes them, and which pass is to blame.

Code lacks these properties until a late pass establishes them. That pass is held to its property
even if it changes nothing. A later pass is blamed only for what BEFORE kept. Any other named pass
is a later one to those that `established` lists, and owes nothing else. Where no pass is named,
BEFORE must show by its waits or no-ops that it is finished code, since hand-written MIR usually has
neither.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from verifier.legality import allocation, hazards
from verifier.legality.memory_model import rules as memory_model
from verifier.legality.waits import kept
from verifier.legality.waits import rules as waits
from verifier.memo import tabulated
from verifier.mir.model import Function, Instruction
from verifier.results import Violation
from verifier.target.counters import is_soft, is_wait
from verifier.target.subtarget import Target

# The end of llc's pipeline, in order.
LATE_PASSES = (
    "si-memory-legalizer",
    "si-insert-waitcnts",
    "si-mode-register",
    "si-insert-hard-clauses",
    "si-late-branch-lowering",
    "amdgpu-set-wave-priority",
    "si-pre-emit-peephole",
    "post-RA-hazard-rec",
    "amdgpu-wait-sgpr-hazards",
    "amdgpu-lower-vgpr-encoding",
    "release-vgprs",
    "amdgpu-insert-single-use-vdst",
    "amdgpu-insert-delay-alu",
    "branch-relaxation",
    "remove-loads-into-fake-uses",
    "livedebugvalues",
    "amdgpu-preload-kern-arg-prolog",
)
_HAZARD_PASS = "post-RA-hazard-rec"
_FINISHED = ("S_WAIT", "S_NOP", "V_NOP", "S_DELAY_ALU")


class Property(NamedTuple):
    """Something that finished code has, over all its paths."""

    established_by: str  # one of LATE_PASSES
    violations: Callable[[Function, Target], Iterable[Violation]]
    # What `violations` leaves out on this target, as phrases for the result's `unchecked`.
    unchecked: Callable[[Function, Target], Iterable[str]] = lambda function, target: ()
    # The later pass that owes a rule of this name instead, if there is one.
    deferred_to: Callable[[str, Target], str | None] = lambda rule, target: None
    # Where no pass is named, a no-op in BEFORE does not show that it has this property.
    shown_by_waits: bool = False
    # What may be a violation. It is named, and a rewrite that brings one in is undecided.
    doubts: Callable[[Function, Target], Iterable[Violation]] = lambda function, target: ()

    def owner(self, violation: Violation, target: Target) -> str:
        return self.deferred_to(violation.rule, target) or self.established_by


PROPERTIES: tuple[Property, ...] = (
    Property(
        "si-memory-legalizer", memory_model.violations, memory_model.unchecked, shown_by_waits=True
    ),
    Property("si-insert-waitcnts", waits.violations, waits.unchecked, shown_by_waits=True),
    Property(LATE_PASSES[-1], allocation.violations, allocation.unchecked),
)


class Review(NamedTuple):
    undecided: str | None  # why the pair cannot be proved, though it breaks no rule
    unchecked: tuple[str, ...]


def violations(
    function: Function, target: Target, pass_name: str | None, rules: Sequence[str] = ()
) -> list[Violation]:
    """What a function lacks of all that is due once `pass_name` has run. Assembly owes it all."""
    stage = _stage_of(function, pass_name)
    return [
        violation
        for property_ in _due(function, stage, rules)
        for violation in property_.violations(function, target)
        if _rank(property_.owner(violation, target)) <= stage
    ]


def introduced(
    before: Function,
    after: Function,
    target: Target,
    pass_name: str | None,
    rules: Sequence[str] = (),
    established: Sequence[str] = (),
) -> list[Violation]:
    """The violations in AFTER that this rewrite is to blame for."""
    earlier = _earlier(before, pass_name, established)
    stage = _stage_of_pair(pass_name, earlier)
    blamed: list[Violation] = []
    for property_ in _due(after, stage, rules):
        if property_.shown_by_waits and pass_name is None and not _has_waits(before):
            continue
        inherited = []
        for violation in property_.violations(after, target):
            owner = property_.owner(violation, target)
            if owner == pass_name:
                blamed.append(violation)
            elif owner in earlier or not (established or owner in LATE_PASSES):  # a user's pass
                inherited.append(violation)
        if inherited:
            blamed += _newly_broken(before, list(property_.violations(before, target)), inherited)
    if after.generic or not after.blocks:
        return blamed
    if pass_name in (None, "si-memory-legalizer"):
        blamed += memory_model.of_fences(before, after, target)
    if pass_name is None or stage >= 0:
        blamed += kept.violations(before, after, target, _code(pass_name, earlier))
    return blamed


def of_step(
    before: Function, after: Function, target: Target, passes: Sequence[str], rules: Sequence[str]
) -> list[Violation]:
    """All that AFTER lacks at the end of a merged step, which has lowered no fence."""
    lacking = violations(after, target, passes[-1], rules)
    if lacking or _rank(passes[-1]) < 0:
        return lacking
    return kept.violations(before, after, target, _code_of_step(before, passes))


def review_step(
    before: Function, after: Function, target: Target, passes: Sequence[str], rules: Sequence[str]
) -> Review:
    """As `review`, but a merged step that would leave something unchecked is undecided."""
    undecided, notes = kept.review(before, after, target, _code_of_step(before, passes))
    notes += unchecked(after, target, passes[-1], rules)
    if _rank(passes[-1]) < 0 and _padding(after) > _padding(before):
        notes += ("whether the added waits and no-ops suffice",)
    return Review(undecided or next((f"not checked: {note}" for note in notes), None), ())


def _code_of_step(before: Function, passes: Sequence[str]) -> kept.BlockCode:
    name = "si-insert-waitcnts" if "si-insert-waitcnts" in passes else passes[0]
    return _code(name, _earlier(before, name, ()))


def unchecked(
    function: Function, target: Target, pass_name: str | None, rules: Sequence[str] = ()
) -> tuple[str, ...]:
    """What `violations` leaves out."""
    due = _due(function, _stage_of(function, pass_name), rules)
    return _notes(function, target, due, [v for p in due for v in p.doubts(function, target)])


def review(
    before: Function,
    after: Function,
    target: Target,
    pass_name: str | None,
    rules: Sequence[str] = (),
    established: Sequence[str] = (),
) -> Review:
    """What must be said of a pair for which `introduced` finds nothing."""
    earlier = _earlier(before, pass_name, established)
    stage = _stage_of_pair(pass_name, earlier)
    undecided, notes = kept.review(before, after, target, _code(pass_name, earlier))
    if pass_name in (None, "si-memory-legalizer"):
        notes += memory_model.unchecked_fences(before, after, target)
    if stage < 0 and _padding(after) > _padding(before):
        notes += ("whether the added waits and no-ops suffice (--pass says which pass owes them)",)
    if stage >= 0 and pass_name is None and not _has_waits(before):
        notes += ("waits and the memory model (BEFORE has no waits, and no pass is named)",)
    due = _due(after, stage, rules)
    doubts = [doubt for property_ in due for doubt in property_.doubts(after, target)]
    if _HAZARD_PASS in earlier:
        undecided = undecided or _hazard_in_doubt(before, after, target, doubts, rules)
    return Review(undecided, tuple(dict.fromkeys(_notes(after, target, due, doubts) + notes)))


def _hazard_in_doubt(
    before: Function, after: Function, target: Target, doubts: list[Violation], rules: Sequence[str]
) -> str | None:
    if doubts and (new := _newly_broken(before, hazards.doubts(before, target, rules), doubts)):
        return f"`{new[0].place.text}` may meet the hazard {new[0].rule}: {new[0].reason}"
    if hazards.padding(after) < hazards.padding(before):
        for what in hazards.unchecked(after, target, rules):
            return f"no-ops were removed that may have been for {what}"
    return None


def _padding(function: Function) -> int:
    """Tests keep registers alive on `S_NOP`, and such a one does not count."""
    return sum(map(_pads, function.instructions()))


@tabulated
def _pads(x: Instruction) -> bool:
    return x.opcode.startswith(_FINISHED) and (x.opcode != "S_NOP" or len(x.operands) < 2)


def _code(pass_name: str | None, earlier: Sequence[str]) -> kept.BlockCode:
    if pass_name == "si-insert-waitcnts":
        return kept.BlockCode.REQUESTED
    inserted = "si-insert-waitcnts" in earlier
    return kept.BlockCode.FINISHED if inserted else kept.BlockCode.UNFINISHED


def _rank(pass_name: str) -> int:
    return LATE_PASSES.index(pass_name) if pass_name in LATE_PASSES else -1


def _stage_of(function: Function, pass_name: str | None) -> int:
    if pass_name is not None:
        return _rank(pass_name)
    return len(LATE_PASSES) if function.form == "asm" else -1


def _earlier(before: Function, pass_name: str | None, established: Sequence[str]) -> Sequence[str]:
    """The late passes that BEFORE is taken to be past."""
    if pass_name is None:
        return LATE_PASSES if _is_finished(before) else ()
    return LATE_PASSES[: _rank(pass_name)] if pass_name in LATE_PASSES else established


def _stage_of_pair(pass_name: str | None, earlier: Sequence[str]) -> int:
    return max(map(_rank, [*earlier, pass_name or ""]))


def _has_waits(function: Function) -> bool:
    return function.form == "asm" or any(is_wait(x.opcode) for x in function.instructions())


def _is_finished(function: Function) -> bool:
    opcodes = {instruction.opcode for instruction in function.instructions()}
    return function.form == "asm" or (
        _padding(function) > 0
        and not any(is_soft(name) or name == "ATOMIC_FENCE" for name in opcodes)
        and not any(reg.virtual for x in function.instructions() for reg in x.registers())
    )


def _due(function: Function, stage: int, rules: Sequence[str]) -> list[Property]:
    if function.generic or not function.blocks:
        return []
    free_of_hazards = Property(
        _HAZARD_PASS,
        partial(hazards.violations, rules=rules),
        partial(hazards.unchecked, rules=rules),
        partial(hazards.deferred_to, rules=rules),
        doubts=partial(hazards.doubts, rules=rules),
    )
    return [p for p in (*PROPERTIES, free_of_hazards) if _rank(p.established_by) <= stage]


def _notes(
    function: Function, target: Target, due: list[Property], doubts: list[Violation]
) -> tuple[str, ...]:
    notes = [note for property_ in due for note in property_.unchecked(function, target)]
    notes += [f"a possible hazard, {doubt.rule}: {doubt.reason}" for doubt in doubts]
    return tuple(dict.fromkeys(notes))


def _newly_broken(before: Function, old: list[Violation], new: list[Violation]) -> list[Violation]:
    """Where BEFORE has faults too, one is new if its instruction was there, and in order."""
    if not old:
        return new
    if not _is_finished(before):
        return []
    was, now = (Counter((v.rule, v.place.text) for v in found) for found in (old, new))
    more = Counter(v.rule for v in new) - Counter(v.rule for v in old)
    present = {instruction.text for instruction in before.instructions()}
    return [
        violation
        for violation in new
        if more[violation.rule]
        and violation.place.text in present
        and now[violation.rule, violation.place.text] > was[violation.rule, violation.place.text]
    ]
