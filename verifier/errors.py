"""The errors that reach a user."""

from __future__ import annotations


class InputError(Exception):
    """Unreadable input or bad usage. The command line prints it and exits with status 2."""

    def __init__(self, cause: str, file: str = "", line: int = 0) -> None:
        super().__init__(cause, file, line)
        self.cause = cause
        self.file = file
        self.line = line

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place}: {self.cause}" if place else self.cause


class Undecided(Exception):
    """The input is fine, but outside what can be decided. Its text is the cause of an `unknown`."""


class BudgetExhausted(Undecided):
    """A check, or one step of it, has used the CPU time that it was given."""
