"""Registers chosen at run time: the indexing pseudos, M0-relative moves and the GPR index mode.

Each is a chain of choices over the tuple that the instruction names, so a pseudo and its expansion
give one term. An index outside the tuple reads an undefined value and is assumed not to be written.
"""

from __future__ import annotations

import re

from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa import observe
from verifier.isa.lifter import Lifter, Meaning
from verifier.mir.model import Reg
from verifier.program.effect import Write
from verifier.program.location import M0, SCC, wave
from verifier.target.subtarget import Target
from verifier.terms import Term

# The operands that S_SET_GPR_IDX_ON has made relative: 1 for src0, 8 for the destination.
INDEX_MODE = wave("index-mode")
_SOURCE, _DESTINATION = 1, 8
_IN_RANGE = "an indirect write stays within the register tuple that it names"


def meaning(name: str, target: Target) -> Meaning | None:
    for pattern, found in _MEANINGS.items():
        if re.fullmatch(pattern, name):
            return found
    return None


def numbered_subregister(number: int) -> tuple[int, int] | None:
    """The offset and width of a subregister index that is given by LLVM's number for it."""
    if number in (1, 2):
        return 16 * (2 - number), 16
    if number in (3, 4):
        return 0, 32 * (number - 2)
    first, kind = divmod(number, 10)
    return (32 * first, 32 if kind == 1 else 64) if 1 <= first <= 17 and kind in (1, 4) else None


def _is_byte(lifter: Lifter, vector: bool) -> bool:
    """The GPR index mode takes eight bits of an index, and gfx9 has no other way to index VGPRs."""
    in_mode = re.search("GPR_IDX|_indirect_", lifter.instruction.opcode) is not None
    return in_mode or (vector and lifter.target.generation == 9)


def _chooses(lifter: Lifter, index: Term, start: int, word: int, vector: bool) -> Term:
    """Whether `start + index` is `word`."""
    ends = index, t.const(word - start)
    if _is_byte(lifter, vector):
        return t.eq(*(t.zext(t.extract(x, 0, 8), 32) for x in ends))
    return t.eq(*ends)


def _read(lifter: Lifter, tuple_: Reg, index: Term, start: int, count: int = 1) -> list[Term]:
    vector = lifter.span(tuple_).vector
    words = lifter.words(tuple_, whole=not vector)
    chosen = []
    for part in range(count):
        value = lifter.undefined(wave(f"beyond a tuple:{part}"), vector)
        for at in range(0, len(words) - count + 1, count):
            value = t.select(_chooses(lifter, index, start, at, vector), words[at + part], value)
        chosen.append(value)
    return chosen


def _write(lifter: Lifter, to: Reg, old: Reg, index: Term, start: int, new: list[Term]) -> None:
    vector = lifter.span(to).vector
    words = lifter.words(old, whole=not vector)
    for at, word in enumerate(words):
        part = at % len(new)
        words[at] = t.select(_chooses(lifter, index, start, at - part, vector), new[part], word)
    if vector and lifter.target.generation == 8 and not _is_byte(lifter, vector):
        # It may yet be lowered to the index mode, where so large an index wraps into the tuple.
        near, lost = t.ult(t.add(index, start), 256), wave("beyond a tuple:0")
        words = [t.select(near, word, lifter.undefined(lost, vector)) for word in words]
    lifter.write(to, words)
    lifter.assumptions.append(_IN_RANGE)


def _pseudo_index(lifter: Lifter, operand: int) -> Term:
    if isinstance(reg := lifter.operand(operand), Reg) and reg.name == "$noreg":
        return t.const(0)
    return lifter.read(operand)


def _source_pseudo(lifter: Lifter) -> None:
    lifter.write(
        0, _read(lifter, lifter.register(1), _pseudo_index(lifter, 2), lifter.immediate(3))
    )
    observe.clobber(lifter, M0, SCC)


def _destination_pseudo(lifter: Lifter) -> None:
    to, old, index = lifter.register(0), lifter.register(1), _pseudo_index(lifter, 2)
    _write(lifter, to, old, index, lifter.immediate(3), [lifter.read(4)])
    observe.clobber(lifter, M0, SCC)


def _start(lifter: Lifter, operand: int) -> int:
    place = numbered_subregister(lifter.immediate(operand))
    if place is None:
        raise Undecided(f"{lifter.instruction.opcode} has an unknown subregister index")
    return place[0] // 32


def _new_words(lifter: Lifter, operand: int) -> list[Term]:
    name = lifter.instruction.opcode
    if "_B64" in name:
        return list(t.halves(lifter.literal64(operand, signed=False)))
    return [lifter.read(operand, whole=name.startswith("S_"))]


def _movrel_pseudo(lifter: Lifter) -> None:
    to, old, index = lifter.register(0), lifter.register(1), lifter.held(M0, whole=True)
    _write(lifter, to, old, index, _start(lifter, 3), _new_words(lifter, 2))


