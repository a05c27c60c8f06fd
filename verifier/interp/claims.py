"""BEFORE's promises about memory, held against a run in which the versions differ."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from itertools import combinations, product

from verifier.interp.machine import Run
from verifier.interp.memory import Site, WordAccess, never_changes
from verifier.interp.wave import SCRATCH
from verifier.program.claims import MemoryFacts
from verifier.program.effect import Channel, Effect, Event
from verifier.program.program import Program
from verifier.terms.concrete import lowest

_MOST_TOUCHES = 24  # of one word by one access; the others repeat them


def broken(before: Run, facts: MemoryFacts) -> str | None:
    """The promise that a run of BEFORE breaks, which makes it no run at all."""
    memory = before.memory
    for touch in memory.touches:
        if touch.site[:2] in memory.inputs.changes and never_changes(touch.access):
            return "memory changes under an invariant load"
        first_byte = touch.site[1] + lowest(touch.mask) // 8
        if touch.site[0] == SCRATCH and not memory.frame.allows(first_byte, touch.access):
            return "an access leaves its stack object"
    for first, second in _conflicts(before):
        claims = first.access.claims + second.access.claims
        constant = first.access.invariant or second.access.invariant
        if constant or any(claim.invariant and not claim.store for claim in claims):
            return "a store writes what an invariant load reads"
        if first.store and any(claim.unclobbered for claim in second.access.claims):
            return "a store writes what a later load claims that nothing has written"
        rounds = [bisect_right(before.rounds, touch.time) for touch in (first, second)]
        same = rounds[0] == rounds[1] and bool(first.lanes & second.lanes)
        for a, b in product(first.access.claims, second.access.claims):
            if fact := facts.apart(a, b, same):
                return f"it contradicts that {fact}"
    return None


def reordering_doubt(before: Run, after: Run, facts: MemoryFacts) -> str | None:
    """Were two accesses to one byte reordered that facts which we lack might keep apart?"""
    if _accesses(before.program) == _accesses(after.program):
        return None
    fences = [x.time for x in before.events.get(Channel.SYNC, ()) if _orders_all(x.event)]
    old, new = by_site(before), by_site(after)
    kept: dict[Site, bool] = {}
    for first, second in _conflicts(before):
        pairs = product(first.access.claims, second.access.claims)
        fenced = _fenced(first, second, fences)
        if fenced or not any(facts.may_be_apart(*pair) for pair in pairs):
            continue
        site = first.site
        if site not in kept:
            kept[site] = _order(old[site]) == _order(new.get(site, []))
        if not kept[site]:
            a, b = [before.accesses[touch.time].instruction.opcode for touch in (first, second)]
            return (
                f"the only difference found needs a reordered {a} and {b} to overlap,"
                " which alias facts that the input lacks may rule out"
            )
    return None


def _orders_all(event: Event) -> bool:
    order = event.order
    return len(order.releases | order.acquires if order else event.memory) > 1


def _accesses(program: Program) -> dict[int, list[object]]:
    """What each block's accesses say that they touch, in order."""
    return {
        block: [claims for step in steps for claims in _claims(step.effect)]
        for block, steps in program.blocks.items()
    }


def _claims(effect: Effect) -> list[object]:
    of_event = [effect.event.claims] if effect.event and effect.event.claims else []
    return [*(access.claims for access in effect.loads + effect.stores), *of_event]


def _fenced(first: WordAccess, second: WordAccess, fences: list[int]) -> bool:
    """Does an event lie between the two that neither could pass on the strength of any fact?"""
    if first.site[0] == SCRATCH or never_changes(first.access) or never_changes(second.access):
        return False
    return bisect_right(fences, first.time) != bisect_right(fences, second.time)


def by_site(run: Run) -> dict[Site, list[WordAccess]]:
    sites: dict[Site, list[WordAccess]] = {}
    for touch in run.memory.touches:
        sites.setdefault(touch.site, []).append(touch)
    return sites


def _conflicts(run: Run) -> Iterator[tuple[WordAccess, WordAccess]]:
    """Pairs of accesses to one byte, the earlier first, of which at least one is a store."""
    for touches in by_site(run).values():
        if len(touches) > 1 and any(touch.store for touch in touches):
            for first, second in combinations(_thinned(touches), 2):
                overlap = first.mask & second.mask and first.time != second.time
                if overlap and (first.store or second.store):
                    yield first, second


def _thinned(touches: list[WordAccess]) -> list[WordAccess]:
    groups: dict[tuple[int, int], list[WordAccess]] = {}
    for touch in touches:
        groups.setdefault((id(touch.access), touch.mask), []).append(touch)
    kept = [group[:_MOST_TOUCHES] + group[_MOST_TOUCHES:][-1:] for group in groups.values()]
    return sorted((touch for group in kept for touch in group), key=lambda touch: touch.time)


def _order(touches: list[WordAccess]) -> list[object]:
    """The stores to a word in order, and between them the loads in any order."""
    order: list[object] = []
    loads: set[object] = set()
    for touch in touches:
        name = (touch.mask, touch.lanes, *((x.base, x.offset) for x in touch.access.claims))
        if touch.store:
            order += [loads, name]
            loads = set()
        else:
            loads.add(name)
    return [*order, loads]
