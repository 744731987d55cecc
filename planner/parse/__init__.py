"""From SQL text to our syntax tree."""

from ...values.quoting import quote_identifier
from .dialect import lexemes, parse, parse_expression, parse_query, parse_type_name, split_script
from .names import parse_name, quote_literal

__all__ = [
    "lexemes",
    "parse",
    "parse_expression",
    "parse_name",
    "parse_query",
    "parse_type_name",
    "quote_identifier",
    "quote_literal",
    "split_script",
]
