"""LLVM IR as a program for a whole wave. Generic MIR shares the meaning of its instructions."""
