"""What any language is lifted to. Nothing here knows MIR, LLVM IR or a target."""
