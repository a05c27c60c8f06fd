"""Waits: nothing is read or overwritten while an operation on it may be outstanding."""
