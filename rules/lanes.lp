% Lanes: which values are the same in all of them. Diagnoses and guards both build on this.
% docs/propose.md describes the facts.

#defined instruction/2. #defined family/2. #defined flag/2. #defined in_block/2.
#defined register/3. #defined immediate/3. #defined reads/2. #defined writes/2.
#defined reads_entry/2. #defined def_use/3. #defined bank/2. #defined register_class/2.
#defined vector/1. #defined cross_lane/1. #defined convergent/1.
#defined loads/1. #defined stores/1. #defined invariant_load/1. #defined side_effects/1.
#defined reads_exec/1. #defined writes_exec/1. #defined narrows_exec/1. #defined structured/1.
#defined reads_scc/1. #defined writes_scc/1.
#defined exec_region/2. #defined entry_exec/1. #defined in_loop/2. #defined divergent_loop/1.
#defined full_exec/1. #defined assumed_full_exec/0. #defined assumed_uniform/1.

named(I, Family) :- instruction(I, Op), family(Op, Family).
vector_register(R) :- bank(R, (vgpr; agpr)).
inside(I, Loop) :- in_block(I, B), in_loop(B, Loop).
full_exec(I) :- assumed_full_exec, entry_exec(I).
same_exec(D, U) :- def_use(D, U, _), exec_region(D, Region), exec_region(U, Region).

% A vector instruction that writes a scalar register gathers one bit from each active lane.
writes_mask(I) :- vector(I), not cross_lane(I), writes(I, R), bank(R, sgpr).

% varying(I): the active lanes of I may compute different values.
varying(I) :- vector(I), loads(I).
varying(I) :- cross_lane(I).
varying(I) :- named(I, ("PHI"; "V_MBCNT_LO_U32_B32"; "V_MBCNT_HI_U32_B32")).
varying(I) :- gets_varying(I, _).
gets_varying(U, R) :- reads_entry(U, R), vector_register(R), not assumed_uniform(R).
gets_varying(U, R) :- def_use(D, U, R), vector_register(R), varying(D).
gets_varying(U, R) :- def_use(D, U, R), vector_register(R), not same_exec(D, U), not fills_all(D).
% Lanes never come back that were off at the entry, unless an instruction sets EXEC outright.
fills_all(D) :- entry_exec(D), not sets_exec.
sets_exec :- writes_exec(I), not structured(I), not narrows_exec(I).
% Some vector instructions take a bit for each lane from a scalar operand.
varying(I) :- vector(I), named(I, Family), takes_mask(Family).
takes_mask("V_CNDMASK_B32"; "V_CNDMASK_B16"; "V_CNDMASK_B64_PSEUDO"; "V_ADDC_U32"; "V_SUBB_U32";
    "V_SUBBREV_U32"; "V_DIV_FMAS_F32"; "V_DIV_FMAS_F64").

% Read as a lane mask, the result of I is one of: a compare, all ones or 0, or logic on masks.
all_or_none(I) :- named(I, ("S_MOV_B32"; "S_MOV_B64")), immediate(I, 1, (0; -1)).
all_or_none(I) :- named(I, ("S_CSELECT_B32"; "S_CSELECT_B64")),
    immediate(I, 1, (0; -1)), immediate(I, 2, (0; -1)).
monotone(I) :- named(I, ("S_AND_B32"; "S_AND_B64"; "S_OR_B32"; "S_OR_B64")).
monotone(I) :- named(I, "COPY"), not vector(I), not reads_scc(I).
inverting(I) :- named(I, ("S_XOR_B32"; "S_XOR_B64"; "S_NOT_B32"; "S_NOT_B64"; "S_XNOR_B32";
    "S_XNOR_B64"; "S_ANDN2_B32"; "S_ANDN2_B64"; "S_ORN2_B32"; "S_ORN2_B64")).
logic(I) :- monotone(I).
logic(I) :- inverting(I).

% divergent_mask(I): the bits of the active lanes may differ.
divergent_mask(I) :- instruction(I, _), not writes_mask(I), not all_or_none(I), not logic(I).
divergent_mask(I) :- writes_mask(I), varying(I).
divergent_mask(I) :- logic(I), immediate(I, _, Value), Value != 0, Value != -1.
divergent_mask(I) :- logic(I), reads_entry(I, R), not exec(R).
divergent_mask(U) :- logic(U), gets_divergent_mask(U, _).
gets_divergent_mask(U, R) :- def_use(D, U, R), divergent_mask(D).
gets_divergent_mask(U, R) :- def_use(D, U, R), not same_exec(D, U), not all_or_none(D).
gets_divergent_mask(U, R) :- reads_entry(U, R), not exec(R).
exec("$exec"; "$exec_lo").

% stray_bits(I): bits of inactive lanes may be set while those of the active lanes are all 0.
stray_bits(I) :- inverting(I), not full_exec(I).
stray_bits(U) :- monotone(U), def_use(D, U, _), stray_bits(D), not ands_with_exec(U).
ands_with_exec(I) :- named(I, ("S_AND_B32"; "S_AND_B64")), reads_exec(I).
