"""Parquet and Arrow, whose columns come with their types."""
