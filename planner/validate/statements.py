"""The ways into the validator: whole statements, and the pieces that commands hold."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ...catalog.columns import ResultColumn
from ...catalog.objects import ROW_ID, Attribute, StoredSql, Strategy, Table, View
from ...catalog.reader import CatalogReader
from ...values.casts import CastContext
from ...values.environment import STANDARD, Environment
from ...values.errors import SqlError, SqlState
from ...values.types import INT8, Type
from ..parse import syntax as s
from ..plan.expressions import Column, Expr, Ref
from ..plan.operators import Plan, Project, Scan
from .collating import equality_type, ordering_type
from .constants import ConstantResolver, Constants
from .context import Context, Findings
from .dispatch import validate_expression, validate_rows
from .names.clauses import Clause
from .names.namespaces import RowNamespace, ScopeField
from .names.scopes import CatalogScope
from .parameters import Parameters
from .queries.relations import view_context
from .resolver import Resolver
from .results import Command, Validated
from .stored.domains import within
from .stored.names import PinnedResolver, RecordingResolver, pinned_context, stored_query
from .stored.reading import expression_over, row_scope
from .types.coercion import as_ancestor, can_coerce, coerce, resolved
from .types.names import declared_type, named_type
from .variables import Variables
from .writes.insert import bulk_insert

_COMMANDS: dict[type[s.Node], Command] = {
    s.Query: Command.SELECT,
    s.Insert: Command.INSERT,
    s.Update: Command.UPDATE,
    s.Delete: Command.DELETE,
    s.Merge: Command.MERGE,
}


def validate(
    statement: s.Query | s.Write,
    catalog: CatalogReader,
    environment: Environment,
    parameter_types: Sequence[Type | None] = (),
    *,
    infer_parameters: bool = True,
    fixed: Constants = (),
    variables: Variables | None = None,
) -> Validated:
    """A parameter's type is inferred where it is None, or beyond the list if `infer_parameters`."""
    parameters = Parameters(parameter_types, can_grow=infer_parameters)
    if variables and variables.bound:
        pinned = PinnedResolver(catalog, variables.bound)
        return _validated(statement, Context(pinned, environment, parameters, variables=variables))
    resolver = ConstantResolver(catalog, fixed)
    validated = _validated(
        statement, Context(resolver, environment, parameters, variables=variables)
    )
    return replace(validated, constants=tuple(resolver.constants))


def read_query(
    stored: StoredSql,
    catalog: CatalogReader,
    environment: Environment,
    *,
    with_policies: bool = True,
) -> Validated:
    findings = Findings(will_run=with_policies)
    context = pinned_context(stored, Context(Resolver(catalog), environment, findings=findings))
    return _validated(stored_query(stored), context)


def read_view(view: View, catalog: CatalogReader, environment: Environment) -> Validated:
    """Its query, with the accesses of the role whose privileges count there."""
    context = view_context(view, Context(Resolver(catalog), environment))
    return _validated(stored_query(view.query), context)


def _validated(statement: s.Query | s.Write, context: Context) -> Validated:
    try:
        rows = validate_rows(statement, CatalogScope(context))
        plan = rows.plan(context)
    except RecursionError:
        raise SqlError(SqlState.STATEMENT_TOO_COMPLEX, "stack depth limit exceeded") from None
    returns_rows = isinstance(statement, s.Query) or statement.returning
    return Validated(
        plan,
        for_clients(rows.describe(plan), context.environment) if returns_rows else None,
        context.parameters.final_types(),
        _COMMANDS[type(statement)],
        context.findings.accesses(),
        context.findings.cacheable,
        tuple(context.findings.notices),
    )


def for_clients(
    columns: Iterable[ResultColumn], environment: Environment
) -> tuple[ResultColumn, ...]:
    def listed(type: Type) -> int:
        """A domain is described as its base type, but an array of one as itself."""
        is_own = (type.element or type).relation_oid or (type.element and type.element.domain)
        return environment.listed_oid(replace(type, domain=0)) if is_own else 0

    return tuple(
        replace(each, listed_type_oid=oid) if (oid := listed(each.type)) else each
        for each in columns
    )


def resolve_type(name: s.TypeName, catalog: CatalogReader) -> Type:
    return named_type(name, Resolver(catalog))


