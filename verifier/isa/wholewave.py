"""Pseudos that set EXEC for their own ends: whole-wave and whole-quad modes, kills, shader starts.

Until si-wqm has run, the lanes that no kill has ended are kept in a hidden mask, as that pass keeps
them in a register. Each meaning here is what it lowers the pseudo to.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa import calls, observe, pseudo
from verifier.isa.floats import Floats
from verifier.isa.lifter import Lifter, Meaning
from verifier.isa.scalar import whole_quads
from verifier.mir.model import Imm, Reg
from verifier.program.effect import Write
from verifier.program.location import SCC, Location, wave
from verifier.target.subtarget import Target
from verifier.terms import FALSE, TRUE, Term

LIVE = "live"
MARKERS = frozenset({"WQM", "SOFT_WQM", "STRICT_WQM", "STRICT_WWM"})
KILLS = frozenset(
    {"SI_DEMOTE_I1"}
    | {f"SI_KILL_{x}_{y}" for x in ("I1", "F32_COND_IMM") for y in ("PSEUDO", "TERMINATOR")}
)
QUERIES = frozenset({"SI_PS_LIVE", "SI_LIVE_MASK"})
STARTS = frozenset({"SI_INIT_EXEC", "SI_INIT_EXEC_FROM_INPUT", "SI_INIT_WHOLE_WAVE"})

# For each ISD condition code under which a lane lives on, the compare of the constant with the
# value under which it dies.
_DIES_IF = {1: "NEQ", 2: "NLT", 3: "NLE", 4: "NGT", 5: "NGE", 6: "NLG", 7: "U", 8: "O"}
_DIES_IF |= {9: "LG", 10: "GE", 11: "GT", 12: "LE", 13: "LT", 14: "EQ"}
_DIES_IF |= {16 + code: _DIES_IF[code] for code in range(1, 7)}


def meaning(name: str, target: Target) -> Meaning | None:
    if name in MARKERS:
        return pseudo.copy
    if name in KILLS:
        return kill
    return _live_lanes if name in QUERIES else _MEANINGS.get(name)


def _locations(lifter: Lifter, name: str) -> list[Location]:
    return [wave(name, half) for half in range(lifter.wave_size // 32)]


def hidden_mask(lifter: Lifter, name: str) -> Term:
    return t.mask_bit(*(lifter.held(location, whole=True) for location in _locations(lifter, name)))


def set_hidden_mask(lifter: Lifter, name: str, lanes: Term) -> None:
    for half, location in enumerate(_locations(lifter, name)):
        lifter.writes.append(Write(location, t.ballot(lanes, half), False))


def _live_lanes(lifter: Lifter) -> None:
    lifter.write_mask(0, hidden_mask(lifter, LIVE))


def _dying(lifter: Lifter) -> Term:
    """The active lanes that a kill or demote ends."""
    if "F32" in lifter.instruction.opcode:
        condition = _DIES_IF.get(lifter.immediate(2))
        if condition is None:
            raise Undecided(f"{lifter.instruction.opcode} has an unknown condition code")
        dies = Floats(lifter).compare(condition, lifter.read(1), lifter.read(0))
    elif isinstance(given := lifter.operand(0), Imm):
        dies = TRUE if bool(given.value) == bool(lifter.immediate(1)) else FALSE
    else:
        dies = lifter.mask(0) if lifter.immediate(1) else t.negate(lifter.mask(0))
    return t.both(lifter.active(), dies)


def kill(lifter: Lifter, in_quads: bool = False) -> None:
    """In whole-quad mode a demoted lane stays on as a helper while its quad has a live one."""
    dying = _dying(lifter)
    observe.clobber_implicit(lifter)
    if dying is FALSE:
        return
    live = t.without(hidden_mask(lifter, LIVE), dying)
    set_hidden_mask(lifter, LIVE, live)
    calls.end_program(lifter, t.negate(t.any_lane(live)))
    name = lifter.instruction.opcode
    if name == "SI_DEMOTE_I1" and in_quads:
        lifter.set_exec(t.both(lifter.active(), whole_quads(live)))
    elif in_quads or "F32" in name or isinstance(lifter.operand(0), Imm):
        lifter.set_exec(t.without(lifter.active(), dying))
    else:
        lifter.set_exec(t.both(lifter.active(), live))


kill_in_quads = partial(kill, in_quads=True)


def _terminate_early(lifter: Lifter) -> None:
    calls.end_program(lifter, t.negate(lifter.scc()))


def _enter(lifter: Lifter, quads: bool) -> None:
    lifter.write_mask(0, lifter.active())
    lifter.set_exec(whole_quads(lifter.active()) if quads else TRUE)
    observe.clobber(lifter, SCC)


def _exit(lifter: Lifter) -> None:
    lifter.write(0, lifter.words(1, whole=True))


def _start_whole_wave_function(lifter: Lifter) -> None:
    lifter.write_mask(0, lifter.active())
    lifter.set_exec(TRUE)


@dataclass(frozen=True, slots=True)
class ExecFrom:
    """Set EXEC to an operand."""

    operand: int

    def __call__(self, lifter: Lifter) -> None:
        given = lifter.operand(self.operand)
        if isinstance(given, Imm):
            exec_ = Reg("$exec" if lifter.wave_size == 64 else "$exec_lo")
            lifter.write(exec_, t.const(given.value, lifter.wave_size))
        else:
            lifter.set_exec(lifter.mask(given, whole=True))


def _start_from_input(lifter: Lifter) -> None:
    """The lowest lanes, as many as seven bits of an input say."""
    size = lifter.wave_size
    count = t.extract(t.lshr(lifter.read(0, whole=True), lifter.immediate(1) & 31), 0, 7)
    some = t.sub(t.shl(t.const(1, size), t.extract(count, 0, size.bit_length() - 1)), 1)
    parts = [t.extract(some, low, 32) for low in range(0, size, 32)]
    words = [t.select(t.eq(count, size), t.const(-1), part) for part in parts]
    lifter.write(Reg("$exec" if size == 64 else "$exec_lo"), words)
    observe.clobber(lifter, SCC)


def set_inactive(lifter: Lifter) -> None:
    """Up to LLVM 19 it writes all lanes by EXEC; from 20 on it is a select by a saved EXEC."""
    if not lifter.has("src2"):
        bits = lifter.span(lifter.register(0)).bits
        given, other = lifter.read(1, bits), lifter.read(2, bits, whole=True)
        halves = [(t.extract(given, n, 32), t.extract(other, n, 32)) for n in range(0, bits, 32)]
        lifter.write(0, [t.ite(lifter.active(), a, b) for a, b in halves], whole=True)
        observe.clobber(lifter, SCC)
        return
    # si-wqm fills in the mask and leaves it marked `undef`.
    select_by(lifter, lifter.mask(lifter.register("src2")._replace(undef=False)))


def select_by(lifter: Lifter, was_active: Term) -> None:
    """V_SET_INACTIVE_B32 of LLVM 20 and later, given the lanes that were active."""
    lifter.write(0, t.select(was_active, _modified(lifter, "src0"), _modified(lifter, "src1")))


def _modified(lifter: Lifter, name: str) -> Term:
    value, modifiers = lifter.read(name), lifter.immediate(f"{name}_modifiers")
    if modifiers & 2:
        value = t.and_(value, 0x7FFFFFFF)
    return t.xor(value, 0x80000000) if modifiers & 1 else value


_MEANINGS: dict[str, Meaning] = {
    "ENTER_STRICT_WWM": partial(_enter, quads=False),
    "ENTER_STRICT_WQM": partial(_enter, quads=True),
    "EXIT_STRICT_WWM": _exit,
    "EXIT_STRICT_WQM": _exit,
    "ENTER_PSEUDO_WM": pseudo.nothing,
    "EXIT_PSEUDO_WM": pseudo.nothing,
    "V_SET_INACTIVE_B32": set_inactive,
    "V_SET_INACTIVE_B64": set_inactive,
    "SI_EARLY_TERMINATE_SCC0": _terminate_early,
    "SI_INIT_EXEC": ExecFrom(0),
    "SI_INIT_EXEC_FROM_INPUT": _start_from_input,
    "SI_INIT_WHOLE_WAVE": partial(_enter, quads=False),
    "SI_WHOLE_WAVE_FUNC_SETUP": _start_whole_wave_function,
    "SI_INIT_M0": lambda lifter: lifter.write(Reg("$m0"), lifter.read(0, whole=True)),
}
