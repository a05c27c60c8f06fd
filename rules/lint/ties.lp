% Results that must, or must not, share a register with a source.
% Needs: tied( overlaps_early_clobber(

% The two-address pass gives both ends of a tie one register.
tie(I, N, Def) :- lined_up(I, Op), slot_tied(Op, N, Def), Def < N.
tie(I, N, Def) :- tied(I, N, Def).
one_register(I, N) :- tie(I, N, Def), repeats(I, N, Def).

reason("tied-operands", "a source that is tied to the result is not the result's register").
violation("tied-operands", I) :- tie(I, N, _), operand(I, N, immediate).
violation("tied-operands", I) :- tie(I, N, Def), physical(I, N), physical(I, Def),
    not one_register(I, N).
violation("tied-operands", I) :- tie(I, N, _), in_stage(I, two_address), virtual(I, N, _),
    not one_register(I, N).

reason("early-clobber", "an early-clobber result overlaps a source that is still to be read").
violation("early-clobber", I) :- overlaps_early_clobber(I, N), not undef(I, N), not tie(I, N, _).
