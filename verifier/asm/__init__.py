"""Assembly text and code objects, read as machine functions."""
