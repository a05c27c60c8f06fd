% Dual issue (RDNA3 7.6, RDNA4 7.8). Read with bus.lp and literals.lp, which see both halves as one.
% Needs: "VOPD"

source(I, N) :- is(I, "VOPD"), operand(I, N, (use; immediate; symbol)), takes(I, N, _, Kind),
    Kind != immediate.
wide_dual(I) :- is(I, "VOPD3").
ports(I, Port, X, Y) :- lined_up(I, Op), dual_port(Op, X, x, Port), dual_port(Op, Y, y, Port).
one_bank(I, X, Y) :- ports(I, _, X, Y), vgpr_bank(I, X, B), vgpr_bank(I, Y, B).
one_parity(I, X, Y) :- ports(I, _, X, Y), vgpr_bank(I, X, A), vgpr_bank(I, Y, B), A \ 2 = B \ 2.
first(I, N, M) :- is(I, "VOPD"), repeats(I, N, M).
first(I, N, N) :- is(I, "VOPD"), operand(I, N, _), not repeats(I, N, _).

% From gfx12 both halves may read one register, and the second of two moves uses another port.
excused(I, X, Y) :- ports(I, _, X, Y), generation(G), G >= 12, first(I, X, M), first(I, Y, M).
excused(I, X, Y) :- ports(I, 0, X, Y), generation(G), G >= 12, named(I, "V_DUAL_MOV_B32_X_MOV_B32").

reason("vopd-wave64", "dual issue exists only in wave32").
violation("vopd-wave64", I) :- is(I, "VOPD"), wave_size(64).

reason("vopd-destinations", "the results of dual issue need an even and an odd register, or in VOPD3 two others").
violation("vopd-destinations", I) :- one_parity(I, 0, 1), ports(I, result, 0, 1), not wide_dual(I).
violation("vopd-destinations", I) :- is(I, "VOPD"), overlaps_x_result(I, 1).

reason("vopd-banks", "the halves of a dual instruction need one read port of a VGPR bank at once").
violation("vopd-banks", I) :- ports(I, (0; 1; 2), X, Y), one_bank(I, X, Y), not excused(I, X, Y).
violation("vopd-banks", I) :- ports(I, 2, X, Y), one_parity(I, X, Y), not excused(I, X, Y),
    not wide_dual(I).

% gfx11 and gfx1250 read all sources first. After LLVM 22, AMD holds that RDNA4 does too, unless one
% register in the same place of both halves costs the pair a second cycle (llvm-project #191264).
in_turn(I) :- is(I, "VOPD"), llvm(V), V <= 22.
in_turn(I) :- ports(I, (0; 1; 2), X, Y), one_bank(I, X, Y), first(I, X, M), first(I, Y, M).
reason("vopd-overwrite", "on RDNA4 the first half of a dual instruction may not write a source of the second").
violation("vopd-overwrite", I) :- generation(12), not feature("gfx1250-insts"), lined_up(I, Op),
    dual_port(Op, N, y, (0; 1; 2)), overlaps_x_result(I, N), in_turn(I).
