"""Calls, returns and the end of the program."""

from __future__ import annotations

from dataclasses import dataclass

from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa import observe
from verifier.isa.lifter import Lifter, Meaning
from verifier.mir.model import Reg, RegMask
from verifier.program.effect import Event, Observed, Space
from verifier.program.location import MODE, SCC, physical
from verifier.target import abi, registers
from verifier.target.subtarget import Target

END = "end of the program"
ALL_MEMORY = (Space.GLOBAL, Space.LDS, Space.SCRATCH)
RETURN_ADDRESS = Reg("$sgpr30_sgpr31")

# Each with the operand that holds the callee's address.
CALLS = {"SI_CALL_ISEL": 0, "SI_CALL": 1, "S_SWAPPC_B64": 1}
TAIL_CALLS = frozenset({"SI_TCRETURN", "SI_TCRETURN_GFX", "SI_TCRETURN_CHAIN"})
RETURNS = frozenset({"SI_RETURN", "S_SETPC_B64_return", "S_SETPC_B64"})
LINKED = frozenset({*CALLS, *TAIL_CALLS, *RETURNS})

_VOLATILE = frozenset({"$m0", "$vcc_lo", "$vcc_hi"})
# A call keeps these whatever its mask lists.
_KEPT = frozenset({abi.STACK_POINTER, abi.FRAME_POINTER, "$exec_lo", "$exec_hi"})
_UNKNOWN_MASK = (
    "a call whose register mask the log cuts short keeps every register that is used after it"
)


def meaning(name: str, target: Target) -> Meaning | None:
    return Linkage() if name in LINKED else _MEANINGS.get(name)


@dataclass(frozen=True, slots=True)
class Linkage:
    """The meaning of calls and returns at one stage of the pipeline."""

    by_position: bool = False  # their operands are virtual, as only in tests
    return_address: bool = False  # SI_RETURN is about to become a jump to it
    stack_pointer: bool = False  # the frame is laid out, so a callee's begins where this says
    mode: bool = False  # the function writes MODE, which callee and caller rely on
    units: frozenset[str] = _VOLATILE  # of the physical registers that the function names
    # A waterfall loop is new, and may split a call into one for each callee. That is not modelled.
    may_split: bool = False

    def __call__(self, lifter: Lifter) -> None:
        name = lifter.instruction.opcode
        if name in CALLS:
            self._call(lifter)
            return
        operands = self._arguments(lifter)
        if name in TAIL_CALLS:
            operands += _address(lifter, "the callee", lifter.register(0))
        elif name != "SI_RETURN":
            # LLVM marks the operand `undef` only to keep it out of liveness.
            operands += _address(
                lifter, "the return address", lifter.register(0)._replace(undef=False)
            )
        elif self.return_address:
            operands += _address(lifter, "the return address", RETURN_ADDRESS)
        lifter.event = Event(
            "tail call" if name in TAIL_CALLS else "return",
            tuple(operands),
            memory=ALL_MEMORY,
            sees_exec=True,
            ends=True,
            returns=True,
        )

    def _arguments(self, lifter: Lifter) -> list[Observed]:
        uses = observe.implicit_uses(lifter)
        if self.by_position or any(reg.virtual for reg in uses):
            operands = observe.by_position(lifter, uses)
        else:
            named = [reg for reg in uses if reg.name not in (abi.STACK_POINTER, "$sp_reg")]
            operands = observe.by_unit(lifter, named)
        if self.mode:
            operands.append(Observed("MODE", lifter.held(MODE, whole=True), False))
        return operands

    def _call(self, lifter: Lifter) -> None:
        callee = lifter.register(CALLS[lifter.instruction.opcode])
        operands = _address(lifter, "the callee", callee) + self._arguments(lifter)
        if self.stack_pointer:
            pointer = lifter.held(physical(abi.STACK_POINTER), whole=True)
            operands.append(Observed("the stack pointer", pointer, False))
        defs = observe.defined(lifter)
        self._clobber(lifter)
        # The link register gets an address in the code, which no two versions share.
        observe.clobber(
            lifter, *(c for x in defs if not x.implicit for c in lifter.span(x).locations)
        )
        given = [reg for reg in defs if reg.implicit and reg.name not in ("$scc", *_KEPT, "$exec")]
        results = observe.results(lifter, given)
        lifter.event = Event(
            "call",
            tuple(operands),
            results,
            memory=ALL_MEMORY,
            sees_exec=True,
            may_not_return=True,
            opaque=self.may_split,
        )

    def _clobber(self, lifter: Lifter) -> None:
        observe.clobber(lifter, SCC)
        masks = [x for x in lifter.instruction.operands if isinstance(x, RegMask)]
        if not masks:  # as in tests that list a call's effects one by one
            return
        kept = lifter.target.preserved(masks[0])
        if kept is None and masks[0].name is not None:
            raise Undecided(f"the register mask {masks[0].name} is unknown")
        if kept is None:
            lifter.assumptions.append(_UNKNOWN_MASK)
            return
        reserved = _KEPT.union(registers.units(lifter.scratch))
        for unit in sorted((self.units | _VOLATILE) - kept - reserved):
            if unit in _VOLATILE or (registers.family(unit) and not unit.startswith("$ttmp")):
                lifter.clobbers.append((physical(unit), registers.bank(unit) != "sgpr"))


def _address(lifter: Lifter, what: str, reg: Reg) -> list[Observed]:
    if reg.undef:
        return []
    low, high = t.halves(lifter.read(reg, 64, whole=True))
    return [Observed(what, low, False), Observed(f"the high word of {what}", high, False)]


def end_program(lifter: Lifter, when: t.Term = t.TRUE) -> None:
    lifter.event = Event(END, memory=(Space.GLOBAL, Space.LDS), when=when, ends=True)


def _end_with_operands(kind: str) -> Meaning:
    def end(lifter: Lifter) -> None:
        explicit = [x for x in lifter.instruction.registers() if not (x.implicit or x.is_def)]
        operands = observe.by_position(lifter, explicit + observe.implicit_uses(lifter))
        lifter.event = Event(kind, tuple(operands), memory=(Space.GLOBAL, Space.LDS), ends=True)

    return end


def unreachable(lifter: Lifter) -> None:
    """The end of a block that leads nowhere."""
    lifter.event = Event(
        "unreachable", memory=(Space.GLOBAL, Space.LDS), ends=True, unreachable=True
    )


def _adjust_stack(lifter: Lifter) -> None:
    """The space for a call's arguments is part of the frame, so nothing moves."""
    observe.clobber(lifter, SCC)


_MEANINGS: dict[str, Meaning] = {
    "S_ENDPGM": _end_with_operands(END),
    "S_ENDPGM_SAVED": _end_with_operands("S_ENDPGM_SAVED"),
    "S_ENDPGM_ORDERED_PS_DONE": _end_with_operands("S_ENDPGM_ORDERED_PS_DONE"),
    "SI_RETURN_TO_EPILOG": _end_with_operands("return to the epilog"),
    "ENDPGM_TRAP": lambda lifter: end_program(lifter, lifter.some_active()),
    "ADJCALLSTACKUP": _adjust_stack,
    "ADJCALLSTACKDOWN": _adjust_stack,
}
