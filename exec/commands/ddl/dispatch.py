"""The table of definition statements."""

from collections.abc import Callable, Mapping
from typing import Any

from ....catalog.objects import Table
from ....planner.parse import syntax as s
from ..context import QueryContext
from . import (
    cluster,
    collations,
    comments,
    databases,
    defaults,
    domains,
    drop,
    enums,
    extensions,
    grants,
    hints,
    indexes,
    memberships,
    moves,
    owned,
    policies,
    ranges,
    renames,
    roles,
    routines,
    schemas,
    sequences,
    subscriptions,
    triggers,
    vacuum,
    views,
)
from .lookup import own_relation
from .tables import alter, create, external, from_query, inheritance, truncate


def run_ddl(command: s.Definition, context: QueryContext) -> str:
    """Carry out `command`, and return its command tag."""
    return _HANDLERS[type(command)](command, context)


def _create_schema_and_elements(command: s.CreateSchema, context: QueryContext) -> str:
    if (schema := schemas.create_schema(command, context)) and command.elements:
        inside = context.searching_first(schema.name)
        with context.session.acting_as(schema.owner_oid):
            for element in schemas.elements_in_order(command, schema):
                run_ddl(element, inside)
    return "CREATE SCHEMA"


def _create_index(command: s.CreateIndex, context: QueryContext) -> str:
    older = context.catalog.indexes(own_relation(command.table, context).oid)
    tag, table = indexes.create_index(command, context), own_relation(command.table, context)
    if not command.table.only:
        inheritance.hand_down(table, context, older)
    elif isinstance(table, Table):
        inheritance.require_partitionable(table, context)
    return tag


def _create_trigger(command: s.CreateTrigger, context: QueryContext) -> str:
    tag, table = triggers.create_trigger(command, context), own_relation(command.table, context)
    inheritance.hand_down(table, context, context.catalog.indexes(table.oid))
    return tag


_HANDLERS: Mapping[type[s.Definition], Callable[[Any, QueryContext], str]] = {
    s.CreateDatabase: databases.create_database,
    s.CreateSchema: _create_schema_and_elements,
    s.CreateTable: create.create_table,
    s.CreateExternalTable: external.create_external_table,
    s.CreateTableAs: from_query.create_table_as,
    s.RefreshMaterializedView: from_query.refresh,
    s.AlterTable: alter.alter_table,
    s.Truncate: truncate.truncate,
    s.CreateView: views.create_view,
    s.CreateIndex: _create_index,
    s.CreateSequence: sequences.create_sequence,
    s.AlterSequence: sequences.alter_sequence,
    s.CreateEnum: enums.create_enum,
    s.CreateComposite: create.create_composite,
    s.CreateRange: ranges.create_range,
    s.CreateDomain: domains.create_domain,
    s.AlterDomain: domains.alter_domain,
    s.AddEnumLabel: enums.add_label,
    s.RenameEnumLabel: enums.rename_label,
    s.CreateTrigger: _create_trigger,
    s.RenameTrigger: triggers.rename_trigger,
    s.DropTrigger: triggers.drop_trigger,
    s.CreateRoutine: routines.create_routine,
    s.CreateAggregate: routines.create_aggregate,
    s.AlterRoutine: routines.alter_routine,
    s.CreateRole: roles.create_role,
    s.AlterRole: roles.alter_role,
    s.Grant: grants.grant_or_revoke,
    s.GrantRole: memberships.grant_or_revoke_roles,
    s.AlterDefaultPrivileges: defaults.alter_default_privileges,
    s.ReassignOwned: owned.reassign_owned,
    s.DropOwned: owned.drop_owned,
    s.CreatePolicy: policies.create_policy,
    s.AlterPolicy: policies.alter_policy,
    s.DropPolicy: policies.drop_policy,
    s.AlterDatabase: databases.alter_database,
    s.CreateCollation: collations.create_collation,
    s.RefreshCollationVersion: collations.refresh_version,
    s.CreateExtension: extensions.create_extension,
    s.CreateSubscription: subscriptions.create_subscription,
    s.AlterSubscription: subscriptions.alter_subscription,
    s.VerifySubscription: subscriptions.verify_subscription,
    s.DropSubscription: subscriptions.drop_subscription,
    s.Rename: renames.rename,
    s.SetSchema: moves.set_schema,
    s.SetOwner: moves.set_owner,
    s.Comment: comments.comment,
    s.Drop: drop.drop,
    s.Cluster: cluster.cluster,
    s.Vacuum: vacuum.vacuum,
    s.Reindex: hints.reindex,
    s.StatisticsHint: hints.statistics,
}
