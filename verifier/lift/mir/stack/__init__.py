"""The frame of one function: what its instructions show, its prologue, its layout."""
