"""The WHEN of a trigger."""

from collections.abc import Sequence

from ....catalog.inheritance import ancestry_of
from ....catalog.objects import Attribute, Event, StoredSql, Table, Trigger, View
from ....catalog.reader import CatalogReader
from ....values.environment import Environment
from ....values.errors import SqlError, SqlState
from ...parse import syntax as s
from ...plan.expressions import Column, Expr, Ref
from ..context import Context
from ..dispatch import validate_expression
from ..names.clauses import Clause
from ..names.namespaces import Namespace, RowNamespace, ScopeField, whole_of
from ..names.scopes import CatalogScope, SelectScope
from ..resolver import Resolver
from ..types.coercion import as_boolean
from .names import PinnedResolver, RecordingResolver, pinned_context, stored_expression


def _row_versions(
    relation: Table | View,
    attributes: Sequence[Attribute],
    columns: Sequence[Column],
    owner: Table | View,
) -> list[RowNamespace]:
    """OLD and NEW, whose values are the two halves of `columns`. As wholes they are `owner`'s."""
    ids = {each.name: each.id for each in relation.columns}
    versions: list[RowNamespace] = []
    for name, half in (("old", columns), ("new", columns[len(relation.columns) :])):
        by_id = {it.id: Ref(column) for it, column in zip(relation.columns, half, strict=False)}
        fields = [ScopeField(it.name, by_id[it.id]) for it in attributes]
        whole = whole_of(owner, (by_id[ids[it.name]] for it in owner.columns))
        versions.append(RowNamespace(name, fields, relation, whole=whole))
    return versions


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
    resolver.note_relation((), table.oid, table.columns)
    old, new = rows = _row_versions(table, table.columns, version_columns(table), table)
    when_condition(source.node, rows, Context(resolver, environment))
    of_old, of_new = (_used(table, each) + _used(table, each.whole) for each in rows)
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
    # The whole row depends on no column in particular.
    resolver.note_columns(table.oid, [it.id for it in _used(table, old) + _used(table, new)])
    return resolver.stored(source.text)


def _used(table: Table | View, row: Namespace | None) -> list[Attribute]:
    pairs = zip(table.columns, row.fields, strict=True) if row else ()
    return [column for column, field in pairs if field.used]


def pinned_versions(
    table: Table | View, columns: Sequence[Column], context: Context, owner: Table | None = None
) -> list[RowNamespace]:
    """The columns go by their old names. Those added since are nameless."""
    assert isinstance(context.resolver, PinnedResolver)
    then = {each.id: each for each in context.resolver.own_attributes(table.columns)}
    attributes = [then.get(it.id) or Attribute(it.id, "", it.type) for it in table.columns]
    return _row_versions(table, attributes, columns, owner or table)


def read_when(
    trigger: Trigger,
    table: Table,
    columns: Sequence[Column],
    catalog: CatalogReader,
    environment: Environment,
) -> Expr:
    """For the rows that are held in `columns`: see `version_columns`."""
    assert trigger.when
    context = pinned_context(trigger.when, Context(Resolver(catalog), environment))
    rows = pinned_versions(table, columns, context, _defining(trigger, table, catalog))
    return when_condition(stored_expression(trigger.when), rows, context)


def _defining(trigger: Trigger, table: Table, catalog: CatalogReader) -> Table:
    """The table on which it was created, of which `table` may be a partition."""
    above = ancestry_of(table, catalog) if trigger.inherited else ()
    own = (
        it for it in above if any(t.name == trigger.name and not t.inherited for t in it.triggers)
    )
    return next(own, table)
