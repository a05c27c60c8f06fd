"""Shrinking a wrong pair while it stays wrong in the same way."""
