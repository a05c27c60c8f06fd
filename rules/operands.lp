% Registers: does each operand have the kind, bank, width and class that its opcode asks for?
% These rules see one instruction at a time. docs/rules.md describes the facts.

% An instruction is checked against its opcode only where their operands line up.
lined_up(I, Op) :- instruction(I, Op), opcode(Op, Count, _), explicit_operands(I, Count).
lined_up(I, Op) :- instruction(I, Op), opcode(Op, Count, _), flag(Op, "Variadic"),
    explicit_operands(I, Given), Given > Count.
takes(I, N, Name, Kind) :- lined_up(I, Op), slot(Op, N, Name, Kind).
wants(I, N, Class) :- lined_up(I, Op), slot_class(Op, N, Class).
register(I, N) :- operand(I, N, def).
register(I, N) :- operand(I, N, use).

reason("extra-operand", "the instruction has more explicit operands than its opcode takes").
violation("extra-operand", I) :- instruction(I, Op), opcode(Op, Count, _), not lined_up(I, Op),
    explicit_operands(I, Given), Given > Count, not stage(newer_than_tables).

reason("register-expected", "a constant stands where only a register may").
violation("register-expected", I) :- takes(I, N, _, register), operand(I, N, immediate).
violation("register-expected", I) :- takes(I, N, _, register), operand(I, N, symbol).
violation("register-expected", I) :- moved(I, N), operand(I, N, immediate).

reason("immediate-expected", "a register stands where only an immediate may").
violation("immediate-expected", I) :- takes(I, N, _, immediate), register(I, N).
violation("immediate-expected", I) :- takes(I, N, _, constant), register(I, N).

reason("operand-direction", "a result is written as a source, or a source as a result").
violation("operand-direction", I) :- lined_up(I, Op), opcode(Op, _, Defs), operand(I, N, use), N < Defs.
violation("operand-direction", I) :- wants(I, N, _), operand(I, N, def), lined_up(I, Op),
    opcode(Op, _, Defs), N >= Defs.

% A register outside the wanted class is blamed for the first of: bank, width, alignment, class.
% Until si-fix-sgpr-copies has run, virtual registers need not be in their final banks.
misfit(I, N, Class) :- outside(I, N), wants(I, N, Class), not unsettled(I, N).
unsettled(I, N) :- stage(selected), virtual(I, N, _).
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

reason("unallocatable-class", "a virtual register has a class that cannot be allocated").
violation("unallocatable-class", I) :- virtual(I, _, Class), not allocatable(Class).

reason("subregister-range", "a subregister index lies outside its register").
violation("subregister-range", I) :- virtual(I, N, Class), span(I, N, Offset, Width),
    class(Class, Bits), Offset + Width > Bits.
violation("subregister-range", I) :- piece(I, _, Index), span(I, Index, Offset, Width),
    bits(I, 0, Bits), Offset + Width > Bits.

% The instructions that only move values have no classes in the tables.
copy(I) :- instruction(I, "COPY").
copy(I) :- instruction(I, "WWM_COPY").
moved(I, 1) :- copy(I).
moved(I, N) :- instruction(I, "PHI"), operand(I, N + 1, block).
moved(I, N) :- piece(I, N, _).
piece(I, N, N + 1) :- instruction(I, "REG_SEQUENCE"), operand(I, N + 1, subregister_index).
piece(I, 2, 3) :- instruction(I, "INSERT_SUBREG").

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
violation("vector-to-scalar-copy", I) :- copy(I), physical(I, 0), physical(I, 1),
    bank(I, 0, sgpr), not bank(I, 1, sgpr), not compares_lanes(I).

% The two-address pass gives both ends of a tie one register.
tie(I, N, Def) :- lined_up(I, Op), slot_tied(Op, N, Def), Def < N.
tie(I, N, Def) :- tied(I, N, Def).
one_register(I, N) :- tie(I, N, Def), repeats(I, N, Def).

reason("tied-operands", "a source that is tied to the result is not the result's register").
violation("tied-operands", I) :- tie(I, N, _), operand(I, N, immediate).
violation("tied-operands", I) :- tie(I, N, Def), physical(I, N), physical(I, Def),
    not one_register(I, N).
violation("tied-operands", I) :- tie(I, N, _), stage(two_address), virtual(I, N, _),
    not one_register(I, N).

reason("early-clobber", "an early-clobber result overlaps a source that is still to be read").
violation("early-clobber", I) :- overlaps_early_clobber(I, N), not undef(I, N), not tie(I, N, _).
