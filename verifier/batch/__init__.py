"""Checking many pairs: sources of work, worker processes, the cache and stored cases."""
