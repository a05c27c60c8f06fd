"""Effects prepared for symbolic runs.

Placeholders are numbered in the order of reading, so instructions of one shape share their terms,
and a shape applied to values that it has seen before, in any stage, costs one lookup.
"""

from __future__ import annotations

from verifier.program.effect import Effect, Write
from verifier.program.location import EXEC
from verifier.terms import Term, ops, some
from verifier.terms.node import PLACEHOLDER, Table, reachable
from verifier.terms.poison import licence, poison
from verifier.terms.rebuild import substitute

TEMPLATES = Table[Effect, "Template"]()
_RESULTS = Table[tuple[tuple[Term, ...], tuple[Term, ...]], dict[tuple[Term, ...], list[Term]]]()


def key_of(placeholder: Term) -> Term:
    """What `substitute` replaces: for a condition, its atom."""
    return placeholder.args[0] if placeholder.op is ops.BDD else placeholder


class Template:
    __slots__ = (
        "freezes", "moves_exec", "outputs", "placeholders", "plain", "reads", "reads_a_lane",
        "results", "writes",
    )  # fmt: skip

    def __init__(self, effect: Effect) -> None:
        self.reads = [
            (mode, words[0] if words else EXEC[0], words) for _, mode, words in effect.reads
        ]
        self.placeholders = tuple([key_of(read.placeholder) for read in effect.reads])
        self.writes = [(location, masked) for location, _, masked in effect.writes]
        self.moves_exec = any(location in EXEC for location, _ in (*self.writes, *effect.clobbers))
        self.plain = not (effect.loads or effect.stores or effect.event)
        outputs = [_flagged(effect, x) if effect.claims else x.value for x in effect.writes]
        self.reads_a_lane = len(outputs) == 1 and outputs[0].op is ops.AT and not self.writes[0][1]
        self.freezes = effect.own_poison and bool(outputs) and outputs[0].op is ops.FROZEN
        if effect.own_poison:
            outputs += [effect.traps, *filter(_is_open, reachable(outputs, PLACEHOLDER))]
        if effect.jump is not None:
            outputs.append(effect.jump[0])
        self.outputs = tuple(outputs)
        self.results = _RESULTS().setdefault((self.placeholders, self.outputs), {})

    def fill(self, values: tuple[Term, ...]) -> list[Term]:
        """Of a plain effect: the values written, and last the jump's condition.

        With poison of its own, its trap and the operations that it leaves open come between.
        """
        known = dict(zip(self.placeholders, values, strict=True))
        result = self.results[values] = [substitute(x, known, PLACEHOLDER) for x in self.outputs]
        return result


def _flagged(effect: Effect, write: Write) -> Term:
    if not effect.flagged(write):
        return write.value
    violated = some(x for _, x in effect.claims if x is not None)
    licences = some(licence(flag) for flag, x in effect.claims if x is None)
    return poison(poison(write.value, violated), licences)


def _is_open(x: Term) -> bool:
    return x.op is ops.APPLY and x.operation.allows is not None
