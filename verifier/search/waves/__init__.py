"""Choosing and shrinking the waves that the interpreter runs."""
