"""What was assumed of BEFORE's accesses must be shown of AFTER's.

Each obligation has one form: on every path on which AFTER makes the access, BEFORE is sure to make
one to the same bytes that has the property.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from verifier.core.aliasing import within
from verifier.core.events import Match
from verifier.core.memory import Bytes
from verifier.core.run import Trace
from verifier.core.session import Session
from verifier.core.trace import MemoryAccess, UnprovedPremise
from verifier.core.validity import Validity
from verifier.program.claims import Described
from verifier.program.effect import Space
from verifier.terms import FALSE, TRUE, Term, both, negate, some, without
from verifier.terms.assuming import implies, possible
from verifier.terms.node import FIRST_LOOP, POISONED
from verifier.terms.poison import flagged_results
from verifier.terms.words import low_zeros

Property = Callable[[MemoryAccess], bool]


class AccessChecker:
    def __init__(self, session: Session, after: Trace, matches: Sequence[Match]) -> None:
        self.session = session
        self.kernel = session.kernel
        self.before, self.after = session.before, after
        # The stalls that correspond, by their places in the two runs, and in which waves.
        ends = {x.loop: n for n, x in enumerate(after.stalls) if x.loop is not None}
        self.stalls = [
            (a.stalls, b.stalls, when) for a, b, when in matches if a.event.may_not_return
        ]
        self.stalls += [
            (n, ends[x.loop], x.when)
            for n, x in enumerate(self.before.stalls)
            if x.loop is not None
        ]
        self.matches = matches
        self.validity = Validity(session)
        self.in_step = all(ours == theirs for ours, theirs, _ in self.stalls)

    def check(self) -> None:
        same = {_key(x): x for x in reversed(self.before.accesses)}
        for access in self.after.accesses:
            twin = same.get(_key(access))
            if twin is None or not self._sure(twin, access):
                self._justify(access)
        for ours, theirs, when in self.matches:
            self.validity.of_event(ours, theirs, when)

    def _sure(self, ours: MemoryAccess, theirs: MemoryAccess) -> bool:
        """Must BEFORE get as far as its access, once AFTER is at its own?"""
        if self.in_step and ours.stalls <= theirs.stalls:
            return True
        return not any(
            i < ours.stalls
            and j >= theirs.stalls
            and not self._ends(i, theirs)
            and possible(both(when, theirs.when))
            for i, j, when in self.stalls
        )

    def _ends(self, stall: int, access: MemoryAccess) -> bool:
        """Is it a loop that is promised to end, of whose iterations the access knows nothing?"""
        loop = self.before.stalls[stall].loop
        if loop is None or not self.before.program.must_progress:
            return False
        own = FIRST_LOOP << loop
        silent = not any((x.earlier.flags | x.when.flags) & own for x in self.before.events)
        return silent and not (access.place.base.flags | access.when.flags) & own

    @cached_property
    def _by_byte(self) -> dict[tuple[Space, Term, int], list[MemoryAccess]]:
        found: dict[tuple[Space, Term, int], list[MemoryAccess]] = {}
        for access in self.before.accesses:
            for byte in _bytes(access.place):
                found.setdefault(byte, []).append(access)
        return found

    @cached_property
    def _by_base(self) -> dict[Term, list[MemoryAccess]]:
        found: dict[Term, list[MemoryAccess]] = {}
        for access in self.before.accesses:
            found.setdefault(access.place.base, []).append(access)
        return found

    def _renamed(self, access: MemoryAccess) -> MemoryAccess:
        """The access, by the address that BEFORE has for it."""
        own = access.place
        known = self._by_byte.get((own.space, own.base, own.offset), ())
        if any(possible(both(x.when, access.when)) or _speculable(x) for x in known):
            return access
        for place in self.session.tactic.places(access, self.after):
            same = (
                (place.base, own.base)
                if place.offset == own.offset
                else (place.address(), own.address())
            )
            if self.kernel.holds(*same, access.when):
                return access._replace(place=own._replace(base=place.base, offset=place.offset))
        return access

    def _justify(self, original: MemoryAccess) -> None:
        access = self._renamed(original)
        made, place, name = access.access, access.place, access.step.instruction.opcode
        private = place.space is Space.SCRATCH

        def refuse(what: str, goal: tuple[Term, Term, Term] | None = None) -> None:
            raise UnprovedPremise(what.format(name), access.step, goal)

        if access.valid is not TRUE:
            near = self._by_base.get(place.base, ())
            self.validity.of_access(access, [x for x in near if self._sure(x, access)])
        if private and not self._granted(access, lambda x: True):
            if access.store and not self.after.program.stack.holds(*original.place[1:]):
                refuse("not shown that {} stays within a stack object")
            return  # any scratch may be read, and what a new spill claims concerns only itself
        if not (access.store or made.opaque or self._granted(access, lambda x: True)):
            refuse(
                "not shown that {} reads only bytes that BEFORE may read",
                (FALSE, access.when, TRUE),
            )
        if made.invariant and not self._granted(access, lambda x: x.access.invariant, True):
            refuse("{} claims that its memory is invariant, and BEFORE does not")
        if _speculable(access) and not self._granted(access, _speculable):
            refuse("{} claims dereferenceable bytes, and BEFORE does not")
        if _unclobbered(access) and not self._granted(
            access, lambda x: _unclobbered(x) and self._same_value(x, access), True
        ):
            refuse("{} claims that nothing has written its memory, and BEFORE does not")
        if _may_be_stale(access) and not self._granted(
            access, lambda x: not x.access.coherent and self._same_value(x, access), True
        ):
            refuse("not shown that the scalar cache is up to date for {}")
        if lacking := self._lacking_policy(access):
            refuse("{} lacks " + lacking)
        if not self._aligned(access):
            refuse("{} claims more alignment than BEFORE")
        if (added := self._added_claim(access)) is not None:
            refuse(
                "{} claims " + added.replace("{", "{{").replace("}", "}}") + ", and BEFORE does not"
            )
        if (violated := self._poison(access)) is not None:
            refuse(
                "not shown that the flags hold which the address of {} rests on",
                (FALSE, violated, access.when),
            )

    def _granted(self, access: MemoryAccess, has: Property, of_each_path: bool = False) -> bool:
        """What is dereferenceable may move to any path; with its claims, to any that is silent."""
        asked: list[list[MemoryAccess]] = []
        for byte in _bytes(access.place):
            others = self._by_byte.get(byte, [])
            if not any(len(x) == len(others) and all(map(_is, x, others)) for x in asked):
                asked.append(others)
                if not self._covered(access, others, has, of_each_path):
                    return False
        return True

    def _covered(
        self,
        access: MemoryAccess,
        others: Sequence[MemoryAccess],
        has: Property,
        of_each_path: bool,
    ) -> bool:
        having = [x for x in others if has(x)]
        allowed = [x.when for x in having if self._sure(x, access)]
        if not access.store and any(map(_speculable, having)):
            lacking = (x.when for x in others if not any(x is y for y in having))
            allowed.append(negate(some(lacking)) if of_each_path else TRUE)
        return within(access.when, allowed, self.kernel)

    def _same_value(self, ours: MemoryAccess, theirs: MemoryAccess) -> bool:
        """Are both made between the same writes? A narrower load is held only to its own flags."""
        if ours.loaded is None or theirs.loaded is None or ours.place != theirs.place:
            return not ours.store
        return self.kernel.holds(ours.loaded, theirs.loaded, both(ours.when, theirs.when))

    def _lacking_policy(self, access: MemoryAccess) -> str | None:
        own = access.access.policy
        others = (x for byte in _bytes(access.place) for x in self._by_byte.get(byte, ()))
        asked = {name for x in others if x.store == access.store for name in x.access.policy - own}
        if asked and not self._granted(
            access, lambda x: x.store == access.store and x.access.policy <= own, True
        ):
            return min(asked)
        return None

    def _aligned(self, access: MemoryAccess) -> bool:
        (_, base, offset, _), claimed = access.place, access.alignment
        if (
            not access.access.claims
            or access.access.opaque
            or (offset % claimed == 0 and 1 << low_zeros(base) >= claimed)
        ):
            return True

        def aligns(x: MemoryAccess) -> bool:
            return x.alignment >= claimed and (offset - x.place.offset) % claimed == 0

        others = [x for x in self._by_base.get(base, ()) if aligns(x) or x.place.offset == offset]
        return self._covered(access, others, aligns, True)

    def _added_claim(self, access: MemoryAccess) -> str | None:
        """Pointers and metadata, which are the language's to compare."""
        near = self._by_base.get(access.place.base, ())
        neighbours = [
            _described(x) for x in near if _speculable(x) or possible(both(x.when, access.when))
        ]
        causes: list[str] = []

        def follows(x: MemoryAccess) -> bool:
            if x.store != access.store:
                return False
            cause = self.session.pair.facts.added(_described(x), _described(access), neighbours)
            causes.extend([cause] if cause else [])
            return cause is None

        if not access.access.claims or self._granted(access, follows, True):
            return None
        nothing = Described((), *_described(access)[1:])
        return next(iter(causes), None) or self.session.pair.facts.added(
            nothing, _described(access), neighbours
        )

    @cached_property
    def _trusted(self) -> dict[Term, list[Term]]:
        """Where each flagged result goes into an address of BEFORE, and so is not poison."""
        found: dict[Term, dict[Term, None]] = {}
        for access in self.before.accesses:
            for result in flagged_results(access.address):
                found.setdefault(result.args[1], {})[
                    TRUE if _speculable(access) else access.when
                ] = None
        return {violated: list(paths) for violated, paths in found.items()}

    def _poison(self, access: MemoryAccess) -> Term | None:
        """A violation that would make AFTER's address poison, and none of BEFORE's."""
        for result in flagged_results(access.address):
            violated = result.args[1]
            if within(access.when, self._trusted.get(violated, ()), self.kernel):
                continue
            near = [
                x for x in self._by_base.get(access.place.base, ()) if implies(access.when, x.when)
            ]
            excused = some(y.args[1] for x in near for y in flagged_results(x.address))
            if not self.kernel.holds(FALSE, violated, without(access.when, excused)):
                return violated
        return None


