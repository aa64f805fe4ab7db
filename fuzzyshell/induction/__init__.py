"""Writing rule bases from data."""
