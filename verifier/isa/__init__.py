"""One machine instruction to its effect, by opcode family."""
