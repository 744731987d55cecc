"""Checks that the current role may use every table and column that a plan uses."""

from collections.abc import Iterable
from typing import Protocol

from ...catalog.checks import Principal, denied
from ...catalog.objects import View
from ...catalog.privileges import Privilege
from ...planner.validate import Access, Command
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
        authority = current if access.role_oid is None else current.of(access.role_oid)
        if authority.superuser or access.command is Command.MERGE:
            continue
        relation = context.catalog.object(access.oid)
        assert relation is not None
        if not authority.allows_columns(relation, Privilege[access.command], access.columns):
            raise denied(relation)
