% The kinds of an instruction's operands, and the terms that the other files here share.
% These rules see one instruction at a time. docs/rules.md describes the facts.

% An instruction is checked against its opcode only where their operands line up.
lined_up(I, Op) :- instruction(I, Op), opcode(Op, Count, _), explicit_operands(I, Count).
lined_up(I, Op) :- instruction(I, Op), opcode(Op, Count, _), flag(Op, "Variadic"),
    explicit_operands(I, Given), Given > Count.
takes(I, N, Name, Kind) :- lined_up(I, Op), slot(Op, N, Name, Kind).
is(I, Encoding) :- lined_up(I, Op), encoding(Op, Encoding).
named(I, Family) :- lined_up(I, Op), family(Op, Family).
set(I, Name, Value) :- setting(I, N, Value), takes(I, N, Name, _).

% Until si-fix-sgpr-copies has run, virtual registers need not be in their final banks.
unsettled(I, N) :- in_stage(I, selected), virtual(I, N, _).

reason("extra-operand", "the instruction has more explicit operands than its opcode takes").
violation("extra-operand", I) :- instruction(I, Op), opcode(Op, Count, _), not lined_up(I, Op),
    explicit_operands(I, Given), Given > Count, not in_stage(I, newer_than_tables).

reason("register-expected", "a constant stands where only a register may").
violation("register-expected", I) :- takes(I, N, _, register), operand(I, N, (immediate; symbol)).
violation("register-expected", I) :- feature("restricted-soffset"), takes(I, N, "soffset", _),
    operand(I, N, immediate).

reason("immediate-expected", "a register stands where only an immediate may").
violation("immediate-expected", I) :- takes(I, N, _, (immediate; constant)), operand(I, N, use).

reason("operand-direction", "a result is written as a source, or a source as a result").
violation("operand-direction", I) :- lined_up(I, Op), opcode(Op, _, Defs), operand(I, N, use),
    N < Defs.
violation("operand-direction", I) :- lined_up(I, Op), opcode(Op, _, Defs), operand(I, N, def),
    slot_class(Op, N, _), N >= Defs.

reason("unallocatable-class", "a virtual register has a class that cannot be allocated").
violation("unallocatable-class", I) :- virtual(I, _, Class), not allocatable(Class).

reason("subregister-range", "a subregister index lies outside its register").
violation("subregister-range", I) :- virtual(I, N, Class), span(I, N, Offset, Width),
    class(Class, Bits), Offset + Width > Bits.

reason("scc-not-listed", "the instruction writes SCC and does not say so, so a pass may take SCC to live on").
lists_scc(I) :- operand(I, N, def), special(I, N, "$scc").
violation("scc-not-listed", I) :- is(I, _), lined_up(I, Op), opcode_writes(Op, "$scc"), not lists_scc(I).

% Before allocation llc uses plain vector opcodes as stand-ins, which a later pass may replace.
stand_in(I) :- instruction(I, Op), flag(Op, "VALU"), not flag(Op, "SDWA"), not flag(Op, "DPP"),
    not in_stage(I, allocated).
reason("opcode-unavailable", "this target lacks the opcode, or gets it wrong").
violation("opcode-unavailable", I) :- instruction(I, Op), no_encoding(Op), not stand_in(I).
violation("opcode-unavailable", I) :- instruction(I, Op), lacks_feature(Op).

reason("register-unavailable", "this processor has no such register, or no instruction may write it").
violation("register-unavailable", I) :- absent(I, N), not implicit(I, N).
violation("register-unavailable", I) :- operand(I, N, def), special(I, N, Name), read_only(Name).
read_only("$src_vccz"; "$src_execz"; "$src_scc"; "$src_pops_exiting_wave_id"; "$lds_direct").
read_only("$src_flat_scratch_base"; "$src_flat_scratch_base_lo"; "$src_flat_scratch_base_hi").
read_only("$src_shared_base"; "$src_shared_limit"; "$src_private_base"; "$src_private_limit").
read_only("$src_shared_base_lo"; "$src_shared_limit_lo"; "$src_private_base_lo"; "$src_private_limit_lo").
