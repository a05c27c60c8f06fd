"""One vector instruction, lifted and run on a concrete wave or on symbols."""

import re

import numpy as np

from verifier import terms as t
from verifier.isa import opaque, vector
from verifier.isa.lifter import Context, Lifter
from verifier.mir.syntax import parse_instruction
from verifier.program.effect import Mode
from verifier.target.abi import FloatMode
from verifier.target.select import target_for
from verifier.terms.concrete import Vague, lanes_of, vague
from verifier.terms.evaluate import evaluate
from verifier.terms.node import PLACEHOLDER, VARYING
from verifier.terms.rebuild import substitute

OLD = 0xAAAABBBB
NUMBERS = np.arange(100, 164, dtype=np.uint64)
KEEPING = FloatMode()
SHADER = FloatMode(False, True, False, False, False, False)


def lift(text, mcpu="gfx900", llvm=22, mode=KEEPING, mattr=None, dynamic=False):
    """`v3` and `s3` stand for physical registers, and `%3` is a vgpr_32."""
    target = target_for(None, mcpu, mattr, llvm)
    instruction = parse_instruction(spelled(text))
    classes = {reg.name: "vgpr_32" for reg in instruction.registers()}
    lifter = Lifter(instruction, classes, Context(target, mode, dynamic))
    name = instruction.opcode
    (vector.meaning(name, target) or opaque.meaning(name, target))(lifter)
    return lifter.finish(), target.wave_size


def spelled(text):
    def register(match):
        first, last = int(match[2]), int(match[3] or match[2])
        return "$" + "_".join(f"{match[1]}gpr{number}" for number in range(first, last + 1))

    return re.sub(r"\b([vs])(\d+)(?::(\d+))?", register, text)


def run(text, *sources, active=None, cells=None, **settings):
    """The cells written. The sources are v1, v2 and so on; every other register holds OLD."""
    effect, size = lift(text, **settings)
    lanes = lanes_of(size)
    active = lanes.full if active is None else active & lanes.full
    state = {f"$vgpr{number}": x for number, x in enumerate(sources, 1)} | (cells or {})
    state = {cell: x if type(x) is int else x[:size] for cell, x in state.items()}
    values = {}
    for hole, mode, names in effect.reads:
        words = [state.get(x.name, OLD) for x in names]
        if mode in (Mode.ACTIVE, Mode.WHOLE):
            values[hole] = words[0]
        elif mode is Mode.UNDEFINED_LANES:
            values[hole] = Vague(0, 0xFFFFFFFF)
        elif mode is Mode.MASK:
            values[hole.args[0]] = sum(word << 32 * half for half, word in enumerate(words))
        else:
            values[hole.args[0]] = active if mode is Mode.EXEC else lanes.full * bool(active)
    return {write.location.name: evaluate(write.value, values, size) for write in effect.writes}


def v0(text, *sources, **settings):
    """The result in v0, or in v0 and the cell written next, where all lanes agree."""
    cells = [x for cell, x in run(text, *sources, **settings).items() if cell.startswith("$vgpr")]
    assert not any(type(x) is Vague for x in cells)
    return sum(int(np.unique(x).item()) << 32 * index for index, x in enumerate(cells))


def by_lane(text, *sources, **settings):
    bits = vague(run(text, *sources, **settings)["$vgpr0"]).bits
    return [bits] * 64 if type(bits) is int else bits.tolist()


def term(*texts, **settings):
    """What a run of instructions leaves in v0, with all lanes active."""
    state = {}
    for text in texts:
        effect, _ = lift(text, **settings)
        values = {
            hole: state.get(cells[0].name, t.var(cells[0].name, 32, VARYING))
            for hole, mode, cells in effect.reads
            if mode in (Mode.ACTIVE, Mode.WHOLE)
        }
        values |= {hole.args[0]: t.TRUE for hole, mode, _ in effect.reads if mode is Mode.EXEC}
        state |= {
            write.location.name: substitute(write.value, values, PLACEHOLDER)
            for write in effect.writes
        }
    return state["$vgpr0"]
