"""Stored SQL: tying its names to ids, and reading it back."""
