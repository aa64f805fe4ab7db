"""Candidates for new rules: the tests that a rule may apply, a screen that rates them, and their wording."""
