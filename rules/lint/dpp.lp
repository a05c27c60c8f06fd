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
