% A guard for `propose sdwa-move`: the moved reads must find the same values, and the selects must
% say what the shifts and masks said.

forbid(S, "input-overwritten") :- input_overwritten(S, _, _).
forbid(S, "clobbers-live-register") :- clobbers_live(S, _).
forbid(S, "exec-may-widen") :- site(S, _), not exec_subset(S).
forbid(S, "scalar-leaves-divergent-loop") :- late_scalar(S, _).

% On a float operand there is no sign-extension modifier.
forbid(S, "sign-extended-float") :- sign_extends(S), float_operand(S).

% A 16-bit shift extends only to bit 15. Above that it writes 0 up to gfx9, and nothing from gfx10.
forbid(S, "high-half-differs") :- narrow_field(S), sign_extends(S), not narrow_operand(S).
% What gfx10 keeps of a reused register's high half, SDWA would overwrite.
keeps_high_halves :- generation(G), G >= 10, not property("IsSSA").
forbid(S, "high-half-differs") :- keeps_high_halves, narrow_field(S).
forbid(S, "high-half-differs") :- keeps_high_halves, narrow_result(S).

% The OR must have joined the field with zeros.
forbid(S, "fields-overlap") :- written_byte(S, Byte), other_byte(S, Byte).
