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
from verifier.isa.exemptions import (
    IGNORES_EXEC,
    READS_OWN_LANE,
    REPLACES_DESTINATION,
    exempt,
)
from verifier.isa.floats import Floats
from verifier.isa.lifter import Lifter, Meaning
from verifier.isa.scalar import whole_quads
from verifier.mir.model import BlockRef, Imm, Operand, Reg, RegMask
from verifier.program.effect import Event, Observed, Returned, Space
from verifier.program.location import MODE
from verifier.target.subtarget import Target
from verifier.target.tables import Opcode
from verifier.terms import Operation, Term

_VARIANT = re.compile(r"_(e32|e64|vgprcd|agpr|mac|twoaddr|threeaddr|t16|fake16)(?=_|$)")
_MATRIX = re.compile(r"V_(MFMA|SMFMAC|WMMA|SWMMAC)_(?!LD_SCALE)\w+")  # they write all lanes
_WHOLE_QUADS = re.compile(r"L?DS_(PARAM|DIRECT)_LOAD")  # RDNA4 12.4
_HALF_RESULT = re.compile(
    r"V_(?!PK_|CVT_|DOT)\w+_B?F16(_PSEUDO)?|V_CVT_F16_[BF][FP]8|V_INTERP_P2(_RTZ)?_F16\w*"
)
_DESTINATION_HIGH = 8  # of src0_modifiers
_CONTROL = frozenset({"Branch", "Terminator", "Call", "Return"})
_EFFECTS = frozenset({"MayLoad", "MayStore", "UnmodeledSideEffects"})
_ORDERING = ("$exec", "$mode")


def meaning(name: str, target: Target) -> Meaning:
    opcode = target.opcode(name)
    if opcode is None or opcode.flags & (_CONTROL | _EFFECTS):
        return _event
    if not (opcode.defs or opcode.implicit_defs):  # so it acts on state that MIR does not show
        return _event
    return partial(function, lanewise=is_lanewise(opcode))


def is_lanewise(opcode: Opcode) -> bool:
    crosses = "Convergent" in opcode.flags or opcode.implicit_defs
    return exempt(READS_OWN_LANE, opcode.name) and not crosses


def function(lifter: Lifter, lanewise: bool) -> None:
    """Each word of each result is a function of one digest of all that is read."""
    opcode = lifter.opcode
    assert opcode is not None
    name, words = _VARIANT.sub("", opcode.name), _inputs(lifter, opcode, lanewise)
    own: list[Term] = []
    if (index := _accumulator(opcode)) is not None:
        summands = _words(lifter, opcode, index, whole=True)
        own.append(t.apply(Operation(f"{name} (accumulator)"), 64, *summands))
    if not lanewise and "SALU" not in opcode.flags:
        lanes = [] if exempt(IGNORES_EXEC, name) else [lifter.active()]
        words = [t.whole_wave(word) for word in (*lanes, *words)]
    elif "INTERP" in name:
        words.append(t.LANE)  # which picks the primitive
    digest = Floats(lifter).uninterpreted(name + _settings(lifter, opcode), 64, *words)
    defs = [lifter.register(index) for index in range(opcode.defs)]
    defs += [_fixed(lifter, reg) for reg in opcode.implicit_defs]
    for position, reg in enumerate(defs):
        span = lifter.span(reg)
        args = (digest, t.LANE, *own) if span.vector and not lanewise else (digest,)
        names = [f"{name} (result {position}, word {n})" for n in range(len(span.locations))]
        if span.vector and span.bits == 32 and not _replaces(opcode, name):
            lifter.write(reg, _over_old_value(lifter, reg, Operation(names[0]), args))
        else:
            values = [t.apply(Operation(each), 32, *args) for each in names]
            observe.write_words(lifter, reg, values, whole=bool(_MATRIX.fullmatch(name)))
    observe.claim_other_flags(lifter)


def _accumulator(opcode: Opcode) -> int | None:
    """The matrix that is added has the layout of the result, so each lane needs only its own."""
    if not _MATRIX.fullmatch(opcode.name) or "BF16F32" in opcode.name:
        return None
    return opcode.index.get("srcTiedDef" if "SWMMAC" in opcode.name else "src2")


def _replaces(opcode: Opcode, name: str) -> bool:
    """Is all that a result of one word keeps of its register among the operands?"""
    return "vdst_in" in opcode.index or exempt(REPLACES_DESTINATION, name)


