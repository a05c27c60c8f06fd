"""Random terms, each beside its value on some concrete waves, worked out with no simplifier.

A new term is built from earlier ones, often the latest, so that the rules which need a shared
operand, or a slice beside its neighbour, are reached.
"""

from contextlib import suppress
from dataclasses import dataclass
from random import Random

import numpy as np

from tests.terms.reference import OPERATIONS, Operation
from verifier import terms as t
from verifier.terms import lanes, logic, node
from verifier.terms.concrete import in_lane
from verifier.terms.evaluate import evaluate
from verifier.terms.node import HIGH_HALF, TermContext

WIDTHS = (1, 8, 16, 24, 32, 32, 32, 32, 64, 64)


class Missing(Exception):
    """The pool has no operand of the kind that is asked for."""


@dataclass(eq=False)
class Entry:
    term: t.Term
    waves: list[list[int]]  # the value in each lane of each wave
    recipe: str = ""
    operation: Operation | None = None
    args: tuple = ()

    @property
    def width(self):
        return self.term.width


def edge(random, width):
    top = (1 << width) - 1
    bit = 1 << random.randrange(width)
    other = 1 << random.randrange(width)
    choices = (0, 1, 2, top, top >> 1, top ^ top >> 1, bit, bit - 1, -bit, bit - other, bit | other)
    return random.choice((*choices, random.randrange(70), random.getrandbits(width))) & top


class Pool:
    def __init__(self, seed, families, waves=3):
        self.random = random = Random(seed)
        self.size = random.choice((32, 64))
        self.count = waves
        self.operations = [x for x in OPERATIONS if x.family in families]
        self.operations = random.sample(self.operations, min(len(self.operations), 14))
        self.entries = []
        self.variables = {}
        TermContext(self.size).activate()
        for name, width in enumerate((32, 32, 64, 16, 8)):
            self._variable(t.var(name, width), lambda width=width: edge(random, width))
        self._variable(logic.flag("uniform"), lambda: random.getrandbits(1))
        if "lanes" in families:
            self._add_lanes()

    def _add_lanes(self):
        random = self.random
        self._variable(t.var("v", 32, node.VARYING), lambda: edge(random, 32))
        for condition in (lanes.ENTRY_EXEC, *(logic.flag(x, node.VARYING) for x in "pq")):
            entry = self._variable(condition, lambda: random.getrandbits(1))
            for wave in entry.waves:
                kept = random.choice(((), (random.randrange(self.size),), range(32), range(64)))
                wave[:] = [bit * (lane in kept) for lane, bit in enumerate(wave)]
                if condition is lanes.ENTRY_EXEC:
                    wave[random.choice((0, self.size - 1, random.randrange(self.size)))] = 1
        self.entries.append(self.given(t.LANE, lambda lane: lane))
        if self.size == 64:
            self.entries.append(self.given(HIGH_HALF, lambda lane: lane >> 5))

    def _variable(self, term, draw):
        repeat = 1 if term.flags & node.VARYING else self.size
        waves = [[draw() for _ in range(self.size // repeat)] * repeat for _ in range(self.count)]
        self.entries.append(Entry(term, waves, repr(term)))
        self.variables[term if term.width else term.args[0]] = self.entries[-1]
        return self.entries[-1]

    def given(self, term, value):
        return Entry(term, [[*map(value, range(self.size))]] * self.count, repr(term))

    def constant(self, width, value=None):
        value = edge(self.random, width) if value is None else value
        return self.given(t.const(value, width), lambda _: value)

    def pick(self, fits):
        found = [entry for entry in self.entries if fits(entry)]
        if not found:
            raise Missing
        return self.random.choice(found[-self.random.choice((1, 2, 4, 1000)) :])

    def word(self, width=None, uniform=False):
        if self.random.random() < (0.25 if width else 0.03):
            return self.constant(width or self.random.choice(WIDTHS))
        unwanted = node.VARYING * uniform
        return self.pick(lambda x: x.width == (width or x.width) > 0 == x.term.flags & unwanted)

    def condition(self):
        return self.pick(lambda entry: entry.width == 0)

    def apply(self, operation, *args):
        """Arguments are entries, or plain numbers such as a width."""
        term = operation.build(*(x.term if isinstance(x, Entry) else x for x in args))
        top = (1 << max(term.width, 1)) - 1
        waves = []
        for wave in range(self.count):
            values = [x.waves[wave] if isinstance(x, Entry) else x for x in args]
            widths = [x.width for x in args if isinstance(x, Entry)]
            waves.append([int(x) & top for x in operation.meaning(widths, *values)])
        shown = ", ".join(repr(x.term if isinstance(x, Entry) else x) for x in args)
        self.entries.append(Entry(term, waves, f"{operation.name}({shown})", operation, args))
        return self.entries[-1]

    def grow(self, steps):
        """Gives each new entry, those made as operands too."""
        for _ in range(steps):
            operation, known = self.random.choice(self.operations), len(self.entries)
            with suppress(Missing):
                self.apply(operation, *operation.operands(self))
            yield from self.entries[known:]

    def inputs(self, wave):
        return {term: self.value(entry, wave) for term, entry in self.variables.items()}

    def value(self, entry, wave):
        """As the evaluator takes it."""
        words = entry.waves[wave]
        if not entry.width:
            return sum(bit << lane for lane, bit in enumerate(words))
        return np.array(words, np.uint64) if entry.term.flags & node.VARYING else words[0]

    def lanes(self, term, bits):
        read = in_lane if term.width else lambda bits, lane: bits >> lane & 1
        return [read(bits, lane) for lane in range(self.size)]

    def evaluate(self, term):
        waves = (self.inputs(wave) for wave in range(self.count))
        return [self.lanes(term, evaluate(term, inputs, self.size)) for inputs in waves]
