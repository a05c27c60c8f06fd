"""Machine IR: PHIs, control-flow pseudos, whole-quad mode and frames."""
