"""Carrying out INSERT, UPDATE, DELETE and MERGE, and keeping every constraint."""

from .family import lock_rows, outdated
from .statement import begin_write, finish_statement, insert, write
from .verification import verify_foreign_key, verify_index

__all__ = [
    "begin_write",
    "finish_statement",
    "insert",
    "lock_rows",
    "outdated",
    "verify_foreign_key",
    "verify_index",
    "write",
]
