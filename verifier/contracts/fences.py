"""Fences that a step lowers, cache controls that it adds, and orderings that it strengthens.

AFTER may synchronise more than BEFORE, but the prover pairs events one for one. So AFTER is edited
to synchronise as BEFORE does: each lowered fence is put back, an added cache control is left out,
and an access that became more ordered gets BEFORE's ordering. Memory thus still changes at each
fence. Whether the waits and controls at that place do a fence's work is for `legality.sync`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

from verifier.contracts import orderings
from verifier.isa.memory.fences import CACHE_CONTROL, FENCE, immediates, writes_back
from verifier.lift.mir.survey import survey
from verifier.mir.model import Block, Function, Instruction
from verifier.program.pair import Guess
from verifier.target.subtarget import Target
from verifier.terms.node import memoized_briefly

_LEGALIZER = "si-memory-legalizer"
_ADDING_CONTROLS = (None, _LEGALIZER, "si-insert-waitcnts", "post-RA-hazard-rec")
_ONE_THREAD, _SYSTEM = 0, 1  # the scopes whose numbers are fixed

_UNPLACED = "the only difference found depends on where a fence or a cache control belongs in AFTER"
# Lowered code does not show its fences, so a later step is proved if it drops a store across one.
# Only a racing wave could see that store, and verdicts must compose.
_LOWERED = "the only difference found is at a fence that AFTER has lowered"
_REPLACED = "a fence or a cache control is gone, and those that remain may do its work"

Line = tuple[Instruction, int]


class Aligned(NamedTuple):
    before: Function
    after: Function
    guess: Guess | None = None


def align(before: Function, after: Function, target: Target, pass_name: str | None) -> Aligned:
    """A version that needs no edit is returned as it is."""
    after, guess = orderings.align(before, after, target)
    old, new = _census(before), _census(after)
    if old == new:
        return Aligned(before, after, guess)
    before, after = _without_repeats(before, target), _without_repeats(after, target)
    old, new = _census(before), _census(after)
    waits = [sum(n for x, n in survey(f).opcodes.items() if _is_wait(x)) for f in (before, after)]
    gains = any(name != FENCE for name, _ in new - old)
    editor = _Editor(
        target,
        lowers=FENCE not in survey(after).opcodes
        and (pass_name == _LEGALIZER or (pass_name is None and (gains or waits[1] > waits[0]))),
        named=pass_name is not None,
        adds=gains and (pass_name in _ADDING_CONTROLS or all(name == FENCE for name, _ in old)),
    )
    edited = editor.function(before, after)
    lost, restored = old - _census(edited), _census(edited) - new
    if doubt := editor.doubt or _doubt_of_loss(lost, new):
        guess = guess or Guess(doubt, True)
    elif not lost and any(name == FENCE for name, _ in restored):
        guess = guess or Guess(_LOWERED, True, placed=True)
    return Aligned(before, edited, guess)


_Key = tuple[str, tuple[int, ...]]


def _key(instruction: Instruction) -> _Key:
    return instruction.opcode, immediates(instruction)


def _is_control(instruction: Instruction) -> bool:
    return bool(CACHE_CONTROL.fullmatch(instruction.opcode))


def _is_fence(instruction: Instruction) -> bool:
    return instruction.opcode == FENCE or _is_control(instruction)


def _is_wait(opcode: str) -> bool:
    return opcode.startswith("S_WAIT")


@memoized_briefly
def _census(function: Function) -> Counter[_Key]:
    facts = survey(function)
    names = frozenset(filter(CACHE_CONTROL.fullmatch, facts.opcodes)) | {FENCE}
    return Counter(map(_key, facts.each(names)))


def _doubt_of_loss(lost: Counter[_Key], kept: Counter[_Key]) -> str | None:
    """A wider or an earlier one may have made it redundant."""

    def may_cover(old: _Key, new: _Key) -> bool:
        if FENCE in (old[0], new[0]):
            narrowed = old[1][1:] == (_SYSTEM,) or new[1][1:] == (_ONE_THREAD,)
            return (
                old[0] == new[0]
                and _orders_as_much(old, new)
                and (old[1][1:] == new[1][1:] or not narrowed)
            )
        if old[0] == new[0]:
            return all(x & ~y == 0 or x < y for x, y in zip(old[1], new[1], strict=False))
        both = ("INV" in old[0], writes_back(old[0])), ("INV" in new[0], writes_back(new[0]))
        return ("WBINV" in new[0]) and all(map(bool.__le__, *both))

    return _REPLACED if any(may_cover(old, new) for old in lost for new in kept) else None


def _orders_as_much(old: _Key, new: _Key) -> bool:
    """By LLVM's numbers: acquire and release are 4 and 5, acq_rel 6 and seq_cst 7."""
    return new[1][:1] == old[1][:1] or new[1][:1] > max(old[1][:1], (5,))


