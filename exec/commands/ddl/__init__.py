"""Statements that define, change and remove objects.

Each step puts its object in the transaction's catalog at once, so the next one sees it. A statement
that fails half-way needs no cleaning up: the session rolls it back.
"""

from .dispatch import run_ddl
from .tables.from_query import create_table_as, fill, refresh

__all__ = ["create_table_as", "fill", "refresh", "run_ddl"]
