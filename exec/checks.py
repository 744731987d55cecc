"""Refuses what the session's role may not do, in PostgreSQL's words."""

from collections.abc import Iterable

from ..catalog.authority import Authority
from ..catalog.objects import (
    CatalogObject,
    Database,
    EnumType,
    Index,
    Role,
    Schema,
    Sequence,
    Table,
    View,
)
from ..catalog.privileges import Privilege
from ..planner.validate import Access, Command
from ..values.errors import SqlError, SqlState
from ..values.types import Type
from .context import StatementContext

_NOUNS: dict[type[CatalogObject], str] = {
    Database: "database",
    Schema: "schema",
    View: "view",
    Sequence: "sequence",
    Index: "index",
    EnumType: "type",
}


def refusal(message: str, detail: str | None = None) -> SqlError:
    return SqlError(SqlState.INSUFFICIENT_PRIVILEGE, message, detail=detail)


def denied(object: CatalogObject) -> SqlError:
    return refusal(f"permission denied for {_noun(object)} {object.name}")


def _noun(object: CatalogObject) -> str:
    is_materialized = isinstance(object, Table) and object.query
    return "materialized view" if is_materialized else _NOUNS.get(type(object), "table")


def authorize(accesses: Iterable[Access], context: StatementContext) -> None:
    """Each execution of a plan starts with this, so a REVOKE reaches a plan that is cached."""
    current = context.session.authority
    for access in accesses:
        authority = current if access.role_oid is None else current.of(access.role_oid)
        if authority.superuser or access.command is Command.MERGE:
            continue
        relation = context.catalog.object(access.oid)
        assert relation is not None
        if not authority.allows_columns(relation, Privilege[access.command], access.columns):
            raise denied(relation)


def require(object: CatalogObject, context: StatementContext, *privileges: Privilege) -> None:
    """One of `privileges`, on `object` as a whole."""
    if not any(context.session.authority.allows(object, each) for each in privileges):
        raise denied(object)


def require_on_columns(
    relation: CatalogObject, ids: Iterable[int], privilege: Privilege, context: StatementContext
) -> None:
    if not context.session.authority.allows_columns(relation, privilege, ids):
        raise denied(relation)


def require_owner(object: CatalogObject, context: StatementContext) -> None:
    if isinstance(object, Role):
        require_administrator(object, "alter", context.session.authority)
    elif not context.session.authority.owns(object):
        raise refusal(f"must be owner of {_noun(object)} {object.name}")


def require_administrator(role: Role, verb: str, authority: Authority) -> None:
    if role.superuser and not authority.superuser:
        needed = f"the SUPERUSER attribute may {verb} roles with the SUPERUSER attribute"
    elif not (
        authority.superuser or (authority.role.createrole and authority.administers(role.oid))
    ):
        needed = (
            f'the CREATEROLE attribute and the ADMIN option on role "{role.name}" may {verb} it'
        )
    else:
        return
    raise refusal(f"permission denied to {verb} role", f"Only roles with {needed}.")


def require_becoming(role: Role, context: StatementContext) -> None:
    """To give something to a role, one must be able to act as it."""
    if not context.session.authority.can_become(role.oid):
        raise refusal(f'must be able to SET ROLE "{role.name}"')


def require_creating(schema: Schema, context: StatementContext, role: Role | None = None) -> None:
    """Whether `role`, or else the current one, may put objects into `schema`."""
    authority = context.session.authority
    if authority.superuser:
        return
    authority = authority.of(role.oid) if role else authority
    if schema.temporary:
        require_temporary(context)
    elif not authority.allows(schema, Privilege.CREATE):
        raise denied(schema)


def require_temporary(context: StatementContext) -> None:
    database = context.catalog.database
    if not context.session.authority.allows(database, Privilege.TEMPORARY):
        raise refusal(f'permission denied to create temporary tables in database "{database.name}"')


def require_createdb(verb: str, context: StatementContext) -> None:
    role = context.session.role
    if not (role.superuser or role.createdb):
        raise refusal(f"permission denied to {verb} database")


def require_usable(types: Iterable[Type], context: StatementContext) -> None:
    for each in types:
        if isinstance(enum := context.catalog.object((each.element or each).oid), EnumType):
            require(enum, context, Privilege.USAGE)
