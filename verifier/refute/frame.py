"""Where private memory lies on a concrete wave."""

from __future__ import annotations

from dataclasses import dataclass, field

from verifier.refute.inputs import Inputs
from verifier.semantics.effect import Access
from verifier.semantics.program import Pair


@dataclass(frozen=True, slots=True)
class Frame:
    base: int = 0  # the function owns all from here up
    shared: tuple[range, ...] = ()
    apertures: dict[int, str] = field(default_factory=dict)

    def allows(self, address: int, access: Access) -> bool:
        return True


def frame_of(pair: Pair, inputs: Inputs) -> Frame:
    return Frame()
