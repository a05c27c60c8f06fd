"""waveproof: translation validation for AMDGPU Machine IR."""
