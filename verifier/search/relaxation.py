"""BEFORE without the value flags that AFTER drops, so that what follows from them is identical."""

from __future__ import annotations

from collections.abc import Callable, Set

from verifier.terms import Term, ops
from verifier.terms.logic import subset
from verifier.terms.poison import unwrapped


def relaxation(before: Set[Term], after: Set[Term]) -> Callable[[Term], Term] | None:
    """From the results of a run of each version. None if AFTER drops no flag."""
    lost = [x for x in before - after if x.op is ops.POISON]
    if not lost:
        return None
    kept: dict[Term, list[Term]] = {}
    for result in after:
        if result.op is ops.POISON:
            kept.setdefault(unwrapped(result)[0], []).append(result)

    def relaxed(result: Term) -> Term:
        value, violated = unwrapped(result)
        if result in after:
            return result
        if value not in kept:
            return value if value in after else result
        weaker = [x for x in kept[value] if subset(unwrapped(x)[1], violated)]
        return weaker[0] if len(weaker) == len(kept[value]) == 1 else result

    return relaxed if any(relaxed(x) is not x for x in lost) else None
