"""Where a pair stands in relation to `prologepilog`, the pass that lays the frame out."""

from __future__ import annotations

from enum import Enum, auto

from verifier.lift.mir.stack.survey import FrameUses, survey
from verifier.mir.model import Function
from verifier.results import Options
from verifier.target.subtarget import Target

# The passes that run after prologepilog and never before it.
AFTER_FRAME_LOWERING = frozenset(
    {
        "machine-latecleanup", "branch-folder", "tailduplication", "postrapseudos",
        "si-post-ra-bundler", "postmisched", "post-RA-sched", "block-placement", "gcn-create-vopd",
        "si-memory-legalizer", "si-insert-waitcnts", "si-mode-register", "si-insert-hard-clauses",
        "si-late-branch-lowering", "amdgpu-set-wave-priority", "si-pre-emit-peephole",
        "post-RA-hazard-rec", "amdgpu-insert-delay-alu", "amdgpu-wait-sgpr-hazards",
        "amdgpu-insert-single-use-vdst", "release-vgprs", "amdgpu-lower-vgpr-encoding",
        "branch-relaxation", "amdgpu-preload-kern-arg-prolog",
    }
)  # fmt: skip
_UNCOMPUTED = "4294967295"


class FrameStage(Enum):
    EARLY = auto()  # stack objects have no place yet
    LAYING = auto()  # AFTER gives them one
    LAID = auto()  # both versions have their prologue
    UNTOLD = auto()  # nothing shows which, so no instruction depends on it


def stage_of(before: Function, after: Function, target: Target, options: Options) -> FrameStage:
    old, new = survey(before, target), survey(after, target)
    if "prologepilog" in options.passes:
        return FrameStage.LAYING
    if _unplaced(new) or after.form == "ir":
        return FrameStage.EARLY
    if _unplaced(old):
        # Only that pass takes away frame indices other than spills, once registers are allocated.
        resolved = not old.virtual and bool(old.addressed or old.adjusts) and not options.pass_name
        return FrameStage.LAYING if resolved or _placed(after, new) else FrameStage.EARLY
    if not AFTER_FRAME_LOWERING.isdisjoint(options.passes) or _placed(before, old):
        return FrameStage.LAID
    return FrameStage.LAYING if _placed(after, new) and not options.pass_name else FrameStage.UNTOLD


def _unplaced(found: FrameUses) -> bool:
    return bool(found.objects) or found.adjusts or found.virtual


def _placed(function: Function, found: FrameUses) -> bool:
    info = function.frame.info
    if found.prologue or str(info.get("isCalleeSavedInfoValid")).lower() == "true":
        return True
    if function.form == "debug":
        named = found.stored | found.loaded
        if found.calls or any(name.startswith("%stack") for name in named):
            return True
    elif str(info.get("maxCallFrameSize", _UNCOMPUTED)) != _UNCOMPUTED:
        return True
    placed = any(item.offset and not item.fixed for item in function.frame.objects.values())
    return placed or str(info.get("stackSize", 0)) != "0"
