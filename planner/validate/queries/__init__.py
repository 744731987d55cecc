"""From the syntax of a query to a plan. Importing this fills the dispatch table."""

from . import query

__all__ = ["query"]
