"""Concrete waves: running them, comparing the runs, and searching for one that differs."""
