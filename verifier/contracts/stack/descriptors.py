"""The registers through which each version reaches this wave's scratch."""

from __future__ import annotations

from collections.abc import Callable

from verifier import terms as t
from verifier.contracts.stack import objects
from verifier.contracts.stack.frame_pair import FramePair
from verifier.contracts.stack.stage import FrameStage
from verifier.errors import Undecided
from verifier.isa.lifter import DESCRIPTOR_WORDS
from verifier.isa.memory.flat import FLAT_SCRATCH, scratch_units
from verifier.lift.mir.stack import prologue
from verifier.lift.mir.stack.survey import PLACEHOLDER, descriptor, live_in, survey
from verifier.mir.model import Function
from verifier.target import abi, registers
from verifier.terms import Term

_UNCHECKED_SET_UP = "the entry point's prologue sets up its scratch rightly"

_Words = tuple[Term, ...]
_Units = tuple[str, ...]


def expected_descriptors(pair: FramePair) -> dict[int, _Words]:
    """Give each version's descriptor its entry value, and say what accesses must go through."""
    old, new = (_units(descriptor(function, pair.target)) for function in pair.functions)
    expected = {4: _descriptor(pair, old, new, "privateSegmentBuffer")}
    if scratch_units(pair.target):
        expected[2] = _descriptor(pair, FLAT_SCRATCH, FLAT_SCRATCH, "flatScratchInit")
        if pair.entry and pair.stage in (FrameStage.LAYING, FrameStage.LAID):
            _require_flat_scratch(pair, expected[2])
    return {length: words for length, words in expected.items() if words}


def _require_flat_scratch(pair: FramePair, expected: _Words) -> None:
    """Flat accesses and callees rely on FLAT_SCRATCH too, though no effect shows it."""
    opcodes = survey(pair.before, pair.target).opcodes
    if expected and any(name.startswith(("FLAT_", "SI_CALL")) for name in opcodes):
        made = prologue.set_up(pair.after, pair.target, FLAT_SCRATCH, pair.scalar)
        if made != expected:
            raise Undecided("not shown that AFTER sets FLAT_SCRATCH to this wave's scratch")


def _descriptor(pair: FramePair, old: _Units, new: _Units, key: str) -> _Words:
    old, new = old or new, new or old
    if not new:
        return ()
    given = tuple(pair.scalar(unit) for unit in new)
    if not pair.entry or pair.stage is FrameStage.EARLY:
        pair.registers[0].update(zip(old, given, strict=True))
        pair.registers[1].update(zip(new, given, strict=True))
        return given
    if pair.stage is not FrameStage.LAYING:
        return _set_up(pair, pair.before, old, trusted=False)
    words: _Words | None = None
    if len(new) == 4 or pair.target.generation > 8:
        words = _for_this_wave(pair.before, pair.after, key, len(new), pair.scalar)
    words = words or _set_up(pair, pair.after, new, trusted=True)
    if not words and survey(pair.before, pair.target).calls and len(new) == 4:
        raise Undecided("the scratch descriptor that a callee is given comes from memory")
    pair.registers[0].update(zip(old, words or given, strict=True))
    return words


def _set_up(pair: FramePair, function: Function, units: _Units, trusted: bool) -> _Words:
    """What an entry point's prologue makes. If that is not known, it must at least last."""
    words = prologue.set_up(function, pair.target, units, pair.scalar)
    if words is None:
        objects.require_lasting(pair.after, units)
    if words is None or (trusted and words != tuple(map(pair.scalar, units))):
        pair.assumptions.append(_UNCHECKED_SET_UP)
    return words or ()


def _units(register: str) -> _Units:
    if register == PLACEHOLDER:
        return tuple(map(str, DESCRIPTOR_WORDS))
    return registers.units(register) if register else ()


def _preloaded(before: Function, after: Function, key: str, count: int) -> tuple[str, ...]:
    """The registers in which the hardware hands an entry point a value for its prologue.

    `key` is the value's name in `argumentInfo`. A dump has none, but there the prologue's inputs
    are the live-ins that it adds, and their widths tell them apart.
    """
    stated = after.info.get("argumentInfo")
    if isinstance(stated, dict):
        names = [str(stated[key].get("reg", ""))] if isinstance(stated.get(key), dict) else []
    else:
        old = live_in(before)
        names = [name for name in after.liveins if old.isdisjoint(registers.units(name))]
        if count == 4 and abi.SCRATCH_DESCRIPTOR in after.liveins:
            names = [abi.SCRATCH_DESCRIPTOR]
    fitting = [registers.units(name) for name in names if len(registers.units(name)) == count]
    return fitting[0] if len(fitting) == 1 and live_in(after).issuperset(fitting[0]) else ()


def _for_this_wave(
    before: Function, after: Function, key: str, count: int, initial: Callable[[str], Term]
) -> tuple[Term, ...] | None:
    """The dispatch's descriptor or flat scratch base, with this wave's offset added, as on HSA."""
    source = _preloaded(before, after, key, count)
    offset = _preloaded(before, after, "privateSegmentWaveByteOffset", 1)
    triple = after.ir.module.triple if after.ir else ""
    if not source or not offset or "amdhsa" not in triple:
        return None
    if count == 2 and source[0] in live_in(before) and not prologue.sets_flat_scratch(after):
        return None  # it was on offer, and the prologue had no need of it
    words = [initial(unit) for unit in source]
    start = t.add64(t.concat(*words[:2]), t.zext(initial(offset[0]), 64))
    return (*t.halves(start), *words[2:])
