"""Validating stored SQL once more, this time with a transcript to print it from."""

import re
from dataclasses import replace

from ...catalog.objects import Routine, StoredSql, Table, View
from ...catalog.reader import CatalogReader
from ...catalog.routines import current_type
from ...values.environment import Environment
from ...values.types import UNKNOWN, Type
from ..bodies import statements_of
from ..parse import syntax as s
from ..plan.expressions import Column, Ref
from ..validate.context import Context, Findings
from ..validate.dispatch import validate_expression, validate_rows
from ..validate.names.clauses import Clause
from ..validate.names.namespaces import RowNamespace, ScopeField, whole_of
from ..validate.names.scopes import CatalogScope
from ..validate.parameters import Parameters
from ..validate.resolver import Resolver
from ..validate.stored.names import PinnedResolver, pinned_context, stored_expression, stored_query
from ..validate.stored.reading import row_scope
from ..validate.stored.triggers import pinned_versions, version_columns, when_condition
from ..validate.transcript import Transcript
from ..validate.types.coercion import coerce, resolved
from ..validate.variables import Variables
from . import expressions, queries, writes
from .context import ColumnName, PrintContext

_SPACES_BEFORE_BREAK = re.compile(r"""('[^']*'|"[^"]*")| +(?=\n)""")


def show_query(
    view: Table | View, catalog: CatalogReader, environment: Environment, *, pretty: bool
) -> str:
    assert view.query
    node, at = stored_query(view.query), _setting(view.query, catalog, environment, pretty=pretty)
    validate_rows(node, CatalogScope(at.context)).plan(at.context)
    joins = (each for each in s.walk(node) if isinstance(each, s.Join))
    at = replace(at, keep_column_names=any(it.using or it.natural or it.alias for it in joins))
    return _tidy(queries.query(node, at, queries.Labels([each.name for each in view.columns])))


def show_expression(
    stored: StoredSql,
    table: Table,
    type: Type | None,
    catalog: CatalogReader,
    environment: Environment,
    *,
    pretty: bool,
) -> str:
    """A default or generated value for a column of `type`, a check, a policy or an index key."""
    node, at = stored_expression(stored), _setting(stored, catalog, environment, pretty=pretty)
    resolver = at.context.resolver
    assert isinstance(resolver, PinnedResolver)
    columns = {
        ScopeField(it.name, Ref(Column.new(it.name, it.type))): ColumnName(
            table.name, table.column(it.id).name
        )
        for it in resolver.own_attributes(table.columns)
        if not it.type.is_a(UNKNOWN)
    }
    whole = whole_of(table, (Ref(Column.new(it.name, it.type)) for it in table.columns))
    row = RowNamespace(resolver.own_name(table), list(columns), table, whole=whole)
    value = validate_expression(node, row_scope(row, Clause.POLICY, at.context))
    if type:
        coerce(value, type, at.context)
    else:
        resolved(value, at.context)
    return _tidy(expressions.text(node, replace(at, columns=columns, aliases={row: table.name})))


def show_when(
    stored: StoredSql,
    table: Table | View,
    catalog: CatalogReader,
    environment: Environment,
    *,
    pretty: bool,
) -> str:
    node, at = stored_expression(stored), _setting(stored, catalog, environment, pretty=pretty)
    rows = pinned_versions(table, version_columns(table), at.context)
    when_condition(node, rows, at.context)
    columns = {
        field: ColumnName(row.name, column.name)
        for row in rows
        for field, column in zip(row.fields, table.columns, strict=True)
    }
    return _tidy(expressions.text(node, replace(at, columns=columns, qualify=True)))


def show_body(routine: Routine, catalog: CatalogReader, environment: Environment) -> str:
    """A body that is not a string."""
    assert routine.bound
    shown: list[str] = []
    for sql in statements_of(routine):
        statement = sql.statement
        assert isinstance(statement, s.Statement)
        query = statement.command
        if not isinstance(query, s.Query | s.Write) or _has_write_inside(query):
            shown.append(f" {statement.text}")
            continue
        at = _setting(routine.bound, catalog, environment, pretty=False)
        types = [current_type(routine.inputs[each].type, catalog.object) for each in sql.slots]
        context = replace(at.context, parameters=Parameters(types), variables=Variables(sql.names))
        has_table = any(isinstance(each, s.TableRef) for each in s.walk(query))
        at = replace(
            at, context=context, nested=True, indent=1, routine=routine.name if has_table else None
        )
        rows = validate_rows(query, CatalogScope(context))
        if not isinstance(query, s.Query):
            shown.append(_tidy(writes.write(query, at)))
            continue
        if routine.body.lower().startswith("return") and isinstance(query.body, s.Select):
            return f"RETURN {_tidy(expressions.text(query.body.targets[0].expression, at))}"
        labels = queries.Labels([each.name for each in rows.describe(rows.plan(context))])
        shown.append(_tidy(queries.query(query, at, labels)))
    return "".join(["BEGIN ATOMIC\n", *(f"{each};\n" for each in shown), "END"])


def _has_write_inside(node: s.Query | s.Write) -> bool:
    return any(isinstance(it, s.Cte) and isinstance(it.query, s.Write) for it in s.walk(node))


def _setting(
    stored: StoredSql, catalog: CatalogReader, environment: Environment, *, pretty: bool
) -> PrintContext:
    transcript = Transcript()
    outer = Context(Resolver(catalog), environment, findings=Findings(will_run=False))
    context = pinned_context(stored, outer)
    return PrintContext(replace(context, transcript=transcript), transcript, pretty)


def _tidy(text: str) -> str:
    """A CASE starts on a line of its own, whatever stood before it."""
    return _SPACES_BEFORE_BREAK.sub(lambda found: found[1] or "", text)
