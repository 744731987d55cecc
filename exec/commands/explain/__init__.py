"""Carries out EXPLAIN: plans a statement, and runs it for ANALYZE and VERIFY."""

from .command import explain, explain_columns

__all__ = ["explain", "explain_columns"]
