"""Named operations: those with a definition, those with only a way to compute them, and neither."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from verifier.terms import logic, ops
from verifier.terms.node import FALSE, Term, make


class Lemma(NamedTuple):
    """How near a sequence comes to an operation. `bench/lemmas.py` checks each that has a bound."""

    name: str
    ulps: float | None

    def __str__(self) -> str:
        if self.ulps is None:
            return f"lemma: {self.name}"
        bound = {0: "exact", 0.5: "correctly rounded"}.get(self.ulps, f"within {self.ulps} ulp")
        return f"lemma: {self.name} is {bound}"


class Implementation(NamedTuple):
    value: Term
    lemma: Lemma | None = None  # what shows that it is allowed, if the language does not say so
    violated: Term = FALSE  # where one of its steps is poison
    only_if: Term = FALSE  # the lemma shows that this holds there


@dataclass(frozen=True, slots=True)
class Operation:
    """An operation is known by its name, so the name must hold all that its value depends on.

    With no `define`, `evaluate` or `ieee` it is uninterpreted: equal arguments give equal results,
    and a difference that depends on it refutes nothing.
    """

    name: str
    commutes: bool = field(default=False, compare=False)  # in its first two arguments
    # The operation in simpler terms, for the solver and the interpreter. Proofs first try without.
    define: Callable[..., Term] | None = field(default=None, compare=False)
    # Lanes to lanes, as numpy uint64 arrays. A condition is a bool array, in and out.
    evaluate: Callable[..., Any] | None = field(default=None, compare=False)
    # SMT-LIB text from the arguments' text, for the solver's last and slowest attempt.
    ieee: Callable[..., str] | None = field(default=None, compare=False)
    # An equal term for these arguments, or None. It runs whenever the operation is applied.
    simplify: Callable[..., Term | None] | None = field(default=None, compare=False)
    # The result is float arithmetic, so the sign and payload of a NaN are unspecified.
    makes_nan: bool = field(default=False, compare=False)
    # The bits of `evaluate`'s result on which the sources disagree. They refute nothing.
    disputed: Callable[..., Any] | None = field(default=None, compare=False)
    # These arguments are floats, and which quiet NaN one of them is cannot change the result.
    ignores_payload: tuple[int, ...] = field(default=(), compare=False)
    # An equal term, but for the payload of a NaN, over operations that the solver need not know.
    unfold: Callable[..., Term] | None = field(default=None, compare=False)
    # The most that it can be, unsigned, given the most of each argument.
    bound: Callable[..., int] | None = field(default=None, compare=False)
    # The language leaves open how it is computed. These are allowed, the likeliest first.
    allows: Callable[..., Sequence[Implementation]] | None = field(default=None, compare=False)


def apply(operation: Operation, width: int, *args: Term) -> Term:
    """The operation's result: a word, or a condition if `width` is 0."""
    if operation.simplify is not None:
        simpler = operation.simplify(*args)
        if simpler is not None:
            return simpler
    if operation.define is not None and all(arg.op is ops.CONST for arg in args):
        return operation.define(*args)
    if operation.commutes and args[0].id > args[1].id:
        args = (args[1], args[0], *args[2:])
    term = make(ops.APPLY, width, args, 0, operation)
    return term if width else logic.holds(term)
