"""Opcodes without semantics: uninterpreted functions, or events if they may do more than compute.

That is enough to prove a rewrite around such an instruction. A difference that depends on what it
really computes refutes nothing.
"""

from __future__ import annotations

import re
from functools import partial

from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa import observe
from verifier.isa.floats import Floats
from verifier.isa.lifter import Lifter, Meaning
from verifier.mir.model import BlockRef, Imm, Operand, Reg, RegMask
from verifier.program.effect import Event, Observed, Space
from verifier.program.location import SCC
from verifier.target.subtarget import Target
from verifier.target.tables import Opcode
from verifier.terms import Operation, Term

_VARIANT = re.compile(r"_(e32|e64|vgprcd|agpr|mac|twoaddr|threeaddr|t16|fake16)(?=_|$)")
_LANEWISE = re.compile(
    r"V_(CVT|DOT\d|PK|M?QSAD|SAT_PK|PERM_PK|ADD|MAX|MIN|FMA|RCP|RSQ|SQRT|EXP|LOG|SIN|COS|TANH)\w+"
    r"|V_INTERP_(MOV|P1|P1LL|P1LV|P2)_F\d\d(_16bank|_opsel|_gfx9)?|FPTRUNC_ROUND_\w+"
)
# These take their scales from other lanes.
_ACROSS_LANES = re.compile(r"V_CVT_SCALE_PK\w+|\w+_dpp\w*")
_CONTROL = frozenset({"Branch", "Terminator", "Call", "Return"})
_EFFECTS = frozenset({"MayLoad", "MayStore", "UnmodeledSideEffects"})
_ORDERING = ("$exec", "$mode")


def meaning(name: str, target: Target) -> Meaning:
    opcode = target.opcode(name)
    if opcode is None or opcode.flags & (_CONTROL | _EFFECTS):
        return _event
    return partial(function, lanewise=is_lanewise(opcode))


def is_lanewise(opcode: Opcode) -> bool:
    known = _LANEWISE.fullmatch(opcode.name) and not _ACROSS_LANES.fullmatch(opcode.name)
    return bool(known) and "Convergent" not in opcode.flags and not opcode.implicit_defs


def function(lifter: Lifter, lanewise: bool) -> None:
    """Each word of each result is a function of one digest of all that is read."""
    opcode = lifter.opcode
    assert opcode is not None
    name, words = _VARIANT.sub("", opcode.name), _inputs(lifter, opcode, lanewise)
    if not lanewise and "SALU" not in opcode.flags:
        words = [t.whole_wave(word) for word in (lifter.active(), *words)]
    elif "INTERP" in name:
        words.append(t.LANE)  # which picks the primitive
    digest = Floats(lifter).uninterpreted(name + _settings(lifter, opcode), 64, *words)
    defs = [lifter.register(index) for index in range(opcode.defs)]
    defs += [_fixed(lifter, reg) for reg in opcode.implicit_defs]
    for position, reg in enumerate(defs):
        span = lifter.span(reg)
        args = (digest, t.LANE) if span.vector and not lanewise else (digest,)
        values = [
            t.apply(Operation(f"{name} (result {position}, word {index})"), 32, *args)
            for index in range(len(span.locations))
        ]
        if reg.name == SCC.register:
            lifter.set_scc(t.eq(t.extract(values[0], 0, 1), 1))
        else:
            lifter.write(reg, t.extract(values[0], 0, 16) if span.bits == 16 else values)


def _fixed(lifter: Lifter, name: str) -> Reg:
    return observe.for_this_wave(lifter, Reg(name, implicit=True))


def _uses(lifter: Lifter, opcode: Opcode) -> list[tuple[int, Operand]]:
    """The explicit ones, but for the counts that an instruction waits for."""
    explicit = enumerate(lifter.instruction.operands)
    waits = [index for name, index in opcode.index.items() if name.startswith("wait")]
    return [
        (index, operand)
        for index, operand in explicit
        if index >= opcode.defs and index not in waits and not _is_implicit(operand)
    ]


def _is_implicit(operand: Operand) -> bool:
    return isinstance(operand, Reg) and operand.implicit


