"""Concrete execution of a wave. It alone makes a counterexample."""
