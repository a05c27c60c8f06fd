"""Where in the pipeline a pair stands, as far as that changes what its instructions mean.

A setting that a version has no use for keeps its default, so that the version is built once for
the pair that it ends and for the pair that it begins.
"""

from __future__ import annotations

from verifier.contracts import frames, linkage
from verifier.errors import Undecided
from verifier.flow.cfg import structure
from verifier.isa import hardware
from verifier.isa.lifter import POLLED
from verifier.lift.mir import vgpr_msb
from verifier.lift.mir.phase import (
    CARRY_PSEUDOS,
    DEALLOCATIONS,
    UNLOWERED,
    Phase,
    SccCopy,
    deallocation,
    null_export,
)
from verifier.lift.mir.survey import Survey, survey
from verifier.mir.model import Function, Instruction
from verifier.results import Options
from verifier.target.subtarget import Target

_SCALAR_MOVES = frozenset({"S_MOV_B32", "S_MOV_B32_sideeffects"})
_EARLY_PASSES = ("amdgpu-isel", "si-fix-sgpr-copies")


def phases(
    before: Function, after: Function, target: Target, options: Options
) -> tuple[Phase, Phase, tuple[str, ...]]:
    """The settings of the two versions, and what they leave unchecked."""
    old, new, pass_name = survey(before), survey(after), options.pass_name
    if target.generation >= 12 and _scheduling_modes(new) > _scheduling_modes(old):
        raise Undecided("AFTER sets the expert scheduling mode, whose waits are not checked")
    frame = frames.stage_of(before, after, target, options)
    framed = frame in (frames.FrameStage.LAYING, frames.FrameStage.LAID)
    dropped, unchecked = _dropped(old, new, pass_name)
    ends_early = "SI_EARLY_TERMINATE_SCC0" in old.opcodes
    if ends_early and _null_exports(new) > _null_exports(old):
        unchecked.append("the null export before an early end of the program")
    if target.generation >= 11 and _deallocations(old) != _deallocations(new):
        unchecked.append("the release of VGPRs before the end of the program")
    # The first pass of a merged step says how BEFORE is read, and the last how AFTER is.
    names = (next(iter(options.passes), None), pass_name)
    linkages = linkage.linkages(old, new, target, pass_name, framed)
    unchecked += linkage.unchecked(linkages[0])
    polls = _leaves_polling_loop(old, new)
    both = zip(
        (old, new),
        linkages,
        linkage.assemblies(old, new, target),
        _derivatives(old, new, "si-wqm" in options.passes),
        names,
        strict=True,
    )
    if target.generation < 9:
        _require_no_retries(old, new)
    first, second = (
        Phase(
            _scc_copy(own, new, name),
            name in _EARLY_PASSES and own.has(CARRY_PSEUDOS),
            calls,
            assembly,
            derivatives,
            frozenset(dropped & own.opcodes.keys()),
            ends_early and _null_exports(own) > 0,
            _epilog(old) if own is new and _falls_off(after) else None,
            own is old and pass_name == "si-mode-register",
            _addresses_by_mode(own, old, target, pass_name),
            polls,
        )
        for own, calls, assembly, derivatives, name in both
    )
    return first, second, tuple(unchecked)


def _require_no_retries(old: Survey, new: Survey) -> None:
    """Before gfx9 the code itself repeats a GWS operation that was interrupted."""
    if new.opcodes["S_GETREG_B32"] > old.opcodes["S_GETREG_B32"] and any(
        name.startswith("DS_GWS") for name in old.opcodes
    ):
        raise Undecided("a loop that repeats a GWS operation is not modelled")


def _scc_copy(own: Survey, new: Survey, pass_name: str | None) -> SccCopy:
    if pass_name in _EARLY_PASSES and own.scc_copies:
        return SccCopy.MASK
    allocated = not new.function.classes or "NoVRegs" in new.function.properties
    by_width = pass_name is None and not allocated and own.scc_copies
    return SccCopy.BY_WIDTH if by_width else SccCopy.BIT


