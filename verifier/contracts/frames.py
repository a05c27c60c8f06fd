"""The frames of a pair: the address of each stack object, and which of them are spill slots.

Until `prologepilog` every object's address is an input of its own. That pass's BEFORE is read
through AFTER's layout, with the stack's registers as AFTER's prologue has to leave them. Bases are
variables with known zero bits at both ends, so scaling by the wave size and back loses nothing, and
every way to reach a slot comes to one base and constant.
"""

from __future__ import annotations

from collections.abc import Hashable

from verifier import terms as t
from verifier.contracts import premises
from verifier.contracts.stack import objects
from verifier.contracts.stack.stage import FrameStage, stage_of
from verifier.errors import Undecided
from verifier.isa.lifter import DESCRIPTOR_WORDS
from verifier.isa.memory.flat import FLAT_SCRATCH, scratch_units
from verifier.lift.mir.stack import prologue
from verifier.lift.mir.stack.layout import Layout, Placed
from verifier.lift.mir.stack.survey import PLACEHOLDER, descriptor, live_in, survey
from verifier.mir.model import Function, StackObject
from verifier.program.program import Stack
from verifier.results import Options
from verifier.target import abi, registers
from verifier.target.subtarget import Target
from verifier.terms import Term, ops
from verifier.terms.node import Table, memoized

__all__ = ["FrameStage", "Frames", "descriptor", "frames_of", "stacks", "stage_of"]

_ALIGNMENT = 16  # of the stack pointer, for one lane
_START = 0x1240  # of the frame in a concrete run
_GAP = 0x1230  # between objects there, so that a stray index seldom reaches another

_IN_BOUNDS = "the program's own stack accesses stay within their objects"
_GUESSED_SLOTS = "stack objects that are only stored and loaded whole, by name, are spill slots"
_UNCHECKED_SET_UP = "the entry point's prologue sets up its scratch rightly"
_LOCAL_BLOCK = "local objects lie side by side in the order of their numbers"

_STACKS = Table[Hashable, Stack]()


def stacks(
    before: Function, after: Function, target: Target, options: Options
) -> tuple[Stack, Stack]:
    return frames_of(before, after, target, options).stacks


@memoized
def frames_of(before: Function, after: Function, target: Target, options: Options) -> Frames:
    return Frames(before, after, target, options)


