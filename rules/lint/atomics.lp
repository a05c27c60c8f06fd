% The first bit of an atomic's cache policy (glc, sc0 or TH_ATOMIC_RETURN) makes it give a result.
% Needs: "IsAtomicRet" "IsAtomicNoRet"

returns(I, Policy & 1) :- set(I, "cpol", Policy), lined_up(I, Op), flag(Op, ("FLAT"; "MUBUF")).

reason("atomic-return", "the cache policy and the opcode disagree on whether the atomic returns a value").
violation("atomic-return", I) :- returns(I, 0), lined_up(I, Op), flag(Op, "IsAtomicRet").
violation("atomic-return", I) :- returns(I, 1), lined_up(I, Op), flag(Op, "IsAtomicNoRet").
