"""VALUES as a query."""

from collections.abc import Sequence

from ....values.errors import SqlError, SqlState
from ...parse import syntax as s
from ...plan.expressions import Column, Expr
from ...plan.operators import Values
from ..collation import collation_of
from ..expressions.references import value_list
from ..names.clauses import Clause
from ..names.scopes import Scope, SelectScope
from ..rows import OpenQuery
from ..types.coercion import folded
from ..types.common import unify


def values_rows(node: s.Values, outer: Scope) -> OpenQuery:
    scope = SelectScope(outer).clause(Clause.VALUES)
    rows = [value_list(each, scope) for each in node.rows]
    check_same_width(node, [len(each) for each in rows])
    columns = [unify(each, "VALUES", scope.context) for each in zip(*rows, strict=True)]
    cells: list[Sequence[Expr]] = [[folded(each) for each in values] for values, _ in columns]
    output = tuple(
        Column.new(f"column{n}", type, "*VALUES*", collation_of(type, *values))
        for n, (values, type) in enumerate(columns, 1)
    )
    return OpenQuery.of(Values(output, tuple(zip(*cells, strict=True)) or ((),) * len(rows)))


def check_same_width(node: s.Values, widths: Sequence[int]) -> None:
    for row, width in zip(node.rows, widths, strict=True):
        if width != widths[0]:
            message = "VALUES lists must all be the same length"
            raise SqlError(SqlState.SYNTAX_ERROR, message, row[0].position)
