"""MIR text to functions and back."""
