% A register outside the wanted class is blamed for the first of: bank, width, alignment, class.
% Needs: outside( odd( agpr)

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
violation("operand-bank", I) :- named(I, "V_ACCVGPR_WRITE_B32"), not feature("gfx90a-insts"),
    takes(I, N, "src0", _), bank(I, N, sgpr), not bank(I, N, vgpr), not unsettled(I, N).

% One bit says whether all the data of a memory instruction is in AGPRs, and gfx908 lacks it.
data(I, N) :- lined_up(I, Op), flag(Op, ("DS"; "FLAT"; "MUBUF"; "MTBUF"; "MIMG")),
    takes(I, N, ("vdst"; "vdata"; "data0"; "data1"), _), not unsettled(I, N).
accumulator_data(I) :- data(I, N), bank(I, N, agpr), not bank(I, N, vgpr).
violation("operand-bank", I) :- accumulator_data(I), not feature("gfx90a-insts").
violation("operand-bank", I) :- accumulator_data(I), data(I, N), bank(I, N, vgpr), not bank(I, N, agpr).

reason("operand-width", "a register is wider or narrower than the operand").
violation("operand-width", I) :- wrong_width(I, _).

reason("tuple-alignment", "this target needs vector register tuples to start at an even register").
violation("tuple-alignment", I) :- misaligned(I, _).

reason("operand-class", "a register is, or could be allocated to, one that the operand excludes").
violation("operand-class", I) :- bank_fits(I, N), not wrong_width(I, N), not misaligned(I, N).
