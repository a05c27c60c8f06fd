"""LLVM IR: the module, its metadata and types, and what its pointers point to."""
