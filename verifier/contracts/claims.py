"""What memory operands let a proof assume of BEFORE, and when those of AFTER follow from them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

from verifier.ir.module import IrFunction
from verifier.mir.alias import could_be_apart, distance, names_no_address, no_alias
from verifier.mir.model import MemOperand
from verifier.program.claims import Described, MemoryClaim

# Flags that a later pass may not act on, or that are judged elsewhere: `volatile` makes an event,
# and the core holds the next two to the paths that claim them.
_HARMLESS_FLAGS = frozenset({"volatile", "invariant", "dereferenceable", "non-temporal"})
_FLAT, _GLOBAL, _PRIVATE = 0, 1, 5
_WITHIN_GLOBAL = (4, 6)  # the constant spaces
_NO_CLAIM = MemOperand()
_STACK_OBJECT = re.compile(r"%(?:fixed-)?stack\.\d+")


@dataclass(frozen=True, slots=True)
class MirFacts:
    """`MemoryFacts`, by the IR that the memory operands point into.

    A step that merges stack objects rewrites the IR too, and what it said of them is void.
    """

    ir: IrFunction | None
    merged: bool = False

    def apart(
        self, earlier: MemoryClaim, later: MemoryClaim, same_iteration: bool = True
    ) -> str | None:
        a, b = _operands((earlier, later))
        if self._is_void(a) or self._is_void(b):
            return None
        return no_alias(self.ir, a, b, ordered=True, same_round=same_iteration)

    def _is_void(self, operand: MemOperand) -> bool:
        return self.merged and operand.address_space in (_FLAT, _PRIVATE)

    def may_be_apart(self, earlier: MemoryClaim, later: MemoryClaim) -> bool:
        return could_be_apart(self.ir, *_operands((earlier, later)), ordered=True)

    def elsewhere(self, claims: Sequence[MemoryClaim], stack_object: str | None) -> bool:
        named = [_STACK_OBJECT.match(x.base or "") for x in claims]
        others = (x is not None and x[0] != stack_object for x in named)
        return stack_object is not None and bool(named) and all(others)

    def added(
        self, before: Described, after: Described, neighbours: Sequence[Described]
    ) -> str | None:
        """LLVM acts only on what all of an instruction's operands say: one true one is enough."""
        for old in _operands(before.claims) or (_NO_CLAIM,) if after.claims else ():
            causes = [self._added(old, new, after, neighbours) for new in _operands(after.claims)]
            if all(causes):
                return causes[0]
        return None

    def _added(
        self, old: MemOperand, new: MemOperand, piece: Described, neighbours: Sequence[Described]
    ) -> str | None:
        if new == old:
            return None
        if flags := new.flags - old.flags - _HARMLESS_FLAGS:
            return f"the flag {min(flags)}"
        kept = (x for x in old.metadata if x[0] != "range" or old.size == new.size)
        if metadata := set(new.metadata).difference(kept):
            return f"!{min(metadata)[0]} metadata"
        wider = new.address_space == _GLOBAL and old.address_space in _WITHIN_GLOBAL
        if (
            new.address_space not in (_FLAT, old.address_space)
            and not wider
            and old is not _NO_CLAIM
        ):
            return "another address space"
        if new.base is None or names_no_address(new) or self._is_void(new):
            return None
        for start in self._starts(new, neighbours):
            end = piece.offset + piece.size
            if start <= piece.offset and (new.size is None or end <= start + new.size):
                return None
        return f"that it points to {new.base}" + (f" + {new.offset}" if new.offset else "")

    def _starts(self, claim: MemOperand, neighbours: Sequence[Described]) -> Iterator[int]:
        """Where the bytes that a claim names begin, as BEFORE's accesses place its pointer."""
        for neighbour in neighbours:
            if len(neighbour.claims) == 1:
                apart = distance(self.ir, _operands(neighbour.claims)[0], claim)
                if apart is not None:
                    yield neighbour.offset - neighbour.position + apart


def _operands(claims: tuple[MemoryClaim, ...]) -> tuple[MemOperand, ...]:
    return cast("tuple[MemOperand, ...]", claims)
