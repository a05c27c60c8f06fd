"""Rewrites that waveproof proposes itself, and the guards that allow them."""
