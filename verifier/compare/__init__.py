"""Whether two compilers make equivalent code."""
