"""Evaluating SQL/JSON paths, and the functions that do so."""
