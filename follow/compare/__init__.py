"""Runs the same queries on PostgreSQL and on Howdah, and compares their answers."""
