% Constants that do not fit the encoding.
% Needs: literal( overflows( "IsMAI" "SOPK"

% Equal literals share the one literal field.
own_literal(I, N) :- literal(I, N), not repeats(I, N, _).

reason("literal-not-allowed", "the operand takes only inline constants, and this is a literal").
violation("literal-not-allowed", I) :- literal(I, N), takes(I, N, _, inline), operand(I, N, immediate).
violation("literal-not-allowed", I) :- literal(I, _), is(I, ("VOP3"; "VOP3P")), generation(G), G < 10.
violation("literal-not-allowed", I) :- literal(I, _), is(I, ("SDWA"; "DPP")).
violation("literal-not-allowed", I) :- feature("mfma-inline-literal-bug"), lined_up(I, Op),
    flag(Op, "IsMAI"), takes(I, N, "src2", _), operand(I, N, immediate).

reason("literal-too-wide", "a 64-bit constant does not fit the 32-bit literal field").
violation("literal-too-wide", I) :- wide(I, _), is(I, _), not feature("64-bit-literals").
violation("literal-too-wide", I) :- wide(I, _), is(I, ("VOP3"; "VOP3P"; "VOPD")).

reason("literal-limit", "the encoding has room for only one literal").
violation("literal-limit", I) :- is(I, _), own_literal(I, N), own_literal(I, M), N < M.

% `setting` gives a 16-bit field as the start of its range: -32768, 0, 32768, or 65536 for neither.
zero_extends(I) :- named(I, ("S_CMPK_EQ_U32"; "S_CMPK_LG_U32"; "S_CMPK_GT_U32"; "S_CMPK_GE_U32";
                             "S_CMPK_LT_U32"; "S_CMPK_LE_U32")).
sign_extends(I) :- named(I, ("S_CMPK_EQ_I32"; "S_CMPK_LG_I32"; "S_CMPK_GT_I32"; "S_CMPK_GE_I32";
    "S_CMPK_LT_I32"; "S_CMPK_LE_I32"; "S_MOVK_I32"; "S_CMOVK_I32"; "S_ADDK_I32"; "S_MULK_I32")).

reason("immediate-range", "the constant does not fit its field of the instruction").
violation("immediate-range", I) :- zero_extends(I), set(I, "simm16", (-32768; 65536)).
violation("immediate-range", I) :- sign_extends(I), set(I, "simm16", (32768; 65536)).
