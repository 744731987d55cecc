"""Where a typed expression came from, for errors and for matching it as it was written."""

from collections.abc import Hashable
from dataclasses import dataclass

from ...values.collations import Collation
from ..parse import syntax as s
from ..plan.expressions import Expr, Subquery
from ..plan.tree import descendants, memoized
from .collation import written_collation

_POSITION = object()
_SYNTAX = object()
_DOMAINS = object()


def located(expression: Expr, position: int | None) -> Expr:
    expression.memo.setdefault(_POSITION, position)
    return expression


def position_of(expression: Expr) -> int | None:
    """Where the leftmost part of `expression` stands in the statement."""
    found = [expression.memo.get(_POSITION), *map(position_of, expression.parts(Expr))]
    return min((each for each in found if isinstance(each, int)), default=None)


def written_as(subquery: Subquery, node: s.Node) -> Subquery:
    subquery.memo[_SYNTAX] = node
    return subquery


def cast_to_domain(value: Expr) -> Expr:
    """Notes a cast that may leave nothing in the plan, which knows only base types."""
    value.memo[_DOMAINS] = (value.memo.get(_DOMAINS), value.type.domains)
    return value


def written_domains(expression: Expr) -> Hashable:
    """Tells apart grouping keys of one `written_form`, such as `a + 1` and `a::positive + 1`."""
    casts = tuple(each.memo.get(_DOMAINS) for each in descendants(expression, Expr))
    return expression.type.domains, casts


@dataclass(frozen=True, slots=True)
class _WrittenSubquery(Expr):
    syntax: object


@dataclass(frozen=True, slots=True)
class _WrittenCollation(Expr):
    operand: Expr
    collation: Collation


@memoized
def written_form(expression: Expr) -> Expr:
    """Equal for expressions that are written alike, though their subqueries' column ids differ."""
    if syntax := expression.memo.get(_SYNTAX):
        return _WrittenSubquery(syntax)
    form, collation = expression.map_parts(Expr, written_form), written_collation(expression)
    return _WrittenCollation(form, collation) if collation else form
