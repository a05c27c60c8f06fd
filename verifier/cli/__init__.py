"""The command line. A command imports what it needs when it runs, so that the others do not pay."""

from verifier.cli.app import app, main

__all__ = ["app", "main"]
