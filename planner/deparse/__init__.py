"""From stored SQL back to text, under today's names and in PostgreSQL's layout."""

from .stored import show_body, show_expression, show_query, show_when

__all__ = ["show_body", "show_expression", "show_query", "show_when"]
