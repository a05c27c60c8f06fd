"""How large an input may be. Past a limit the reader refuses at once and names it."""

MAX_FILE_BYTES = 256 << 20  # of a MIR file; compiler logs are read as a stream, dump by dump
MAX_BODY_LINES = 1_000_000  # of one function
MAX_LINE_LENGTH = 4_000_000  # an uncut register mask of LLVM 22 takes about 1,400,000 characters
MAX_NESTING = 64  # of brackets in an instruction, and of YAML collections
