% The constant bus carries a vector instruction's scalar inputs (SIInstrInfo::verifyInstruction).
% Needs: "VALU"

vector(I) :- is(I, _), lined_up(I, Op), flag(Op, "VALU").
source(I, N) :- takes(I, N, ("src0"; "src1"; "src2"), _).
source(I, N) :- takes(I, N, _, constant).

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
