"""Tuning a rule base on data, and measuring how well it does."""
