"""INSERT, and its column list, which turns the given values into a whole row."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from ....catalog.objects import Attribute, Event, Identity, PolicyCommand, Table, fires_before
from ....values.errors import SqlError, SqlState, unsupported
from ...parse import syntax as s
from ...plan.expressions import Column, Expr, Ref
from ...plan.operators import ONE_ROW, Operation, Plan, Triggering, Values, Write
from ..building import null
from ..context import Context
from ..dispatch import statement, validate_rows
from ..expressions.predicates import condition
from ..names.clauses import Clause
from ..names.namespaces import RowNamespace, ScopeField
from ..names.scopes import ClauseScope, Scope, SelectScope
from ..provenance import position_of
from ..queries.common_tables import with_common_tables
from ..queries.set_returning import with_set_calls
from ..queries.values import check_same_width
from ..results import Command
from ..rows import OpenQuery
from ..stored.reading import default_of, row_scope
from ..types.coercion import assign
from .assignments import check_default_allowed, generated_error, stored_value, values_or_defaults
from .conflicts import do_nothing, do_update
from .new_row import NewRow, after_triggers, new_row, passing
from .returning import RowVersion, returning
from .target import TargetNamespace


class InsertColumns:
    def __init__(
        self,
        table: TargetNamespace,
        listed: Sequence[s.ColumnTarget],
        overriding: s.Overriding | None,
        context: Context,
    ) -> None:
        self._target = table
        self._table = table.table
        self._view_defaults = table.view_defaults
        self._context = context
        self._overriding = overriding
        self._listed = listed
        self._targets = listed or [s.ColumnTarget(each.name) for each in table.fields]
        self._attribute = cache(table.attribute)
        self._defaults: dict[int, Expr] = {}
        for index, target in enumerate(listed):
            self._attribute(target)
            if any(e.name == target.name and not (e.path and target.path) for e in listed[:index]):
                message = f'column "{target.name}" specified more than once'
                raise SqlError(SqlState.DUPLICATE_COLUMN, message, target.position)

    def assigned(self, values: Sequence[Expr | None], scope: ClauseScope) -> dict[int, Expr]:
        """What one row of values, with None for DEFAULT, puts in the columns, by their ids."""
        self._check_count(values)
        row: dict[int, Expr] = {}
        for target, value in zip(self._targets, values, strict=False):
            attribute = self._attribute(target)
            if attribute.id in row and not target.path:
                message = f'multiple assignments to same column "{attribute.name}"'
                raise SqlError(SqlState.SYNTAX_ERROR, message)
            if value is None:
                check_default_allowed(target)
                row[attribute.id] = self.default(attribute)
                continue
            old = row.get(attribute.id) or null(attribute.type) if target.path else value
            row[attribute.id] = stored_value(target, attribute, old, value, scope)
            if (attribute.identity or attribute.generated) and not self._accepts(attribute):
                row[attribute.id] = self.default(attribute)
        return row

    def completed(self, given: dict[int, Expr]) -> list[Expr]:
        self._target.note_write(Command.INSERT, given)
        return [given.get(each.id) or self.default(each) for each in self._table.columns]

    def default(self, attribute: Attribute) -> Expr:
        if attribute.id not in self._defaults:
            from_view = self._view_defaults.get(attribute.id)
            if from_view and self._accepts(attribute):
                attribute = replace(attribute, default=from_view)
            self._defaults[attribute.id] = default_of(attribute, self._table, self._context)
        return self._defaults[attribute.id]

    def _accepts(self, attribute: Attribute) -> bool:
        """Whether a value given for a generated or identity column is used, or else dropped."""
        message = f'cannot insert a non-DEFAULT value into column "{attribute.name}"'
        if attribute.generated:
            raise generated_error(message, attribute)
        if attribute.identity is Identity.ALWAYS and self._overriding is None:
            raise generated_error(message, attribute, "Use OVERRIDING SYSTEM VALUE to override.")
        return self._overriding is not s.Overriding.USER

    def _check_count(self, values: Sequence[Expr | None]) -> None:
        if len(values) > len(self._targets):
            extra = values[len(self._targets)]
            message = "INSERT has more expressions than target columns"
            raise SqlError(SqlState.SYNTAX_ERROR, message, extra and position_of(extra))
        if len(values) < len(self._listed):
            message = "INSERT has more target columns than expressions"
            raise SqlError(SqlState.SYNTAX_ERROR, message, self._listed[len(values)].position)


@statement(s.Insert)
def insert(node: s.Insert, scope: Scope) -> OpenQuery:
    return with_common_tables(node.with_, scope, lambda inner: _insert(node, SelectScope(inner)))


def _insert(node: s.Insert, select: SelectScope) -> OpenQuery:
    context = select.context
    target = select.add(TargetNamespace(node.table, Command.INSERT, select.context))
    if context.transcript:
        context.transcript.note_write(node, [target])
    columns = InsertColumns(target, node.columns, node.overriding, context)
    source, given = _source(node.source, columns, target.table, select)
    values, has_triggers = columns.completed(given), fires_before(target.table, Event.INSERT)
    if node.on_conflict and target.is_instead:
        raise unsupported("ON CONFLICT on a view with INSTEAD OF triggers")
    if node.on_conflict and node.on_conflict.assignments:
        # The row that collides is the one that the triggers make.
        if has_triggers:
            source, values = after_triggers(target.table, source, values, context)
        row = new_row(target.table, values, context)
        return do_update(node, target, row.computed(source), row, select)
    row = new_row(target.table, values, context, is_provisional=has_triggers)
    on_conflict = node.on_conflict and do_nothing(node.on_conflict, target, select)
    new = RowVersion(row.values)
    targets = returning(node.returning, target, new, RowVersion.absent(target), new, select)
    plan = passing(row.computed(source), target.new_row_checks(PolicyCommand.INSERT, row.values))
    write = Write(
        plan,
        Operation.INSERT,
        target.table,
        target.alias,
        None,
        row.values,
        row.checks,
        None,
        on_conflict,
    )
    return OpenQuery(target.checked(write, row.values), targets)


def _source(
    query: s.Query | None, columns: InsertColumns, table: Table, select: SelectScope
) -> tuple[Plan, dict[int, Expr]]:
    """The source's plan, and what it gives for some of the columns, by their ids."""
    scope = select.clause(Clause.VALUES)
    if query is None:
        return ONE_ROW, {}
    if isinstance(query.body, s.Values) and query == s.Query(query.body):
        return _values(query.body, columns, table, scope)
    rows = validate_rows(query, scope).computed()
    return rows.source, columns.assigned(rows.values, scope)


