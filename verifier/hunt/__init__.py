"""Generating inputs for a pass, and keeping one reduced case of each fault that it shows."""
