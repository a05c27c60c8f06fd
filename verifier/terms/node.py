"""Hash-consed terms about one symbolic lane.

Equal structure means the same object, so `is` compares terms and unchanged code costs no solver
time. A term of width 0 is a condition; the others are words of 1 to 64 bits. A term that is
VARYING depends on the lane, and stands for its value in every lane at once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import Any

# Flags that a term inherits from its arguments.
VARYING = 1
UNDEFINED = 2  # holds an undefined value
HOLE = 4  # holds a placeholder of an instruction's effect
# Flags about a term's top: set by its constructor, passed on by `ite` and `select` alone.
MASK_LOW = 8  # a ballot of lanes 0 to 31
MASK_HIGH = 16  # a ballot of lanes 32 to 63
LANES = 32  # single lanes were written
ANY = 64  # a condition that tests whether a lane set is empty
MASK = MASK_LOW | MASK_HIGH
TOP = MASK | LANES | ANY
FIRST_LOOP = 128  # this bit and those above say which loops' variables the term holds

MEMORY = -1  # the width of a term that stands for the contents of memory


class Term:
    __slots__ = ("args", "attr", "flags", "id", "op", "width")

    op: str
    width: int
    args: tuple[Term, ...]
    attr: Any
    flags: int
    id: int  # grows with age, so every term's is above its arguments'

    def __repr__(self) -> str:
        return show(self, 5)


_table: dict[tuple[Any, ...], Term] = {}
_permanent: dict[tuple[Any, ...], Term] = {}
_caches: list[Callable[[], None]] = []
_ids = count()


def make(
    op: str, width: int, args: tuple[Term, ...] = (), attr: Any = None, add: int = 0, drop: int = 0
) -> Term:
    """The term with exactly this structure. Constructors simplify first, then call this."""
    key = (op, width, args, attr)
    term = _table.get(key)
    if term is None:
        flags = 0
        for arg in args:
            flags |= arg.flags
        term = _table[key] = Term()
        term.op = op
        term.width = width
        term.args = args
        term.attr = attr
        term.flags = flags & ~(TOP | drop) | add
        term.id = next(_ids)
    return term


def const(value: int, width: int = 32) -> Term:
    return make("const", width, (), value & ((1 << width) - 1))


def var(name: Any, width: int = 32, flags: int = 0) -> Term:
    """A free word. `name` is any hashable value; the flags are part of its identity."""
    return make("var", width, (), (name, flags), flags)


def permanent(term: Term) -> Term:
    """Let a module-level term, and all beneath it, outlive `reset`."""
    for part in reachable([term]):
        _permanent[part.op, part.width, part.args, part.attr] = part
    return term


def cache() -> dict[Any, Any]:
    """A dictionary that may hold terms, because `reset` empties it."""
    made: dict[Any, Any] = {}
    _caches.append(made.clear)
    return made


def reset() -> None:
    """Forget all terms. It bounds memory, and keeps one input's result apart from another's."""
    _table.clear()
    _table.update(_permanent)
    for clear in _caches:
        clear()


def population() -> int:
    return len(_table)


def reachable(roots: Iterable[Term], flags: int = 0) -> Iterator[Term]:
    """Each term under the roots, once. With `flags`, only those that carry one of them."""
    seen: set[Term] = set()
    stack = list(roots)
    while stack:
        term = stack.pop()
        if term not in seen and (not flags or term.flags & flags):
            seen.add(term)
            yield term
            stack.extend(term.args)


def show(term: Term, depth: int) -> str:
    if term.op == "const":
        return f"{term.attr:#x}:{term.width}" if term.width else str(bool(term.attr))
    if term.op == "var":
        return f"<{term.attr[0]}>"
    if depth == 0:
        return f"#{term.id}"
    if term.op == "bdd" and term.args[1].op == term.args[2].op == "const":
        return ("" if term.args[1].attr else "!") + show(term.args[0], depth)
    attr = "" if term.attr is None else f"[{getattr(term.attr, 'name', term.attr)}]"
    inner = ", ".join(show(arg, depth - 1) for arg in term.args)
    return f"{term.op}{attr}{'' if term.width in (0, 32) else term.width}({inner})"
