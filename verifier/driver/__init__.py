"""The order of attempts on one pair, and its result."""
