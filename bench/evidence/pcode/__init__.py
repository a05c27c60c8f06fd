"""AMD's pseudocode, as tinygrad ships it: an interpreter for it, and the comparison with ours.

`syntax`, `numbers` and `machine` import nothing from `verifier`, so they cannot share its mistakes.
"""
