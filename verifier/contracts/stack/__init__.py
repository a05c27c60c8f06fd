"""How the stack objects of two versions correspond."""
