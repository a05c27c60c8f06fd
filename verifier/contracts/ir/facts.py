"""What the claims of IR let a proof assume, and when those of the next version follow."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

from verifier.contracts.claims import MirFacts
from verifier.ir.metadata import metadata_of, spelled_out
from verifier.ir.module import IrFunction
from verifier.mir.model import MemOperand
from verifier.program.claims import Described

_SCOPES = ("alias.scope", "noalias")


@dataclass(frozen=True, slots=True)
class IrFacts(MirFacts):
    """For two versions of IR. An access names its own pointer, and each dump numbers nodes anew."""

    following: IrFunction | None = None
    scopes_checked: bool = False  # for the whole function

    def added(
        self, before: Described, after: Described, neighbours: Sequence[Described]
    ) -> str | None:
        old = dict(x for claim in _claims(before) for x in claim.metadata)
        for kind, node in (x for claim in _claims(after) for x in claim.metadata):
            excused = kind == "range" or (self.scopes_checked and kind in _SCOPES)
            if not (excused or (kind in old and self._follows(kind, old[kind], node))):
                return f"!{kind} metadata"
        return MirFacts.added(self, _plain(before), _plain(after), ())

    def _follows(self, kind: str, old: str, new: str) -> bool:
        """A merged access is in more scopes, excludes fewer, and has a more general type."""
        assert self.ir is not None
        assert self.following is not None
        ours, theirs = metadata_of(self.ir.module), metadata_of(self.following.module)
        if spelled_out(self.ir.module, old) == spelled_out(self.following.module, new):
            return True
        if kind == "tbaa":
            return theirs.plain_type(new) in ours.accessed_types(old)
        a, b = ours.scopes(old), theirs.scopes(new)
        if kind not in _SCOPES or a is None or b is None:
            return False
        if kind == "noalias":
            return b <= a
        domains = {domain for domain, _ in b}
        return domains <= {x for x, _ in a} and {x for x in a if x[0] in domains} <= b


def _claims(access: Described) -> tuple[MemOperand, ...]:
    return cast("tuple[MemOperand, ...]", access.claims)


def _plain(access: Described) -> Described:
    """A range is checked as a promise about the value, and `noclobber` by what is loaded."""
    claims = (
        replace(x, base=None, metadata=(), flags=x.flags - {"amdgpu-noclobber"})
        for x in _claims(access)
    )
    return access._replace(claims=tuple(claims))
