"""Checks that the current role may use every table and column that a plan uses."""

from collections.abc import Iterable
from typing import Protocol

from ...catalog.checks import Principal, denied
from ...catalog.incremental import kept_view
from ...catalog.objects import Table, View
from ...catalog.privileges import Privilege
from ...planner.validate import Access, Command
from ...planner.views.definition import definition_of
from ...values.errors import SqlError, SqlState
from ...values.settings import Settings


class Requester(Principal, Protocol):
    @property
    def settings(self) -> Settings: ...


def authorize(accesses: Iterable[Access], context: Requester) -> None:
    """Each execution of a plan starts with this, so a REVOKE reaches a plan that is cached."""
    current = context.authority
    forbids_views = "view" in context.settings["restrict_nonsystem_relation_kind"].lower()
    for access in accesses:
        if forbids_views and isinstance(view := context.catalog.object(access.oid), View):
            message = f'access to non-system view "{view.name}" is restricted'
            raise SqlError(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, message)
        relation = context.catalog.object(access.oid)
        if isinstance(relation, Table) and relation.is_incremental:
            require_unfiltered(relation, context)
        authority = current if access.role_oid is None else current.of(access.role_oid)
        if authority.superuser or access.command is Command.MERGE:
            continue
        assert relation is not None
        if not authority.allows_columns(relation, Privilege[access.command], access.columns):
            raise denied(relation)


def require_unfiltered(view: Table, context: Principal) -> None:
    """An incremental view is kept from all rows of its tables, so no policy may bind its owner."""
    catalog = context.catalog
    for access in definition_of(kept_view(view, catalog.catalog), catalog).accesses:
        table = catalog.object(access.oid)
        if isinstance(table, Table) and table.is_incremental:
            require_unfiltered(table, context)
        elif (
            isinstance(table, Table)
            and catalog.policies(table, access.role_oid or view.owner_oid) is not None
        ):
            raise SqlError(
                SqlState.INSUFFICIENT_PRIVILEGE,
                f'the owner of incremental materialized view "{view.name}" '
                f'must see all rows of table "{table.name}"',
                detail="A row-level security policy applies.",
            )
