"""The WHEN of a trigger."""

from collections.abc import Sequence

from ....catalog.objects import Attribute, Event, StoredSql, Table, Trigger, View
from ....catalog.reader import CatalogReader
from ....values.environment import Environment
from ....values.errors import SqlError, SqlState
from ...parse import syntax as s
from ...plan.expressions import Column, Expr, Ref
from ..context import Context
from ..dispatch import validate_expression
from ..names.clauses import Clause
from ..names.namespaces import RowNamespace, ScopeField
from ..names.scopes import CatalogScope, SelectScope
from ..resolver import Resolver
from ..types.coercion import as_boolean
from .names import PinnedResolver, RecordingResolver, pinned_context, stored_expression


def row_versions(
    relation: Table | View, attributes: Sequence[Attribute], columns: Sequence[Column]
) -> list[RowNamespace]:
    """OLD and NEW, whose values are the two halves of `columns`."""
    places = {each.id: place for place, each in enumerate(relation.columns)}
    halves = (("old", columns), ("new", columns[len(relation.columns) :]))
    return [
        RowNamespace(
            name,
            [ScopeField(it.name, Ref(half[places[it.id]])) for it in attributes if it.id in places],
            relation,
        )
        for name, half in halves
    ]


def version_columns(relation: Table | View) -> list[Column]:
    return [Column.new(it.name, it.type, None, it.collation) for it in relation.columns * 2]


def when_condition(node: s.Expression, rows: Sequence[RowNamespace], context: Context) -> Expr:
    select = SelectScope(CatalogScope(context))
    scope = select.clause(Clause.TRIGGER_WHEN, [select.add(each) for each in rows])
    return as_boolean(validate_expression(node, scope), "WHEN", context)


def bind_when(
    source: s.Spelled[s.Expression],
    trigger: Trigger,
    table: Table | View,
    catalog: CatalogReader,
    environment: Environment,
) -> StoredSql:
    resolver = RecordingResolver(catalog)
    old, new = rows = row_versions(table, table.columns, version_columns(table))
    when_condition(source.node, rows, Context(resolver, environment))
    of_old, of_new = (
        [column for column, field in zip(table.columns, each.fields, strict=True) if field.used]
        for each in (old, new)
    )
    problems = {
        "a statement trigger's WHEN cannot reference column values": (
            (of_old or of_new) and not trigger.for_each_row
        ),
        "an INSERT trigger's WHEN cannot reference OLD": of_old and Event.INSERT in trigger.events,
        "a DELETE trigger's WHEN cannot reference NEW": of_new and Event.DELETE in trigger.events,
        "a BEFORE trigger's WHEN cannot reference generated columns of NEW": (
            trigger.is_before and any(each.generated for each in of_new)
        ),
    }
    if problem := next((text for text, holds in problems.items() if holds), None):
        raise SqlError(SqlState.INVALID_OBJECT_DEFINITION, problem, source.position)
    resolver.note_relation((), table.oid, table.columns)
    # The whole row depends on no column in particular.
    named = {each.parts[-1] for each in s.walk(source.node) if isinstance(each, s.ColumnRef)}
    resolver.note_columns(table.oid, [it.id for it in of_old + of_new if it.name in named])
    return resolver.stored(source.text)


def pinned_versions(
    table: Table | View, columns: Sequence[Column], context: Context
) -> list[RowNamespace]:
    """The columns go by their old names. Those added since are in the whole row, and nameless."""
    assert isinstance(context.resolver, PinnedResolver)
    then = {each.id: each for each in context.resolver.own_attributes(table.columns)}
    attributes = [then.get(it.id) or Attribute(it.id, "", it.type) for it in table.columns]
    return row_versions(table, attributes, columns)


def read_when(
    stored: StoredSql,
    table: Table,
    columns: Sequence[Column],
    catalog: CatalogReader,
    environment: Environment,
) -> Expr:
    """For the rows that are held in `columns`: see `version_columns`."""
    context = pinned_context(stored, Context(Resolver(catalog), environment))
    rows = pinned_versions(table, columns, context)
    return when_condition(stored_expression(stored), rows, context)
