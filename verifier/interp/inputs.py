"""A wave's inputs as values. Both versions read them through one object."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from verifier.interp.wave import APERTURES, LDS, SCRATCH, Entry, Key, Variable, Wave, Word
from verifier.program.effect import Access
from verifier.terms import Term, ops
from verifier.terms.concrete import ALL, WORD, Bits, Vague, Value, digest, lanes_of, mix
from verifier.terms.evaluate import evaluate
from verifier.terms.node import ENTRY_EXEC, UNDEFINED, VARYING
from verifier.terms.words import ones


class Request(NamedTuple):
    """An input that the wave lacks, and what is about to read it."""

    key: Key
    width: int
    varying: bool
    reader: object  # a variable's name, or an effect with a load's `id` or a result's index
    load: Access | None = None


# Invents an input while a wave is run for the first time, or declines to.
Chooser = Callable[[Request], Entry | None]


# What tells a program the apertures. Up to LLVM 15 it reads their top halves from SH_MEM_BASES.
OF_APERTURES = {
    "$src_shared_base": APERTURES[LDS],
    "$src_shared_limit": APERTURES[LDS],
    "$src_private_base": APERTURES[SCRATCH],
    "$src_private_limit": APERTURES[SCRATCH],
    "hardware register 15": APERTURES[LDS] | APERTURES[SCRATCH] >> 16,
}


class Inputs:
    """`placement` holds the inputs that keep stack objects apart, which no wave overrides."""

    def __init__(self, wave: Wave, chooser: Chooser | None, placement: Mapping[str, int]) -> None:
        self.placement = placement
        self.wave = wave
        self.lanes = lanes_of(wave.size)
        self.chooser = chooser
        self.used: dict[Key, Request] = {}  # in the order of first use
        self.placed: dict[str, int] = {}  # those of `placement` that were used
        self.changes: dict[tuple[str, int], list[int]] = {}  # the events that change each word
        for key in wave.entries:
            self._index(key)
        self.reader: object = None  # the effect that is loading
        self._values: dict[Term, Value] = {}

    def entry(self, request: Request) -> Entry | None:
        key, entries = request.key, self.wave.entries
        if key not in self.used:
            self.used[key] = request
            if self.chooser and key not in entries:
                chosen = self.chooser(request)
                if chosen is not None:
                    entries[key] = chosen
                    self._index(key)
        return entries.get(key)

    def _index(self, key: Key) -> None:
        if type(key) is Word and key.event:
            self.changes.setdefault((key.memory, key.address), []).append(key.event)

    def word(self, key: Word, lane: int, load: Access | None) -> int | None:
        """Only a load makes a word an input that was used; a comparison just looks."""
        if load is None or key in self.used:
            entry = self.wave.entries.get(key)
        else:
            entry = self.entry(Request(key, 32, False, (self.reader, id(load)), load))
        if entry is None:
            return None
        return (entry if isinstance(entry, int) else entry.get(lane, 0)) & WORD

    def value(self, request: Request) -> Bits:
        return self._bits(self.entry(request) or 0, request.width, request.varying)

    def term(self, term: Term) -> Value:
        """The value of a term over input variables."""
        value = self._values.get(term)
        if value is None:
            if term.op is ops.VAR:
                value = self._variable(term)
            else:
                value = evaluate(term, self.term, self.wave.size)
            self._values[term] = value
        return value

    def junk(self, label: str, varying: bool, width: int = 32) -> Vague:
        """An undefined word. Its bits are the same each time, so that a loop's state can repeat."""
        wave, top = self.wave, ones(width)
        if wave.fill is not None:
            return Vague((wave.fill | wave.fill << 32) & top, top)
        start = mix(digest(label) ^ wave.seed & ALL)
        return Vague((mix(self.lanes.numbers ^ start) if varying else start) & top, top)

    def _variable(self, term: Term) -> Value:
        if term is ENTRY_EXEC.args[0]:
            return self.wave.exec
        key = Variable(str(term.label))
        request = Request(key, term.width, bool(term.flags & VARYING), key.name)
        if key.name in self.placement:
            return self._placed(request, self.placement[key.name])
        if key.name in OF_APERTURES:
            return OF_APERTURES[key.name]
        if not term.flags & UNDEFINED:
            return self.value(request)
        top = ones(term.width) or self.lanes.full
        if key in self.wave.entries:
            return Vague(self.value(request), top)
        if term.width:
            return self.junk(key.name, request.varying, term.width)
        return Vague(self.lanes.where(self.junk(key.name, request.varying, 1).bits), top)

    def _placed(self, request: Request, value: int) -> int:
        """A lone base has nothing to collide with, so its alignment may vary with the seed."""
        value += self.wave.seed % 16 if len(self.placement) == 1 else 0
        self.placed[str(request.reader)] = value
        return value & ones(request.width)

    def _bits(self, entry: Entry, width: int, varying: bool) -> Bits:
        if isinstance(entry, int):
            bits: Bits = entry
        elif varying:
            bits = np.zeros(self.wave.size, np.uint64)
            bits[list(entry)] = np.array(list(entry.values()), np.uint64)
        else:
            bits = next(iter(entry.values()), 0)
        return bits & ones(width) if width else self.lanes.where(bits & 1)
