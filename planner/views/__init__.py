"""Incremental views: what is kept for one, the plans that keep it, and answering from it."""
