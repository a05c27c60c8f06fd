"""The machine: processors, opcode and register tables, and the calling conventions."""
