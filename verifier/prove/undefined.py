"""Terms whose value is ours to choose."""

from __future__ import annotations

from verifier.terms import Operation, Term, apply
from verifier.terms.node import MASK, UNDEFINED

_FLAGGED = Operation("a flagged result")


def flagged(x: Term) -> Term:
    """A result that is undefined where its flag is violated, kept apart from an equal plain one."""
    return x if x.flags & MASK or not x.args else apply(_FLAGGED, x.width, x)


def is_flagged(x: Term) -> bool:
    return x.attr is _FLAGGED


def plainly_undefined(x: Term) -> bool:
    while x.op in ("extract", "bit"):
        x = x.args[0]
    return x.op == "var" and bool(x.flags & UNDEFINED)


def wholly_undefined(x: Term) -> bool:
    """Can the word take any value? It can if it joins undefined words, each once, bit by bit."""
    sources: list[Term] = []
    pending = [x]
    while pending and len(sources) < 8:
        part = pending.pop()
        if part.op in ("not", "and", "or", "xor", "extract"):
            pending += part.args
        elif plainly_undefined(part):
            sources.append(part)
        else:
            return False
    return not pending and len(set(sources)) == len(sources)
