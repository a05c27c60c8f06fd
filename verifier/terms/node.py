"""Hash-consed terms about one symbolic lane, and the context that owns them.

Equal structure means the same object, so `is` compares terms and unchanged code costs no solver
time. A term of width 0 is a condition; the others are words of 1 to 64 bits. A term that is
VARYING depends on the lane, and stands for its value in every lane at once.

Terms are made in the context that is active in the calling thread. Only the few constants below
belong to every context.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import TYPE_CHECKING, Final, Generic, TypeVar, TypeVarTuple, cast

from verifier.terms import ops
from verifier.terms.ops import Op

if TYPE_CHECKING:
    from verifier.terms.functions import Operation

# Flags that a term inherits from its arguments.
VARYING = 1
UNDEFINED = 2  # holds an undefined value
PLACEHOLDER = 4  # holds a placeholder of an instruction's effect
POISONED = 8  # holds a result that a violated flag makes poison
# Flags about a term's top: set by its constructor, passed on by `ite` and `select` alone.
MASK_LOW = 16  # a ballot of lanes 0 to 31
MASK_HIGH = 32  # a ballot of lanes 32 to 63
LANES = 64  # single lanes were written
ANY = 128  # a condition that tests whether a lane set is empty
MASK = MASK_LOW | MASK_HIGH
TOP = MASK | LANES | ANY
_OF_ATOMS = ~TOP | ANY
FIRST_LOOP = 256  # this bit and those above say which loops' variables the term holds

_BETWEEN_LOOKS = 0xFFF

MEMORY = -1  # the width of a term that stands for the contents of memory

_K = TypeVar("_K")
_V = TypeVar("_V")
_Arguments = TypeVarTuple("_Arguments")


class Term:
    __slots__ = ("args", "flags", "id", "label", "op", "value", "width")

    op: Op
    width: int
    args: tuple[Term, ...]
    value: int
    label: Hashable
    flags: int
    id: int  # grows with age, so every term's is above its arguments'

    @property
    def operation(self) -> Operation:
        """Of an APPLY."""
        return cast("Operation", self.label)

    @property
    def factors(self) -> tuple[int, ...]:
        """Of a SUM."""
        return cast("tuple[int, ...]", self.label)

    def __repr__(self) -> str:
        return show(self, 5)


_Key = tuple[Op, int, tuple[Term, ...], int, Hashable]


class TermContext:
    """All terms of one wave size, and all that is remembered of them. For one thread at a time."""

    def __init__(self, wave_size: int, shared: Sequence[Term] | None = None) -> None:
        shared = _CONSTANTS if shared is None else shared
        self.wave_size = wave_size
        self.size = len(shared)  # the id of the youngest term
        self.terms: dict[_Key, Term] = {
            (x.op, x.width, x.args, x.value, x.label): x for x in shared if x.op is not ops.BDD
        }
        # The nodes of decision diagrams, which are most terms of a nest of loops, by arguments.
        self.nodes: dict[tuple[Term, ...], Term] = {x.args: x for x in shared if x.op is ops.BDD}
        self.tables: defaultdict[object, dict[object, object]] = defaultdict(dict)
        self.look: Callable[[], None] = lambda: None  # as diagrams grow; it may raise Undecided
        # What `memoized_briefly` keeps: what was asked for since `age`, and in the span before.
        self.recent: dict[Hashable, object] = {}
        self.older: dict[Hashable, object] = {}
        # The simplifier's own tables, which are too hot to be looked up by key.
        self.chosen: dict[tuple[Term, Term, Term], Term] = {}
        self.subsets: dict[tuple[Term, Term], bool] = {}
        self.restricted: dict[tuple[Term, Term], Term] = {}
        self.cofactors: dict[tuple[Term, Term, bool], Term] = {}
        self.supports: dict[Term, frozenset[Term]] = {}
        self.forgotten: dict[tuple[Term, int], Term] = {}
        self.possible: dict[Term, bool] = {}
        self.inhabited: dict[Term, bool] = {}
        self.simplified: dict[tuple[Term, Term], Term] = {}
        self.views: dict[tuple[Term, Term, int], Term] = {}
        self.tests: dict[Term, Term] = {}
        self.settled: dict[tuple[Term, Term], Term] = {}
        self.reads: dict[tuple[Term, Term], Term] = {}
        self.slices: dict[tuple[Term, int, int], Term] = {}
        self.origins: dict[Term, tuple[Term, int]] = {}
        self.bits: dict[tuple[Term, int], Term] = {}
        self.addresses: dict[tuple[Term, Term], Term] = {}

    def age(self) -> None:
        self.recent, self.older = {}, self.recent

    @contextmanager
    def watched(self, look: Callable[[], None]) -> Iterator[None]:
        """One operation on diagrams can take any time and memory, so it is stopped from within."""
        earlier, self.look = self.look, look
        try:
            yield
        finally:
            self.look = earlier

    def activate(self) -> None:
        """Until another is, or the enclosing `active` block ends."""
        _ACTIVE.set(self)

    @contextmanager
    def active(self) -> Iterator[None]:
        token = _ACTIVE.set(self)
        try:
            yield
        finally:
            _ACTIVE.reset(token)


_ACTIVE: Final[ContextVar[TermContext]] = ContextVar("the active term context")
context: Final[Callable[[], TermContext]] = _ACTIVE.get


class Table(Generic[_K, _V]):
    """The key of a dictionary that each context has for itself, and that may so hold its terms."""

    def __call__(self) -> dict[_K, _V]:
        return context().tables[self]  # type: ignore[return-value]


def memoized(function: Callable[[*_Arguments], _V]) -> Callable[[*_Arguments], _V]:
    """Keep a function's results, none of which is None, in the active context."""

    @wraps(function)
    def known(*arguments: *_Arguments) -> _V:
        table = context().tables[function]
        result = table.get(arguments)
        if result is None:
            result = table[arguments] = function(*arguments)
        return result  # type: ignore[return-value]

    return known


