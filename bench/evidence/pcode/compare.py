"""Our lifted effects against the pseudocode, on the same samples."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random

import numpy as np

from bench.evidence.opcodes import is_exact
from bench.evidence.pcode import names
from bench.evidence.pcode.errata import excused
from bench.evidence.pcode.expected import Expected, expectations
from bench.evidence.pcode.operands import Sample
from bench.evidence.pcode.syntax import Unsupported
from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa.effects import lift
from verifier.isa.lifter import Context
from verifier.mir.printer import format_instruction
from verifier.program.effect import Effect, Mode
from verifier.target.abi import FloatMode
from verifier.terms import node, ops
from verifier.terms.concrete import Vague, Value, in_lane, vague
from verifier.terms.evaluate import evaluate
from verifier.terms.node import TermContext
from verifier.terms.rebuild import substitute

# Their pseudocode needs the PC, M0, a table in prose, or a function that the manual lacks.
_BEYOND = re.compile("PC_B64|MOVREL|GPR_IDX|SWAPREL|CVT_OFF_|M(IN|AX)IMUM3")


@dataclass
class Outcome:
    """What the samples of one opcode showed."""

    opcode: str
    compared: int = 0  # runs of the pseudocode whose result we also give
    excused: int = 0  # those that fall under an erratum
    skipped: str | None = None
    mismatches: list[str] = field(default_factory=list)


def check_opcode(
    manual: str, opcode: str, name: str, seed: int, rounds: int, lanes: int
) -> Outcome:
    """Each round draws new controls, and compares so many lanes, or scalar inputs."""
    outcome = Outcome(opcode)
    random = Random(f"{seed} {opcode}")
    try:
        for _ in range(rounds):
            _round(manual, name, random, lanes, outcome)
    except (Unsupported, Undecided) as cause:
        outcome.skipped = str(cause)
    if not outcome.compared:
        outcome.skipped = outcome.skipped or "uninterpreted"
    return outcome


def _round(manual: str, name: str, random: Random, lanes: int, outcome: Outcome) -> None:
    wide = ("EXEC" in name and name.endswith("64")) or "PERMLANE64" in name
    target = names.target_of(manual, 64 if wide else random.choice((32, 64)))
    TermContext(target.wave_size).activate()
    sample = Sample(target.opcode(outcome.opcode), target, random)
    mode = FloatMode(ieee=random.random() < 0.7)
    effect = lift(sample.instruction, {}, Context(target, mode))
    if effect.event or effect.jump or not effect.writes:
        raise Undecided("not a plain operation")
    scalar = "SALU" in sample.opcode.flags
    for _ in range(lanes if scalar else 1):
        sample.fill()
        constants = _make_constant(sample)
        some = sorted(random.sample(range(sample.size), min(lanes, sample.size)))
        wanted = expectations(sample, names.library(manual), name, mode.ieee, some)
        ours = _run(effect, sample, constants)
        for expected in wanted:
            _compare(name, sample, expected, ours, outcome)


def _make_constant(sample: Sample) -> set[str]:
    """Now and then a source is known when the term is built, which takes the rules that fold it."""
    random = sample.random
    cells = set()
    if random.random() < 0.4:
        for place in sample.places.values():
            if random.random() < 0.5:
                cells.update(place.cells)
    for cell in cells:
        sample.cells[cell] = sample.cells[cell][:1] * sample.size
    return cells


def _run(effect: Effect, sample: Sample, constants: set[str]) -> dict[str, Vague]:
    """The cells that the instruction writes."""

    def old(cell: str) -> Value:
        if cell not in sample.cells:
            raise Undecided(f"it reads {cell}")
        words = sample.cells[cell]
        return words[0] if len(set(words)) == 1 else np.array(words, np.uint64)

    full = (1 << sample.size) - 1
    values, known = {}, {}
    for hole, mode, locations in effect.reads:
        cells = [location.name for location in locations]
        if mode in (Mode.ACTIVE, Mode.WHOLE):
            values[hole] = old(cells[0])
            if cells[0] in constants:
                known[hole] = t.const(values[hole])
        elif mode is Mode.MASK:
            values[hole.args[0]] = sum(old(cell) << 32 * half for half, cell in enumerate(cells))
        elif mode in (Mode.EXEC, Mode.SOME):
            values[hole.args[0]] = sample.exec if mode is Mode.EXEC else full * bool(sample.exec)
        else:
            raise Undecided("it reads an undefined value")
    lanes, state = np.array([sample.exec >> x & 1 for x in range(sample.size)], bool), {}
    for location, term, masked in effect.writes:
        cell = location.name
        if any(x.op is ops.VAR and x not in values for x in node.reachable([term])):
            raise Undecided("it reads the state of the machine")
        term = substitute(term, known, node.PLACEHOLDER) if known else term
        new = vague(evaluate(term, values, sample.size))
        if masked:
            parts = zip(new[:3], (old(cell), 0, 0), strict=True)
            new = Vague(*(np.where(lanes, np.uint64(a), np.uint64(b)) for a, b in parts))
        state[cell] = new
    return state


def _compare(
    name: str, sample: Sample, expected: Expected, ours: dict[str, Vague], outcome: Outcome
) -> None:
    seen, wrong = False, None
    for cell, lane, bits, mask in expected.words:
        value = ours.get(cell, Vague(sample.cells[cell][lane], 0))
        got, undefined, opaque = (in_lane(part, lane) for part in value[:3])
        open_bits = opaque | (undefined if expected.machine.gave_nan else 0)
        if ((got ^ bits) | undefined) & mask & ~open_bits:
            wrong = f"{cell} is {got & mask:#x}, not {bits:#x}; undefined {undefined:#x}"
        active = expected.lane is None or sample.exec >> expected.lane & 1
        seen |= bool(active and cell in ours and mask & ~opaque)
    if wrong and excused(name, expected):
        outcome.excused += 1
    elif wrong:
        shown = (x for x in ("S0", "S1", "S2", "D0", "SCC") if x in expected.given)
        given = " ".join(f"{x}={expected.given[x].bits:#x}" for x in shown)
        text = format_instruction(sample.instruction)
        outcome.mismatches.append(f"{text} with {given} in lane {expected.lane}: {wrong}")
    outcome.compared += seen


def covered(manual: str) -> Iterator[tuple[str, str]]:
    """Each exact opcode that can be compared, with its name in the manual."""
    target = names.target_of(manual)
    for opcode, name in names.described(manual):
        if is_exact(opcode, target) and not _BEYOND.search(name):
            yield opcode, name


def check_manual(manual: str, seed: int, rounds: int, lanes: int) -> Iterator[Outcome]:
    for opcode, name in covered(manual):
        yield check_opcode(manual, opcode, name, seed, rounds, lanes)
