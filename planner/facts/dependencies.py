"""Functional dependencies: which columns are equal in any two rows that agree on some others."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from ..plan.expressions import Column, Compare, Comparison, Expr, Ref
from ..plan.operators import Filter, Join, JoinKind, Limit, Plan, Project, Sort, Window, With
from ..plan.properties import (
    conjuncts,
    free_columns,
    has_subquery,
    is_lateral,
    is_volatile,
    output_set,
)
from ..plan.tree import memoized
from .equality import ignores_form
from .keys import unique_keys
from .nulls import not_null

_Dependency: TypeAlias = tuple[frozenset[Column], frozenset[Column]]
"""Rows that agree on the first columns agree on the second. NULLs agree, as they do in a group."""


def is_determined(expression: Expr, plan: Plan, by: Iterable[Column]) -> bool:
    """Whether rows of `plan` that agree on the columns `by` also agree on `expression`."""
    if not _follows_its_columns(expression):
        return False
    known, size = set(by), -1
    while size < len(known):
        size = len(known)
        for given, following in _dependencies(plan):
            if given <= known:
                known |= following
    return free_columns(expression) <= known


def _follows_its_columns(expression: Expr) -> bool:
    """`n::text` does not: it tells 1.0 from 1.00."""
    return isinstance(expression, Ref) or (
        ignores_form(expression) and not (is_volatile(expression) or has_subquery(expression))
    )


@memoized
def _dependencies(plan: Plan) -> Sequence[_Dependency]:
    """They may name columns that `plan` no longer gives, which link those that it does."""
    match plan:
        case Filter(input, condition):
            return [*_dependencies(input), *_equalities(condition)]
        case Sort() | Limit() | Window() | With():
            return _dependencies(plan.input)
        case Project(input, bindings):
            found = list(_dependencies(input))
            for each in bindings:
                if isinstance(each.expression, Ref):
                    found += _both_ways(each.column, each.expression.column)
                elif _follows_its_columns(each.expression):
                    found.append((free_columns(each.expression), frozenset([each.column])))
            return found
        case Join(JoinKind.INNER, left, right, condition) if not is_lateral(plan):
            return [*_dependencies(left), *_dependencies(right), *_equalities(condition)]
        # Nothing is said of a padded side, where a row of NULLs may agree with a real row.
        case Join(JoinKind.INNER | JoinKind.LEFT | JoinKind.SEMI | JoinKind.ANTI):
            return _dependencies(plan.left)
        case Join(JoinKind.RIGHT | JoinKind.RIGHT_SEMI | JoinKind.RIGHT_ANTI):
            return _dependencies(plan.right)
        case _:
            return [
                (key.columns, output_set(plan))
                for key in unique_keys(plan)
                if not key.nulls_repeat or key.columns <= not_null(plan)
            ]


def _equalities(condition: Expr) -> Iterable[_Dependency]:
    for each in conjuncts(condition):
        match each:
            case Compare(Comparison.EQ | Comparison.NOT_DISTINCT, Ref(a), Ref(b)):
                yield from _both_ways(a, b)
            case _:
                pass


def _both_ways(a: Column, b: Column) -> Sequence[_Dependency]:
    one, other = frozenset([a]), frozenset([b])
    return () if a == b else [(one, other), (other, one)]
