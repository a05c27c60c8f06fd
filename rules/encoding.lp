% Encodings: literals, the constant bus, and the limits of SDWA and DPP. Read with operands.lp.
% The limits are those of SIInstrInfo::verifyInstruction in LLVM, unless docs/rules.md says stricter.

is(I, Flag) :- lined_up(I, Op), flag(Op, Flag), encoding(Flag), not expanded_later(Op).
encoding("SOP1"; "SOP2"; "SOPC"; "SOPK"; "VOP1"; "VOP2"; "VOPC"; "VOP3"; "VOP3P"; "SDWA"; "DPP").
encoded(I) :- is(I, _).
vector(I) :- encoded(I), lined_up(I, Op), flag(Op, "VALU").
source(I, N) :- takes(I, N, ("src0"; "src1"; "src2"), _).
source(I, N) :- takes(I, N, _, constant).
set(I, Name, Value) :- setting(I, N, Value), takes(I, N, Name, _).
named(I, Family) :- lined_up(I, Op), family(Op, Family).

reason("opcode-unavailable", "the opcode has no encoding on this target").
violation("opcode-unavailable", I) :- instruction(I, Op), no_encoding(Op), not stage(selected).

% Equal literals share the one literal field.
own_literal(I, N) :- literal(I, N), not repeats(I, N, _).

reason("literal-not-allowed", "the operand takes only inline constants, and this is a literal").
violation("literal-not-allowed", I) :- literal(I, N), takes(I, N, _, inline), operand(I, N, immediate).
violation("literal-not-allowed", I) :- literal(I, _), is(I, ("VOP3"; "VOP3P")), generation(G), G < 10.
violation("literal-not-allowed", I) :- literal(I, _), is(I, ("SDWA"; "DPP")).

reason("literal-too-wide", "a 64-bit constant does not fit the 32-bit literal field").
violation("literal-too-wide", I) :- wide(I, _), encoded(I), not feature("64-bit-literals").

reason("literal-limit", "the encoding has room for only one literal").
violation("literal-limit", I) :- encoded(I), own_literal(I, N), own_literal(I, M), N < M.

% `setting` gives a 16-bit field as the start of its range: -32768, 0, 32768, or 65536 for neither.
zero_extends(I) :- named(I, ("S_CMPK_EQ_U32"; "S_CMPK_LG_U32"; "S_CMPK_GT_U32"; "S_CMPK_GE_U32";
                             "S_CMPK_LT_U32"; "S_CMPK_LE_U32")).
sign_extends(I) :- named(I, ("S_CMPK_EQ_I32"; "S_CMPK_LG_I32"; "S_CMPK_GT_I32"; "S_CMPK_GE_I32";
    "S_CMPK_LT_I32"; "S_CMPK_LE_I32"; "S_MOVK_I32"; "S_CMOVK_I32"; "S_ADDK_I32"; "S_MULK_I32")).

reason("immediate-range", "the constant does not fit the instruction's 16-bit field").
violation("immediate-range", I) :- zero_extends(I), set(I, "simm16", (-32768; 65536)).
violation("immediate-range", I) :- sign_extends(I), set(I, "simm16", (32768; 65536)).

% Each distinct SGPR and literal takes the bus once, and so does an implicit read of VCC or M0.
scalar(I, N) :- operand(I, N, use), bank(I, N, sgpr), not bank(I, N, vgpr), not bank(I, N, agpr).
bus_read(I, N) :- vector(I), source(I, N), scalar(I, N), not unsettled(I, N).
bus_read(I, N) :- vector(I), source(I, N), literal(I, N).
bus_read(I, N) :- vector(I), implicit(I, N), operand(I, N, use), special(I, N, Name),
    lined_up(I, Op), opcode_reads(Op, Name), Name != "$exec", Name != "$mode", not vcc_read(I, N).
vcc_read(I, N) :- implicit(I, N), operand(I, N, use), special(I, N, ("$vcc"; "$vcc_lo")).
on_bus(I, vcc) :- vector(I), vcc_read(I, _), lined_up(I, Op), opcode_reads(Op, "$vcc").
is_vcc(I, N) :- bus_read(I, N), special(I, N, ("$vcc"; "$vcc_lo")).
on_bus(I, vcc) :- is_vcc(I, _).
on_bus(I, First) :- bus_read(I, N), repeats(I, N, First), not is_vcc(I, N).
on_bus(I, N) :- bus_read(I, N), not repeats(I, N, _), not is_vcc(I, N), not lane_select(I, N).
lane_select(I, N) :- named(I, "V_WRITELANE_B32"), special(I, N, "$m0").
bus_limit(I, 1) :- vector(I), generation(G), G < 10.
bus_limit(I, 1) :- named(I, ("V_LSHLREV_B64"; "V_LSHRREV_B64"; "V_ASHRREV_I64")).
bus_limit(I, 2) :- vector(I).

reason("constant-bus", "the instruction reads more SGPRs and literals than the constant bus carries").
violation("constant-bus", I) :- bus_limit(I, Limit), #count { What : on_bus(I, What) } > Limit.

reason("sdwa-unavailable", "this target has no SDWA").
violation("sdwa-unavailable", I) :- is(I, "SDWA"), not feature("sdwa").

reason("sdwa-operand", "on gfx8, SDWA takes only VGPR sources, no omod, and compares only into VCC").
old_sdwa(I) :- is(I, "SDWA"), generation(8).
violation("sdwa-operand", I) :- old_sdwa(I), source(I, N), scalar(I, N).
violation("sdwa-operand", I) :- old_sdwa(I), source(I, N), operand(I, N, immediate).
violation("sdwa-operand", I) :- old_sdwa(I), set(I, "omod", Value), Value != 0.
violation("sdwa-operand", I) :- old_sdwa(I), takes(I, N, "sdst", _), not special(I, N, "$vcc").

reason("sdwa-select", "an SDWA select or dst_unused has a value that means nothing").
violation("sdwa-select", I) :- set(I, ("dst_sel"; "src0_sel"; "src1_sel"), Value),
    Value > 6.
violation("sdwa-select", I) :- set(I, "dst_unused", Value), Value > 2.
violation("sdwa-select", I) :- set(I, ("dst_sel"; "src0_sel"; "src1_sel"; "dst_unused"), -1).

reason("sdwa-preserve-untied", "UNUSED_PRESERVE needs the old value as an implicit use tied to the result").
keeps_old_value(I) :- tied(I, N, 0), implicit(I, N).
violation("sdwa-preserve-untied", I) :- set(I, "dst_unused", 2), not keeps_old_value(I).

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
