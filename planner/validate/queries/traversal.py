"""SEARCH and CYCLE: the columns that they add to a recursive query."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ....values.errors import SqlError, SqlState
from ....values.types import INT8
from ...parse import syntax as s
from ...plan.expressions import Case, Comparison, Expr, Literal, Quantified, When
from ..building import anonymous_row, field_of
from ..dispatch import validate_expression
from ..expressions.arrays import array_from
from ..expressions.operators import call_operator, compare
from ..names.clauses import Clause
from ..names.scopes import Scope, SelectScope
from ..rows import Rows, Target
from ..types.common import unify


class Traversal:
    """The added columns follow the query's own: the search order, the cycle mark, the path."""

    def __init__(self, node: s.Cte, names: Sequence[str], scope: Scope) -> None:
        self._node = node
        self._names = names
        self._context = scope.context
        self.added = _added_names(node, names)
        self._marks: list[Expr] = []
        if node.cycle:
            constants = SelectScope(scope).clause(Clause.CYCLE)
            marks = (node.cycle.mark_value, node.cycle.mark_default)
            values = [validate_expression(each, constants) for each in marks]
            self._marks, _ = unify(values, "CYCLE", self._context)

    def seed(self, rows: Rows) -> Rows:
        values: list[Expr] = []
        if search := self._node.search:
            key = self._key(rows, search.columns)
            first = anonymous_row([Literal(0, INT8), *key]) if search.breadth_first else _path(key)
            values.append(first)
        if cycle := self._node.cycle:
            values += [self._marks[1], _path(self._key(rows, cycle.columns))]
        return self._with_added(rows, values)

    def carrying(self, step: s.Query) -> s.Query:
        """The recursive term, made to also select the added columns of the row that it extends."""
        body = step.body
        if not isinstance(body, s.Select):
            message = "with a SEARCH or CYCLE clause, the right side of the UNION must be a SELECT"
            raise SqlError(SqlState.SYNTAX_ERROR, message, self._node.position)
        table = next((t for t in _tables(body.from_) if t.name.parts == (self._node.name,)), None)
        if table is None:
            raise SqlError(
                SqlState.FEATURE_NOT_SUPPORTED,
                "with a SEARCH or CYCLE clause, the recursive reference to WITH query "
                f'"{self._node.name}" must be at the top level of its right-hand SELECT',
            )
        alias = table.alias.name if table.alias else self._node.name
        carried = (s.Target(s.ColumnRef((alias, name))) for name in self.added)
        return replace(step, body=replace(body, targets=(*body.targets, *carried)))

    def step(self, rows: Rows, carried: Sequence[Expr]) -> Rows:
        values: list[Expr] = []
        if search := self._node.search:
            key = self._key(rows, search.columns)
            if search.breadth_first:
                deeper = [field_of(carried[0], 0), Literal(1, INT8)]
                values.append(anonymous_row([call_operator("+", deeper, self._context), *key]))
            else:
                values.append(call_operator("||", [carried[0], _path(key)], self._context))
        if cycle := self._node.cycle:
            key, (found, default) = self._key(rows, cycle.columns), self._marks
            seen = Quantified(Comparison.EQ, False, anonymous_row(key), carried[-1])
            values.append(Case((When(seen, found),), default, default.type))
            values.append(call_operator("||", [carried[-1], _path(key)], self._context))
        return self._with_added(rows, values)

    def goes_on(self, row: Sequence[Expr]) -> Expr | None:
        """Whether a row of the last round is extended: not if it closed a cycle."""
        if not self._node.cycle:
            return None
        return compare(Comparison.NE, row[-2], self._marks[0], self._context)

    def _key(self, rows: Rows, columns: Sequence[str]) -> list[Expr]:
        return [rows.values[self._names.index(each)] for each in columns]

    def _with_added(self, rows: Rows, values: Sequence[Expr]) -> Rows:
        return Rows(rows.source, (*rows.targets, *map(Target, self.added, values)))


def _path(key: Sequence[Expr]) -> Expr:
    row = anonymous_row(key)
    return array_from([row], row.type)


def _tables(items: Sequence[s.FromItem]) -> Iterator[s.TableRef]:
    for each in items:
        if isinstance(each, s.Join):
            yield from _tables([each.left, each.right])
        elif isinstance(each, s.TableRef):
            yield each


def _added_names(node: s.Cte, names: Sequence[str]) -> list[str]:
    added: list[str] = []
    if node.search:
        _check_columns("search", node.search, names)
        added.append(node.search.sequence_column)
    if node.cycle:
        _check_columns("cycle", node.cycle, names)
        added += [node.cycle.mark_column, node.cycle.path_column]
    for each in added:
        if each in names or added.count(each) > 1:
            message = f'column name "{each}" already used in WITH query column list'
            raise SqlError(SqlState.SYNTAX_ERROR, message, node.position)
    return added


def _check_columns(kind: str, clause: s.Search | s.Cycle, names: Sequence[str]) -> None:
    for each in clause.columns:
        if each not in names:
            message = f'{kind} column "{each}" not in WITH query column list'
            raise SqlError(SqlState.SYNTAX_ERROR, message, clause.position)
        if clause.columns.count(each) > 1:
            message = f'{kind} column "{each}" specified more than once'
            raise SqlError(SqlState.DUPLICATE_COLUMN, message, clause.position)
