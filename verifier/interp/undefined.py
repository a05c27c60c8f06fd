"""Values that BEFORE cannot give, though it leaves each of their bits undefined.

The interpreter follows undefined bits one by one, and so forgets that the upper bits of a sign
extension are all alike. Here an observed word is traced back through a run to its undefined
sources. What cannot be traced counts as free, so a value that is ruled out is impossible.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from verifier.budget import Budget
from verifier.interp.compare import Difference
from verifier.interp.machine import Occurrence, Record, Run
from verifier.interp.wave import SCRATCH
from verifier.program.effect import Channel, Mode
from verifier.program.location import Location
from verifier.terms import FALSE, TRUE, Term, and_, const, eq, logic, ops, or_, var
from verifier.terms.concrete import WORD, Vague, in_lane, members, vague
from verifier.terms.node import PLACEHOLDER, reachable
from verifier.terms.rebuild import substitute
from verifier.terms.smtlib import Abstraction, QueryBuilder
from verifier.terms.solver import QUICK, Satisfiable, Solver

_DEPTH = 12  # instructions
_MOST_WORDS = 8  # that one wave asks about
_OF_ONE_LANE = ops.LANE_WISE - {ops.BIT} | {ops.CONST, ops.VAR}


def impossible_value(before: Run, after: Run) -> Difference | None:
    """For two traced runs that agree in every bit that BEFORE defines."""
    if before.trace is None or before.steered or after.steered:
        return None
    solver = Solver(Budget())
    for _, (what, time, term, lane, given, times) in zip(
        range(_MOST_WORDS), _suspects(before, after), strict=False
    ):
        word = _Tracer(before.trace, lane).word(time, term, _DEPTH)
        if word.op is ops.VAR:
            continue
        query = QueryBuilder(before.program.wave_size, Abstraction())
        query.require(eq(word, given))
        if solver.check(query.text(), QUICK) is Satisfiable.UNSAT:
            shown = f"never {given:#x}, whatever its undefined bits are,"
            return Difference("value", what, shown, hex(given), lane, times, times)
    return None


_Suspect = tuple[str, int, Term, int, int, tuple[int, int]]


def _suspects(before: Run, after: Run) -> Iterator[_Suspect]:
    """The words that only AFTER defines, each with its step, term, lane and value."""
    for channel in Channel:
        events = zip(before.events.get(channel, ()), after.events.get(channel, ()), strict=False)
        for number, (old, new) in enumerate(events, 1):
            if old.event.kind != new.event.kind:
                break
            yield from _operands(old, new)
            if channel is Channel.SYNC:
                yield from _stored(before, after, old, new, number)


def _operands(old: Occurrence, new: Occurrence) -> Iterator[_Suspect]:
    given = {x.label: vague(y) for x, y in zip(new.event.operands, new.operands, strict=True)}
    for operand, value in zip(old.event.operands, map(vague, old.operands), strict=True):
        other = given.get(operand.label)
        for lane in members(old.exec & new.exec)[:2] if other and operand.value.width else ():
            if other and in_lane(value.undefined, lane) and _is_known(other, lane):
                what = f"{operand.label} of `{old.step.instruction.opcode}`"
                bits = in_lane(other.bits, lane)
                yield what, old.time, operand.value, lane, bits, (old.time, new.time)


def _stored(
    before: Run, after: Run, old: Occurrence, new: Occurrence, number: int
) -> Iterator[_Suspect]:
    """Only words that one store of one dword wrote."""
    for site in old.stored:
        a, b = before.memory.at_event(site, number), after.memory.at_event(site, number)
        if site[0] != SCRATCH and a.undefined and not (b.undefined or b.opaque) and b.written:
            touches = [x for x in before.memory.touches if x.site == site and x.time == a.time]
            stores = [x.access for x in touches if x.store and x.mask == WORD]
            if len(stores) == 1 == len(touches):
                what = f"the word at {site[0]} {site[1]:#x}"
                yield what, a.time, stores[0].value, a.lane, b.bits, (a.time, b.time)


def _is_known(value: Vague, lane: int) -> bool:
    return not in_lane(value.undefined | value.opaque, lane)


class _Tracer:
    def __init__(self, trace: Sequence[Record], lane: int) -> None:
        self.trace = trace
        self.lane = lane
        self.known: dict[tuple[int, Location], Term] = {}

    def word(self, time: int, term: Term, depth: int) -> Term:
        """A term of the effect that ran at this time, over the run's undefined sources."""
        record = self.trace[time]
        poisoned = record.poisoned >> self.lane & 1  # and then no bit of a result is bound
        if poisoned or any(x.op not in _OF_ONE_LANE for x in reachable([term])):
            return var((time, term), term.width)
        values = {}
        for read, (locations, mode, value) in zip(
            record.step.effect.reads, record.reads, strict=True
        ):
            placeholder, held = read.placeholder, vague(value)
            if placeholder.width == 0:
                unsure = (held.undefined | held.opaque) >> self.lane & 1
                truth = TRUE if held.bits >> self.lane & 1 else FALSE
                values[placeholder.args[0]] = logic.flag((time, placeholder)) if unsure else truth
            elif mode in (Mode.ACTIVE, Mode.WHOLE) and not _is_known(held, self.lane):
                values[placeholder] = self._held(time, locations[0], held, depth)
            else:
                values[placeholder] = self._partly_free((time, placeholder), held)
        loaded = (x for x in reachable([term]) if x.op is ops.VAR and x not in values)
        values |= {x: var((time, x), x.width) for x in loaded if x.flags & PLACEHOLDER and x.width}
        return substitute(term, values, PLACEHOLDER)

    def _held(self, time: int, location: Location, held: Vague, depth: int) -> Term:
        writers = (
            earlier
            for earlier in reversed(range(time))
            if any(
                x == location and lanes >> self.lane & 1
                for x, lanes, _ in self.trace[earlier].writes
            )
        )
        writer = next(writers, -1)
        if (writer, location) not in self.known:
            effect = self.trace[writer].step.effect
            terms = [x.value for x in effect.writes if x.location == location]
            exact = writer >= 0 and depth and terms and not (effect.claims or effect.event)
            self.known[writer, location] = (
                self.word(writer, terms[-1], depth - 1)
                if exact and not in_lane(held.opaque, self.lane)
                else self._partly_free((writer, location), held)
            )
        return self.known[writer, location]

    def _partly_free(self, name: tuple[int, Term | Location], value: Vague) -> Term:
        free = in_lane(value.undefined | value.opaque, self.lane)
        return or_(and_(var(name), free), const(in_lane(value.bits, self.lane) & ~free))
