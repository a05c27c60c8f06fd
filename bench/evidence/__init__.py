"""The independent checks behind docs/evidence.md, shared by bench/, tools/ and tests/oracles/."""
