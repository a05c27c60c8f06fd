"""Effects prepared for symbolic runs.

Placeholders are numbered in the order of reading, so instructions of one shape share their terms,
and a shape applied to values that it has seen before, in any stage, costs one lookup.
"""

from __future__ import annotations

from verifier.program.effect import Effect, Write
from verifier.program.location import EXEC
from verifier.terms import Term, extract, insert, ops, some, zext
from verifier.terms.node import PLACEHOLDER, Table, reachable
from verifier.terms.poison import licence, poison
from verifier.terms.rebuild import substitute

TEMPLATES = Table[Effect, "Template"]()  # by the effect's pattern, if it has one
_RESULTS = Table[tuple[tuple[Term, ...], tuple[Term, ...]], dict[tuple[Term, ...], list[Term]]]()


def key_of(placeholder: Term) -> Term:
    """What `substitute` replaces: for a condition, its atom."""
    return placeholder.args[0] if placeholder.op is ops.BDD else placeholder


class Template:
    __slots__ = (
        "copies", "freezes", "lane", "moves_exec", "operands", "outputs", "placeholders", "plain",
        "results", "simple",
    )  # fmt: skip

    def __init__(self, effect: Effect) -> None:
        self.placeholders = tuple([key_of(read.placeholder) for read in effect.reads])
        writes = effect.writes
        self.moves_exec = any(x[0] in EXEC for x in (*writes, *effect.clobbers))
        self.plain = not (effect.loads or effect.stores or effect.event)
        outputs = [_flagged(effect, x) if effect.claims else x.value for x in writes]
        self.lane = _lane_read(outputs[0]) if len(outputs) == 1 and not writes[0].masked else None
        self.freezes = effect.own_poison and bool(outputs) and outputs[0].op is ops.FROZEN
        if effect.own_poison:
            outputs += [effect.traps, *filter(_is_open, reachable(outputs, PLACEHOLDER))]
        if effect.jump is not None:
            outputs.append(effect.jump[0])
        self.outputs = tuple(outputs)
        self.copies = self.plain and all(x in self.placeholders for x in outputs)
        # What follows from the values read alone.
        self.operands = self.outputs if self.plain else _operands(effect)
        self.results = _RESULTS().setdefault((self.placeholders, self.operands), {})
        # It only computes values and writes them.
        self.simple = self.plain and not (
            self.moves_exec or self.lane or self.freezes
            or effect.assumptions or effect.clobbers or effect.jump
        )  # fmt: skip

    def fill(self, values: tuple[Term, ...]) -> list[Term]:
        """The operands. A plain effect's are the values written, and last the jump's condition.

        With poison of its own, its trap and the operations that it leaves open come between.
        """
        known = dict(zip(self.placeholders, values, strict=True))
        result = self.results[values] = [substitute(x, known, PLACEHOLDER) for x in self.operands]
        return result


def _lane_read(result: Term) -> Term | None:
    """The lane that a scalar result is taken from, at least when some lane is active."""
    read = result.args[1] if result.op is ops.ITE else result
    return read.args[1] if read.op is ops.AT else None


def _operands(effect: Effect) -> tuple[Term, ...]:
    """The addresses and stored words that depend on nothing which the effect itself fetches."""
    terms = [x.value for x in effect.stores]
    for access in (*effect.loads, *effect.stores):
        terms += [access.base, access.when, access.valid, *access.descriptor]
    given = {key_of(read.placeholder) for read in effect.reads}
    return tuple(
        x
        for x in dict.fromkeys(terms)
        if x.args and given.issuperset(y for y in reachable([x], PLACEHOLDER) if not y.args)
    )


def _flagged(effect: Effect, write: Write) -> Term:
    if not effect.flagged(write):
        return write.value
    violated = some(x for _, x in effect.claims if x is not None)
    licences = some(licence(flag) for flag, x in effect.claims if x is None)
    if effect.half is None:
        return poison(poison(write.value, violated), licences)
    # In the form that a 16-bit virtual register gives it.
    result = poison(poison(zext(extract(write.value, effect.half, 16), 32), violated), licences)
    return insert(write.value, effect.half, extract(result, 0, 16))


def _is_open(x: Term) -> bool:
    return x.op is ops.APPLY and x.operation.allows is not None
