"""Attempts at a proof, from the cheapest to the most general. Each is sound by itself."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from verifier.flow.cfg import structure
from verifier.mir.model import Function
from verifier.program.program import Pair
from verifier.prove.asking import Asker
from verifier.prove.blockwise import Blockwise, changed_blocks
from verifier.prove.claims import check_accesses, check_descriptors, check_promises, mistakable
from verifier.prove.comparison import Comparison, Gap
from verifier.prove.guesses import LoopGuess, Motion
from verifier.prove.invariants import Matcher, Review
from verifier.prove.observations import Observer
from verifier.prove.peeling import with_peeled_headers
from verifier.prove.run import Guide, Manner, Outcome, Runner
from verifier.prove.trace import Trace
from verifier.prove.vacuity import observes_nothing, values_correspond
from verifier.terms import TRUE, Term, either, negate
from verifier.terms.node import UNDEFINED, cache, reachable, reset
from verifier.terms.solver import Solver

_MOST_ROUNDS = 24
_CHANGED_SHARE = 0.3
_WARM_QUESTIONS = 24  # that may fail, in an attempt that has a plainer one behind it

Guesses = dict[int, LoopGuess]

# The last AFTER that was proved, which is the next BEFORE of a pipeline.
_recent: dict[Function, tuple[Manner, Guesses, Outcome | None]] = cache()


def forget_terms() -> None:
    """Free memory in the middle of a pipeline. The guesses hold no terms, and are kept."""
    guessed = {function: (*known[:2], None) for function, known in _recent.items()}
    reset()
    _recent.update(guessed)


@dataclass(frozen=True, slots=True)
class Proof:
    assumptions: tuple[str, ...]
    vacuous: str | None = None  # why it holds for want of anything to observe
    values_differ: bool = False  # and the values that nothing uses do not correspond


class Prover:
    def __init__(self, pair: Pair, solver: Solver) -> None:
        self.pair = pair
        self.solver = solver
        self.asker = Asker(solver, pair.before.wave_size)
        self.loops = [len(structure(x.function).loops) for x in (pair.before, pair.after)]
        self.silent = observes_nothing(pair.before)
        self.manner = Manner(waterfalls=self.loops[0] != self.loops[1], keep_values=self.silent)
        self.gaps: list[Gap] = []
        self.doubt: str | None = None
        self._guesses: tuple[Guesses, Guesses] = ({}, {})
        self._undefined_matter = False

    def quick(self) -> Proof | None:
        """With the solver on local differences only."""
        manner, guesses, outcome = _recent.pop(self.pair.before.function, (None, {}, None))
        if manner is not None and manner.halves:
            self.manner = replace(self.manner, halves=True)
        if outcome is not None and (outcome.trace.program, manner) != (
            self.pair.before,
            self.manner,
        ):
            outcome = None
        if (proof := self._blockwise(guesses, outcome) or self._peeled()) is not None:
            return proof
        self._guesses = (guesses, {})
        # Guesses need no proof, so the next pair may start from them however this one ends.
        _recent[self.pair.after.function] = (self.manner, self._guesses[1], None)
        if not guesses:
            return self._attempt(self.manner, False, outcome)
        with self.asker.briefly(_WARM_QUESTIONS):
            if (proof := self._attempt(self.manner, False, outcome)) is not None:
                return proof
        self._afresh(keep_shapes=True)
        return self._attempt(self.manner, False, None)

    def _peeled(self) -> Proof | None:
        same_blocks = changed_blocks(self.pair) is not None
        pair = None if same_blocks else with_peeled_headers(self.pair)
        if pair is not None:
            with self.asker.briefly(_WARM_QUESTIONS):
                prover = Prover(pair, self.solver)
                prover.asker = self.asker
                return prover._attempt(prover.manner, False, None)
        return None

    def _blockwise(self, guesses: Guesses, outcome: Outcome | None) -> Proof | None:
        """Worth a try unless the function has no loop and most of it changed."""
        pair = self.pair
        changed = None if self.silent else changed_blocks(pair)
        if changed is None:
            return None
        sizes = {number: len(steps) for number, steps in pair.after.blocks.items()}
        share = sum(sizes[number] for number in changed) / sum(sizes.values())
        if (
            share > _CHANGED_SHARE
            and not any(self.loops)
            and structure(pair.after.function).reducible
        ):
            return None
        blockwise = Blockwise(pair, self.asker, changed)
        try:
            assumptions = blockwise.prove()
        except Gap:
            return None
        if outcome is not None and blockwise.identical():
            outcome.trace.program = pair.after
        else:
            outcome = None
        _recent.clear()
        _recent[pair.after.function] = (self.manner, guesses, outcome)
        return Proof(assumptions)

    def thorough(self) -> Proof | None:
        for manner, deep in self._manners():
            self._afresh(keep_shapes=False)
            proof = self._attempt(manner, deep, None)
            if proof is not None:
                return proof
        return None

    def _manners(self) -> Iterator[tuple[Manner, bool]]:
        manner = self.manner
        if self._undefined_matter:
            yield replace(manner, shared_undefined=False), False
        if any(self.loops):
            if _has_halves(self.pair):
                manner = replace(manner, halves=not manner.halves)
            yield replace(manner, all_live=manner is self.manner), False
            if any(guess.motion is not Motion.STEADY for guess in self._guesses[0].values()):
                yield replace(self.manner, steady=True), False
        yield self.manner, True

    def unrolled(self, rounds: int) -> bool:
        """Is there no difference in the waves that leave each loop within so many rounds?"""
        return self._attempt(replace(self.manner, unroll=rounds), True, None) is not None

    def _afresh(self, keep_shapes: bool) -> None:
        if not keep_shapes:
            self._guesses = ({}, {})
        for guesses in self._guesses:
            for guess in guesses.values():
                guess.untie()

    def _attempt(self, manner: Manner, deep: bool, before: Outcome | None) -> Proof | None:
        comparison = None
        try:
            for _ in range(_MOST_ROUNDS):
                before = before or self._run(0, manner, None)
                comparison = Comparison(before.trace, self.asker, deep)
                after, review = self._round(before, manner, comparison)
                if review is None:
                    proof = self._conclude(before, after, manner, comparison)
                    marked = mistakable(before.trace, after.trace, comparison)
                    if manner.unroll or marked <= manner.marked:
                        return proof
                    self._afresh(keep_shapes=True)
                    return self._attempt(replace(manner, marked=marked | manner.marked), deep, None)
                if review.changes[0]:
                    before = None
            raise Gap("the loop invariants did not settle")
        except Gap as gap:
            self.gaps.append(gap)
        if comparison is not None:
            self.doubt = self.doubt or comparison.aliasing.doubt
            self._undefined_matter |= comparison.equality.met_undefined
        return None

    def _run(self, side: int, manner: Manner, guide: Guide | None) -> Outcome:
        program = (self.pair.before, self.pair.after)[side]
        return Runner(program, manner, self._guesses[side], guide, self.solver.check_time).run()

    def _round(
        self, before: Outcome, manner: Manner, comparison: Comparison
    ) -> tuple[Outcome, Review | None]:
        """Run AFTER once. The review is None if the guesses held."""
        matcher = Matcher(before, comparison)
        after = self._run(1, manner, Guide(comparison.align, matcher.partner, matcher.adopt))
        review = Review(before, after, comparison)
        if review.settled():
            return after, None
        return after, review

    def _conclude(
        self, before: Outcome, after: Outcome, manner: Manner, comparison: Comparison
    ) -> Proof:
        ours, theirs = before.trace, after.trace
        within = negate(either(ours.unfinished, theirs.unfinished))
        Observer(self.pair, comparison, within).check(ours, theirs)
        if within is TRUE:
            check_accesses(ours, theirs, comparison)
            check_promises(ours, theirs, comparison)
        check_descriptors(ours, theirs, comparison)
        equality = comparison.equality
        if equality.chosen and _mentions(after, list(equality.chosen)):
            raise Gap("AFTER uses an undefined value both as BEFORE does and in another way")
        if not manner.unroll:
            self._remember(after, manner, comparison.borrowed)
        assumptions = (*ours.assumptions, *theirs.assumptions, *comparison.aliasing.used)
        proof = Proof(tuple(dict.fromkeys(assumptions)))
        if self.silent and not self.pair.establishes:
            differ = not values_correspond(ours, theirs, comparison)
            why = "the function observes nothing" + (
                "" if differ else "; its unused values correspond"
            )
            return replace(proof, vacuous=why, values_differ=differ)
        if _rests_on_undefined(ours, theirs, comparison):
            return replace(proof, vacuous="what BEFORE observes is undefined")
        return proof

    def _remember(self, after: Outcome, manner: Manner, borrowed: bool) -> None:
        for loop in after.rounds:
            loop.partner = None
        plain = not (borrowed or manner.waterfalls or manner.all_live)
        _recent.clear()
        _recent[self.pair.after.function] = (manner, self._guesses[1], after if plain else None)


def _has_halves(pair: Pair) -> bool:
    functions = (pair.before.function, pair.after.function)
    return any("_t16" in x.opcode or "D16" in x.opcode for f in functions for x in f.instructions())


def _mentions(after: Outcome, chosen: list[Term]) -> bool:
    """Does what AFTER shows depend on an undefined value that was chosen for BEFORE?"""
    wanted = {part for term in chosen for part in reachable([term]) if part.op == "var"}
    roots = [x for loop in after.rounds for p in loop.pieces for x in (p.entry, p.next)]
    for happening in after.trace.happenings:
        roots += [happening.when, happening.active, *happening.memories.values()]
        roots += [operand.value for operand in happening.operands]
    return any(term in wanted for term in reachable(roots, UNDEFINED))


def _rests_on_undefined(before: Trace, after: Trace, comparison: Comparison) -> bool:
    """Was an IMPLICIT_DEF that both keep, a test's "some input", taken as undefined?"""
    if before.program.function.form == "debug":
        return False
    taken = comparison.equality.took_undefined
    names = {part.attr[0] for term in taken for part in reachable([term]) if part.op == "var"}
    return any(isinstance(name, tuple) and name[0] in after.undefined for name in names)
