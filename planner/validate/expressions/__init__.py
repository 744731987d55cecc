"""From the syntax of an expression to a typed one. Importing this fills the dispatch table."""

from . import (
    arrays,
    calls,
    casts,
    collations,
    conditionals,
    json,
    json_queries,
    operators,
    predicates,
    references,
    subqueries,
)

__all__ = [
    "arrays",
    "calls",
    "casts",
    "collations",
    "conditionals",
    "json",
    "json_queries",
    "operators",
    "predicates",
    "references",
    "subqueries",
]
