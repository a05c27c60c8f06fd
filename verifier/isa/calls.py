"""Calls, returns and the end of the program."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from itertools import count

from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa import observe
from verifier.isa.lifter import Lifter, Meaning
from verifier.mir.model import Imm, Instruction, Reg, RegMask, Symbol
from verifier.program.effect import Event, Observed, Returned, Space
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
EPILOG = "SI_RETURN_TO_EPILOG"
LINKED = frozenset({*CALLS, *TAIL_CALLS, *RETURNS, EPILOG})

_VOLATILE = frozenset({"$m0", "$vcc_lo", "$vcc_hi"})
# A call keeps these whatever its mask lists.
_KEPT = frozenset({abi.STACK_POINTER, abi.FRAME_POINTER, "$exec_lo", "$exec_hi"})
_NO_RESULTS = ("$scc", "$mode", "$exec", "$noreg", "$asynccnt", "$tensorcnt", *_KEPT)
_MODE_RESULT = 2048  # a number that no register has
_BANKS = {"sgpr": 106, "vgpr": 1024, "agpr": 256}
_UNKNOWN_MASK = (
    "a call whose register mask the log cuts short keeps every register that is used after it"
)


def meaning(name: str, target: Target) -> Meaning | None:
    return Linkage() if name in LINKED else _MEANINGS.get(name)


def passed(instruction: Instruction) -> list[Reg]:
    """The registers that are handed over or back. Only the epilog's are explicit operands."""
    return [x for x in instruction.registers() if x.implicit or instruction.opcode == EPILOG]


def _results(call: Instruction) -> list[Reg]:
    return [x for x in passed(call) if x.is_def and x.name not in _NO_RESULTS]


def result_units(call: Instruction) -> list[str]:
    return [unit for reg in _results(call) if not reg.virtual for unit in registers.units(reg.name)]


def _mask(call: Instruction) -> RegMask | None:
    return next((x for x in call.operands if isinstance(x, RegMask)), None)


def overwritten(call: Instruction, target: Target) -> frozenset[str]:
    """The units that a call says its callee may change. Tests list them in place of a mask."""
    mask, results = _mask(call), result_units(call)
    kept = mask and target.preserved(mask)
    lost = frozenset() if kept is None else _all_but(kept)
    return lost if lost.issuperset(results) else lost.union(results)


@lru_cache(maxsize=256)
def _all_but(kept: frozenset[str]) -> frozenset[str]:
    units = (f"${bank}{n}" for bank, size in _BANKS.items() for n in range(size))
    return _VOLATILE.union(units) - kept - _KEPT


@lru_cache(maxsize=256)
def _overwrites(units: frozenset[str]) -> frozenset[str]:
    return frozenset(f"it may overwrite {unit}" for unit in units)


def overwrites_all_but(kept: frozenset[str]) -> frozenset[str]:
    """What a call declares whose mask keeps these."""
    return _overwrites(_all_but(kept))


def operand_note(number: int, value: str | int) -> str:
    return f"its operand {number} after the registers is {value}"


