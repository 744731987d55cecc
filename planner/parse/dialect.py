"""Our sqlglot Dialect, and the entry points that read text with it.

sqlglot's own productions forgive what PostgreSQL refuses (a missing THEN, `1,,2`, clauses in any
order), and their tree does not show that they did. So those in `grammar` stand in for them.
"""

from collections.abc import Callable
from itertools import groupby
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
    return read_with(sql, statements.script)


def parse_expression(sql: str) -> s.Expression:
    return read_with(sql, expressions.expression)


def parse_query(sql: str) -> s.Query:
    return read_with(sql, queries.query)


def parse_type_name(sql: str) -> s.TypeName:
    return read_with(sql, types.type_name)


def split_script(sql: str) -> list[str]:
    """The text of each statement, even of those that we could not parse."""
    tokens = _DIALECT.tokenize(sql)
    runs = groupby(tokens, lambda each: sql[each.start : each.end + 1] == ";")
    statements = (list(run) for is_end, run in runs if not is_end)
    return [sql[each[0].start : each[-1].end + 1] for each in statements]


def lexemes(sql: str) -> list[str]:
    """The text of each token, as it is written."""
    return [sql[each.start : each.end + 1] for each in _DIALECT.tokenize(sql)]


def read_with(sql: str, production: Callable[[Parser], T]) -> T:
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
