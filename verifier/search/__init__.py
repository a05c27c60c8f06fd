"""Untrusted guesses: tactics, invariants and waves. A bug here can only cost a verdict."""
