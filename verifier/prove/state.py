"""The state of a symbolic run.

There is one state, not one for each path. Every write is guarded by the condition under which its
block runs and, if it is masked, by EXEC; a read looks through the guards that its own implies.
"""

from __future__ import annotations

from verifier.program.effect import EXEC_CELLS, Channel
from verifier.program.program import Program
from verifier.prove import memory
from verifier.terms import TRUE, Term, any_lane, both, const, ite, mask_bit, var
from verifier.terms.assuming import simplify, under
from verifier.terms.logic import subset
from verifier.terms.node import VARYING, cache

COUNTERS = {channel: f"@{channel.value}" for channel in Channel}
MEMORIES = (memory.GLOBAL, memory.LDS, memory.SCRATCH)

_written: dict[tuple[Term, Term, Term], Term] = cache()


class State:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.leftover: frozenset[str] = frozenset()  # may hold what a loop's earlier round left
        self.exec_cells = EXEC_CELLS[: program.wave_size // 32]
        self.cells: dict[str, Term] = {cell: memory.at_entry(cell) for cell in MEMORIES}
        self.cells.update(dict.fromkeys(COUNTERS.values(), const(0)))
        self.path = TRUE  # the wave gets here
        self.active = TRUE  # and then this lane is active
        self.guard = TRUE  # both
        self.enter(TRUE)

    def initial(self, cell: str) -> Term:
        if cell in self.leftover:
            return var((self, cell), 32, VARYING if self.program.vector(cell) else 0)
        return self.program.initial(cell)

    def get(self, cell: str) -> Term:
        value = self.cells.get(cell)
        if value is None:
            value = self.cells[cell] = self.initial(cell)
        return value

    def mask(self, cells: tuple[str, ...], care: Term) -> Term:
        """This lane's bit of a mask, where `care` holds."""
        return simplify(mask_bit(*[under(self.get(cell), care) for cell in cells]), care)

    def enter(self, path: Term) -> None:
        """Go on under another path condition, or after a write of EXEC."""
        self.path = path
        self.active = self.mask(self.exec_cells, path)
        self.guard = lanes_on(path, self.active)

    def some_active(self) -> Term:
        return simplify(any_lane(self.active), self.path)

    def write(self, cell: str, value: Term, guard: Term) -> None:
        if guard is TRUE:
            self.cells[cell] = value
            return
        old = self.cells.get(cell) or self.initial(cell)
        while old.op == "ite" and (old.args[0] is guard or subset(old.args[0], guard)):
            old = old.args[2]
        key = (guard, value, old)
        written = _written.get(key)
        if written is None:
            written = _written[key] = ite(guard, value, old)
        self.cells[cell] = written


def lanes_on(path: Term, lanes: Term) -> Term:
    """Both conditions, without the emptiness tests that the lanes themselves answer."""
    return both(simplify(path, lanes), lanes)