@dataclass(frozen=True, slots=True)
class Linkage:
    """The meaning of calls and returns at one stage of the pipeline."""

    by_position: bool = False  # their operands are virtual, as only in tests
    return_address: bool = False  # SI_RETURN is about to become a jump to it
    stack_pointer: bool = False  # the frame is laid out, so a callee's begins where this says
    units: frozenset[str] = _VOLATILE  # of the physical registers that the function names
    results: tuple[str, ...] = ()  # the units that calls return values in, each at its number
    overwritten: frozenset[str] = frozenset()  # by every callee, whatever the call says
    declares_mask: bool = True  # the next version's mask may keep no more
    # A waterfall loop is new, and may split a call into one for each callee. That is not modelled.
    may_split: bool = False

    def __call__(self, lifter: Lifter) -> None:
        name = lifter.instruction.opcode
        if name in CALLS:
            self._call(lifter)
            return
        operands = self._arguments(lifter)
        if name == EPILOG:
            seen = (Space.GLOBAL, Space.LDS)
            kind = "return to the epilog"
            lifter.event = Event(kind, tuple(operands), memory=seen, sees_exec=True, ends=True)
            return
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
            declares=_constants(lifter.instruction),
        )

    def _arguments(self, lifter: Lifter) -> list[Observed]:
        uses = observe.implicit_uses(lifter)
        if lifter.instruction.opcode == EPILOG:
            uses = [reg for reg in lifter.instruction.registers() if not reg.implicit] + uses
        named = [x for x in uses if not x.virtual and x.name not in (abi.STACK_POINTER, "$sp_reg")]
        operands = observe.by_unit(lifter, named)
        if self.by_position or any(reg.virtual for reg in uses):
            operands += observe.by_position(lifter, uses)
        return [*operands, observe.mode(lifter)]

    def _call(self, lifter: Lifter) -> None:
        call = lifter.instruction
        callee = lifter.register(CALLS[call.opcode])
        operands = _address(lifter, "the callee", callee) + self._arguments(lifter)
        if self.stack_pointer:
            pointer = lifter.held(physical(abi.STACK_POINTER), whole=True)
            operands.append(Observed("the stack pointer", pointer, False))
        self._clobber(lifter)
        for link in (x for x in call.registers() if x.is_def and not x.implicit):
            # It gets an address in the code, which no two versions share.
            observe.clobber(lifter, *lifter.span(link).locations)
            if link.name == RETURN_ADDRESS.name:
                operands.append(Observed(f"the link in {link.name}", t.const(1), False))
        lifter.event = Event(
            "call",
            tuple(operands),
            self._returned(lifter),
            memory=ALL_MEMORY,
            sees_exec=True,
            may_not_return=True,
            opaque=self.may_split,
            declares=self._declared(call, lifter.target),
        )

    def _returned(self, lifter: Lifter) -> tuple[Returned, ...]:
        """A physical result has the number of its register, in whatever order the call lists it."""
        defs = observe.defined(lifter)
        given = [reg for reg in defs if reg.implicit and reg.name not in _NO_RESULTS]
        words = observe.results(lifter, given, in_place=not self.by_position)
        units = [x.register for reg in given for x in lifter.span(reg).locations]
        if self.results and not self.by_position:
            others = count(len(self.results))
            numbers = (self.results.index(x) if x in self.results else next(others) for x in units)
            words = tuple(x._replace(number=n) for x, n in zip(words, numbers, strict=False))
        changed = [MODE] * observe.defines_mode(lifter.instruction)
        return words + observe.changes(lifter, changed, _MODE_RESULT)

    def _declared(self, call: Instruction, target: Target) -> frozenset[str]:
        declared, mask = _constants(call), _mask(call)
        links = (x for x in call.registers() if x.is_def and not (x.implicit or x.virtual))
        declared |= {f"its link is in {link.name}" for link in links}
        if observe.defines_mode(call):
            declared |= {"it may change MODE"}
        if not self.declares_mask:
            return declared
        if mask is not None and target.preserved(mask) is None:
            declared |= {f"its mask keeps {len(mask.registers) + mask.omitted} registers"}
        return declared | _overwrites(overwritten(call, target))

    def _clobber(self, lifter: Lifter) -> None:
        observe.clobber(lifter, SCC)
        mask = _mask(lifter.instruction)
        if mask is not None and lifter.target.preserved(mask) is None:
            if mask.name is not None:
                raise Undecided(f"the register mask {mask.name} is unknown")
            lifter.assumptions.append(_UNKNOWN_MASK)
        named = (self.units | _VOLATILE).difference(registers.units(lifter.scratch))
        lost = named & overwritten(lifter.instruction, lifter.target) | named & self.overwritten
        for unit in sorted(lost):
            lifter.clobbers.append((physical(unit), registers.bank(unit) != "sgpr"))


def _constants(instruction: Instruction) -> frozenset[str]:
    """The callee's name, by which LLVM counts registers and stack, and a tail call's offset."""
    constants = (x for x in instruction.operands if isinstance(x, Imm | Symbol))
    return frozenset(
        operand_note(n, x.text if isinstance(x, Symbol) else x.value)
        for n, x in enumerate(constants, 1)
        if x != Imm(0)
    )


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
    "ENDPGM_TRAP": lambda lifter: end_program(lifter, lifter.some_active()),
    "ADJCALLSTACKUP": _adjust_stack,
    "ADJCALLSTACKDOWN": _adjust_stack,
}
