% What single vector opcodes ask of their operands. Read with bus.lp.
% Needs: "VALU"

reason("exec-not-read", "a vector instruction does not list EXEC, so a pass may move it across a write of that").
lists_exec(I) :- operand(I, N, use), special(I, N, ("$exec"; "$exec_lo")).
violation("exec-not-read", I) :- vector(I), lined_up(I, Op), opcode_reads(Op, "$exec"),
    not lists_exec(I).

% RDNA3 7.1 and RDNA4 7.1. Only V_CMPX writes EXEC, which it has as an implicit result.
reason("scalar-result", "this vector instruction may not have this register as its scalar result").
writes_exec(I) :- implicit(I, N), operand(I, N, def), special(I, N, ("$exec"; "$exec_lo")).
violation("scalar-result", I) :- vector(I), generation(G), G >= 11, takes(I, N, ("sdst"; "vdst"), _),
    special(I, N, ("$exec"; "$exec_lo"; "$exec_hi")), not writes_exec(I).
violation("scalar-result", I) :- vector(I), generation(G), G >= 11, takes(I, N, "sdst", _),
    special(I, N, "$m0").
% RDNA4 7.10: the pseudo-scalar operations.
violation("scalar-result", I) :- lined_up(I, Op), flag(Op, "TRANS"), special(I, 0, ("$vcc_lo"; "$vcc_hi")),
    generation(12), not feature("gfx1250-insts").

reason("div-scale-sources", "the first source of V_DIV_SCALE must be one of the other two").
scales(I, A, B, C) :- named(I, ("V_DIV_SCALE_F32"; "V_DIV_SCALE_F64")), takes(I, A, "src0", _),
    takes(I, B, "src1", _), takes(I, C, "src2", _).
violation("div-scale-sources", I) :- scales(I, A, B, C), operand(I, A, use), operand(I, B, use),
    operand(I, C, use), not repeats(I, B, A), not repeats(I, C, A), not undef(I, A).

reason("dot-op-sel", "on gfx942 and gfx950, a dot product cannot select the halves of a source").
violation("dot-op-sel", I) :- feature("gfx940-insts"), is(I, "VOP3P"), lined_up(I, Op),
    flag(Op, "IsDOT"), source(I, N), setting(I, N - 1, Modifiers), Modifiers & 4 != 0.
