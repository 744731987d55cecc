"""CREATE TABLE."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from .....catalog.checks import require_usable
from .....catalog.columns import refuse_system_name
from .....catalog.objects import Attribute, OnCommit, Schema, Table
from .....catalog.privileges import Creatable
from .....planner.parse import syntax as s
from .....values.errors import SqlError, SqlState, unsupported
from ...context import QueryContext, SessionContext
from ..attributes import require_distinct
from ..defaults import initial_acl
from ..lookup import current, find_column
from ..members import with_column
from ..naming import is_free, require_free_type_name, schema_for
from ..options import storage_options
from . import inheritance, not_null
from .columns import bare_column, is_not_null, is_serial, typed_column, with_source
from .constraints import add_constraints, without_repeated_keys
from .like import LikeSource
from .partitions import with_partitioning


def create_table(command: s.CreateTable, context: QueryContext) -> str:
    schema = schema_for(command.name, context, temporary=command.temporary)
    if not is_free(schema.oid, command.name.last, context, if_not_exists=command.if_not_exists):
        return "CREATE TABLE"
    _check_form(command)
    columns: list[Attribute] = []
    models: list[LikeSource] = []
    for element in command.elements:
        if isinstance(element, s.ColumnDefinition) and not command.bound:
            columns.append(bare_column(len(columns) + 1, element, context))
        elif isinstance(element, s.LikeTable):
            models.append(LikeSource(element, context))
            columns.extend(models[-1].columns(len(columns) + 1))
    if parents := [inheritance.owned_table(each, context) for each in command.parents]:
        written = [each for each in command.elements if isinstance(each, s.ColumnDefinition)]
        require_distinct(each.name for each in (written if command.bound else columns))
        columns = inheritance.merged_columns(parents, columns)
    table = new_table(command, schema, columns, context)
    context.transaction.put(table)

    constraints = without_repeated_keys(list(_constraints(command)))
    table = _with_columns_completed(table, command, context)
    for each in not_null.merged(_not_nulls(command, constraints, models)):
        table = not_null.with_not_null(table, each, [it.name for it in constraints])
    constraints = [each for each in constraints if not isinstance(each, s.NotNullConstraint)]
    table = inheritance.with_inherited_sources(table, parents)
    if command.partition_by:
        table = with_partitioning(table, command.partition_by, context)
    context.transaction.put(table)
    for parent in parents:
        inheritance.link(current(table, context), parent, command.bound, context, is_new=True)
    add_constraints(table, [it for it in constraints if not _is_foreign(it)], context)
    for model in models:
        model.copy_to(current(table, context))
    add_constraints(table, [it for it in constraints if _is_foreign(it)], context)
    inheritance.require_partitionable(current(table, context), context)
    return "CREATE TABLE"


def _check_form(command: s.CreateTable) -> None:
    if command.partition_by and command.parents and not command.bound:
        message = "cannot create partitioned table as inheritance child"
        raise SqlError(SqlState.INVALID_OBJECT_DEFINITION, message)
    if command.partition_by and command.options:
        message = "cannot specify storage parameters for a partitioned table"
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, message)


def create_composite(command: s.CreateComposite, context: SessionContext) -> str:
    schema, name = schema_for(command.name, context), command.name.last
    require_free_type_name(schema.oid, name, context)
    is_free(schema.oid, name, context)
    fields = [
        typed_column(id, each.name, each.type, each.collation, context)
        for id, each in enumerate(command.fields, 1)
    ]
    if not fields:
        raise unsupported("a composite type with no field")
    table = new_table(s.CreateTable(command.name, ()), schema, fields, context)
    acl = initial_acl(Creatable.TYPE, schema, table.owner_oid, context)
    context.transaction.put(replace(table, is_type=True, acl=acl))
    return "CREATE TYPE"


def new_table(
    command: s.CreateTable | s.CreateTableAs,
    schema: Schema,
    columns: Sequence[Attribute],
    context: SessionContext,
) -> Table:
    """A table of these columns, not yet in the catalog."""
    if command.on_commit and not schema.temporary:
        message = "ON COMMIT can only be used on temporary tables"
        raise SqlError(SqlState.INVALID_TABLE_DEFINITION, message)
    require_distinct(each.name for each in columns)
    for column in columns:
        refuse_system_name(column.name)
    require_free_type_name(schema.oid, command.name.last, context)
    require_usable((each.type for each in columns), context)
    return Table(
        oid=context.transaction.new_oid(),
        name=command.name.last,
        parent_oid=schema.oid,
        owner_oid=context.session.role.oid,
        acl=initial_acl(Creatable.RELATION, schema, context.session.role.oid, context),
        columns=tuple(columns),
        last_column_id=len(columns),
        temporary=schema.temporary,
        on_commit=OnCommit[command.on_commit.name] if command.on_commit else OnCommit.PRESERVE_ROWS,
        options=storage_options(command.options, s.ObjectKind.TABLE),
    )


def _constraints(command: s.CreateTable) -> Iterator[s.Constraint]:
    """A new table has no rows, so NOT VALID means nothing to it."""
    for element in command.elements:
        match element:
            case s.ColumnDefinition():
                yield from element.constraints
            case s.CheckConstraint() | s.ForeignKeyConstraint() | s.NotNullConstraint():
                yield replace(element, valid=True)
            case s.KeyConstraint():
                yield element
            case s.LikeTable():
                pass


def _is_foreign(constraint: s.Constraint) -> bool:
    return isinstance(constraint, s.ForeignKeyConstraint)


def _not_nulls(
    command: s.CreateTable, constraints: Sequence[s.Constraint], models: Sequence[LikeSource]
) -> Iterator[s.NotNullConstraint]:
    for each in command.elements:
        if isinstance(each, s.ColumnDefinition) and is_not_null(each):
            is_written = any(isinstance(it, s.NotNullConstraint) for it in each.constraints)
            if not is_written or is_serial(each) or each.identity:
                yield s.NotNullConstraint(None, each.name, position=each.position)
    written = [each for each in constraints if isinstance(each, s.NotNullConstraint)]
    keys = (each for each in constraints if isinstance(each, s.KeyConstraint) and each.primary)
    keyed = {name for each in keys for name in each.columns}
    yield from (s.NotNullConstraint(None, it.column) for it in written if it.column in keyed)
    yield from (*written, *(it for each in models for it in each.not_nulls()))


def _with_columns_completed(table: Table, command: s.CreateTable, context: SessionContext) -> Table:
    definitions = [each for each in command.elements if isinstance(each, s.ColumnDefinition)]
    for each in definitions:
        table = with_column(table, with_source(table, find_column(table, each.name), each, context))
    # Only now is it known of every column whether it is generated, and so may not be read.
    for each in definitions:
        if each.generated:
            with_source(table, find_column(table, each.name), each, context)
    return table
