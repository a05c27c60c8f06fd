"""One function to a program. Lifting never sees the other version, or a pass's name."""
