"""Our sqlglot Dialect, and the entry points that read text with it.

sqlglot's own productions forgive what PostgreSQL refuses (a missing THEN, `1,,2`, clauses in any
order), and their tree does not show that they did. So those in `grammar` stand in for them.
"""

from collections.abc import Callable
from typing import TypeVar

from sqlglot.dialects.dialect import Dialect

from ...values.errors import SqlError, SqlState
from . import syntax as s
from .grammar import expressions, queries, statements, types
from .parser import Parser
from .tokenizer import Tokenizer

T = TypeVar("T")


class Howdah(Dialect):
    Tokenizer = Tokenizer
    Parser = Parser


_DIALECT = Howdah()


def parse(sql: str) -> list[s.Statement]:
    """Every statement of `sql`. Empty ones are left out."""
    return _read(sql, statements.script)


def parse_expression(sql: str) -> s.Expression:
    return _read(sql, expressions.expression)


def parse_query(sql: str) -> s.Query:
    return _read(sql, queries.query)


def parse_type_name(sql: str) -> s.TypeName:
    return _read(sql, types.type_name)


def _read(sql: str, production: Callable[[Parser], T]) -> T:
    parser = Parser(dialect=_DIALECT)
    parser.start(sql, _DIALECT.tokenize(sql))
    try:
        result = production(parser)
    except RecursionError:
        message = "statement is nested too deeply"
        raise SqlError(SqlState.STATEMENT_TOO_COMPLEX, message, parser.position) from None
    if not parser.at_end:
        raise parser.error()
    return result
