"""The obligations that are not about values: AFTER reads and promises no more than BEFORE."""

from __future__ import annotations

from verifier.mir.model import MemOperand
from verifier.program.effect import Effect, Space
from verifier.prove.comparison import Comparison, Gap, violation
from verifier.prove.memory import Place
from verifier.prove.steps import never_changes
from verifier.prove.trace import Promise, Touch, Trace
from verifier.terms import FALSE, TRUE, Term, add, both, either, some, without
from verifier.terms.arithmetic import low_zeros
from verifier.terms.assuming import implies

_MOST_CANDIDATES = 8


def _marked(claims: tuple[MemOperand, ...], flag: str) -> bool:
    return bool(claims) and all(flag in claim.flags for claim in claims)


def _alignment(touch: Touch) -> int:
    claimed = min((claim.align or 1 for claim in touch.claims), default=1)
    return claimed if not touch.position else min(claimed, touch.position & -touch.position)


class Footprint:
    """The bytes that BEFORE accesses, and what it says of them."""

    def __init__(self, before: Trace, comparison: Comparison) -> None:
        self.comparison = comparison
        self.by_base: dict[Term, list[Touch]] = {}
        self.bytes: dict[tuple[Term, int], list[Touch]] = {}
        for touch in (*before.reads, *before.writes):
            _, base, offset, size = touch.place
            self.by_base.setdefault(base, []).append(touch)
            for byte in range(offset, offset + size):
                self.bytes.setdefault((base, byte), []).append(touch)

    def covers(self, place: Place, care: Term) -> bool:
        for byte in range(place.offset, place.offset + place.size):
            touches = self.bytes.get((place.base, byte), ())
            allowed = some(
                TRUE if _marked(x.claims, "dereferenceable") else x.care for x in touches
            )
            if not implies(care, allowed) and not (
                touches and self.comparison.agree(allowed, either(allowed, care), TRUE)
            ):
                return False
        return True

    def counterpart(self, touch: Touch, unmatched: list[Touch]) -> Place | None:
        """The same bytes, by the address that BEFORE has for them."""
        place, equality = touch.place, self.comparison.equality
        twin = equality.twin_of(place.base, touch.care)
        if twin is not None and (twin, place.offset) in self.bytes:
            return place._replace(base=twin)
        others = [
            x for x in unmatched if x.place.space is place.space and x.place.size == place.size
        ]
        others.sort(key=lambda x: (x.place.offset != place.offset, abs(x.order - touch.order)))
        for solving in (False, True):
            for other in others[: _MOST_CANDIDATES if solving else None]:
                ours, theirs = other.place.base, place.base
                if other.place.offset != place.offset:
                    ours, theirs = add(ours, other.place.offset), add(theirs, place.offset)
                if equality.refines(ours, theirs, touch.care, solving):
                    return other.place
        return None

    def aligned(self, place: Place) -> int:
        best = min(1 << low_zeros(place.base), place.offset & -place.offset or 1 << 32)
        for touch in self.by_base.get(place.base, ()):
            distance = place.offset - touch.place.offset
            best = max(best, min(_alignment(touch), distance & -distance or 1 << 32))
        return best


def check_accesses(before: Trace, after: Trace, comparison: Comparison) -> None:
    known = {touch[:4] for touch in (*before.reads, *before.writes)}
    news = [(x, True) for x in after.reads if x[:4] not in known]
    news += [(x, False) for x in after.writes if x[:4] not in known]
    news = [(touch, reads) for touch, reads in news if touch.place.space is not Space.SCRATCH]
    if not news:
        return
    footprint = Footprint(before, comparison)
    kept = {touch.place for touch in (*after.reads, *after.writes)}
    unmatched = [x for x in (*before.reads, *before.writes) if x.place not in kept]
    for touch, reads in news:
        opcode, place = touch.step.instruction.opcode, touch.place
        if (place.base, place.offset) not in footprint.bytes:
            place = footprint.counterpart(touch, unmatched) or place
        if reads and not footprint.covers(place, touch.care):
            what = f"not shown that {opcode} reads only bytes that BEFORE may read"
            raise Gap(what, touch.step, (FALSE, touch.care, TRUE))
        earlier = footprint.bytes.get((place.base, place.offset), [])
        if reads and never_changes(touch) and not any(never_changes(x) for x in earlier):
            raise Gap(
                f"{opcode} claims that its memory is invariant, and BEFORE does not", touch.step
            )
        if _marked(touch.claims, "dereferenceable") and not any(
            _marked(x.claims, "dereferenceable") for x in earlier
        ):
            raise Gap(f"{opcode} claims dereferenceable bytes, and BEFORE does not", touch.step)
        if any(x.claims for x in earlier) and _alignment(touch) > footprint.aligned(place):
            raise Gap(f"{opcode} claims more alignment than BEFORE", touch.step)


