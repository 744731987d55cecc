"""CREATE EXTERNAL TABLE."""

from dataclasses import replace

from .....catalog.objects import Files, Table
from .....formats.listing import check_location
from .....planner.parse import syntax as s
from .....storage.filesystems import absolute
from .....values.types import Field
from ...context import SessionContext
from ..naming import is_free, schema_for
from .columns import typed_column
from .create import new_table


def create_external_table(command: s.CreateExternalTable, context: SessionContext) -> str:
    """Its rows are those of the files whenever it is read. Columns that it declares are fixed."""
    external = context.session.external
    external.allowed.require_role(context.authority)
    schema = schema_for(command.name, context)
    if not is_free(schema.oid, command.name.last, context, if_not_exists=command.if_not_exists):
        return "CREATE TABLE"
    for location in command.locations:
        check_location(location, external.allowed.check)
    files = Files(
        tuple(map(absolute, command.locations)),
        command.format or "",
        tuple((each.name, str(each.value)) for each in command.options),
    )
    declared = [
        Field(name, typed_column(0, name, it, None, context).type) for name, it in command.columns
    ]
    fields = external.describe(files, context, external.allowed.check, declared)
    columns = Table.over(files, fields, 0).columns
    table = new_table(s.CreateTable(command.name, ()), schema, columns, context)
    context.transaction.put(replace(table, source=files, inferred=() if declared else fields))
    return "CREATE TABLE"
