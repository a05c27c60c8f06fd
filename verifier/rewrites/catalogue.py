"""The rewrites by name, and choosing among their sites."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from verifier.errors import InputError
from verifier.flow.chains import Position
from verifier.legality.survey import FunctionSurvey
from verifier.rewrites import remat, scc_select, sdwa_move
from verifier.rewrites.site import Site, can_be_written

_POSITION = re.compile(r"(\d{1,9})|%?bb\.(\d{1,9})(?::(\d{1,9}))?", re.ASCII)


class Rewrite(NamedTuple):
    sites: Callable[[FunctionSurvey], Iterator[Site]]
    forms: tuple[str, ...]


REWRITES = {
    "remat": Rewrite(remat.sites, ("keep", "move")),
    "sdwa-move": Rewrite(sdwa_move.sites, ("source", "destination", "preserve")),
    "scc-select": Rewrite(
        scc_select.sites, ("share", "share-inverted", "from-mask", "from-mask-unmasked", "to-valu")
    ),
}


@dataclass(frozen=True, slots=True)
class Choice:
    """A rewrite and, where given, the register, position and form that its sites must have."""

    kind: str
    register: str | None = None
    position: str | None = None  # a line number, `bb.N`, or `bb.N:INDEX`
    form: str | None = None

    def __post_init__(self) -> None:
        if self.kind not in REWRITES:
            raise InputError(f"KIND must be one of {', '.join(REWRITES)}, not '{self.kind}'")
        forms = REWRITES[self.kind].forms
        if self.form is not None and self.form not in forms:
            raise InputError(f"--form of {self.kind} must be one of {', '.join(forms)}")
        if self.position is not None and not _POSITION.fullmatch(self.position):
            raise InputError(f"--at takes a line number, bb.N or bb.N:INDEX, not '{self.position}'")

    def sites(self, survey: FunctionSurvey) -> list[Site]:
        found = REWRITES[self.kind].sites(survey)
        return [s for s in found if self._takes(survey, s) and can_be_written(survey, s)]

    def _takes(self, survey: FunctionSurvey, site: Site) -> bool:
        if self.form not in (None, site.form):
            return False
        if self.register and self.register not in (site.register, site.register[1:]):
            return False
        match = _POSITION.fullmatch(self.position or "")
        if match is None:
            return True
        # A def that moves to all its users is named by any of them.
        places = site.users if self.kind == "remat" else (site.position,)
        if match[1]:
            return any(line_of(survey, place) == int(match[1]) for place in places)
        return any(
            block == int(match[2]) and (not match[3] or index == int(match[3]))
            for block, index in places
        )


def line_of(survey: FunctionSurvey, position: Position) -> int:
    lines = survey.blocks[position[0]].lines
    return lines[position[1]] if lines else 0
