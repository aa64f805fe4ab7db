"""A fuzzy expert-system shell."""
