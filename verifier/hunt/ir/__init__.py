"""Functions of LLVM IR for a hunt: generated from idioms, or mutated from the user's own."""
