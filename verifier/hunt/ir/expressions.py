"""Values made by idioms, and code that is tried and taken back if it does not fit."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from verifier.hunt.builder import DoesNotApply
from verifier.hunt.ir import kinds
from verifier.hunt.ir.idioms import GROUPS
from verifier.hunt.ir.templates import Expansion
from verifier.hunt.ir.writer import IrValue, IrWriter
from verifier.ir.model import IrType

_TRIES = 8


@cache
def _choices(kind: IrType | None, long: bool) -> list[tuple[str, tuple[IrType, ...]]]:
    fitting = (x for x in GROUPS if (kind is None or kind in x.types) and (long or not x.long))
    return [(text, x.types) for x in fitting for text in x.texts * x.weight]


def attempt(w: IrWriter, build: Callable[[], IrValue | None]) -> IrValue | None:
    for _ in range(_TRIES):
        mark = w.mark()
        try:
            return build()
        except DoesNotApply:
            w.undo(mark)
    return None


def idiom(w: IrWriter, kind: IrType | None = None, nesting: float = 0.12) -> IrValue | None:
    """`nesting` is how often one of its variables is another idiom."""
    choices = _choices(kind, w.long)
    if not choices:
        return None
    text, types = w.one(*choices)

    def nested(wanted: IrType) -> IrValue | None:
        return idiom(w, wanted, 0) if w.chance(nesting) else None

    def build() -> IrValue:
        expansion = Expansion(w, nested)
        value = expansion.expand(text, kind or w.one(*types))
        inner = [x for x in expansion.made[:-1] if x.text.startswith("%t")]
        if inner and w.chance(0.2):  # a second use forbids many folds
            w.offer(w.one(*inner))
        return value

    return attempt(w, build)


def written(w: IrWriter, text: str, kind: IrType) -> IrValue:
    """Raises `DoesNotApply` if no instance of the text has this type."""
    value = attempt(w, lambda: Expansion(w, lambda kind: None).expand(text, kind))
    if value is None:
        raise DoesNotApply
    return value


def applied(w: IrWriter, text: str, value: IrValue) -> IrValue:
    """With this value for `x`."""
    return Expansion(w, lambda kind: None).expand(text, value.kind, {"x": lambda kind: value})


def condition(w: IrWriter) -> IrValue:
    return written(w, "one(a, a, a, logic(a, b), ~a)", kinds.I1)


def operand(w: IrWriter, kind: IrType) -> IrValue:
    if w.chance(0.25):
        return w.constant(kind)
    return (idiom(w, kind, 0) if w.chance(0.3) else None) or w.value(kind)
