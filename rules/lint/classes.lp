% A register outside the wanted class is blamed for the first of: bank, width, alignment, class.
% Needs: outside( odd(

wants(I, N, Class) :- lined_up(I, Op), slot_class(Op, N, Class).
misfit(I, N, Class) :- outside(I, N), wants(I, N, Class), not unsettled(I, N).
bank_fits(I, N) :- misfit(I, N, Class), bank(I, N, Bank), class_bank(Class, Bank).
wrong_width(I, N) :- outside(I, N), wants(I, N, Class), class(Class, Wanted), Wanted > 1,
    bits(I, N, Bits), Bits != Wanted.
misaligned(I, N) :- feature("gfx90a-insts"), odd(I, N), wants(I, N, _), llvm(V), V < 22,
    not unsettled(I, N), not instruction(I, "AV_MOV_B64_IMM_PSEUDO").
misaligned(I, N) :- bank_fits(I, N), odd(I, N), not wrong_width(I, N).

reason("operand-bank", "a register is of a bank (SGPR, VGPR, AGPR) that the operand cannot name").
violation("operand-bank", I) :- misfit(I, N, _), not bank_fits(I, N).

reason("operand-width", "a register is wider or narrower than the operand").
violation("operand-width", I) :- wrong_width(I, _).

reason("tuple-alignment", "this target needs vector register tuples to start at an even register").
violation("tuple-alignment", I) :- misaligned(I, _).

reason("operand-class", "a register is, or could be allocated to, one that the operand excludes").
violation("operand-class", I) :- bank_fits(I, N), not wrong_width(I, N), not misaligned(I, N).
