% Diagnoses: the usual causes of a wrong rewrite. They explain a counterexample and never decide a
% verdict. Read with lanes.lp; the facts are those of both versions, and these:
%   after(J)        J is an instruction of AFTER
%   origin(J, I)    J is what became of BEFORE's I, or a copy of it
%   other_exec(J)   J gets EXEC from other instructions than its origin did

#defined after/1. #defined origin/2. #defined other_exec/1.
new(J) :- after(J), not origin(J, _).

reason("convergent-user-sees-unwritten-lane",
    "a cross-lane instruction reads a register whose def now runs under another EXEC").
diagnosis("convergent-user-sees-unwritten-lane", U) :- after(U), cross_lane(U), not other_exec(U),
    def_use(D, U, R), vector_register(R), other_exec(D).

reason("convergent-moved-across-exec-write",
    "an instruction whose result depends on the set of active lanes now runs under another EXEC").
diagnosis("convergent-moved-across-exec-write", J) :- other_exec(J), cross_lane(J), vector(J),
    not named(J, "V_READLANE_B32"), not named(J, "V_WRITELANE_B32").
diagnosis("convergent-moved-across-exec-write", J) :- other_exec(J), writes_mask(J),
    def_use(J, U, _), not vector(U), not structured(U).

% A lane that left early needs the scalar of its own last round, and an SGPR holds the wave's last.
late_scalar_read(U, D) :- def_use(D, U, R), bank(R, sgpr), vector(U), inside(D, Loop),
    divergent_loop(Loop), not inside(U, Loop).
was_late(J, E) :- late_scalar_read(J, E), origin(J, U), origin(E, D), late_scalar_read(U, D).

reason("scalar-read-leaves-divergent-loop",
    "a vector instruction now reads a loop's scalar after lanes have left the loop at different times").
diagnosis("scalar-read-leaves-divergent-loop", J) :- after(J), late_scalar_read(J, E), not was_late(J, E).

% SCC may rightly come from an equal compare, or from the instruction whose result was compared.
scc_source(J, W) :- origin(J, U), def_use(W, U, "$scc").
rightful(J, E) :- def_use(E, J, "$scc"), scc_source(J, W), named(E, Family), named(W, Family).
rightful(J, E) :- def_use(E, J, "$scc"), scc_source(J, W), origin(E, D), def_use(D, W, _).
rightful(J, E) :- def_use(E, J, "$scc"), new(E), instruction(E, Op), flag(Op, ("SOPC"; "SOPK")).
rightful(J, E) :- def_use(E, J, "$scc"), new(E), named(E, "COPY").

reason("scc-clobbered-before-use", "SCC is overwritten between its def and an instruction that reads it").
diagnosis("scc-clobbered-before-use", E) :- def_use(E, J, "$scc"), scc_source(J, _), not rightful(J, E).

tests_mask(E, R) :- new(E), def_use(E, J, "$scc"), new(J), reads(E, R), not exec(R), tests_any(E).
tests_any(E) :- ands_with_exec(E).
tests_any(E) :- named(E, ("S_CMP_LG_U32"; "S_CMP_LG_U64"; "S_CMP_EQ_U32"; "S_CMP_EQ_U64")),
    immediate(E, _, 0).

reason("scc-from-divergent-mask", "SCC stands for a lane mask on which the active lanes may disagree").
diagnosis("scc-from-divergent-mask", E) :- tests_mask(E, R), gets_divergent_mask(E, R).

reason("scc-from-unmasked-bits", "SCC is taken from a lane mask whose inactive bits were not cleared").
diagnosis("scc-from-unmasked-bits", E) :- tests_mask(E, R), not ands_with_exec(E), def_use(D, E, R),
    stray_bits(D).
