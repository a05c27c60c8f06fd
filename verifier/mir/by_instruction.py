"""Results that are kept from one stage of a compilation to the next."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Generic, TypeVar

from verifier.mir.model import Instruction, Reg

_T = TypeVar("_T")
Classes = Mapping[str, str]


class ByInstruction(dict[Instruction, _T], Generic[_T]):
    """A function of an instruction and of its virtual registers' classes, as a table.

    Over nine in ten instructions are those of the stage before, and cost one lookup.
    """

    def __init__(self, compute: Callable[[Instruction, Classes], _T]) -> None:
        self._compute = compute
        self._classes: dict[str, str] = {}
        self._users: dict[str, list[Instruction]] = {}

    def under(self, classes: Classes) -> Callable[[Instruction], _T]:
        """The lookup, which holds until this is called with other classes."""
        old = self._classes
        if classes != old:
            self._forget([name for name in self._users if classes.get(name) != old.get(name)])
            self._classes = dict(classes)
        return self.__getitem__

    def _forget(self, names: Iterable[str]) -> None:
        for name in names:
            for instruction in self._users.pop(name):
                self.pop(instruction, None)

    def __missing__(self, instruction: Instruction) -> _T:
        result = self[instruction] = self._compute(instruction, self._classes)
        for operand in instruction.operands:
            if type(operand) is Reg and operand.name[0] == "%":
                self._users.setdefault(operand.name, []).append(instruction)
        return result
