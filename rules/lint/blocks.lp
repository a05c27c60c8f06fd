% The form of blocks: SSA, PHIs, terminators and branches. docs/rules.md describes the facts.

reason("ssa-redefinition", "in SSA form a virtual register has one def, of all of it").
violation("ssa-redefinition", J) :- ssa_def(I, R), ssa_def(J, R), I < J.
violation("ssa-redefinition", I) :- ssa_partial_def(I).

reason("phi-missing-predecessor", "a PHI has no operand for one of its block's predecessors").
violation("phi-missing-predecessor", I) :- phi(I), in_block(I, B), edge(A, B), not incoming(I, A).

reason("phi-stray-operand", "a PHI has an operand for a block that is no predecessor").
violation("phi-stray-operand", I) :- incoming(I, A), in_block(I, B), not edge(A, B).

reason("phi-not-first", "a PHI follows an instruction that is no PHI").
violation("phi-not-first", J) :- next(I, J), phi(J), not phi(I).

reason("terminator-not-last", "an ordinary instruction follows a terminator in its block").
violation("terminator-not-last", J) :- next(I, J), terminator(I), ordinary(J).

reason("branch-not-successor", "a branch goes to a block that is not listed as a successor").
violation("branch-not-successor", I) :- branches_to(I, B), in_block(I, A), not edge(A, B).

reason("vgpr-msb", "MODE gives a VGPR operand other high bits than those of the register that it names").
violation("vgpr-msb", I) :- other_high_bits(I).