class Frames:
    """`registers` holds, for each version, the entry values that the stack decides."""

    def __init__(self, before: Function, after: Function, target: Target, options: Options) -> None:
        self.functions = self.before, self.after = before, after
        self.target = target
        self.options = options
        self.stage = stage_of(before, after, target, options)
        self.pinned = premises.parse(options.assume, target).values
        self.assumptions: list[str] = []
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
        for function in self.functions:
            objects.require_sound_spills(function, survey(function, target))
        layouts = self._unplaced() if self.stage is FrameStage.EARLY else self._placed()
        expected = self._descriptors()
        old, new = (self._stack(layout, expected) for layout in layouts)
        self.stacks = (old, new)

    def scalar(self, unit: str) -> Term:
        """The entry value of a scalar register that is an input."""
        return t.const(self.pinned[unit]) if unit in self.pinned else t.var(unit)

    def _named(self, key: str, default: str) -> str:
        name = str(self.after.info.get(key, ""))
        return name if registers.family(name) else default

    def _variable(self, name: str, alignment: int, sample: int) -> tuple[Term, Term]:
        """An aligned address below the most scratch that a lane can have, and its variable."""
        # GCNSubtarget::getMaxWaveScratchSize
        bits = (26 if self.target.generation >= 12 else 23) - self.target.wave_size.bit_length() + 1
        low = min(alignment.bit_length() - 1, bits - 1)
        label = f"{name} / {1 << low}" if low else name
        self.placement[label] = -(-sample >> low) & (1 << bits - low) - 1
        root = t.var(label, bits - low)
        return t.shl(t.zext(root, 32), low), root

    def _incoming(self) -> Term:
        value = self.pinned.get(self.stack_pointer)
        if value is not None and self.stage is not FrameStage.EARLY:
            return t.const(value >> self.shift)
        return self._variable("the stack pointer for one lane", _ALIGNMENT, _START)[0]

    def _stack(self, layout: Layout, descriptors: dict[int, tuple[Term, ...]]) -> Stack:
        """The same object for the same frame, since a version's runs are kept by it."""
        floor = t.add(self.incoming, self.arguments)
        tables = (
            layout.objects,
            layout.slots,
            layout.own,
            layout.roots,
            descriptors,
            self.placement,
        )
        key = (
            floor,
            layout.owns_all,
            layout.blurred,
            *layout.areas,
            *(tuple(table.items()) for table in tables),
        )
        known = _STACKS()
        if key not in known:
            known[key] = Stack(
                layout.address,
                layout.slot,
                layout.owns,
                layout.object_of,
                layout.holds,
                descriptors,
                floor,
                tuple(at.extent for at in layout.objects.values()),
                tuple(at.extent for at in layout.slots.values()),
                self.placement,
            )
        return known[key]

    def _new_layout(self, function: Function) -> Layout:
        layout = Layout(owns_all=self.entry)
        layout.own[self.incoming] = self.arguments
        for name, item in function.frame.objects.items():
            if item.fixed and not item.dead:
                layout.objects[name] = _at(self.incoming, item)
        return layout

    def _unplaced(self) -> tuple[Layout, Layout]:
        """Both versions before prologepilog. An object that both have is in the same place."""
        partners = objects.partners(self.before, self.after, self.target)
        layouts = self._new_layout(self.before), self._new_layout(self.after)
        items = objects.addressed(self.before, self.after, self.target, partners)
        block = objects.local_block(self.before, self.after, self.options)
        places: dict[str, tuple[Placed, Term | None]] = {}
        sample = _START + self.arguments + _GAP
        if block and items:
            self.assumptions.append(_LOCAL_BLOCK)
            alignment = max(item.align for item in items.values())
            base = self._variable("the address of the local objects", alignment, sample)[0]
            places = {
                x: (Placed(base, block[x], items[x].size or 0), None) for x in items if x in block
            }
            sample += _GAP + max((at.offset + at.size for at, _ in places.values()), default=0)
        for name, item in items.items():
            if name not in places:
                base, root = self._variable(f"the address of {name}", item.align, sample)
                places[name] = (Placed(base, 0, item.size or 0), root)
                sample += (item.size or 0) + item.align + _GAP
        for layout, function, names in zip(layouts, self.functions, (partners, {}), strict=True):
            found = survey(function, self.target)
            for name in sorted(found.addressed - layout.objects.keys()):
                at, variable = places[names.get(name, name)]
                (layout.slots if name in found.spilled else layout.objects)[name] = at
                layout.own[at.base] = 0
                if variable is not None and name not in found.spilled:
                    layout.roots[variable] = name
        if items:
            self.assumptions.append(_IN_BOUNDS)
        self._set_unplaced_pointers(layouts, sample)
        return layouts

    def _set_unplaced_pointers(self, layouts: tuple[Layout, Layout], sample: int) -> None:
        top, end = self._variable("the end of the frame", _ALIGNMENT, sample)
        base = self._variable("the frame pointer for one lane", _ALIGNMENT, _START)[0]
        for layout, function, values in zip(layouts, self.functions, self.registers, strict=True):
            layout.own[top] = 0
            layout.areas[end] = "the arguments of calls"
            layout.areas |= {x: "the arguments" for x in self.incoming.args if x.op is ops.VAR}
            for names, value in ((self.stack_pointer, "$sp_reg"), top), (
                (self.frame_pointer, "$fp_reg"), base
            ):  # fmt: skip
                scaled = t.shl(value, self.shift)
                if names[0] in self.pinned:
                    scaled = self.scalar(names[0])
                values[names[1]] = scaled
                if not self._is_argument(function, names[0]):
                    values[names[0]] = scaled

    def _is_argument(self, function: Function, register: str) -> bool:
        """A shader may receive a value in a register that is the stack's in other functions."""
        return self.entry and register in live_in(function)

    def _placed(self) -> tuple[Layout, Layout]:
        if not self.fresh:
            for values in self.registers:
                values[self.stack_pointer] = values["$sp_reg"] = t.shl(self.incoming, self.shift)
        if self.stage is FrameStage.LAYING:
            return self._laying()
        layouts = []
        for function in self.functions:
            slots, guessed = objects.laid_slots(self.before, function, self.target)
            layouts.append(self._final(function, slots))
            if guessed and _GUESSED_SLOTS not in self.assumptions:
                self.assumptions.append(_GUESSED_SLOTS)
        if layouts[0].slots:
            self.assumptions.append(_IN_BOUNDS)
        return layouts[0], layouts[1]

    def _prologue(self, function: Function) -> prologue.Prologue:
        return prologue.read(function, self.stack_pointer, self.frame_pointer, self.fresh)

    def _base(self, function: Function) -> tuple[Term, int]:
        """What a laid-out frame's offsets count from, and how far realigning may move that."""
        alignment = self._prologue(function).alignment
        if self.fresh or alignment.bit_count() != 1 or alignment <= _ALIGNMENT << self.shift:
            return self.incoming, 0
        rounded = t.add(t.shl(self.incoming, self.shift), alignment - (1 << self.shift))
        base = t.lshr(t.and_(rounded, -alignment), self.shift)
        return base, (alignment >> self.shift) - _ALIGNMENT

    def _final(self, function: Function, slots: set[str]) -> Layout:
        layout, (base, slack) = self._new_layout(function), self._base(function)
        layout.own.setdefault(base, self.arguments)
        for name, item in function.frame.objects.items():
            if objects.occupies_memory(item) and not item.fixed:
                layout.objects[name] = _at(base, item)
        for name in sorted(slots & layout.objects.keys()):
            layout.slots[name] = layout.objects.pop(name)
        if slack and layout.slots:
            end = slack + max(at.offset + at.size for at in layout.slots.values())
            layout.blurred = Placed(self.incoming, self.arguments, end - self.arguments)
        return layout

    def _laying(self) -> tuple[Layout, Layout]:
        found = survey(self.before, self.target)
        if (found.objects or found.calls) and prologue.floats(self.after, self.frame_pointer):
            raise Undecided("a frame behind the area for dynamic VGPRs is not modelled")
        partners = objects.partners(self.before, self.after, self.target)
        slots = objects.laying_slots(self.before, self.after, self.target, partners, self.fresh)
        new = self._final(self.after, slots)
        old = self._new_layout(self.before)
        old.own = new.own
        for name in sorted(found.objects - old.objects.keys()):
            partner = partners.get(name, name)
            if partner in new.objects:
                old.objects[name] = new.objects[partner]
            elif partner in new.slots:
                old.slots[name] = new.slots[partner]
            if name in found.addressed:
                self._require_room(name, new.objects.get(partner) or new.slots.get(partner))
        new.require_apart()
        self._set_laying_pointers(new)
        if old.objects and new.slots:
            self.assumptions.append(_IN_BOUNDS)
        return old, new

    def _require_room(self, name: str, at: Placed | None) -> None:
        item = self.before.frame.objects[name]
        if at is None or at.size < (item.size or 0):
            raise Undecided(f"AFTER's frame has no room for {name}")
        slack = self._base(self.after)[1]
        aligned = self.fresh or item.align <= slack + _ALIGNMENT
        if at.offset % item.align or not aligned:
            raise Undecided(f"AFTER's frame does not align {name} to {item.align} bytes")
        if at.offset < self.arguments:
            raise Undecided(f"AFTER's frame puts {name} among the caller's arguments")

    def _growth(self, layout: Layout) -> int:
        """What the prologue must add to the stack pointer for a callee to start past the frame."""
        given, (base, slack) = self._prologue(self.after).growth, self._base(self.after)
        named = survey(self.after, self.target).stored
        spare = {self.after.info.get("scavengeFI")} - named
        places = (at for name, at in (layout.objects | layout.slots).items() if name not in spare)
        ends = (at.offset + at.size + (slack if at.base is base else 0) for at in places)
        needed = max([self.arguments, *ends, given >> self.shift])
        told = (
            self.after.form != "yaml"
            or str(self.after.frame.info.get("hasCalls")).lower() == "true"
        )
        if needed and not given and not told:
            raise Undecided("the function calls another, but its frameInfo lacks hasCalls")
        return -(-needed // _ALIGNMENT) * _ALIGNMENT << self.shift

    def _set_laying_pointers(self, layout: Layout) -> None:
        """BEFORE runs as if the prologue had."""
        found = survey(self.before, self.target)
        made, base = self._prologue(self.after), self._base(self.after)[0]
        anchor = self.frame_pointer if made.frame_pointer else self.stack_pointer
        overwritten = anchor in found.units_written() and (made.frame_pointer or not found.adjusts)
        if overwritten and found.objects and not self.fresh:
            raise Undecided(f"BEFORE overwrites {anchor}, which is reserved for reaching its frame")
        dynamic = any(item.size is None for item in self.before.frame.objects.values())
        grows = found.calls or dynamic
        growth = self._growth(layout) if grows else made.growth
        values = self.registers[0]
        values["$sp_reg"] = t.add(t.shl(self.incoming, self.shift), growth)
        if grows or not self.fresh:
            values[self.stack_pointer] = values["$sp_reg"]
        if made.frame_pointer and self.frame_pointer not in live_in(self.before):
            values[self.frame_pointer] = values["$fp_reg"] = t.shl(base, self.shift)

    def _descriptors(self) -> dict[int, tuple[Term, ...]]:
        """Give each version's descriptor its entry value, and say what accesses must go through."""
        old, new = (_units(descriptor(function, self.target)) for function in self.functions)
        expected = {4: self._descriptor(old, new, "privateSegmentBuffer")}
        if scratch_units(self.target):
            expected[2] = self._descriptor(FLAT_SCRATCH, FLAT_SCRATCH, "flatScratchInit")
            if self.entry and self.stage in (FrameStage.LAYING, FrameStage.LAID):
                self._require_flat_scratch(expected[2])
        return {length: words for length, words in expected.items() if words}

    def _require_flat_scratch(self, expected: tuple[Term, ...]) -> None:
        """Flat accesses and callees rely on FLAT_SCRATCH too, though no effect shows it."""
        opcodes = survey(self.before, self.target).opcodes
        if expected and any(name.startswith(("FLAT_", "SI_CALL")) for name in opcodes):
            made = prologue.set_up(self.after, self.target, FLAT_SCRATCH, self.scalar)
            if made != expected:
                raise Undecided("not shown that AFTER sets FLAT_SCRATCH to this wave's scratch")

    def _descriptor(self, old: tuple[str, ...], new: tuple[str, ...], key: str) -> tuple[Term, ...]:
        old, new = old or new, new or old
        if not new:
            return ()
        given = tuple(self.scalar(unit) for unit in new)
        if not self.entry or self.stage is FrameStage.EARLY:
            self.registers[0].update(zip(old, given, strict=True))
            self.registers[1].update(zip(new, given, strict=True))
            return given
        if self.stage is not FrameStage.LAYING:
            return self._set_up(self.before, old, trusted=False)
        words: tuple[Term, ...] | None = None
        if len(new) == 4 or self.target.generation > 8:
            words = prologue.for_this_wave(self.before, self.after, key, len(new), self.scalar)
        words = words or self._set_up(self.after, new, trusted=True)
        if not words and survey(self.before, self.target).calls and len(new) == 4:
            raise Undecided("the scratch descriptor that a callee is given comes from memory")
        self.registers[0].update(zip(old, words or given, strict=True))
        return words

    def _set_up(
        self, function: Function, units: tuple[str, ...], trusted: bool
    ) -> tuple[Term, ...]:
        """What an entry point's prologue makes. If that is not known, it must at least last."""
        words = prologue.set_up(function, self.target, units, self.scalar)
        if words is None:
            objects.require_lasting(self.after, units)
        changed = words != tuple(map(self.scalar, units))
        if (words is None or (trusted and changed)) and _UNCHECKED_SET_UP not in self.assumptions:
            self.assumptions.append(_UNCHECKED_SET_UP)
        return words or ()


def _at(base: Term, item: StackObject) -> Placed:
    start = base.value if base.op is ops.CONST else 0
    return Placed(t.sub(base, start), start + (item.offset or 0), item.size or 0)


def _units(register: str) -> tuple[str, ...]:
    if register == PLACEHOLDER:
        return tuple(map(str, DESCRIPTOR_WORDS))
    return registers.units(register) if register else ()
