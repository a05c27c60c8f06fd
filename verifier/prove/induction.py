"""One round of a loop, from an arbitrary state that meets the guessed invariant."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from verifier.program.effect import EXEC_CELLS
from verifier.program.program import Program
from verifier.prove.guesses import (
    Kind,
    Motion,
    Piece,
    PieceGuess,
    PieceKey,
    Region,
    Round,
    Slot,
    amend,
)
from verifier.prove.liveness import LoopCells
from verifier.prove.regions import as_kind, in_half, kind_of, same_where, view, written_lanes
from verifier.prove.state import State, lanes_on
from verifier.prove.undefined import plainly_undefined
from verifier.terms import (
    FALSE,
    Term,
    any_lane,
    at,
    ballot,
    both,
    concat,
    const,
    extract,
    ite,
    logic,
    set_lane,
    var,
    without,
)
from verifier.terms.assuming import implies, possible, simplify, under
from verifier.terms.node import LANES, MEMORY, VARYING

# Gives the variable of the other version that a new piece should share, or None.
Adopt = Callable[[Round, Piece], Term | None]


class Induction:
    """`open` sets the state at the header, and `close` reads it at the back edge."""

    def __init__(
        self, loop: Round, state: State, program: Program, cells: LoopCells, owner: object
    ) -> None:
        self.loop = loop
        self.guess = loop.guess
        self.state = state
        self.program = program
        self.cells = cells
        self.owner = owner
        self.all_live = False
        self.halves = False
        self.adopt: Adopt | None = None
        self.before: dict[str, Term] = {}
        self.kinds: dict[Slot, Kind] = {}
        self.kept: list[tuple[Slot, Region, Term]] = []
        self.regions: dict[Region, Term] = {}

    def is_live(self, cell: str, live: frozenset[str]) -> bool:
        hidden = cell[0] == "@" or cell in EXEC_CELLS or cell in self.guess.slots_written
        return self.all_live or hidden or cell in live or cell.startswith(("slot:", "sslot:"))

    def regions_of(self, path: Term, lanes: Term) -> dict[Region, Term]:
        entered = lanes if self.guess.motion is Motion.FREE else self.loop.entry_lanes
        return {
            Region.ACTIVE: lanes_on(path, lanes),
            Region.LEFT: lanes_on(path, without(entered, lanes)),
            Region.OUTSIDE: without(path, entered),
        }

    def open(self) -> Term:
        """Returns the path condition of the body."""
        loop, state, motion = self.loop, self.state, self.guess.motion
        loop.lanes, loop.path = loop.entry_lanes, loop.entered
        if motion is not Motion.STEADY:
            staying = logic.flag(("exec", loop.index), VARYING | loop.flags)
            loop.lanes = staying if motion is Motion.FREE else both(loop.entry_lanes, staying)
            if self.guess.inhabited and implies(loop.entered, any_lane(loop.entry_lanes)):
                loop.path = both(loop.entered, any_lane(loop.lanes))
        self.at_entry = self.regions_of(loop.entered, loop.entry_lanes)
        self.regions = self.regions_of(loop.entered, loop.lanes)
        self.inside = lanes_on(loop.entered, loop.entry_lanes)
        for cell in dict.fromkeys([*self.cells.written, *self.guess.slots_written]):
            old = self.before[cell] = state.get(cell)
            if cell not in EXEC_CELLS:
                state.cells[cell] = self._open_cell(cell, old)
        for half, cell in enumerate(state.exec_cells):
            self.before[cell] = state.get(cell)
            state.write(cell, ballot(loop.lanes, half), loop.entered)
        return loop.path

    def unknown(self, slot: Slot, what: Any, width: int = 32, varies: bool = True) -> Term:
        name = (self.owner, self.loop.header, slot, what)
        made = var(name, width, self.loop.flags | (VARYING if varies else 0))
        return made if width else logic.holds(made)

    def _open_cell(self, cell: str, old: Term) -> Term:
        live = self.is_live(cell, self.cells.live_in)
        lanes = self.guess.lanes.get(cell, ())
        if live and old.flags & LANES:
            lanes = self.guess.lanes[cell] = tuple(sorted(written_lanes(old).union(lanes)))
        if not lanes:
            return self._open_slot(Slot(cell), old, live)
        # The other lanes of a register that holds spilled scalars seldom hold anything.
        whole = self.all_live
        value = self._open_slot(Slot(cell), old, True) if whole else self.unknown(Slot(cell), None)
        for lane in lanes:
            held = self._open_slot(
                Slot(cell, lane), at(under(old, self.loop.entered), const(lane)), True
            )
            value = set_lane(value, const(lane), under(held, self.loop.entered))
        return ite(self.loop.entered, value, old)

    def _kind(self, slot: Slot, old: Term) -> Kind:
        if slot.cell[0] == "@":
            return Kind.VECTOR if self.loop.alone and old.width == MEMORY else Kind.SCALAR
        if slot.lane < 0 and self.program.vector(slot.cell):
            return Kind.VECTOR
        return self.guess.kinds.get(slot) or kind_of(under(old, self.loop.entered))

    def _open_slot(self, slot: Slot, old: Term, live: bool) -> Term:
        loop = self.loop
        if not live and not self.program.vector(slot.cell):
            return ite(loop.entered, self.unknown(slot, None, varies=False), old)
        kind = self.kinds[slot] = self._kind(slot, old)
        if kind is Kind.SCALAR:
            return ite(loop.entered, self._carried(slot, Region.ACTIVE, old, kind), old)
        entry = as_kind(old, kind, loop.entered)
        width = entry.width
        value = entry
        if self.guess.motion is Motion.FREE or (slot, Region.OUTSIDE) in self.guess.disturbed:
            outside = self._region(slot, Region.OUTSIDE, entry, kind, live)
            value = ite(loop.entered, outside, entry)
        else:
            self.kept.append((slot, Region.OUTSIDE, entry))
        if self.guess.motion is Motion.SHRINKING:
            if (slot, Region.LEFT) in self.guess.disturbed:
                left = self._region(slot, Region.LEFT, entry, kind, live)
            else:
                left = self.unknown(slot, Region.LEFT, width)
                self.kept.append((slot, Region.LEFT, left))
            value = ite(self.inside, left, value)
        active = self._region(slot, Region.ACTIVE, entry, kind, live)
        value = ite(self.regions[Region.ACTIVE], active, value)
        if kind is Kind.VECTOR:
            return value
        return ite(loop.entered, ballot(simplify(value, loop.entered), kind - Kind.MASK_LOW), old)

    def _region(self, slot: Slot, region: Region, entry: Term, kind: Kind, live: bool) -> Term:
        if live:
            return self._carried(slot, region, entry, kind)
        return self.unknown(slot, (region, "dead"), entry.width)

    def _carried(self, slot: Slot, region: Region, old: Term, kind: Kind) -> Term:
        wide = kind is Kind.SCALAR
        care = self.loop.entered if wide else in_half(self.at_entry[region], kind)
        entry = view(old, care)
        if region is Region.LEFT:
            entry = var("left", old.width, VARYING) if old.width else FALSE
        if not self.halves or entry.width != 32:
            return self._piece(PieceKey(slot, region, 0), kind, entry, care)
        keys = [PieceKey(slot, region, low) for low in (0, 16)]
        return concat(*[self._piece(key, kind, extract(entry, key.low, 16), care) for key in keys])

    def _piece(self, key: PieceKey, kind: Kind, entry: Term, care: Term) -> Term:
        guess = self.guess.pieces.get(key)
        if guess is None:
            guess = self.guess.pieces[key] = PieceGuess(None if self.adopt else 0)
        piece = Piece(key, guess, kind, kind is Kind.SCALAR, entry, care, entry)
        if not guess.invariant:
            adopted = self.adopt(self.loop, piece) if self.adopt else None
            piece.value = adopted or self._variable(piece)
        self.loop.pieces.append(piece)
        self.loop.by_key[key] = piece
        return piece.value

    def _variable(self, piece: Piece) -> Term:
        entry, guess = piece.entry, piece.guess
        guess.tag = guess.tag or 0
        atom = entry.args[0] if entry.op == "bdd" and len(logic.support(entry)) == 1 else entry
        start = None if plainly_undefined(atom) else entry
        varies = (
            entry.width <= 0 or not guess.uniform or (start is not None and entry.flags & VARYING)
        )
        half = piece.kind if entry.width == 0 else None
        name = (self.loop.index, piece.key.region, half, guess.tag, start and start.id)
        made = var(name, entry.width, self.loop.flags | (VARYING if varies else 0))
        return made if entry.width else logic.holds(made)

    def _now(self, slot: Slot) -> Term:
        value, kind = self.state.get(slot.cell), self.kinds[slot]
        if slot.lane >= 0:
            value = at(under(value, self.loop.repeats), const(slot.lane))
        return as_kind(value, kind, self.loop.repeats)

    def close(self, repeats: Term, slots_written: list[tuple[str, Term]]) -> None:
        loop, guess, state = self.loop, self.guess, self.state
        loop.repeats = repeats
        loop.next_lanes = state.mask(state.exec_cells, repeats)
        for cell, _ in slots_written:
            if cell not in self.before:
                loop.upgrades.append(partial(guess.slots_written.setdefault, cell))
        self._check_motion()
        following = self.regions_of(repeats, loop.next_lanes)
        for piece in loop.pieces:
            slot, region, low = piece.key
            piece.next_care = repeats if piece.wide else in_half(following[region], piece.kind)
            piece.next = view(self._now(slot), piece.next_care)
            if piece.next.width > piece.value.width:
                piece.next = extract(piece.next, low, 16)
        self._check_kinds(repeats)
        if not loop.upgrades:
            self._check_pieces()
        stayed = self.regions_of(repeats, loop.lanes)
        self.leaving = lanes_on(repeats, without(loop.lanes, loop.next_lanes))
        for slot, region, value in self.kept:
            now, care = self._now(slot), in_half(stayed[region], self.kinds[slot])
            if not same_where(now, value, care):
                loop.downgrades.append(partial(guess.disturbed.add, (slot, region)))
            elif region is Region.LEFT:
                loop.departed[value] = view(now, in_half(self.leaving, self.kinds[slot]))

    def _check_motion(self) -> None:
        loop, guess = self.loop, self.guess
        gains = possible(both(loop.repeats, without(loop.next_lanes, loop.lanes)))
        loses = possible(both(loop.repeats, without(loop.lanes, loop.next_lanes)))
        if guess.motion is not Motion.FREE and (gains or (loses and guess.motion is Motion.STEADY)):
            motion = Motion(guess.motion + 1)
            loop.downgrades.append(partial(setattr, guess, "motion", motion))
        if loop.path is not loop.entered and not implies(loop.repeats, any_lane(loop.next_lanes)):
            loop.downgrades.append(partial(setattr, guess, "inhabited", False))

    def _check_pieces(self) -> None:
        for piece in self.loop.pieces:
            guess = piece.guess
            if guess.invariant:
                continue
            still = piece.next in (piece.value, piece.entry) or not possible(piece.next_care)
            if still and not guess.was_invariant:
                self.loop.upgrades.append(partial(amend, guess, invariant=True, was_invariant=True))
            elif piece.next.flags & VARYING and not piece.value.flags & VARYING:
                self.loop.upgrades.append(partial(amend, guess, uniform=False))

    def undo(self) -> None:
        for cell in self.cells.temporaries:
            self.state.cells.pop(cell, None)
        self.state.cells.update(self.before)

    def _check_kinds(self, repeats: Term) -> None:
        loop, guess = self.loop, self.guess
        for piece in loop.pieces:
            slot = piece.key.slot
            if slot.cell[0] == "@":
                continue
            if piece.wide:
                kind = kind_of(under(self._now(slot), repeats))
                if kind is not Kind.SCALAR:
                    loop.upgrades.append(partial(guess.kinds.__setitem__, slot, kind))
        for cell in self.before:
            now, known = self.state.cells[cell], guess.lanes.get(cell, ())
            if now.flags & LANES and self.is_live(cell, self.cells.live_in):
                lanes = tuple(sorted(written_lanes(now).union(known)))
                if lanes != known:
                    loop.upgrades.append(partial(guess.lanes.__setitem__, cell, lanes))