def _values(
    node: s.Values, columns: InsertColumns, table: Table, scope: ClauseScope
) -> tuple[Plan, dict[int, Expr]]:
    """Here each value takes its column's type by itself, and may be DEFAULT."""
    if len(node.rows) == 1:
        scope = scope.within(Clause.INSERTED_ROW)
    written = [values_or_defaults(each, scope) for each in node.rows]
    check_same_width(node, [len(each) for each in written])
    rows = [columns.assigned(each, scope) for each in written]
    if scope.select.has_set_calls:
        plan, values = with_set_calls(ONE_ROW, list(rows[0].values()))
        return plan, dict(zip(rows[0], values, strict=True))
    output = {id: Column.new(table.column(id).name, table.column(id).type) for id in rows[0]}
    plan = Values(tuple(output.values()), tuple(tuple(each.values()) for each in rows))
    return plan, {id: Ref(column) for id, column in output.items()}


def bulk_insert(
    table: Table,
    attributes: Sequence[Attribute],
    source: Plan,
    where: s.Expression | None,
    context: Context,
    *,
    is_in_domains: bool = False,
) -> Write:
    """As COPY inserts: an identity column takes what it is given, and `where` sees defaults."""
    given = {
        attribute.id: assign(Ref(column), attribute.type, attribute.name, context)
        for attribute, column in zip(attributes, source.output, strict=True)
    }
    values = [given.get(each.id) or default_of(each, table, context) for each in table.columns]
    is_provisional, kept = fires_before(table, Event.INSERT), values if is_in_domains else ()
    row = new_row(table, values, context, is_provisional=is_provisional, kept=kept)
    plan = row.computed(source, where and _copy_condition(where, table, row, context))
    write = Write(plan, Operation.INSERT, table, table.name, None, row.values, row.checks)
    return (
        replace(write, triggering=Triggering((Event.INSERT,), frozenset()))
        if table.triggers
        else write
    )


def _copy_condition(node: s.Expression, table: Table, row: NewRow, context: Context) -> Expr:
    fields = [ScopeField(a.name, value) for a, value in zip(table.columns, row.values, strict=True)]
    scope = row_scope(RowNamespace(table.name, fields, table), Clause.ROW_EXPRESSION, context)
    found = condition(node, scope, "WHERE")
    for attribute, field in zip(table.columns, fields, strict=True):
        if attribute.generated and field.used:
            message = "generated columns are not supported in COPY FROM WHERE conditions"
            raise SqlError(SqlState.INVALID_COLUMN_REFERENCE, message, node.position)
    return found