def _is_setting(opcode: Opcode, index: int, operand: Operand) -> bool:
    """An immediate that no register could stand for."""
    if not isinstance(operand, Imm) or index >= len(opcode.operands):
        return isinstance(operand, Imm)
    info = opcode.operands[index]
    return info.register_class is None and not info.type.startswith("REG")


def _settings(lifter: Lifter, opcode: Opcode) -> str:
    """Those that are zero are left out, as the short encodings leave them out."""
    names = {index: name for name, index in opcode.index.items()}
    return "".join(
        f" {names.get(index, index)}={operand.value}"
        for index, operand in _uses(lifter, opcode)
        if isinstance(operand, Imm) and operand.value and _is_setting(opcode, index, operand)
    )


def _inputs(lifter: Lifter, opcode: Opcode, lanewise: bool) -> list[Term]:
    operands = [pair for pair in _uses(lifter, opcode) if not _is_setting(opcode, *pair)]
    words = []
    for index, operand in operands:
        if isinstance(operand, Reg):
            words += lifter.words(operand, whole=not lanewise)
        elif isinstance(operand, Imm):
            words += _constant(lifter, opcode, index, operand.value)
        else:
            words.append(lifter.read(operand))
    for name in opcode.implicit_uses:
        if name not in _ORDERING:
            words += lifter.words(_fixed(lifter, name), whole=True)
    return words


def _constant(lifter: Lifter, opcode: Opcode, index: int, value: int) -> list[Term]:
    """The words of a register that would mean the same, if that is known."""
    matrix = re.match(r"V_(?:MFMA|WMMA)_(?:SCALE\d*_)?B?[FI](\d\d)_", opcode.name)
    if matrix and index == opcode.index.get("src2") and (matrix[1] != "16" or value == 0):
        element = t.halves(t.const(value, 64)) if matrix[1] == "64" else (t.const(value),)
        return list(element) * (len(lifter.span(lifter.register(0)).locations) // len(element))
    info = opcode.operands[index]
    held = lifter.target.register_class(info.register_class or "")
    if held is not None and held.bits <= 32:
        return [t.const(value, held.bits)]
    return [t.apply(Operation(f"the constant {value} in a wide operand"), 32, t.const(value))]


def _event(lifter: Lifter) -> None:
    instruction, opcode = lifter.instruction, lifter.opcode
    jumps = any(isinstance(operand, BlockRef | RegMask) for operand in instruction.operands)
    if jumps or (opcode is not None and opcode.flags & _CONTROL):
        raise Undecided(f"{instruction.opcode} changes control flow and has no semantics")
    name = _VARIANT.sub("", instruction.opcode)
    operands = []
    for position, operand in enumerate(_read_operands(lifter), 1):
        words, masked = observe.values(lifter, operand)
        if masked and (opcode is None or "Convergent" in opcode.flags):
            words, masked = lifter.words(operand, whole=True), False
        if isinstance(operand, Imm):
            words = [t.const(operand.value, 64)] if abs(operand.value) >> 32 else words
        operands += [
            Observed(f"word {index} of operand {position}", word, masked)
            for index, word in enumerate(words)
        ]
    lifter.event = Event(
        name,
        tuple(operands),
        observe.results(lifter, observe.defined(lifter)),
        memory=(Space.GLOBAL, Space.LDS, Space.SCRATCH),
        sees_exec=opcode is None or "$exec" in opcode.implicit_uses,
        may_not_return=opcode is None,
        opaque=True,
    )


def _read_operands(lifter: Lifter) -> list[Operand]:
    """Where the tables say which implicit ones count, those that allocation adds do not."""
    opcode = lifter.opcode
    if opcode is None:
        explicit = [
            operand
            for operand in lifter.instruction.operands
            if not (isinstance(operand, Reg) and (operand.is_def or operand.implicit))
        ]
        implicit = observe.implicit_uses(lifter)
    else:
        explicit = [operand for _, operand in _uses(lifter, opcode)]
        implicit = [_fixed(lifter, name) for name in opcode.implicit_uses]
    return explicit + [reg for reg in implicit if not reg.name.startswith(_ORDERING)]
