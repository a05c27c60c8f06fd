"""What the two frames of a pair share, and what is learnt while they are laid side by side.

Bases are variables with known zero bits at both ends, so scaling by the wave size and back loses
nothing, and every way to reach a slot comes to one base and constant.
"""

from __future__ import annotations

from verifier import terms as t
from verifier.contracts import premises
from verifier.contracts.stack.stage import FrameStage, stage_of
from verifier.lift.mir.stack import prologue
from verifier.lift.mir.stack.layout import Layout, Placed
from verifier.mir.model import Function, StackObject
from verifier.results import Options
from verifier.target import abi, registers
from verifier.target.subtarget import Target
from verifier.terms import Term, ops

ALIGNMENT = 16  # of the stack pointer, for one lane
START = 0x1240  # of the frame in a concrete run
ALL_ABOVE = 1 << 32  # the size of an area with no end

IN_BOUNDS = "the program's own stack accesses stay within their objects"


class FramePair:
    def __init__(self, before: Function, after: Function, target: Target, options: Options) -> None:
        self.functions = self.before, self.after = before, after
        self.target = target
        self.options = options
        self.stage = stage_of(before, after, target, options)
        self.pinned = premises.parse(options.assume, target).values
        self.assumptions: list[str] = []
        self.unchecked: list[str] = []
        self.faults: list[str] = []  # of AFTER's frame
        self.registers: tuple[dict[str, Term], dict[str, Term]] = ({}, {})
        self.placement: dict[str, int] = {}
        self.shift = 0 if target.flat_scratch else target.wave_size.bit_length() - 1
        self.entry = bool(abi.is_entry(before))
        # A chain function has no caller's frame below it either.
        self.fresh = self.entry or "cs_chain" in (abi.calling_convention(before) or "")
        self.stack_pointer = self._named("stackPtrOffsetReg", abi.STACK_POINTER)
        self.frame_pointer = self._named("frameOffsetReg", abi.FRAME_POINTER)
        self.incoming = t.const(0) if self.fresh else self._incoming()
        # The caller's arguments come first.
        fixed = [x for f in self.functions for x in f.frame.objects.values() if x.fixed]
        ends = ((x.offset or 0) + (x.size or 0) for x in fixed)
        self.arguments = 0 if self.fresh else max(ends, default=0)

    def scalar(self, unit: str) -> Term:
        """The entry value of a scalar register that is an input."""
        return t.const(self.pinned[unit]) if unit in self.pinned else t.var(unit)

    def variable(self, name: str, alignment: int, sample: int) -> tuple[Term, Term]:
        """An aligned address below the most scratch that a lane can have, and its variable."""
        # GCNSubtarget::getMaxWaveScratchSize
        bits = (26 if self.target.generation >= 12 else 23) - self.target.wave_size.bit_length() + 1
        low = min(alignment.bit_length() - 1, bits - 1)
        label = f"{name} / {1 << low}" if low else name
        self.placement[label] = -(-sample >> low) & (1 << bits - low) - 1
        root = t.var(label, bits - low)
        return t.shl(t.zext(root, 32), low), root

    def fixed_layout(self, function: Function) -> Layout:
        layout = Layout(owns_all=self.entry)
        layout.own[self.incoming] = self.arguments
        for name, item in function.frame.objects.items():
            if item.fixed and not item.dead:
                layout.objects[name] = placed_at(self.incoming, item)
        return layout

    def prologue(self, function: Function) -> prologue.Prologue:
        return prologue.read(function, self.stack_pointer, self.frame_pointer, self.fresh)

    def base(self, function: Function) -> tuple[Term, int]:
        """What a laid-out frame's offsets count from, and how far realigning may move that."""
        alignment = self.prologue(function).alignment
        if self.fresh or alignment.bit_count() != 1 or alignment <= ALIGNMENT << self.shift:
            return self.incoming, 0
        rounded = t.add(t.shl(self.incoming, self.shift), alignment - (1 << self.shift))
        base = t.lshr(t.and_(rounded, -alignment), self.shift)
        return base, (alignment >> self.shift) - ALIGNMENT

    def _named(self, key: str, default: str) -> str:
        name = str(self.after.info.get(key, ""))
        return name if registers.family(name) else default

    def _incoming(self) -> Term:
        value = self.pinned.get(self.stack_pointer)
        if value is not None and self.stage is not FrameStage.EARLY:
            return t.const(value >> self.shift)
        return self.variable("the stack pointer for one lane", ALIGNMENT, START)[0]


def placed_at(base: Term, item: StackObject) -> Placed:
    start = base.value if base.op is ops.CONST else 0
    return Placed(t.sub(base, start), start + (item.offset or 0), item.size or 0)


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT
