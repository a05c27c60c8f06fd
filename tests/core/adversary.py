"""A search that lies: at random, or always in the way that would make a proof easiest."""

from tests.core.harness import by_blocks, by_runs
from verifier.core.invariant import Description, Motion, Name, Region, View
from verifier.search.matching import MatchingTactic
from verifier.search.oracle import LoopOracle
from verifier.terms import FALSE, TRUE, logic, ops
from verifier.terms.node import reachable
from verifier.terms.smtlib import Abstraction
from verifier.terms.solver import QUICK

_WILD_STEPS = 40


class Everything:
    def __contains__(self, item):
        return True


def wild_tactic(random):
    """Tries rules with arguments drawn from the goal, before the honest tactic has its turn."""

    class Wild(MatchingTactic):
        fuel = _WILD_STEPS

        def attempt(self, goal):
            while self.fuel > 0 and random.random() < 0.6:
                self.fuel -= 1
                if random.choice(self.moves(goal))():
                    return True
            return super().attempt(goal)

        def moves(self, goal):
            kernel, stores, a, b = self.kernel, self.session.stores, goal.before, goal.after
            terms = sorted(reachable([a, b, goal.assumption]), key=lambda x: -x.id)[:60]
            some = set(random.sample(terms, len(terms) // 2))
            condition = random.choice([TRUE, FALSE, *(x for x in terms if x.op is ops.BDD)])
            atoms = [x.args[0] for x in terms if x.op is ops.BDD] or [TRUE]
            coin, depth = random.random() < 0.5, random.randrange(3)
            same = {b: a} if coin and a.id < b.id else {}
            return [
                lambda: kernel.congruence(goal, coin),
                lambda: kernel.summands(goal, random.sample(b.args, len(b.args))),
                lambda: kernel.pieces(goal),
                lambda: kernel.masks(goal),
                lambda: kernel.across(goal),
                lambda: kernel.departed(goal),
                lambda: kernel.split(goal, condition, 24),
                lambda: kernel.branch(goal, coin),
                lambda: kernel.selects(goal, coin, 24),
                lambda: (
                    kernel.identify(
                        condition, random.choice(atoms), logic.negate(condition) if coin else TRUE
                    )
                    and False
                ),
                lambda: kernel.conditions(goal),
                lambda: kernel.choose(goal),
                lambda: kernel.unflag(goal, Everything() if coin else some),
                lambda: kernel.flag_holds(goal),
                lambda: kernel.poisoned(goal, 9),
                lambda: kernel.solve(goal, Abstraction(some, same), depth > 0, QUICK // 30),
                lambda: stores.commute(goal, depth),
                lambda: stores.overwritten(goal, depth),
                lambda: stores.unchanged(goal),
                lambda: stores.loads(goal),
                lambda: stores.skip(goal, {x for x in terms if x.op is ops.STORE}),
            ]

        def fetched(self, value, source, when):
            known = [x for values in self.session.before.fetched.values() for x in values]
            return [
                *super().fetched(value, source, when),
                *random.sample(known, min(2, len(known))),
            ]

        def events(self, ours, position, theirs):
            return random.sample(range(len(theirs)), len(theirs))

        def places(self, access, after):
            known = [x.place for x in self.session.before.accesses]
            return [*random.sample(known, min(3, len(known))), *super().places(access, after)]

    return Wild


def wild_oracle(random, rate):
    """Changes each honest answer with this probability."""

    def lies():
        return random.random() < rate

    class Wild(LoopOracle):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.reach = random.choice((0, 1, 48))
            carried = [x for loop in self.locations.values() for x in loop.carried]
            self.temporaries |= {x for x in carried if lies()}

        def enter(self, header, parent, path):
            head = super().enter(header, parent, path)
            return head._replace(
                motion=random.choice(list(Motion)) if lies() else head.motion,
                inhabited=head.inhabited or lies(),
                alone=head.alone or lies(),
                carried=tuple(x for x in head.carried if not lies()),
            )

        def lanes(self, loop, location, old):
            honest = super().lanes(loop, location, old)
            return (random.sample(range(-1, 70), 2), lies()) if lies() else honest

        def describe(self, loop, holder, old):
            if not lies() or old.width != 32:
                return super().describe(loop, holder, old)
            regions = frozenset(x for x in Region if random.random() < 0.3)
            return Description(random.choice(list(View)), not lies(), regions, lies())

        def name(self, loop, variable):
            honest = super().name(loop, variable)
            return (
                random.choice([None, Name((0, None), True), Name((0, None), False)])
                if lies()
                else honest
            )

        def accept(self, loop, now):
            return lies() or super().accept(loop, now)

        def view_at_exit(self, now):
            return random.choice(list(View)) if lies() else super().view_at_exit(now)

    return Wild


class Optimist(LoopOracle):
    """Calls all that has one name in both versions equal, and never takes that back."""

    def name(self, loop, variable):
        honest = super().name(loop, variable)
        return honest and Name((0, variable.part), honest.uniform)


def attempts(pair, random, count):
    """What the core answers to so many dishonest searches, and to two that are merely credulous."""
    yield by_blocks(pair, wild_tactic(random))
    yield by_runs(pair, Optimist, Optimist, weakenings=0)
    for _ in range(count):
        oracle = wild_oracle(random, random.choice((0.0, 0.01, 0.05, 0.3)))
        how = {"shared_undefined": random.random() < 0.5, "all_live": random.random() < 0.3}
        yield by_runs(
            pair, oracle, oracle, tactic=wild_tactic(random), weakenings=random.randrange(3), **how
        )