def _over_old_value(lifter: Lifter, reg: Reg, result: Operation, args: tuple[Term, ...]) -> Term:
    """A result that may leave part of its register as it was.

    From gfx10 on, one of 16 bits keeps the other half (RDNA3 7.4). Before, some clear it.
    """
    location = lifter.span(reg).locations[0]
    old = lifter.undefined(location, vector=True) if reg.virtual else lifter.held(location)
    name = _VARIANT.sub("", lifter.instruction.opcode).removesuffix("_dpp8").removesuffix("_dpp")
    if not _HALF_RESULT.fullmatch(name) or lifter.has("dst_sel"):
        return t.apply(result, 32, *args, old)
    high = lifter.has("op_sel") and bool(lifter.immediate("src0_modifiers", 0) & _DESTINATION_HIGH)
    if lifter.target.generation < 10:
        kept = t.extract(old, 16 * (not high), 16)
        kept = t.apply(Operation(f"the other half of {name}"), 16, kept)
        old = t.concat(kept, kept)
    return t.insert(old, 16 * high, t.extract(t.apply(result, 32, *args), 0, 16))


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
    """Those that are zero are left out, as the short encodings leave them out. True may be -1."""
    names = {index: name for name, index in opcode.index.items()}
    settings = (
        (names.get(index, index), operand.value)
        for index, operand in _uses(lifter, opcode)
        if isinstance(operand, Imm) and operand.value and _is_setting(opcode, index, operand)
    )
    return "".join(f" {name}={x & 1 if name == 'clamp' else x}" for name, x in settings)


def _inputs(lifter: Lifter, opcode: Opcode, lanewise: bool) -> list[Term]:
    words = []
    for index, operand in _uses(lifter, opcode):
        if index != _accumulator(opcode) and not _is_setting(opcode, index, operand):
            words += _words(lifter, opcode, index, whole=not lanewise)
    for tied in (x for x in lifter.instruction.registers() if x.implicit and x.tied is not None):
        words += lifter.words(tied, whole=not lanewise)
    for name in opcode.implicit_uses:
        if name not in _ORDERING:
            words += lifter.words(_fixed(lifter, name), whole=True)
    return words


def _words(lifter: Lifter, opcode: Opcode, index: int, whole: bool) -> list[Term]:
    operand = lifter.operand(index)
    if isinstance(operand, Imm):
        return _constant(lifter, opcode, index, operand.value)
    return lifter.words(operand, whole) if isinstance(operand, Reg) else [lifter.read(operand)]


def _constant(lifter: Lifter, opcode: Opcode, index: int, value: int) -> list[Term]:
    """The words of a register that would mean the same, if that is known."""
    matrix = re.match(r"V_(?:MFMA|WMMA)_(?:SCALE\d*_)?B?[FI](\d\d)_", opcode.name)
    if matrix and index == opcode.index.get("src2") and (matrix[1] != "16" or value == 0):
        element = t.halves(t.const(value, 64)) if matrix[1] == "64" else (t.const(value),)
        return list(element) * (len(lifter.span(lifter.register(0)).locations) // len(element))
    info = opcode.operands[index]
    held = lifter.target.register_class(info.register_class or "")
    # A mix takes a constant as a single or as a half, and MIR holds the half either way.
    if held is not None and held.bits <= 32 and not (value and "_MIX" in opcode.name):
        return [t.const(value, held.bits)]
    return [
        t.apply(
            Operation(f"the constant {value} in an operand of another width"), 32, t.const(value)
        )
    ]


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
        if isinstance(operand, Imm) and (opcode is None or abs(operand.value) >> 32):
            words = [t.const(operand.value, 64)]
        operands += [
            Observed(f"word {index} of operand {position}", word, masked)
            for index, word in enumerate(words)
        ]
    named: list[Reg] = []
    if opcode is None:
        named = [x for x in instruction.registers() if x.implicit and not x.virtual]
        overwritten = [reg for reg in observe.defined(lifter) if not (reg.virtual or reg.dead)]
        operands += [
            Observed(f"word {index} of the old result {position}", word, False)
            for position, reg in enumerate(overwritten)
            if lifter.span(reg).vector
            for index, word in enumerate(lifter.words(Reg(reg.name), whole=True))
        ]
    lifter.event = Event(
        name,
        (*operands, *observe.state(lifter)),
        _results(lifter),
        memory=(Space.GLOBAL, Space.LDS, Space.SCRATCH),
        sees_exec=opcode is None or "$exec" in opcode.implicit_uses,
        may_not_return=opcode is None,
        opaque=True,
        declares=frozenset(f"implicit operand {n} is {x.name}" for n, x in enumerate(named, 1)),
    )


def _results(lifter: Lifter) -> tuple[Returned, ...]:
    if _WHOLE_QUADS.fullmatch(lifter.instruction.opcode):
        value, old = lifter.placeholder(), lifter.read(Reg(*lifter.register(0)[:2]), whole=True)
        lifter.write(0, t.select(whole_quads(lifter.active()), value, old), whole=True)
        return (Returned(value, True, 0),)
    results = observe.results(lifter, observe.defined(lifter), whole=lifter.opcode is None)
    changed = [MODE] * (lifter.opcode is None and observe.defines_mode(lifter.instruction))
    return results + observe.changes(lifter, changed, len(results))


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
