% Packed f32 arithmetic (CDNA5 7.7.1).
% Needs: "V_PK_ADD_F32" "V_PK_MUL_F32" "V_PK_FMA_F32"

% A source's modifiers precede it. Their bits 4 and 8 are op_sel and op_sel_hi.
reason("packed-scalar", "gfx1250 reads one SGPR of a pair for packed f32, and the other is selected").
violation("packed-scalar", I) :- feature("gfx1250-insts"),
    named(I, ("V_PK_ADD_F32"; "V_PK_MUL_F32"; "V_PK_FMA_F32")), source(I, N), scalar(I, N),
    not unsettled(I, N), setting(I, N - 1, Modifiers), Modifiers & 12 != 0.
