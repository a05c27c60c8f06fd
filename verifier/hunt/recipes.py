"""For each pass: the patterns that it looks for, what may come between, and where they stand."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

from verifier.hunt import allocated, basics, control, folds, hazards, lanes, memory, sync
from verifier.hunt.builder import FunctionBuilder, GeneratedFunction, Pattern
from verifier.hunt.control import Region, repeated, used_later
from verifier.hunt.emit import ensure
from verifier.target.subtarget import Target

Processor = tuple[str, str]  # and its features

_FAKE16, _WAVE64 = "-real-true16", "+wavefrontsize64"
_WITH_SDWA: tuple[Processor, ...] = (
    ("gfx900", ""),
    ("gfx1030", ""),
    ("gfx803", ""),
    ("gfx90a", ""),
)
PROCESSORS: tuple[Processor, ...] = (
    *(("gfx90a", ""), ("gfx1030", ""), ("gfx1100", _FAKE16), ("gfx803", ""), ("gfx942", "")),
    *(("gfx1200", ""), ("gfx900", ""), ("gfx1150", ""), ("gfx908", ""), ("gfx1030", _WAVE64)),
)
_NOISE: tuple[Pattern, ...] = (
    *(basics.vector, basics.vector, basics.scalar, basics.compare, basics.select),
    *(basics.set_carry, basics.carry_user, basics.store),
)
_STRUCTURED = (control.divergent_if, control.uniform_if, control.loop)
_LOWERED = (control.lowered_if, control.skipped, control.vcc_branch)


@dataclass(frozen=True, slots=True)
class Recipe:
    patterns: Sequence[Pattern]
    regions: Sequence[Region] = _STRUCTURED
    nested: float = 0.15  # how often a pattern stands in a region
    noises: Sequence[Pattern] = _NOISE
    processors: Sequence[Processor] = PROCESSORS
    physical: bool = False
    selected: bool = False
    returns: bool = False
    conventions: Sequence[str] = ("",)
    ssa: bool = True

    def sample(self, name: str, target: Target, random: Random) -> GeneratedFunction:
        b = FunctionBuilder(target, random, self.physical, self.selected, self.noises)
        b.convention, b.ssa = random.choice(self.conventions), self.ssa and not self.physical
        if not b.ssa and target.llvm >= 20:  # earlier releases refuse to be told
            b.heading["isSSA"] = "false"
        wanted = b.one(1, 1, 2)
        for _ in range(12):
            wanted -= b.attempt(self._one)
            if not wanted:
                break
        return b.finish(name, self.returns)

    def _one(self, b: FunctionBuilder) -> None:
        pattern = b.one(*self.patterns)
        b.noise(0.25)
        # A flag that is live across the pattern shows any write of it that the pass adds or drops.
        flag, reader = b.one(("$scc", basics.select), ("$vcc", basics.carry_user))
        if across := b.chance(0.25):
            ensure(b, flag)
        if self.regions and b.chance(self.nested):
            b.one(*self.regions)(b, pattern)
        else:
            pattern(b)
        if across and flag in b.defined:
            reader(b)
        b.noise(0.25)


def _in(region: Region, *patterns: Pattern) -> Pattern:
    return lambda b: region(b, b.one(*patterns))


_CONSTANTS = (folds.constant_use, folds.constant_copy, folds.multiply_add)
_FOLDS = (
    *(*_CONSTANTS, folds.constant_use, folds.copy_use, folds.packed_constant, folds.two_constants),
    *(folds.clamp, folds.output_modifier, folds.low_half, folds.read_lane, folds.same_choice),
    *(folds.accumulators, lambda b: basics.cross_lane(b, basics.constant(b, "vgpr", 32))),
    folds.shuffled_constant,
)
_PHYSICAL_NOISE = (*_NOISE, allocated.copy, folds.indexed_move)
_ANYTHING = (*_NOISE, basics.cross_lane, basics.load, basics.mask_logic)
_MOTION = Recipe([used_later(region) for region in _STRUCTURED], noises=_ANYTHING)
_AFTER_ALLOCATION = Recipe((), _LOWERED, noises=_PHYSICAL_NOISE, physical=True)
_WITHOUT_PHIS = Recipe((), _LOWERED, ssa=False)
_SHRINKS = (folds.scalar_literal, folds.long_encoding, folds.long_encoding, folds.multiply_add)
_SDWA = (lanes.sdwa_source, lanes.sdwa_source, lanes.sdwa_destination, lanes.sdwa_merge)
_ACCESSES = (memory.lds, memory.flat, memory.buffer, memory.scalar_loads, memory.images)
_SKIPPED = (*_ANYTHING, control.write_exec, allocated.lane_spill)
_FRAMES = (*[allocated.frame_address] * 4, allocated.frame_access, allocated.spill)
_SYNCHRONIZED = replace(
    _AFTER_ALLOCATION,
    regions=(control.skipped, control.vcc_branch, sync.repeated),
    nested=0.5,
    noises=(basics.vector, basics.scalar, sync.plain, sync.plain, sync.into_lds),
)
_HAZARDS = Recipe(
    (hazards.burst, hazards.diamond, hazards.short_loop),
    regions=(),
    noises=hazards.INSTRUCTIONS,
    processors=(*PROCESSORS, ("gfx950", ""), ("gfx1010", ""), ("gfx1101", _WAVE64)),
    physical=True,
)
_GFX12 = tuple((mcpu, wave) for mcpu in ("gfx1200", "gfx1201") for wave in ("", _WAVE64))

RECIPES: dict[str, tuple[Recipe, ...]] = {
    "si-peephole-sdwa": (Recipe((*_SDWA, *_SDWA, lanes.sdwa_carry), processors=_WITH_SDWA),),
    "gcn-dpp-combine": (
        Recipe((lanes.dpp, lanes.dpp, lanes.dpp, lanes.dpp_pair), (*_STRUCTURED, control.masked)),
    ),
    "si-fold-operands": (Recipe(_FOLDS),),
    "peephole-opt": (Recipe((*_CONSTANTS, folds.copy_use, *[folds.tested_result] * 3)),),
    "si-shrink-instructions": (
        Recipe((*_SHRINKS, folds.constant_use)),
        replace(_AFTER_ALLOCATION, patterns=(*_SHRINKS, folds.exchange, folds.exchange)),
    ),
    "si-load-store-opt": (
        Recipe((*_ACCESSES, memory.far_offsets), noises=(*_NOISE, basics.load, basics.store)),
    ),
    "si-fix-sgpr-copies": (
        Recipe(
            (*[folds.made_scalar] * 5, folds.copy_use, memory.initialise_m0),
            (control.uniform_if, control.loop),
            0.25,
            (basics.vector, basics.store),
            selected=True,
        ),
    ),
    "machine-sink": (_MOTION,),
    "machine-cse": (replace(_MOTION, patterns=[repeated(region) for region in _STRUCTURED]),),
    "early-machinelicm": (replace(_MOTION, patterns=[_in(control.loop, control.invariant)]),),
    "si-opt-vgpr-liverange": (_MOTION,),
    "machine-scheduler": (
        replace(
            _WITHOUT_PHIS, patterns=[control.under_pressure], regions=(), processors=_WITH_SDWA
        ),
    ),
    "register-coalescer": (
        replace(
            _WITHOUT_PHIS,
            patterns=[folds.constant_copy, folds.copy_use, control.copied_later],
            regions=(control.skipped,),
        ),
    ),
    "twoaddressinstruction": (
        Recipe((folds.multiply_add, folds.long_encoding, folds.copy_use), regions=()),
    ),
    "si-optimize-exec-masking-pre-ra": (
        replace(_WITHOUT_PHIS, patterns=[_in(r, *_ANYTHING) for r in _LOWERED[::2]]),
    ),
    "si-optimize-exec-masking": (
        replace(_AFTER_ALLOCATION, patterns=[_in(r, *_ANYTHING) for r in _LOWERED[:2]]),
    ),
    "si-pre-emit-peephole": (
        replace(
            _AFTER_ALLOCATION,
            patterns=[
                *(_in(control.skipped, *_SKIPPED), _in(control.vcc_branch, *_ANYTHING)),
                *[allocated.beside_matrix] * 2,
            ],
            noises=(*_NOISE, control.write_exec),
            regions=(),
        ),
    ),
    "si-wqm": (
        Recipe(
            (control.whole_wave, control.kill), conventions=("amdgpu_ps", "amdgpu_ps", "amdgpu_cs")
        ),
    ),
    "postrapseudos": (
        replace(
            _AFTER_ALLOCATION,
            patterns=(
                *[allocated.copy] * 3,
                *[allocated.wide_move] * 2,
                allocated.flag_copy,
                allocated.lane_spill,
            ),
            regions=(),
        ),
    ),
    "machine-cp": (
        replace(_AFTER_ALLOCATION, patterns=(allocated.forwarded, folds.exchange), nested=0.3),
    ),
    "si-memory-legalizer": (
        replace(_SYNCHRONIZED, patterns=(sync.atomic, sync.atomic, sync.fenced)),
    ),
    "si-insert-waitcnts": (
        replace(_SYNCHRONIZED, patterns=(sync.in_flight, sync.in_flight, sync.requested)),
    ),
    "post-RA-hazard-rec": (_HAZARDS,),
    "amdgpu-wait-sgpr-hazards": (replace(_HAZARDS, processors=_GFX12),),
    "prologepilog": (
        replace(
            _AFTER_ALLOCATION,
            patterns=(*_FRAMES, allocated.callee_saved, allocated.crowded),
            regions=(),
            noises=_NOISE,
            returns=True,
        ),
    ),
}
