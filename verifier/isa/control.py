"""Branches, and the parts that si-lower-control-flow makes of the SI_IF family.

Those parts act in several places of a block, so `build` asks for them one by one.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa import calls, observe, signals, wholewave
from verifier.isa.inline_asm import Assembly
from verifier.isa.lifter import Lifter, Meaning
from verifier.mir.model import BlockRef, Reg
from verifier.program.location import SCC
from verifier.target.subtarget import Target
from verifier.terms import TRUE, Term

ELSE_LANES = "then"

# Jumps that MIR does not show, and other things after which nothing can be said.
_BEYOND = re.compile(
    r"INLINEASM_BR|SI_ILLEGAL_COPY|SI_CS_CHAIN_TC_\w+"
    r"|S_CBRANCH_\w+|S_SUBVECTOR_LOOP_\w+|S_RFE_\w+|S_CALL_B64|S_ADD_PC_I64|S_SETVSKIP"
    r"|SI_NON_UNIFORM_BRCOND_PSEUDO"
)


def meaning(name: str, target: Target) -> Meaning | None:
    name = name.removesuffix("_pad_s_nop")
    if name in _CONDITIONS:
        return partial(_branch, _CONDITIONS[name])
    if name in _MEANINGS:
        return _MEANINGS[name]
    if _BEYOND.fullmatch(name):
        return _unsupported
    found = calls.meaning(name, target) or wholewave.meaning(name, target)
    return found or signals.meaning(name, target)


def _unsupported(lifter: Lifter) -> None:
    raise Undecided(f"{lifter.instruction.opcode} is not modelled")


def _branch(condition: Callable[[Lifter], Term], lifter: Lifter) -> None:
    for operand in lifter.instruction.operands:
        if isinstance(operand, BlockRef):
            lifter.jump = (condition(lifter), operand.number)
            return
    raise Undecided(f"{lifter.instruction.opcode} does not name a block")


def _vcc_set(lifter: Lifter) -> Term:
    undef = any(x.undef and x.name.startswith("$vcc") for x in lifter.instruction.registers())
    return t.any_lane(lifter.mask(Reg("$vcc", undef=undef), whole=True))


_CONDITIONS: dict[str, Callable[[Lifter], Term]] = {
    "S_BRANCH": lambda lifter: TRUE,
    "S_CBRANCH_SCC1": Lifter.scc,
    "S_CBRANCH_SCC0": lambda lifter: t.negate(lifter.scc()),
    "S_CBRANCH_VCCNZ": _vcc_set,
    "S_CBRANCH_VCCZ": lambda lifter: t.negate(_vcc_set(lifter)),
    "S_CBRANCH_EXECNZ": Lifter.some_active,
    "S_CBRANCH_EXECZ": lambda lifter: t.negate(lifter.some_active()),
    "SI_BR_UNDEF": lambda lifter: t.eq(t.extract(lifter.undefined(SCC, False), 0, 1), 1),
    "SI_WATERFALL_LOOP": Lifter.some_active,
}
skip_if_empty = partial(_branch, _CONDITIONS["S_CBRANCH_EXECZ"])
repeat_if_any = partial(_branch, _CONDITIONS["S_CBRANCH_EXECNZ"])


def _set_exec(lifter: Lifter, lanes: Term) -> None:
    lifter.set_exec(lanes)
    observe.clobber(lifter, SCC)


def enter_if(lifter: Lifter) -> None:
    """SI_IF, saving the lanes that it switches off."""
    taken = t.both(lifter.active(), lifter.mask(1))
    lifter.write_mask(0, t.without(lifter.active(), taken))
    _set_exec(lifter, taken)


def enter_simple_if(lifter: Lifter) -> None:
    """SI_IF whose result only feeds SI_END_CF, and so is all of the old EXEC."""
    lifter.write_mask(0, lifter.active())
    _set_exec(lifter, t.both(lifter.active(), lifter.mask(1)))


def join_arms(lifter: Lifter) -> None:
    """What SI_ELSE does at the top of its block."""
    wholewave.set_hidden_mask(lifter, ELSE_LANES, lifter.active())
    _set_exec(lifter, t.either(lifter.active(), lifter.mask(1, whole=True)))


def enter_else(lifter: Lifter) -> None:
    """What SI_ELSE does where it stands."""
    done = t.both(lifter.active(), wholewave.hidden_mask(lifter, ELSE_LANES))
    lifter.write_mask(0, done)
    _set_exec(lifter, t.without(lifter.active(), done))


def leave_loop(lifter: Lifter) -> None:
    """SI_LOOP, without its jump."""
    _set_exec(lifter, t.without(lifter.active(), lifter.mask(0, whole=True)))


def _if_break(lifter: Lifter, compared: bool = False) -> None:
    leaving = lifter.mask(1, whole=True) if compared else t.both(lifter.active(), lifter.mask(1))
    lifter.write_mask(0, t.either(leaving, lifter.mask(2, whole=True)))
    lifter.steers = True
    observe.clobber(lifter, SCC)


# SI_IF_BREAK on a VALU result of its own block, which LLVM takes to lie within EXEC.
break_on_compare = partial(_if_break, compared=True)


def _end_cf(lifter: Lifter) -> None:
    _set_exec(lifter, t.either(lifter.active(), lifter.mask(0, whole=True)))


_MEANINGS: dict[str, Meaning] = {
    "SI_IF_BREAK": _if_break,
    "SI_END_CF": _end_cf,
    "INLINEASM": Assembly(),
}
