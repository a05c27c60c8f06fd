"""Which bits of a term are BEFORE's to choose."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable

from verifier.terms import Term, ops
from verifier.terms.node import UNDEFINED, Table
from verifier.terms.words import ones

Bits = dict[Term, int]  # of each undefined variable

_BITS = Table[Term, Bits]()
_BIT_BY_BIT = (ops.NOT, ops.AND, ops.OR, ops.XOR, ops.EXTRACT)


def slice_of_undefined(x: Term) -> tuple[Term, int] | None:
    """The undefined variable that a word is a run of bits of, and the first of those."""
    source, low = (x.args[0], x.value) if x.op is ops.EXTRACT else (x, 0)
    return (source, low) if source.op is ops.VAR and source.flags & UNDEFINED else None


def plainly_undefined(x: Term) -> bool:
    return slice_of_undefined(x.args[0] if x.op is ops.BIT else x) is not None


def wholly_undefined(x: Term) -> bool:
    """Can the word take any value? It can if it joins undefined words, each once, bit by bit."""
    sources: set[Term] = set()
    pending = [x]
    while pending:
        part = pending.pop()
        if part.op in _BIT_BY_BIT:
            pending += part.args
        elif part in sources or slice_of_undefined(part) is None:
            return False
        else:
            sources.add(part)
    return independent(sources)


def undefined_bits(root: Term) -> Bits:
    """The answer is kept, and must not be changed."""
    known = _BITS()
    if root in known or not root.flags & UNDEFINED:
        return known.get(root, {})
    bits: Bits = {}
    seen: set[Term] = set()
    pending = [root]
    while pending:
        x = pending.pop()
        if x.flags & UNDEFINED and x not in seen:
            seen.add(x)
            if (found := slice_of_undefined(x)) is not None:
                bits[found[0]] = bits.get(found[0], 0) | ones(x.width or 1) << found[1]
            elif x in known:
                bits.update({y: bits.get(y, 0) | own for y, own in known[x].items()})
            else:
                pending += x.args
    known[root] = bits
    return bits


def shared_bits(terms: Iterable[Term]) -> Bits:
    """The undefined bits that go into two or more of the terms."""
    used: Bits = {}
    shared: Bits = {}
    for x in terms:
        for variable, bits in undefined_bits(x).items():
            shared[variable] = shared.get(variable, 0) | used.get(variable, 0) & bits
            used[variable] = used.get(variable, 0) | bits
    return shared


def independent(terms: Iterable[Term]) -> bool:
    """Does no undefined bit go into two of the terms? Then each may be chosen by itself."""
    flagged = [x for x in terms if x.flags & UNDEFINED]
    if len(flagged) < 2:
        return True
    # Breadth first, since terms that share anything mostly do so near their tops.
    owners: dict[Term, int] = {}
    slices: dict[Term, dict[int, int]] = {}  # of each variable: the bits that each term has
    pending = deque(enumerate(flagged))
    while pending:
        owner, x = pending.popleft()
        if x in owners:
            if owners[x] != owner:
                return False
            continue
        owners[x] = owner
        if (found := slice_of_undefined(x)) is None:
            pending += [(owner, arg) for arg in x.args if arg.flags & UNDEFINED]
            continue
        bits, taken = ones(x.width or 1) << found[1], slices.setdefault(found[0], {})
        if any(other != owner and theirs & bits for other, theirs in taken.items()):
            return False
        taken[owner] = taken.get(owner, 0) | bits
    return True
