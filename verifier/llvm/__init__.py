"""Running llc, and reading what it and other LLVM-based drivers print."""