def _covers(old: Instruction, new: Instruction) -> bool:
    """Does a fence or a control surely do all that another does?"""
    a, b = _key(old), _key(new)
    if a[0] != FENCE or b[0] != FENCE:
        return a == b
    scopes = a[1][1:], b[1][1:]
    wide = scopes[0] in (scopes[1], (_ONE_THREAD,)) or scopes[1] == (_SYSTEM,)
    return wide and _orders_as_much(a, b)


def _without_repeats(function: Function, target: Target) -> Function:
    """One that follows its like, with no access, wait or change of EXEC between, does nothing."""
    blocks = []
    for block in function.blocks:
        kept: list[Line] = []
        last = None
        for instruction, line in orderings.lines(block):
            if _is_fence(instruction):
                if _key(instruction) == last:
                    continue
                last = _key(instruction)
            elif (
                _is_wait(instruction.opcode)
                or _moves_exec(instruction)
                or orderings.reaches_outside(instruction, target)
            ):
                last = None
            kept.append((instruction, line))
        blocks.append(orderings.with_lines(block, kept))
    return orderings.with_blocks(function, blocks)


def _moves_exec(instruction: Instruction) -> bool:
    return any(reg.is_def and reg.name.startswith("$exec") for reg in instruction.registers())


@dataclass
class _Editor:
    """Anchors are the instructions that a fence orders, and a gap lies between two of them."""

    target: Target
    lowers: bool  # BEFORE's fences have become waits and controls, or nothing
    named: bool  # the pass is known to be one that lowers them
    adds: bool  # controls may have been added
    doubt: str | None = None

    def function(self, before: Function, after: Function) -> Function:
        shapes = [[(x.number, x.successors) for x in f.blocks] for f in (before, after)]
        old = {block.number: block for block in before.blocks}
        if shapes[0] != shapes[1]:
            self.doubt = _UNPLACED if self.lowers or self.adds else None
            self.adds &= all(name == FENCE for name, _ in _census(before))
        blocks = [self._block(old.get(x.number, Block(x.number)), x) for x in after.blocks]
        return orderings.with_blocks(after, blocks)

    def _block(self, before: Block, after: Block) -> Block:
        if not any(map(_is_fence, (*before.instructions, *after.instructions))):
            return after
        old, new = orderings.lines(before), orderings.lines(after)
        edited: list[Line] = []
        start = (0, 0)
        for end in [*self._anchors(old, new), (len(old), len(new))]:
            edited += self._gap(old[start[0] : end[0]], new[start[1] : end[1]])
            edited += new[end[1] : end[1] + 1]
            start = (end[0] + 1, end[1] + 1)
        return orderings.with_lines(after, edited)

    def _is_anchor(self, x: Instruction) -> bool:
        ordered = _moves_exec(x) or orderings.reaches_outside(x, self.target)
        return ordered and not (_is_fence(x) or _is_wait(x.opcode))

    def _anchors(self, old: Sequence[Line], new: Sequence[Line]) -> list[tuple[int, int]]:
        """The places of those that correspond."""
        places = [[n for n, (x, _) in enumerate(own) if self._is_anchor(x)] for own in (old, new)]
        names: list[list[Hashable]] = [
            [(own[n][0].opcode, own[n][0].memory) for n in found]
            for own, found in zip((old, new), places, strict=True)
        ]
        runs = SequenceMatcher(None, names[0], names[1], autojunk=False).get_matching_blocks()
        pairs = [(places[0][a + n], places[1][b + n]) for a, b, size in runs for n in range(size)]
        if len(pairs) < len(places[1]) and (self.lowers or self.adds):
            self.doubt = _UNPLACED
        return pairs

    def _gap(self, old: Sequence[Line], new: Sequence[Line]) -> list[Line]:
        owed = [x for x, _ in old if _is_fence(x)]
        if not owed and not self.adds:
            return list(new)
        edited: list[Line] = []
        synchronises = [n for n, (x, _) in enumerate(new) if _is_fence(x) or _is_wait(x.opcode)]
        lowered = [x for x in owed if self._is_lowered(x, bool(synchronises))]
        first = synchronises[0] if synchronises else 0

        def put_back(line: int) -> None:
            while owed and owed[0] in lowered:
                edited.append((owed.pop(0), line))

        for index, (instruction, line) in enumerate(new):
            if index == first:
                put_back(line)
            if owed and _is_fence(instruction) and _covers(owed[0], instruction):
                edited.append((instruction if _is_control(instruction) else owed[0], line))
                del owed[0]
                put_back(line)
            elif not (self.adds and _is_control(instruction)):
                edited.append((instruction, line))
        edited += [(x, line) for x, line in old if x in owed and x in lowered]
        return edited

    def _is_lowered(self, fence: Instruction, replaced: bool) -> bool:
        """A narrow fence may become nothing. One for the whole system never does."""
        possible = self.named or replaced or immediates(fence)[1:] != (_SYSTEM,)
        return fence.opcode == FENCE and self.lowers and possible