def check_descriptors(session: Session, after: Trace) -> None:
    """Scratch accesses were taken to reach this wave's stack, which needs the right descriptor."""
    for words, (when, step) in after.descriptors.items():
        expected = after.program.stack.descriptors.get(len(words))
        known = [x for x in session.before.descriptors if len(x) == len(words)]
        if words == expected or words in known or (expected is None and not known):
            continue
        if not any(
            all(session.kernel.holds(x, y, when) for x, y in zip(right, words, strict=True))
            for right in ([expected] if expected is not None else known)
        ):
            raise UnprovedPremise(
                f"not shown that {step.instruction.opcode} reaches this wave's stack", step
            )


def _key(x: MemoryAccess) -> tuple[object, ...]:
    made = x.access
    address = x.address if x.address.flags & POISONED else None
    loaded = x.loaded if not made.invariant and (not made.coherent or _unclobbered(x)) else None
    return (
        x.place,
        x.when,
        x.store,
        made.claims,
        made.position,
        made.invariant,
        made.coherent,
        made.policy,
        x.valid,
        address,
        loaded,
    )


def _is(a: MemoryAccess, b: MemoryAccess) -> bool:
    return a is b


def _bytes(place: Bytes) -> Iterator[tuple[Space, Term, int]]:
    return ((place.space, place.base, place.offset + n) for n in range(place.size))


def _speculable(x: MemoryAccess) -> bool:
    return bool(x.access.claims) and all(claim.dereferenceable for claim in x.access.claims)


def _unclobbered(x: MemoryAccess) -> bool:
    return bool(x.access.claims) and all(claim.unclobbered for claim in x.access.claims)


def _may_be_stale(x: MemoryAccess) -> bool:
    return not (x.store or x.access.coherent or x.access.invariant or _unclobbered(x))


def _described(x: MemoryAccess) -> Described:
    return Described(x.access.claims, x.place.offset, x.place.size, x.access.position)
