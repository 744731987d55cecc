"""INSERT, UPDATE, DELETE and MERGE as plans. Importing this fills the dispatch table."""

from . import insert, merge, update

__all__ = ["insert", "merge", "update"]
