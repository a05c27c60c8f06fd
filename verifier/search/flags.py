"""The tactic for results with value flags: mostly, to see that the flag makes no difference."""

from __future__ import annotations

from verifier.core.kernel import EXACT, Goal, Kernel
from verifier.terms import Term, both, ops
from verifier.terms.assuming import possible
from verifier.terms.logic import subset
from verifier.terms.node import MEMORY, POISONED
from verifier.terms.poison import is_licence, spreading

_NEAR = 3  # operations between a term and the flagged results that may keep it from simplifying
_SPREAD = 6


class FlagTactic:
    def __init__(self, kernel: Kernel, most_atoms: int) -> None:
        self.kernel = kernel
        self.most_atoms = most_atoms
        self.assuming = 0  # how many goals above this one assume that a flag of BEFORE holds
        self.proving = 0  # and how many are to show that a flag of AFTER does

    def compare(self, goal: Goal, solving: bool) -> bool:
        """One of the terms is a flagged result."""
        a, b, kernel = goal.before, goal.after, self.kernel
        if a.op is b.op and is_licence(a.args[1]) == is_licence(b.args[1]):
            same_value = kernel.require(a.args[0], b.args[0], goal.assumption, goal.consumed)
            weaker = a.args[1] is not b.args[1] and subset(b.args[1], a.args[1])
            if same_value and not weaker and kernel.congruence(goal):
                return True
            if not same_value and ops.POISON not in (a.args[0].op, b.args[0].op):
                return False
        if goal.freedom is EXACT:
            return False
        if kernel.poisoned(goal, _SPREAD):
            return True
        if b.op is not ops.POISON and kernel.unflag(goal, {a}):
            return True
        violated = spreading(a, _SPREAD if b.op is ops.POISON else 0)
        if possible(both(goal.assumption, violated)):
            if b.op is not ops.POISON and (not solving or is_licence(violated)):
                return False
            self.assuming += b.op is not ops.POISON
            try:
                return kernel.split(goal, violated, self.most_atoms)
            finally:
                self.assuming -= b.op is not ops.POISON
        self.proving += 1
        try:
            return kernel.flag_holds(goal)
        finally:
            self.proving -= 1

    def unflag_near(self, goal: Goal) -> bool:
        """Take the flagged results that only BEFORE has for their values, and simplify again."""
        a, b = goal.before, goal.after
        if goal.freedom is EXACT or a.op is ops.POISON or a.op is ops.ITE:
            return False
        ours, theirs = _near(a, _NEAR), _near(b, _NEAR + 1)
        if not any(x.op is ops.POISON for x in ours - theirs):
            return False
        unmatched = any(x.op is ops.POISON for x in _near(b, _NEAR) - _near(a, _NEAR + 1))
        return not unmatched and self.kernel.unflag(goal, ours - theirs)


def _near(x: Term, depth: int) -> set[Term]:
    """The terms that hold a flagged result, near the top. A condition's own nodes do not count."""
    found: set[Term] = set()
    level = [x]
    for _ in range(depth + 1):
        below: list[Term] = []
        for term in level:
            if term.flags & POISONED and term.width != MEMORY and term not in found:
                found.add(term)
                if term.op is ops.POISON:
                    level.append(term.args[0])
                else:
                    (level if term.op is ops.BDD else below).extend(term.args)
        level = below
    return found
