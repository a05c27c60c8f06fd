% Liveness: does every read find a value? docs/rules.md describes the facts.
% R is a virtual register or a 32-bit unit of a physical one. step(R, P, Q) links the points of a
% block that touch R, from begin(B) through instructions to end(B).

lacks(R, Q, Why) :- step(R, P, Q), leaves(R, P, Why).

leaves(R, I, killed) :- kills(I, R), not writes(I, R), not writes_dead(I, R).
leaves(R, I, dead) :- writes_dead(I, R), not writes(I, R).
leaves(R, I, clobbered) :- clobbers(I, R), not writes(I, R).
leaves(R, I, Why) :- lacks(R, I, Why), not writes(I, R), not writes_dead(I, R).

% A virtual register flows along the edges; a physical one must be declared live-in.
leaves(R, begin(B), undefined) :- virtual_register(R), entry(B).
leaves(R, begin(B), Why) :- virtual_register(R), lacks(R, end(A), Why), edge(A, B).
leaves(R, begin(B), undefined) :- unit(R), step(R, begin(B), _), not live_in(B, R).

% As in LLVM, a read of a tuple is satisfied by any one of its units.
% reads(I, Operand, R, P): operand of I reads R at P, which for a PHI is the end of a predecessor.
satisfied(I, Operand) :- reads(I, Operand, R, P), not lacks(R, P, _).
misses(I, R, Why) :- reads(I, Operand, R, P), lacks(R, P, Why), not satisfied(I, Operand).

reason("undefined-register", "a register is read that nothing wrote and that is not live-in").
violation("undefined-register", I) :- misses(I, R, undefined), not has_def(R).

reason("def-does-not-dominate", "a path reaches this read without passing a def of the register").
violation("def-does-not-dominate", I) :- misses(I, R, undefined), has_def(R).

reason("killed-register", "a register is read after a use that marks it killed").
violation("killed-register", I) :- misses(I, _, killed).

reason("dead-register", "a register is read although its def is marked dead").
violation("dead-register", I) :- misses(I, _, dead).

reason("clobbered-register", "a register is read after a call that does not preserve it").
violation("clobbered-register", I) :- misses(I, _, clobbered).

reason("scc-not-live-out", "a block has SCC live-in, but a predecessor leaves no value in it").
violation("scc-not-live-out", begin(B)) :- live_in(B, "$scc"), edge(A, B), lacks("$scc", end(A), _).