def partition_key_types(table: Table, catalog: CatalogReader) -> list[Type]:
    """The types in which a table's partition keys compare with bounds."""
    row, how = scan_table(table).columns[:-1], table.partitioning
    keys = (
        Ref(row[table.columns.index(table.column(key))])
        if isinstance(key, int)
        else read_expression(key, table, row, None, catalog, STANDARD)
        for key in (how.keys if how else ())
    )
    compared = ordering_type if how and how.strategy is Strategy.RANGE else equality_type
    return [compared([each], catalog) for each in keys]


def read_in_domain(
    value: Expr, type: Type, catalog: CatalogReader, environment: Environment
) -> Expr:
    return within(type, value, Context(Resolver(catalog), environment))


def resolve_declared_type(name: s.TypeName | s.TypeOf, catalog: CatalogReader) -> Type:
    return declared_type(name, Resolver(catalog))


def bind_statements(
    text: str,
    statements: Iterable[tuple[s.Query | s.Write, Variables, Sequence[Type]]],
    catalog: CatalogReader,
    environment: Environment,
) -> StoredSql:
    """The statements of a routine that is tied to what it names, each with its parameters."""
    resolver = RecordingResolver(catalog)
    for statement, variables, types in statements:
        _validated(
            statement, Context(resolver, environment, Parameters(types), variables=variables)
        )
    return resolver.stored(text)


def validate_value(
    node: s.Expression, type: Type | None, catalog: CatalogReader, environment: Environment
) -> Expr:
    """An expression that reads no column, such as an argument of EXECUTE."""
    context = Context(Resolver(catalog), environment)
    value = validate_expression(node, row_scope(None, Clause.ARGUMENT, context))
    return _assigned(value, type, node, context) if type else resolved(value, context)


def validate_row_expression(
    node: s.Expression,
    table: Table,
    columns: Sequence[Column],
    type: Type,
    catalog: CatalogReader,
    environment: Environment,
) -> Expr:
    """An expression over a row of `table` that is held in `columns`."""
    context = Context(Resolver(catalog), environment)
    fields = [
        ScopeField(a.name, Ref(column)) for a, column in zip(table.columns, columns, strict=False)
    ]
    row = RowNamespace(table.name, fields, table)
    value = validate_expression(node, row_scope(row, Clause.ROW_EXPRESSION, context))
    return _assigned(value, type, node, context)


def _assigned(value: Expr, type: Type, node: s.Expression, context: Context) -> Expr:
    value = as_ancestor(type, value, context)
    if not can_coerce(value.type, type, CastContext.ASSIGNMENT):
        raise SqlError(
            SqlState.DATATYPE_MISMATCH,
            f"a value of type {value.type.sql_name} "
            f"cannot be cast automatically to type {type.sql_name}",
            node.position,
            hint="You will need to rewrite or cast the expression.",
        )
    return within(type, coerce(value, type, context), context)


def read_expression(
    stored: StoredSql,
    table: Table,
    columns: Sequence[Column],
    type: Type | None,
    catalog: CatalogReader,
    environment: Environment,
) -> Expr:
    """A default, check, generated column or index key, for a row that is held in `columns`."""
    context = Context(Resolver(catalog), environment)
    return expression_over(stored, table, [Ref(each) for each in columns], type, context)


def scan_table(table: Table) -> Scan:
    """Every column in order, and then the row id."""
    columns = [
        Column.new(each.name, each.type, table.name, each.collation) for each in table.columns
    ]
    ids = (*(each.id for each in table.columns), ROW_ID)
    return Scan((*columns, Column.new("row_id", INT8, table.name)), table, ids, table.name)


def insert_from(
    table: Table,
    attributes: Sequence[Attribute],
    source: Plan,
    catalog: CatalogReader,
    environment: Environment,
    *,
    where: s.Expression | None = None,
    is_in_domains: bool = False,
) -> Plan:
    """The plan of COPY FROM or CREATE TABLE AS: `source`'s output feeds `attributes`.

    A query's result `is_in_domains`, even with the NULLs that an outer join has put there.
    """
    context = Context(Resolver(catalog), environment)
    return Project(
        bulk_insert(table, attributes, source, where, context, is_in_domains=is_in_domains), ()
    )
