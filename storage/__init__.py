"""Rows on disk and in memory: segments, their indexes and statistics, and the journal."""
