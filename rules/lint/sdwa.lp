% The limits of sub-dword addressing. Read with bus.lp.
% Needs: "SDWA"

reason("sdwa-unavailable", "this target has no SDWA").
violation("sdwa-unavailable", I) :- is(I, "SDWA"), not feature("sdwa").

reason("sdwa-operand", "on gfx8, SDWA takes only VGPR sources, no omod, and compares only into VCC").
old_sdwa(I) :- is(I, "SDWA"), generation(8).
violation("sdwa-operand", I) :- old_sdwa(I), source(I, N), scalar(I, N).
violation("sdwa-operand", I) :- old_sdwa(I), source(I, N), operand(I, N, immediate).
violation("sdwa-operand", I) :- old_sdwa(I), set(I, "omod", Value), Value != 0.
violation("sdwa-operand", I) :- old_sdwa(I), takes(I, N, "sdst", _), not special(I, N, "$vcc").

% From gfx9 the field of a compare's result takes the place of the clamp bit.
violation("immediate-range", I) :- is(I, "SDWA"), not old_sdwa(I), set(I, "clamp", (-1; 1)),
    not takes(I, _, "dst_sel", _).

reason("sdwa-constant", "LLVM allows only registers as the sources of an SDWA instruction").
violation("sdwa-constant", I) :- is(I, "SDWA"), source(I, N), operand(I, N, immediate),
    not literal(I, N), not old_sdwa(I).

reason("sdwa-select", "an SDWA select or dst_unused has a value that means nothing").
violation("sdwa-select", I) :- set(I, ("dst_sel"; "src0_sel"; "src1_sel"), Value),
    Value > 6.
violation("sdwa-select", I) :- set(I, "dst_unused", Value), Value > 2.
violation("sdwa-select", I) :- set(I, ("dst_sel"; "src0_sel"; "src1_sel"; "dst_unused"), -1).
% These add to the whole of their destination.
violation("immediate-range", I) :- named(I, ("V_MAC_F16"; "V_MAC_F32")), set(I, "dst_sel", Value), Value != 6.

reason("sdwa-preserve-untied", "UNUSED_PRESERVE needs the old value as an implicit use tied to the result").
keeps_old_value(I) :- tied(I, N, 0), implicit(I, N).
violation("sdwa-preserve-untied", I) :- set(I, "dst_unused", 2), not keeps_old_value(I).