def memoized_briefly(function: Callable[[*_Arguments], _V]) -> Callable[[*_Arguments], _V]:
    """For results about a whole version, which go once the context has aged twice without them."""

    @wraps(function)
    def known(*arguments: *_Arguments) -> _V:
        active, key = context(), (function, arguments)
        result = active.recent.get(key)
        if result is None:
            result = active.older.get(key)
            result = active.recent[key] = function(*arguments) if result is None else result
        return result  # type: ignore[return-value]

    return known


def make(
    op: Op,
    width: int,
    args: tuple[Term, ...] = (),
    value: int = 0,
    label: Hashable = None,
    add: int = 0,
    drop: int = 0,
) -> Term:
    """The term with exactly this structure. Constructors simplify first, then call this."""
    key = (op, width, args, value, label)
    active = context()
    term = active.terms.get(key)
    if term is None:
        flags = 0
        for arg in args:
            flags |= arg.flags
        term = active.terms[key] = Term()
        term.op = op
        term.width = width
        term.args = args
        term.value = value
        term.label = label
        term.flags = flags & ~(TOP | drop) | add
        term.id = active.size = active.size + 1
    return term


def decision(atom: Term, high: Term, low: Term) -> Term:
    """The condition that is `high` where the atom holds, and `low` elsewhere."""
    if high is low:
        return high
    args, active = (atom, high, low), context()
    term = active.nodes.get(args)
    if term is None:
        term = active.nodes[args] = Term()
        term.op = ops.BDD
        term.width = term.value = 0
        term.args = args
        term.label = None
        term.flags = (atom.flags | high.flags | low.flags) & _OF_ATOMS
        term.id = active.size = active.size + 1
        if not len(active.nodes) & _BETWEEN_LOOKS:
            active.look()
    return term


def const(value: int, width: int = 32) -> Term:
    return make(ops.CONST, width, (), value & ((1 << width) - 1))


def var(name: Hashable, width: int = 32, flags: int = 0) -> Term:
    """A free word. The flags are part of its identity."""
    return make(ops.VAR, width, (), flags, name, flags)


with TermContext(64, ()).active():
    TRUE: Final = make(ops.CONST, 0, (), 1)
    FALSE: Final = make(ops.CONST, 0, (), 0)
    # Whether the symbolic lane is one of 32 to 63.
    HIGH_HALF: Final = decision(make(ops.HIGH, 0, add=VARYING), TRUE, FALSE)
    LANE: Final = make(ops.LANE, 32, add=VARYING)
    # EXEC at entry: the one lane set that is known not to be empty.
    ENTRY_EXEC: Final = decision(var("exec", 0, VARYING), TRUE, FALSE)
    _CONSTANTS: Final[tuple[Term, ...]] = (*context().terms.values(), HIGH_HALF, ENTRY_EXEC)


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


def occurs(part: Term, roots: Iterable[Term], flags: int) -> bool:
    """Is a term, which carries one of the flags, under the roots?"""
    seen: set[Term] = set()
    stack = list(roots)
    while stack:
        term = stack.pop()
        if term is part:
            return True
        if term.id > part.id and term.flags & flags and term not in seen:
            seen.add(term)
            stack.extend(term.args)
    return False


def show(term: Term, depth: int) -> str:
    if term.op is ops.CONST:
        return f"{term.value:#x}:{term.width}" if term.width else str(bool(term.value))
    if term.op is ops.VAR:
        return f"<{term.label}>"
    if depth == 0:
        return f"#{term.id}"
    if term.op is ops.BDD and term.args[1].op is term.args[2].op is ops.CONST:
        return ("" if term.args[1].value else "!") + show(term.args[0], depth)
    fields = [str(getattr(x, "name", x)) for x in (term.label, term.value) if x]
    head = term.op.name.lower() + (f"[{' '.join(fields)}]" if fields else "")
    inner = ", ".join(show(arg, depth - 1) for arg in term.args)
    return f"{head}{'' if term.width in (0, 32) else term.width}({inner})"
