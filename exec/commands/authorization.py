"""Checks that the current role may use every table and column that a plan uses."""

from collections.abc import Iterable

from ...catalog.checks import Principal, denied
from ...catalog.privileges import Privilege
from ...planner.validate import Access, Command


def authorize(accesses: Iterable[Access], context: Principal) -> None:
    """Each execution of a plan starts with this, so a REVOKE reaches a plan that is cached."""
    current = context.authority
    for access in accesses:
        authority = current if access.role_oid is None else current.of(access.role_oid)
        if authority.superuser or access.command is Command.MERGE:
            continue
        relation = context.catalog.object(access.oid)
        assert relation is not None
        if not authority.allows_columns(relation, Privilege[access.command], access.columns):
            raise denied(relation)
