"""An interpreter that carries out volatile loads and atomics, for a wave that is alone.

To the product these are events whose results are inputs. Here they get what memory holds, so that
their addresses, data operands and destinations can be checked against lli.
"""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np

from verifier.errors import Undecided
from verifier.interp.code import Code, Transfer
from verifier.interp.machine import Machine
from verifier.program.effect import Event
from verifier.program.program import Step
from verifier.terms.concrete import WORD, Bits, Value, bits_of, in_lane, members, vague


def _signed(value: int, bits: int) -> int:
    return value - (value >> bits - 1 << bits)


# From what memory holds, the first data operand and the width, to what is stored.
_OPERATIONS: dict[str, Callable[[int, int, int], int]] = {
    "SWAP|WRXCHG_B": lambda old, x, bits: x,
    "ADD(_U)?": lambda old, x, bits: old + x,
    "SUB(_U)?": lambda old, x, bits: old - x,
    "AND(_B)?": lambda old, x, bits: old & x,
    "OR(_B)?": lambda old, x, bits: old | x,
    "XOR(_B)?": lambda old, x, bits: old ^ x,
    "UMAX|MAX_U": lambda old, x, bits: max(old, x),
    "UMIN|MIN_U": lambda old, x, bits: min(old, x),
    "SMAX|MAX_I": lambda old, x, bits: max(_signed(old, bits), _signed(x, bits)),
    "SMIN|MIN_I": lambda old, x, bits: min(_signed(old, bits), _signed(x, bits)),
    "INC(_U)?": lambda old, x, bits: 0 if old >= x else old + 1,
    "DEC(_U)?": lambda old, x, bits: x if old == 0 or old > x else old - 1,
}


def _updated(kind: str, old: int, data: int, bits: int) -> int:
    name = re.sub(r"(_X2|32|64)$", "", kind.rpartition(" ")[2])
    first, second = data % (1 << bits), data >> bits
    if name in ("CMPSWAP", "CMPSTORE_B"):
        return first if old == second else old
    if name == "CMPST_B":
        return second if old == first else old
    for pattern, operation in _OPERATIONS.items():
        if re.fullmatch(pattern, name):
            return operation(old, first, bits)
    raise Undecided(f"the oracle has no {kind}")


class LoneMachine(Machine):
    def _event(self, step: Step, event: Event, code: Code, slots: list[Value]) -> bool:
        ended = super()._event(step, event, code, slots)
        if event.order is None or not event.order.loads or not self.exec:
            return ended
        words = [self._load_own(transfer, slots) for transfer in code.own]
        for slot, word in zip(code.results, words, strict=False):
            slots[slot] = word
        if event.order.stores:
            operands = zip(event.operands, code.operands, strict=True)
            data = [slots[slot] for x, slot in operands if x.label.startswith("data")]
            self._update(event.kind, code, slots, words, data)
        return ended

    def _load_own(self, transfer: Transfer, slots: list[Value]) -> Value:
        address = self._known(slots[transfer.base], "an address")
        return self.memory.load(transfer.access, address, self.exec, self.run.steps)

    def _known(self, value: Value, what: str) -> Bits:
        word = vague(value)
        if self.lanes.where(word.opaque) & self.exec:
            raise Undecided(f"{what} depends on {word.cause}")
        return word.bits

    def _update(
        self, kind: str, code: Code, slots: list[Value], old: list[Value], data: list[Value]
    ) -> None:
        def number(words: list[Value], lane: int) -> int:
            known = (self._known(x, "an atomic's operand") for x in words)
            return sum(in_lane(x, lane) << 32 * n for n, x in enumerate(known))

        new = np.zeros((len(old), self.lanes.size), np.uint64)
        for lane in members(self.exec):
            value = _updated(kind, number(old, lane), number(data, lane), 32 * len(old))
            new[:, lane] = [value >> 32 * n & WORD for n in range(len(old))]
        for transfer, word in zip(code.own, new, strict=True):
            address = bits_of(slots[transfer.base])
            self.memory.store(transfer.access, address, word, self.exec, self.run.steps)
