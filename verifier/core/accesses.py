"""What was assumed of BEFORE's accesses must be shown of AFTER's.

Each obligation has one form: on every path on which AFTER makes the access, BEFORE is sure to make
one to the same bytes that has the property.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

from verifier.core.aliasing import within
from verifier.core.events import Match
from verifier.core.memory import Bytes, locate, side_by_side
from verifier.core.run import Trace
from verifier.core.session import Session
from verifier.core.trace import MemoryAccess, Trap, UnprovedPremise
from verifier.core.traps import check_traps
from verifier.core.validity import Validity
from verifier.program.claims import Described
from verifier.program.effect import Space
from verifier.terms import FALSE, TRUE, Term, any_lane, both, extract, negate, ops, some, without
from verifier.terms.assuming import implies, possible
from verifier.terms.node import FIRST_LOOP, POISONED, VARYING
from verifier.terms.poison import violations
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
        mixed = len({x.access.policy for x in self.before.accesses if x.store}) > 1
        same = {_key(x, mixed): x for x in reversed(self.before.accesses)}
        for access in self.after.accesses:
            twin = same.get(_key(access, mixed))
            if twin is None or not self._sure(twin, access):
                self._justify(access)
        spent = _repeated(self.after.accesses)
        if len(spent) > len(_repeated(self.before.accesses) if spent else ()):
            what = "a last use or an atomic load is repeated, and not in BEFORE"
            raise UnprovedPremise(what, spent[0].step)
        for ours, theirs, when in self.matches:
            self.validity.of_event(ours, theirs, when)
        check_traps(self.before.traps, self.after.traps, self._sure, self.kernel)

    def _sure(self, ours: MemoryAccess | Trap, theirs: MemoryAccess | Trap) -> bool:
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

    def _holds_at(self, ours: MemoryAccess, theirs: MemoryAccess) -> bool:
        """What is said after a loop of its last iteration's address says nothing of the others."""
        flags = ours.address.flags | ours.place.base.flags
        return not any(
            i < ours.stalls and j >= theirs.stalls and flags & FIRST_LOOP << loop
            for i, j, _ in (self.stalls if flags & -FIRST_LOOP else ())
            if (loop := self.before.stalls[i].loop) is not None
        )

    def _ends(self, stall: int, access: MemoryAccess | Trap) -> bool:
        """Is it a loop that is promised to end, of whose iterations the access knows nothing?"""
        loop = self.before.stalls[stall].loop
        if loop is None or not self.before.program.must_progress:
            return False
        own = FIRST_LOOP << loop
        silent = not any((x.earlier.flags | x.when.flags) & own for x in self.before.events)
        place = access.when if isinstance(access, Trap) else access.place.base
        return silent and not (place.flags | access.when.flags) & own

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
        constant = self._is_constant(original)
        plain = not any(x.ranged or x.unrepeatable for x in made.claims)
        if constant and plain and self._aligned(access):
            return
        if private and not self._granted(access, lambda x: True):
            if access.store and not self.after.program.stack.holds(*original.place[1:]):
                refuse("not shown that {} stays within a stack object")
            if not self._describes_itself(original):
                refuse("{} is new, and claims more than the stack object that it reaches")
            return  # any scratch may be read
        stalls = len(self.after.stalls) > access.stalls
        if access.store and stalls and not private and not self._granted(access, lambda x: x.store):
            refuse("not shown that BEFORE gets as far as a store to the bytes of {}")
        if not (access.store or made.opaque or self._granted(access, lambda x: True)):
            refuse(
                "not shown that {} reads only bytes that BEFORE may read",
                (FALSE, access.when, TRUE),
            )
        if made.invariant and not self._granted(access, lambda x: x.access.invariant, True):
            refuse("{} claims that its memory is invariant, and BEFORE does not")
        if _speculable(access) and not (constant or self._granted(access, _speculable)):
            refuse("{} claims dereferenceable bytes, and BEFORE does not")
        strict = self.kernel.strict  # then such a load reads memory as it was at entry
        if _unclobbered(access) and not self._granted(
            access, lambda x: (strict or _unclobbered(x)) and self._rereads(x, access), True
        ):
            refuse("{} claims that nothing has written its memory, and BEFORE does not")
        if self._may_be_stale(access) and not self._granted(
            access, lambda x: x.access.coherent <= made.coherent and self._rereads(x, access), True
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

    def _is_constant(self, access: MemoryAccess) -> bool:
        """Is it a read of what may always be read? No claim about aliases matters there."""
        space, base, offset, size = access.place
        if access.store or space is not Space.GLOBAL:
            return False
        starts = ((locate(space, x.address, 0, 1), x.size) for x in self.before.program.constants)
        return any(x.base is base and 0 <= offset - x.offset <= end - size for x, end in starts)

    def _describes_itself(self, access: MemoryAccess) -> bool:
        own = self.after.program.stack.object_of(access.place.address())
        stores = (x for x in self.after.accesses if x.store and x.place.base is access.place.base)
        claims = access.access.claims
        if any(x.invariant or x.unclobbered for x in claims) and any(
            not side_by_side(x.place, access.place) for x in stores
        ):
            return False
        return all(x.timeless for x in claims) and not self.session.pair.facts.elsewhere(
            claims, own
        )

    def _may_be_stale(self, x: MemoryAccess) -> bool:
        """Neither of the two caches sees the other's stores."""
        exposed = not x.access.coherent or self._has_scalar_stores
        return exposed and not (x.store or x.access.invariant or _unclobbered(x))

    @cached_property
    def _has_scalar_stores(self) -> bool:
        return any(x.store and not x.access.coherent for x in self.after.accesses)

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
        if not access.access.masked and not access.store and not access.place.base.flags & VARYING:
            allowed += [any_lane(when) for when in allowed]  # all lanes have the one address
        if not access.store and any(_speculable(x) and self._holds_at(x, access) for x in having):
            lacking = (x.when for x in others if not any(x is y for y in having))
            allowed.append(negate(some(lacking)) if of_each_path else TRUE)
        return within(access.when, allowed, self.kernel)

    def _rereads(self, ours: MemoryAccess, theirs: MemoryAccess) -> bool:
        return not ours.store and self._same_value(ours, theirs)

    def _same_value(self, ours: MemoryAccess, theirs: MemoryAccess) -> bool:
        """In the bytes that both have. Two loads are then made between the same writes."""
        a, b = ours.value, theirs.value
        if a.op in ops.LOADS and b.op in ops.LOADS and a.args[:-1] == b.args[:-1]:
            return True
        start = max(ours.place.offset, theirs.place.offset)
        end = min(x.place.offset + x.place.size for x in (ours, theirs))
        if ours.place != theirs.place:
            a, b = (
                extract(x.value, 8 * (start - x.place.offset), 8 * (end - start))
                for x in (ours, theirs)
            )
        return self.kernel.holds(a, b, both(ours.when, theirs.when))

    def _lacking_policy(self, access: MemoryAccess) -> str | None:
        own = access.access.policy
        others = (x for byte in _bytes(access.place) for x in self._by_byte.get(byte, ()))
        asked = {name for x in others if x.store == access.store for name in x.access.policy - own}

        def as_weak(x: MemoryAccess) -> bool:
            alike = x.store == access.store and x.access.policy <= own
            return alike and self._same_value(x, access)

        return min(asked) if asked and not self._granted(access, as_weak, True) else None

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
        timeless = access.store or all(x.timeless for x in access.access.claims)

        def follows(x: MemoryAccess) -> bool:
            if x.store != access.store or not (timeless or self._same_value(x, access)):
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
    def _trusted(self) -> dict[Term, list[tuple[MemoryAccess, Term]]]:
        """Where each flagged result goes into an address of BEFORE, and so is not poison."""
        found: dict[Term, list[tuple[MemoryAccess, Term]]] = {}
        for access in self.before.accesses:
            for violated, where in violations(access.address):
                found.setdefault(violated, []).append((access, where))
        return found

    def _poison(self, access: MemoryAccess) -> Term | None:
        """A violation that would make AFTER's address poison, and none of BEFORE's."""
        for violated, where in violations(access.address):
            lanes, users = both(access.when, where), self._trusted.get(violated, ())
            allowed = {
                used if _speculable(x) else both(x.when, used): None
                for x, used in users
                if (self._holds_at if _speculable(x) else self._sure)(x, access)
            }
            if within(lanes, allowed, self.kernel):
                continue
            near = self._by_base.get(access.place.base, ())
            sure = (x for x in near if implies(access.when, x.when) and self._sure(x, access))
            excused = some(both(*found) for x in sure for found in violations(x.address))
            if not self.kernel.holds(FALSE, violated, without(lanes, excused)):
                return violated
        return None


def check_descriptors(session: Session, after: Trace) -> None:
    """Scratch accesses were taken to reach this wave's stack, which needs the right descriptor.

    One that BEFORE uses is right where it does so, and everywhere if no other is known. One that it
    uses past a loop says nothing of that loop's earlier iterations.
    """
    for (words, ended), (when, step) in after.descriptors.items():
        expected = after.program.stack.descriptors.get(len(words))
        used = [x for x in session.before.descriptors.items() if len(x[0].words) == len(words)]
        known = [(x.words, at) for x, (at, _) in used if x.ended <= ended]
        if expected is None and len(used) == len(known) == 1:
            expected = known[0][0]
        if words == expected or (expected is None and not used):
            continue
        if implies(when, some(at for other, at in known if other == words)):
            continue
        right = [
            where
            for other, where in ([*known, (expected, TRUE)] if expected else known)
            if all(map(partial(_equal_in, session, both(when, where)), other, words))
        ]
        if not within(when, right, session.kernel):
            raise UnprovedPremise(
                f"not shown that {step.instruction.opcode} reaches this wave's stack", step
            )


def _equal_in(session: Session, lanes: Term, ours: Term, theirs: Term) -> bool:
    return session.kernel.holds(ours, theirs, lanes)


def _repeated(accesses: Sequence[MemoryAccess]) -> list[MemoryAccess]:
    spent: dict[Bytes, MemoryAccess] = {}
    found = []
    for x in accesses:
        earlier = spent.pop(x.place, None) if spent else None
        if earlier is not None and not x.store and possible(both(earlier.when, x.when)):
            found.append(earlier)
        if not x.store and any(claim.unrepeatable for claim in x.access.claims):
            spent[x.place] = x
    return found


def _key(x: MemoryAccess, with_stored: bool) -> tuple[object, ...]:
    made = x.access
    address = x.address if x.address.flags & POISONED else None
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
        x.value if with_stored or not x.store else None,
    )


def _is(a: MemoryAccess, b: MemoryAccess) -> bool:
    return a is b


def _bytes(place: Bytes) -> Iterator[tuple[Space, Term, int]]:
    return ((place.space, place.base, place.offset + n) for n in range(place.size))


def _speculable(x: MemoryAccess) -> bool:
    return bool(x.access.claims) and all(claim.dereferenceable for claim in x.access.claims)


def _unclobbered(x: MemoryAccess) -> bool:
    return bool(x.access.claims) and all(claim.unclobbered for claim in x.access.claims)


def _described(x: MemoryAccess) -> Described:
    return Described(x.access.claims, x.place.offset, x.place.size, x.access.position)