def _indexed_read_pseudo(lifter: Lifter) -> None:
    lifter.write(0, _read(lifter, lifter.register(1), lifter.read(2), _start(lifter, 3)))
    observe.clobber(lifter, M0)


def _indexed_write_pseudo(lifter: Lifter) -> None:
    to, old = lifter.register(0), lifter.register(1)
    _write(lifter, to, old, lifter.read(3), _start(lifter, 4), [lifter.read(2)])
    observe.clobber(lifter, M0)


def _tuple_around(lifter: Lifter, operand: int, is_def: bool) -> tuple[Reg, int]:
    """The implicit operand that holds a relative move's base register, and where in it that is."""
    base = lifter.span(lifter.register(operand)).locations[0]
    for reg in lifter.instruction.registers():
        if (
            reg.implicit
            and reg.is_def == is_def
            and base in (locations := lifter.span(reg).locations)
        ):
            return reg, locations.index(base)
    raise Undecided(f"{lifter.instruction.opcode} does not name the registers that it may reach")


def _relative_read(lifter: Lifter, index: Term | None = None) -> None:
    tuple_, start = _tuple_around(lifter, 1, is_def=False)
    count = 2 if "_B64" in lifter.instruction.opcode else 1
    lifter.write(0, _read(lifter, tuple_, index or lifter.held(M0, whole=True), start, count))


def _relative_write(lifter: Lifter, index: Term | None = None) -> None:
    to, start = _tuple_around(lifter, 0, is_def=True)
    index = index or lifter.held(M0, whole=True)
    _write(lifter, to, Reg(to.name, to.sub), index, start, _new_words(lifter, 1))


def _mode_index(lifter: Lifter, bit: int) -> Term:
    enabled = t.ne(t.and_(lifter.held(INDEX_MODE, whole=True), bit), 0)
    return t.select(enabled, lifter.held(M0, whole=True), t.const(0))


def _set_index(lifter: Lifter) -> None:
    """M0 takes the index in bits 0 to 7 and the mode in bits 12 to 15."""
    m0 = t.insert(lifter.held(M0, whole=True), 0, lifter.read(0, 8, whole=True))
    if lifter.instruction.opcode == "S_SET_GPR_IDX_ON":
        mode = lifter.immediate(1)
        if mode & ~(_SOURCE | _DESTINATION) or mode == _SOURCE | _DESTINATION:
            raise Undecided("the GPR index mode is set for more than one operand of a move")
        m0 = t.insert(m0, 12, t.const(mode, 4))
        lifter.writes.append(Write(INDEX_MODE, t.const(mode), False))
    lifter.write(Reg(M0.register), m0)


def _indexed_move(lifter: Lifter) -> None:
    """A move under the other operand's mode would reach registers that it does not name."""
    reads = lifter.instruction.opcode.endswith("read")
    own, other = (_SOURCE, _DESTINATION) if reads else (_DESTINATION, _SOURCE)
    (_relative_read if reads else _relative_write)(lifter, _mode_index(lifter, own))
    stray = t.ne(t.and_(lifter.held(INDEX_MODE, whole=True), other), 0)
    lost = lifter.undefined(wave("beyond a tuple:0"), True)
    lifter.writes[:] = [w._replace(value=t.select(stray, lost, w.value)) for w in lifter.writes]


def _index_off(lifter: Lifter) -> None:
    lifter.writes.append(Write(INDEX_MODE, t.const(0), False))


def _unsupported(lifter: Lifter) -> None:
    raise Undecided(f"{lifter.instruction.opcode} reaches registers that it does not name")


_MEANINGS: dict[str, Meaning] = {
    r"SI_INDIRECT_SRC_V\d+": _source_pseudo,
    r"SI_INDIRECT_DST_V\d+": _destination_pseudo,
    r"[SV]_INDIRECT_REG_WRITE_MOVREL_B(32|64)_V\d+": _movrel_pseudo,
    r"V_INDIRECT_REG_READ_GPR_IDX_B32_V\d+": _indexed_read_pseudo,
    r"V_INDIRECT_REG_WRITE_GPR_IDX_B32_V\d+": _indexed_write_pseudo,
    r"S_MOVRELS_B(32|64)|V_MOVRELS_B32_e(32|64)": _relative_read,
    r"S_MOVRELD_B(32|64)|V_MOVRELD_B32_e(32|64)": _relative_write,
    r"V_MOV_B32_indirect_(read|write)": _indexed_move,
    r"S_SET_GPR_IDX_(ON|IDX)": _set_index,
    r"S_SET_GPR_IDX_OFF": _index_off,
    r"[SV]_MOVREL\w+|V_SWAPREL\w+|S_SET_GPR_IDX_MODE": _unsupported,
}