def check_descriptors(before: Trace, after: Trace, comparison: Comparison) -> None:
    """Scratch accesses were taken to reach this wave's stack, which needs the right descriptor."""
    for words, (care, step) in after.descriptors.items():
        expected = after.program.stack.descriptors.get(len(words))
        known = [x for x in before.descriptors if len(x) == len(words)]
        if words == expected or words in known or (expected is None and not known):
            continue
        if not any(
            all(comparison.agree(x, y, care) for x, y in zip(right, words, strict=True))
            for right in ([expected] if expected is not None else known)
        ):
            raise Gap(f"not shown that {step.instruction.opcode} reaches this wave's stack", step)


def check_promises(before: Trace, after: Trace, comparison: Comparison) -> None:
    kept = {(promise.flag, promise.value) for promise in after.promises}
    made: dict[tuple[str, Term], list[Promise]] = {}
    for promise in before.promises:
        made.setdefault((promise.flag, promise.value), []).append(promise)
    unmatched = [x for x in before.promises if (x.flag, x.value) not in kept]
    for promise in after.promises:
        value = promise.value
        if (promise.flag, value) not in made:
            value = comparison.equality.twin_of(value, promise.care) or value
        # A flagged instruction must not take over the users of an equal one without the flag.
        plain = (promise.value, promise.shape)
        spread = plain in before.unflagged and plain not in after.unflagged
        if not spread and _inherited(promise, made.get((promise.flag, value), []), comparison):
            continue
        if not _justified(promise, [] if spread else unmatched, comparison):
            what = (
                f"not shown that the flag {promise.flag} holds of {promise.step.instruction.opcode}"
            )
            violated = violation(promise)
            raise Gap(what, promise.step, (FALSE, violated, promise.care) if violated else None)


def mistakable(before: Trace, after: Trace, comparison: Comparison) -> frozenset[Effect]:
    """Flagged effects that AFTER could use, unseen, where BEFORE uses an equal plain value."""
    plain = {value for value, _ in before.unflagged}
    values = {
        promise.value
        for promise in after.promises
        if promise.value in plain
        and (violated := violation(promise)) is not None
        and not comparison.asker.impossible(both(violated, promise.care), 3)
    }
    promises = (*before.promises, *after.promises) if values else ()
    return frozenset(promise.step.effect for promise in promises if promise.value in values)


def _inherited(promise: Promise, earlier: list[Promise], comparison: Comparison) -> bool:
    """One value can come from other operands, as in a sum taken in another order, and overflow."""
    if any(x.violated is promise.violated and x.known == promise.known for x in earlier):
        return True
    violated = violation(promise)
    if violated is None:
        return bool(earlier)
    excuses = [x for x in map(violation, earlier) if x is not None]
    return any(
        comparison.equality.refines(excuse, violated, promise.care, solving)
        for solving in (False, True)
        for excuse in excuses[: _MOST_CANDIDATES if solving else None]
    )


def _justified(promise: Promise, unmatched: list[Promise], comparison: Comparison) -> bool:
    others = [other for other in unmatched if other.flag == promise.flag]
    violated = violation(promise)
    if violated is None:
        return bool(others)
    if comparison.asker.impossible(both(violated, promise.care), 3):
        return True
    others.sort(key=lambda other: abs(other.step.line - promise.step.line))
    for solving in (False, True):
        for other in others[: _MOST_CANDIDATES if solving else None]:
            earlier = violation(other)
            if earlier is not None and (
                comparison.equality.refines(earlier, violated, promise.care, solving)
                or (solving and comparison.asker.impossible(without(violated, earlier), 2))
            ):
                return True
    return comparison.agree(FALSE, violated, promise.care)
