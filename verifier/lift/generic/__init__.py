"""Generic MIR: the control flow and registers of machine code, and the arithmetic of LLVM IR."""
