"""What the claims of IR let a proof assume, and when those of the next version follow."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

from verifier.contracts.claims import MirFacts
from verifier.ir.metadata import spelled_out
from verifier.ir.module import IrFunction
from verifier.mir.model import MemOperand
from verifier.program.claims import Described


@dataclass(frozen=True, slots=True)
class IrFacts(MirFacts):
    """For two versions of IR. An access names its own pointer, and each dump numbers nodes anew."""

    following: IrFunction | None = None

    def added(
        self, before: Described, after: Described, neighbours: Sequence[Described]
    ) -> str | None:
        return MirFacts.added(self, _plain(before, self.ir), _plain(after, self.following), ())


def _plain(access: Described, ir: IrFunction | None) -> Described:
    """A range is a promise about the value, which is checked as one."""
    assert ir is not None
    claims = (
        replace(
            claim,
            base=None,
            metadata=tuple(
                [(x, spelled_out(ir.module, y)) for x, y in claim.metadata if x != "range"]
            ),
        )
        for claim in cast("tuple[MemOperand, ...]", access.claims)
    )
    return access._replace(claims=tuple(claims))