def _dropped(old: Survey, new: Survey, pass_name: str | None) -> tuple[set[str], list[str]]:
    """The events that this pass is there to add or to replace."""
    dropped: set[str] = set()
    unchecked = []
    gained = [name for name, count in new.opcodes.items() if count > old.opcodes[name]]
    # The hazard pass raises the priorities that there are, to make room for those of exports.
    raised = pass_name == "post-RA-hazard-rec" and _priorities(old) != _priorities(new)
    if raised or ("S_SETPRIO" in gained and pass_name in (None, "amdgpu-set-wave-priority")):
        dropped.add("S_SETPRIO")
        unchecked.append("added wave priorities")
    return dropped, unchecked


def _addresses_by_mode(own: Survey, old: Survey, target: Target, pass_name: str | None) -> bool:
    """Until amdgpu-lower-vgpr-encoding, an operand's name alone says which VGPR it is."""
    if not target.has("1024-addressable-vgprs"):
        return False
    if pass_name == "amdgpu-lower-vgpr-encoding":
        return own is not old
    if vgpr_msb.SETTER in own.opcodes or vgpr_msb.SETTER in old.opcodes:
        return True
    if pass_name is not None or own.function.classes or not own.has(hardware.SETTERS):
        return False
    return any(
        vgpr_msb.bits_after(own.function, block, index, 0, target) > 0
        for block in own.function.blocks
        for index in range(len(block.instructions))
    )


def _leaves_polling_loop(old: Survey, new: Survey) -> bool:
    """Is a read of a register that the hardware advances taken out of a loop?

    Elsewhere a read may be merged, moved or dropped, if the register need not have changed.
    """
    if not any(POLLED in (x.name for x in move.registers()) for move in old.each(_SCALAR_MOVES)):
        return False
    ours, theirs = _polls(old.function), _polls(new.function)
    return len(ours) == len(theirs) and sum(theirs) < sum(ours)


def _polls(function: Function) -> list[bool]:
    """For each such read, whether it lies in a loop."""
    loop_of = structure(function).loop_of
    return [
        loop_of.get(block.number) is not None
        for block in function.blocks
        for instruction in block.instructions
        if any(reg.name == POLLED for reg in instruction.registers())
    ]


def _scheduling_modes(own: Survey) -> int:
    fields = map(hardware.field_of, own.each(hardware.SETTERS))
    return sum(field.register == hardware.SCHEDULING_MODE_ID for field in fields)


def _priorities(own: Survey) -> list[object]:
    return [x.operands[:1] for x in own.each(frozenset({"S_SETPRIO"}))]


def _derivatives(old: Survey, new: Survey, wqm_ran: bool) -> tuple[bool, bool]:
    """With no marker or kill, a shader shows that si-wqm lies ahead only in that pass's pair."""
    if old.function.ir is None or old.function.ir.calling_convention != "amdgpu_ps":
        return False, False
    quads = frozenset({"S_WQM_B32", "S_WQM_B64"})
    if wqm_ran or (new.has(quads) and not old.has(quads)):
        return True, False
    ahead = old.has(UNLOWERED) and new.has(UNLOWERED)
    return ahead, ahead


def _epilog(old: Survey) -> Instruction | None:
    """si-late-branch-lowering turns a return to the epilog into a jump to the function's end."""
    returns = list(old.each(frozenset({"SI_RETURN_TO_EPILOG"})))
    named = {tuple(reg.name for reg in x.registers() if not reg.undef) for x in returns}
    return returns[0] if len(named) == 1 else None


def _falls_off(function: Function) -> bool:
    return any(not x.instructions and not x.successors for x in function.blocks[-1:])


def _null_exports(own: Survey) -> int:
    if "EXP_DONE" not in own.opcodes:
        return 0
    return sum(null_export(block) is not None for block in own.function.blocks)


def _deallocations(own: Survey) -> int:
    if not own.has(DEALLOCATIONS):
        return 0
    return sum(deallocation(block) is not None for block in own.function.blocks)
