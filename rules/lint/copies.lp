% The instructions that only move values, and have no classes in the tables.
% Needs: COPY" "PHI" "REG_SEQUENCE" _SUBREG" "SUBREG_TO_REG" WQM" WWM" "COPY_TO_REGCLASS"

copy(I) :- instruction(I, "COPY").
copy(I) :- instruction(I, "WWM_COPY").
moved(I, 1) :- copy(I).
moved(I, N) :- instruction(I, "PHI"), operand(I, N + 1, block).
moved(I, N) :- piece(I, N, _).
piece(I, N, N + 1) :- instruction(I, "REG_SEQUENCE"), operand(I, N + 1, subregister_index).
piece(I, 2, 3) :- instruction(I, "INSERT_SUBREG").

violation("register-expected", I) :- moved(I, N), operand(I, N, immediate).
violation("subregister-range", I) :- piece(I, _, Index), span(I, Index, Offset, Width),
    bits(I, 0, Bits), Offset + Width > Bits.

% Halves are copied to and from whole registers, and a copy of a VGPR to VCC is a compare.
differ(I, N, M) :- compared(I, N, M), size(I, N, A), size(I, M, B), A != B, A + B != 48.
size(I, N, Bits) :- bits(I, N, Bits).
size(I, N, Bits) :- operand(I, N, subregister_index), span(I, N, _, Bits).
compared(I, 0, 1) :- copy(I), not compares_lanes(I).
compared(I, 0, N) :- instruction(I, "PHI"), moved(I, N).
compared(I, N, M) :- piece(I, N, M).
compares_lanes(I) :- copy(I), special(I, 0, ("$vcc"; "$vcc_lo")), bank(I, 1, vgpr), bits(I, 1, 32).

reason("copy-width", "a COPY, PHI or REG_SEQUENCE moves a value into a place of another width").
violation("copy-width", I) :- differ(I, _, _).

reason("vector-to-scalar-copy", "no instruction copies a vector register to an SGPR").
violation("vector-to-scalar-copy", I) :- narrows(I, N), physical(I, 0), physical(I, N).
% Selection leaves such moves of virtual registers for si-fix-sgpr-copies, which must remove them.
violation("vector-to-scalar-copy", I) :- narrows(I, N), not undef(I, N), in_stage(I, uniform_scalars).
carried(I, N) :- moved(I, N).
carried(I, N) :- operand(I, N, use), not implicit(I, N), instruction(I, ("WQM"; "SOFT_WQM";
    "STRICT_WQM"; "STRICT_WWM"; "PRED_COPY"; "COPY_TO_REGCLASS"; "SUBREG_TO_REG";
    "EXTRACT_SUBREG"; "INSERT_SUBREG")).
narrows(I, N) :- carried(I, N), scalar(I, 0), bank(I, N, (vgpr; agpr)), not bank(I, N, sgpr),
    not bits(I, N, 1), not compares_lanes(I).
scalar(I, 0) :- carried(I, _), bank(I, 0, sgpr), not bank(I, 0, vgpr), not bank(I, 0, agpr),
    not bits(I, 0, 1).
