"""Control flow and data flow of a machine function, as graphs."""
