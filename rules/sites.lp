% Sites: what a guard knows of a proposed rewrite. Read with lanes.lp.
% docs/propose.md describes the facts.

#defined generation/1. #defined wave_size/1. #defined property/1.
#defined site/2. #defined form/2. #defined result/2. #defined moved/2. #defined removed/2.
#defined user/2. #defined input/2. #defined crosses_blocks/1.
#defined exec_write_between/2. #defined scc_clobber_between/2. #defined store_between/2.
#defined side_effect_between/2. #defined input_overwritten/3. #defined clobbers_live/2.
#defined leaves_loop/2. #defined enters_loop/2.
#defined sign_extends/1. #defined float_operand/1. #defined narrow_field/1.
#defined narrow_operand/1. #defined narrow_result/1.
#defined written_byte/2. #defined other_byte/2.
#defined mask/2. #defined first_lane/2.

% EXEC is the same at both ends if nothing between them writes it.
exec_same(S) :- site(S, _), not exec_write_between(S, _).

% Every lane that is active at the new place has run the old one. Structured control flow brings
% back only lanes that it switched off itself, and in SSA form the old place dominates the new one.
harmless_exec_write(I) :- narrows_exec(I).
harmless_exec_write(I) :- structured(I), property("IsSSA").
may_widen_exec(S) :- exec_write_between(S, I), not harmless_exec_write(I), moved(S, D),
    not full_exec(D).
exec_subset(S) :- site(S, _), not may_widen_exec(S).

% The move leaves a loop that lanes leave at different times, and takes along a read of a scalar
% that the loop changes.
late_scalar(S, R) :- leaves_loop(S, Loop), divergent_loop(Loop), input(S, R), bank(R, sgpr),
    moved(S, I), def_use(D, I, R), inside(D, Loop).
