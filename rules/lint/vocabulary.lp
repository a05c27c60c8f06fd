% The facts that a file given with --rules may use. docs/rules.md says what each means.

#defined generation/1. #defined wave_size/1. #defined llvm/1. #defined feature/1. #defined stage/1.
#defined mcpu/1. #defined function/1. #defined property/1.

#defined instruction/2. #defined in_stage/2. #defined explicit_operands/2. #defined instruction_flag/2.
#defined memory/3. #defined memory_flag/2.
#defined operand/3. #defined implicit/2. #defined undef/2. #defined killed/2. #defined dead/2.
#defined register/3. #defined immediate/3. #defined repeats/3. #defined tied/3.
#defined virtual/3. #defined physical/2. #defined special/3. #defined bank/3. #defined bits/3.
#defined span/4. #defined odd/2. #defined outside/2. #defined overlaps_early_clobber/2.
#defined opcode_writes/2. #defined absent/2. #defined lacks_feature/1.
#defined literal/2. #defined wide/2. #defined setting/3. #defined overflows/2.
#defined vgpr_bank/3. #defined overlaps_x_result/2. #defined dual_port/4.

#defined opcode/3. #defined family/2. #defined flag/2. #defined opcode_reads/2.
#defined encoding/2. #defined no_encoding/1. #defined slot/4. #defined slot_class/3. #defined slot_tied/3.
#defined class/2. #defined class_bank/2. #defined allocatable/1.

#defined block/1. #defined entry/1. #defined edge/2. #defined idom/2. #defined in_loop/2.
#defined live_in/2. #defined in_block/2. #defined next/2.
#defined reads/2. #defined writes/2. #defined def_use/3.

#defined reason/2.
