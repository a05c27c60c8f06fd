"""Proofs that AFTER refines BEFORE, for one symbolic lane and with no bound on loops."""
