% A guard for `propose remat`: recompute a value only where it comes out the same.

forbid(S, "input-overwritten") :- input_overwritten(S, _, _).
forbid(S, "clobbers-live-register") :- clobbers_live(S, _).

forbid(S, "side-effects") :- moved(S, I), side_effects(I).
forbid(S, "load-passes-store") :- moved(S, I), loads(I), not invariant_load(I), store_between(S, _).
forbid(S, "load-passes-store") :- moved(S, I), loads(I), not invariant_load(I),
    side_effect_between(S, _).

% Some results depend on which lanes are active.
sees_exec(I) :- cross_lane(I).
sees_exec(I) :- writes_mask(I).
sees_exec(I) :- reads_exec(I).
sees_exec(I) :- named(I, "SI_IF_BREAK").
sees_exec(I) :- writes(I, R), register_class(R, "vreg_1").
forbid(S, "depends-on-exec") :- moved(S, I), sees_exec(I), not exec_same(S).

% A vector def fills only the active lanes, so its users must want no others.
fills_lanes(S) :- moved(S, I), vector(I).
forbid(S, "exec-may-widen") :- fills_lanes(S), not exec_subset(S).
forbid(S, "cross-lane-user") :- fills_lanes(S), user(S, U), cross_lane(U), not exec_same(S).

% Outside SSA form, a later def under another EXEC lets the removed one's other lanes show through.
redefined(R) :- vector_register(R), result(_, R), #count { I : writes(I, R) } > 1.
forbid(S, "lanes-show-through") :- form(S, "move"), result(S, R), redefined(R), writes_exec(_).

% In a loop, an inactive lane holds what an earlier round left, and a new register does not.
in_a_loop(S) :- moved(S, I), inside(I, _).
forbid(S, "cross-lane-user") :- fills_lanes(S), user(S, U), cross_lane(U), in_a_loop(S),
    crosses_blocks(S).

forbid(S, "scalar-leaves-divergent-loop") :- fills_lanes(S), late_scalar(S, _).
