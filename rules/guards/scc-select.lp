% A guard for `propose scc-select`. SCC is one bit for the whole wave, and most scalar instructions
% overwrite it.

% Sharing: SCC must survive, and the compare must still have the same outcome.
shares(S) :- form(S, ("share"; "share-inverted")).
forbid(S, "scc-clobbered") :- shares(S), scc_clobber_between(S, _).
forbid(S, "input-overwritten") :- shares(S), input_overwritten(S, _, _).

% From a mask: all active lanes must agree on the condition and on both values.
forbid(S, "clobbers-live-scc") :- clobbers_live(S, _).
forbid(S, "divergent-mask") :- mask(S, R), moved(S, I), gets_divergent_mask(I, R).
forbid(S, "stray-bits") :- form(S, "from-mask-unmasked"), mask(S, R), moved(S, I),
    def_use(D, I, R), stray_bits(D).
forbid(S, "divergent-value") :- first_lane(S, R), moved(S, I), gets_varying(I, R).

% To the VALU: the result is read back from an active lane, so there must be one, and the compare
% must have run in it.
forbid(S, "exec-changes") :- form(S, "to-valu"), not exec_same(S).
forbid(S, "exec-may-be-zero") :- form(S, "to-valu"), moved(S, I), not entry_exec(I).
