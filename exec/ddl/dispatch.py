"""The table of definition statements."""

from collections.abc import Callable, Mapping
from typing import Any

from ...planner.parse import syntax as s
from ..context import StatementContext
from . import (
    comments,
    databases,
    drop,
    enums,
    grants,
    indexes,
    moves,
    renames,
    roles,
    schemas,
    sequences,
    vacuum,
    views,
)
from .tables import alter, create, from_query, truncate


def run_ddl(command: s.Definition, context: StatementContext) -> str:
    """Carry out `command`, and return its command tag."""
    return _HANDLERS[type(command)](command, context)


def _create_schema_and_elements(command: s.CreateSchema, context: StatementContext) -> str:
    if (schema := schemas.create_schema(command, context)) and command.elements:
        inside = context.searching_first(schema.name)
        for element in schemas.elements_in_order(command, schema):
            run_ddl(element, inside)
    return "CREATE SCHEMA"


_HANDLERS: Mapping[type[s.Definition], Callable[[Any, StatementContext], str]] = {
    s.CreateDatabase: databases.create_database,
    s.CreateSchema: _create_schema_and_elements,
    s.CreateTable: create.create_table,
    s.CreateTableAs: from_query.create_table_as,
    s.RefreshMaterializedView: from_query.refresh,
    s.AlterTable: alter.alter_table,
    s.Truncate: truncate.truncate,
    s.CreateView: views.create_view,
    s.CreateIndex: indexes.create_index,
    s.CreateSequence: sequences.create_sequence,
    s.AlterSequence: sequences.alter_sequence,
    s.CreateEnum: enums.create_enum,
    s.AddEnumLabel: enums.add_label,
    s.RenameEnumLabel: enums.rename_label,
    s.CreateRole: roles.create_role,
    s.AlterRole: roles.alter_role,
    s.Grant: grants.grant_or_revoke,
    s.Rename: renames.rename,
    s.SetSchema: moves.set_schema,
    s.SetOwner: moves.set_owner,
    s.Comment: comments.comment,
    s.Drop: drop.drop,
    s.Vacuum: vacuum.vacuum,
}
