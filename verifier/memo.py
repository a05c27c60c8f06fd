"""A pure function of one argument as a table."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

_K = TypeVar("_K", bound=Hashable)
_V = TypeVar("_V")

_MOST = 1 << 16  # a long log must not keep every line alive


class _Memo(dict[_K, _V], Generic[_K, _V]):
    def __init__(self, function: Callable[[_K], _V]) -> None:
        self._function = function

    def __missing__(self, key: _K) -> _V:
        if len(self) > _MOST:
            self.clear()
        value = self[key] = self._function(key)
        return value


def tabulated(function: Callable[[_K], _V]) -> Callable[[_K], _V]:
    """To be mapped over every instruction of every stage, which `lru_cache` is too slow for."""
    return _Memo(function).__getitem__
