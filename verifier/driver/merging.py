"""Which consecutive passes can be judged as one, so that the step owes all that they owe."""

from __future__ import annotations

from collections.abc import Sequence

from verifier.contracts.stack.stage import AFTER_FRAME_LOWERING
from verifier.legality.sync import LATE_PASSES

# Each has a contract of its own, or establishes a property.
_ALONE = frozenset(
    {
        "amdgpu-isel", "irtranslator", "instruction-select", "si-fix-sgpr-copies",
        "localstackalloc", "si-wqm", "si-lower-sgpr-spills", "prologepilog",
        "reg-usage-propagation", "si-memory-legalizer", "si-insert-waitcnts", "si-mode-register",
        "amdgpu-set-wave-priority", "post-RA-hazard-rec", "amdgpu-wait-sgpr-hazards",
        "amdgpu-lower-vgpr-encoding", "amdgpu-preload-kern-arg-prolog",
    }
)  # fmt: skip


def may_merge(passes: Sequence[str]) -> bool:
    """The step is judged by its last pass's name, so the others must owe no more than that one."""
    kinds = {(name in AFTER_FRAME_LOWERING, name in LATE_PASSES) for name in passes}
    ranks = [LATE_PASSES.index(name) for name in passes if name in LATE_PASSES]
    return len(kinds) == 1 and ranks == sorted(ranks) and _ALONE.isdisjoint(passes)
