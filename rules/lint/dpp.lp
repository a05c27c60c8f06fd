% The lane patterns that DPP has on each generation.
% Needs: "DPP"

% quad_perm, row shifts and rotates, mirrors; wave shifts and broadcasts; row_share and row_xmask.
dpp_ctrl(I, Ctrl) :- set(I, "dpp_ctrl", Ctrl), is(I, "DPP").
dpp_exists(I) :- dpp_ctrl(I, C), 0 <= C, C <= 0xff.
dpp_exists(I) :- dpp_ctrl(I, C), 0x100 < C, C < 0x130, C \ 16 != 0.
dpp_exists(I) :- dpp_ctrl(I, (0x140; 0x141)).
dpp_exists(I) :- dpp_ctrl(I, (0x130; 0x134; 0x138; 0x13c; 0x142; 0x143)), generation(G), G < 10.
dpp_exists(I) :- dpp_ctrl(I, C), 0x150 <= C, C < 0x170, generation(G), G >= 10.
dpp_exists(I) :- dpp_ctrl(I, C), 0x150 <= C, C < 0x160, feature("gfx90a-insts").

reason("dpp-control", "this target has no such DPP lane pattern").
violation("dpp-control", I) :- dpp_ctrl(I, _), not dpp_exists(I).

% An operation on 64 bits takes only row_newbcast, on the processors that have DPP for it at all.
double(I) :- is(I, "DPP"), takes(I, N, ("vdst"; "src0"; "src1"), _), bits(I, N, 64), bank(I, N, vgpr).
violation("dpp-control", I) :- double(I), dpp_ctrl(I, C), C / 16 != 0x15.
violation("dpp-control", I) :- double(I), not feature("dpp-64bit"), not in_stage(I, newer_than_tables).

reason("dpp-operand", "on this target the second source of a DPP instruction must be a VGPR").
second(I, N) :- is(I, "DPP"), takes(I, N, "src1", _), not feature("dpp-src1-sgpr").
violation("dpp-operand", I) :- second(I, N), scalar(I, N), not unsettled(I, N).
violation("dpp-operand", I) :- second(I, N), operand(I, N, immediate), not literal(I, N).

% RDNA4 7.9.1. Bit 4 of a source's modifiers takes its high half, and bit 8 of the first source's
% writes the high half. Conversions use these bits to choose bytes.
high_result(I) :- is(I, "DPP"), set(I, "src0_modifiers", M), M & 8 != 0, not is(I, "VOP3P").
high_result(I) :- is(I, "DPP"), named(I, ("V_FMA_MIXHI_F16"; "V_FMA_MIXHI_BF16")).
reason("dpp-op-sel", "with DPP, a low result may not take the high half of a source").
violation("dpp-op-sel", I) :- is(I, "DPP"), is(I, ("VOP3"; "VOP3P")), not high_result(I),
    takes(I, N, ("src0"; "src1"; "src2"), _), setting(I, N - 1, M), M & 4 != 0, not bits(I, N, 16),
    takes(I, _, "op_sel", _), not is(I, "CVT").
