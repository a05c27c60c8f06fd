"""The hazards that are no pair of instructions on one set of registers. Rows name them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from operator import or_

from verifier.legality.hazards.accesses import NAMED, bits_of, operand_bits
from verifier.legality.hazards.code import HazardSite, IssuedCode

# Is given the values of a key of the row, by position.
Procedure = Callable[[IssuedCode, Callable[[str], dict[int, int]]], Iterator[HazardSite]]

_AFTER_LATER_WRITE = 4  # the most VALU instructions between the later write and the read
_BETWEEN_WRITES = 2
_ALLOCATION_BLOCK = 8


def _partial_forwarding(
    code: IssuedCode, values: Callable[[str], dict[int, int]]
) -> Iterator[HazardSite]:
    """`second` has two sources, whose last writes by a `first` lie on both sides of a `via`."""
    if not values("via"):
        return
    for position, registers in sorted(values("second").items()):
        reader = code.instructions[position]
        slots = range(reader.opcode.defs, len(reader.opcode.operands))
        sources = frozenset(operand_bits(reader.instruction, n) & registers for n in slots) - {0}
        if len(sources) > 1 and (site := _split_by_exec(code, values, position, sources)):
            yield site


def _split_by_exec(
    code: IssuedCode, values: Callable[[str], dict[int, int]], reader: int, sources: frozenset[int]
) -> HazardSite | None:
    """Walks back. `room` is how many more VALU instructions may lie before the next write."""
    writes, exec_writes, cures = values("first"), values("via"), values("cured_by")
    run = code.run_of[reader]
    stack = [(run, reader, sources, _AFTER_LATER_WRITE, False, (code.runs[run].block,))]
    seen = set()
    while stack:
        run, end, unwritten, room, crossed, path = stack.pop()
        for at in reversed(range(code.runs[run].start, end)):
            if at in cures:
                break
            written = {source for source in unwritten if source & writes.get(at, 0)}
            if written and crossed:
                return HazardSite(at, reader, path)
            if "VALU" in code.instructions[at].opcode.flags:
                room = _BETWEEN_WRITES if written and unwritten == sources else room - 1
            unwritten -= written
            crossed = crossed or (unwritten != sources and at in exec_writes)
            if room < 0:
                break
        else:
            for to in code.predecessors[run]:
                if (state := (to, code.runs[to].end, unwritten, room, crossed)) not in seen:
                    seen.add(state)
                    longer = (code.runs[to].block, *path) if code.runs[run].opens_block else path
                    stack.append((*state, longer))  # type: ignore[arg-type]
    return None


def _last_register(
    code: IssuedCode, values: Callable[[str], dict[int, int]]
) -> Iterator[HazardSite]:
    """`second` names the last VGPR that the wave may own: the highest, at the end of a block."""
    if not values("second") or any("Call" in x.opcode.flags for x in code.instructions):
        return
    names = {register.name for x in code.function.instructions() for register in x.registers()}
    used = reduce(or_, map(bits_of, names), 0) & NAMED["vgpr"]
    ends = (bits_of(f"$vgpr{n - 1}") for n in range(_ALLOCATION_BLOCK, 257, _ALLOCATION_BLOCK))
    last = next((bits for bits in ends if used >> bits.bit_length() == 0), 0)
    for position, registers in sorted(values("second").items()):
        if registers & last:
            yield HazardSite(None, position, ())


PROCEDURES: Mapping[str, Procedure] = {
    "partial-forwarding": _partial_forwarding,
    "last-register": _last_register,
}
