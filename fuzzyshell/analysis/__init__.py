"""What a rule base does, and why: checks, proofs, differences and explanations."""
