"""The parts of a frame: what a function shows of it, its stage, its prologue, its layout."""
