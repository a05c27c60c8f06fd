"""What instructions say of the memory that they access.

A claim is a premise in BEFORE, on the paths that make the access, and an obligation in AFTER.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class MemoryClaim(Protocol):
    """One description of an access. Of several on one instruction, at least one is true."""

    @property
    def store(self) -> bool: ...

    @property
    def base(self) -> str | None:
        """The source language's name for the pointer."""

    @property
    def offset(self) -> int: ...

    @property
    def align(self) -> int | None: ...

    @property
    def invariant(self) -> bool: ...

    @property
    def unclobbered(self) -> bool:
        """Nothing has written the bytes since the function began."""

    @property
    def unrepeatable(self) -> bool:
        """A second load need not give the same: the first may race, or discard the bytes."""

    @property
    def timeless(self) -> bool:
        """It speaks of the pointer alone, and so holds of any other access through it."""

    @property
    def ranged(self) -> bool:
        """It says which values are loaded."""

    @property
    def dereferenceable(self) -> bool:
        """The bytes may be read on any path."""


class Described(NamedTuple):
    """Some bytes at an offset from a base. The claims' first byte lies `position` before them."""

    claims: tuple[MemoryClaim, ...]
    offset: int
    size: int
    position: int


class MemoryFacts(Protocol):
    """What claims mean in the language that made them."""

    def apart(
        self, earlier: MemoryClaim, later: MemoryClaim, same_iteration: bool = True
    ) -> str | None:
        """The fact by which neither access writes a byte of the other, as an assumption."""

    def may_be_apart(self, earlier: MemoryClaim, later: MemoryClaim) -> bool:
        """False if no fact, at hand or missing from the input, could say so."""

    def elsewhere(self, claims: Sequence[MemoryClaim], stack_object: str | None) -> bool:
        """Do the claims all name something other than this stack object?"""

    def added(
        self, before: Described, after: Described, neighbours: Sequence[Described]
    ) -> str | None:
        """What AFTER says of some bytes, for a later pass to act on, that BEFORE does not.

        `neighbours` are BEFORE's accesses off the same base, on the same paths.
        """
