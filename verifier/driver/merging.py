"""Which consecutive passes can be judged as one, so that the step owes all that they owe.

A step is excused no fault of BEFORE's and may leave no wait or hazard unchecked, since a pass
within it could hide behind either. Nor may what one pass is trusted with cover the others.
Whatever is refused here is checked in smaller steps.
"""

from __future__ import annotations

from collections.abc import Sequence

from verifier.contracts import orderings
from verifier.contracts.stack.stage import AFTER_FRAME_LOWERING, FrameStage, stage_of
from verifier.legality.sync import LATE_PASSES
from verifier.lift.mir.stack.survey import survey
from verifier.mir.model import Function
from verifier.results import Options
from verifier.target import abi
from verifier.target.subtarget import Target

_FIXES_COPIES, _LAYS_FRAME, _LEGALIZER = "si-fix-sgpr-copies", "prologepilog", "si-memory-legalizer"
_LOWERS_ENDS = "si-late-branch-lowering"
# Each pass by itself would leave these unchecked too.
_UNCHECKED_IN_ANY_PASS = (
    "the release of VGPRs before the end of the program",
    "the stack size, which the input does not state",
)
# The contract of each speaks of the stages right before and after it.
_ALONE = frozenset(
    {
        "amdgpu-isel", "irtranslator", "instruction-select", "localstackalloc",
        "reg-usage-propagation", "si-mode-register", "amdgpu-set-wave-priority",
        "amdgpu-lower-vgpr-encoding", "amdgpu-preload-kern-arg-prolog",
    }
)  # fmt: skip


def may_merge(passes: Sequence[str]) -> bool:
    """By their names. The late passes must be in order, so that the last owes what all do."""
    ranks = [LATE_PASSES.index(name) if name in LATE_PASSES else -1 for name in passes]
    return ranks == sorted(ranks) and _FIXES_COPIES not in passes[1:] and _ALONE.isdisjoint(passes)


def obstacle(before: Function, after: Function, target: Target, options: Options) -> str | None:
    """Why the ends of this step cannot speak for its passes."""
    passes = options.passes
    if options.established or not may_merge(passes):
        return "these passes cannot be judged as one step"
    if _LEGALIZER in passes and any(orderings.synchronizes(x, target) for x in (before, after)):
        return f"the waits that {_LEGALIZER} asks for are not seen"
    if _LAYS_FRAME in passes[1:] and any(_has_frame(x, target) for x in (before, after)):
        return f"the frame that {_LAYS_FRAME} lays out is not seen"
    if passes[0] == _LAYS_FRAME and abi.is_entry(after) and _has_frame(after, target):
        return f"the set-up of scratch that {_LAYS_FRAME} makes is not seen"
    if _LOWERS_ENDS in passes[:-1] and any(
        x.opcode == "SI_EARLY_TERMINATE_SCC0" for x in before.instructions()
    ):
        return f"the null export that {_LOWERS_ENDS} adds is not seen"
    early = stage_of(before, after, target, options) is FrameStage.EARLY
    if early and not AFTER_FRAME_LOWERING.isdisjoint(passes):
        return "the frame is not laid out"
    return None


def excess(unchecked: Sequence[str]) -> str | None:
    """What a step leaves unchecked though some of its passes would owe it."""
    return next((f"not checked: {x}" for x in unchecked if x not in _UNCHECKED_IN_ANY_PASS), None)


def _has_frame(function: Function, target: Target) -> bool:
    uses = survey(function, target)
    return bool(function.frame.objects or uses.objects or uses.calls or uses.adjusts)
