"""WITH RECURSIVE: the form that it must have, its `RecursiveUnion`, and SEARCH and CYCLE."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from ....values.errors import SqlError, SqlState, unsupported
from ....values.types import INT8
from ...parse import syntax as s
from ...plan.expressions import Case, Comparison, Expr, Literal, Quantified, Ref, Subquery, When
from ...plan.operators import (
    Aggregate,
    CteScan,
    Join,
    JoinKind,
    Plan,
    RecursiveUnion,
    SetOperation,
    SetOperator,
)
from ...plan.properties import children
from ...plan.tree import bottom_up
from ..building import anonymous_row, field_of
from ..collating import equality_type, in_types, restored, retyped
from ..collation import collation_of
from ..context import Context
from ..dispatch import validate_expression
from ..expressions.arrays import array_from
from ..expressions.operators import call_operator, compare
from ..names.clauses import Clause
from ..names.scopes import Scope, SelectScope
from ..provenance import position_of
from ..rows import OpenQuery, Target
from ..types.common import unify
from ..types.comparisons import check_groupable
from .set_operations import columns_like, matched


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

    def seed(self, rows: OpenQuery) -> OpenQuery:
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
        longer = replace(step, body=replace(body, targets=(*body.targets, *carried)))
        if transcript := self._context.transcript:
            transcript.note_stand_in(step, longer)
        return longer

    def step(self, rows: OpenQuery, carried: Sequence[Expr]) -> OpenQuery:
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

    def _key(self, rows: OpenQuery, columns: Sequence[str]) -> list[Expr]:
        return [rows.values[self._names.index(each)] for each in columns]

    def _with_added(self, rows: OpenQuery, values: Sequence[Expr]) -> OpenQuery:
        return OpenQuery(rows.source, (*rows.targets, *map(Target, self.added, values)))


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


def seed_and_step(query: s.Query) -> tuple[s.Query, s.Query] | None:
    """The two terms of a UNION: its last operand, and all that comes before."""
    body = query.body
    if not (isinstance(body, s.SetOperation) and body.operator is s.SetOperator.UNION):
        return None
    *before, step = body.operands
    return before[0] if len(before) == 1 else s.Query(replace(body, operands=tuple(before))), step


def refers_to(node: s.Node, name: str) -> bool:
    """Whether `name` is read as a table in `node`, where no inner WITH has taken it over."""
    if isinstance(node, s.TableRef):
        return node.name.parts == (name,)
    if isinstance(node, s.Query) and node.with_:
        names = [each.name for each in node.with_.ctes]
        if name in names:
            outside = () if node.with_.recursive else node.with_.ctes[: names.index(name) + 1]
            return any(refers_to(each, name) for each in outside)
    return any(refers_to(each, name) for each in s.children(node))


def invalid_reference(name: str, where: str) -> SqlError:
    message = f'recursive reference to query "{name}" must not appear {where}'
    return SqlError(SqlState.INVALID_RECURSION, message)


def fitted_step(node: s.Cte, seed: OpenQuery, step: OpenQuery, context: Context) -> OpenQuery:
    """The recursive term in the types of the other one, which it was validated against."""
    _, step, types = matched(seed, step, s.SetOperator.UNION, context)
    for number, (value, type) in enumerate(zip(seed.values, types, strict=True), 1):
        if value.type != type:
            raise SqlError(
                SqlState.DATATYPE_MISMATCH,
                f'recursive query "{node.name}" column {number} has type {value.type.sql_name} '
                f"in non-recursive term but type {type.sql_name} overall",
                position_of(value),
                hint="Cast the output of the non-recursive term to the correct type.",
            )
        first, then = seed.targets[number - 1], step.targets[number - 1]
        if collation_of(type, first.original, then.original) != first.collation:
            raise SqlError(
                SqlState.COLLATION_MISMATCH,
                f'recursive query "{node.name}" column {number} has another collation '
                "in non-recursive term than overall",
                position_of(value),
                hint="Use the COLLATE clause to set the collation of the non-recursive term.",
            )
    return step


def recursive_union(
    node: s.Cte, work_id: int, seed: OpenQuery, step: OpenQuery, context: Context
) -> OpenQuery:
    query = node.query
    assert isinstance(query, s.Query) and isinstance(query.body, s.SetOperation)
    if query.order_by or query.limit or query.offset or query.locking:
        raise unsupported("ORDER BY, LIMIT or locking in a recursive query", query.position)
    if not query.body.all:
        for each in seed.values:
            check_groupable(each)
    columns = columns_like(seed, [each.type for each in seed.values])
    terms = seed.plan(context), step.plan(context)
    compared = [equality_type([Ref(it)], context.resolver.catalog) for it in columns]
    if query.body.all or compared == [it.type for it in columns]:
        return OpenQuery.of(RecursiveUnion(columns, work_id, *terms, query.body.all))

    def reading_held(plan: Plan) -> Plan:
        if not isinstance(plan, CteScan) or plan.cte_id != work_id:
            return plan
        return restored(replace(plan, columns=retyped(plan.columns, compared)), plan.columns)

    held = in_types(terms[0], compared), in_types(bottom_up(terms[1], Plan, reading_held), compared)
    union = RecursiveUnion(retyped(columns, compared), work_id, *held, keeps_duplicates=False)
    return OpenQuery.of(restored(union, columns))


def check_step(step: Plan, work_id: int, node: s.Cte) -> None:
    """A round may depend only on the rows that the last one has, never on those it lacks."""
    path = _path_to_scan(step, work_id)
    for above, below in pairwise(path):
        if isinstance(above, Aggregate) and above.calls:
            message = "aggregate functions are not allowed in a recursive query's recursive term"
            raise SqlError(SqlState.INVALID_RECURSION, message, node.position)
        if where := _obstacle(above, below):
            raise invalid_reference(node.name, f"within {where}").at(node.position)


def _obstacle(above: Expr | Plan, below: Expr | Plan) -> str | None:
    match above:
        case Subquery():
            return "a subquery"
        case Join(kind, left, right) if kind is not JoinKind.INNER:
            kept = {JoinKind.LEFT: left, JoinKind.RIGHT: right}.get(kind)
            return None if below is kept else "an outer join"
        case SetOperation(operator=operator, keeps_duplicates=keeps_duplicates, right=right):
            subtracted = operator is SetOperator.EXCEPT and below is right
            return operator.upper() if keeps_duplicates or subtracted else None
        case _:
            return None


def _path_to_scan(node: Expr | Plan, work_id: int) -> list[Expr | Plan]:
    if isinstance(node, CteScan) and node.cte_id == work_id:
        return [node]
    below = next(filter(None, (_path_to_scan(each, work_id) for each in children(node))), None)
    return [node, *below] if below else []
