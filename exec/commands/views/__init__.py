"""Incremental views: creating them, and keeping them equal to their queries."""
