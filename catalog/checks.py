"""Refuses what the session's role may not do, in PostgreSQL's words."""

from collections.abc import Iterable
from typing import Protocol

from ..values.errors import SqlError, SqlState
from ..values.types import Type
from .authority import Authority
from .objects import (
    CatalogObject,
    Database,
    Domain,
    EnumType,
    Index,
    InstalledExtension,
    RangeType,
    Role,
    Routine,
    Schema,
    Sequence,
    Table,
    UserCollation,
    UserType,
    View,
    type_home,
)
from .privileges import Privilege
from .search import SnapshotReader

_NOUNS: dict[type[CatalogObject], str] = {
    Database: "database",
    Schema: "schema",
    View: "view",
    Sequence: "sequence",
    Index: "index",
    EnumType: "type",
    RangeType: "type",
    Domain: "type",
    InstalledExtension: "extension",
    UserCollation: "collation",
}


class Principal(Protocol):
    """The role that asks, and the objects that it sees."""

    @property
    def authority(self) -> Authority: ...

    @property
    def catalog(self) -> SnapshotReader: ...


def refusal(message: str, detail: str | None = None) -> SqlError:
    return SqlError(SqlState.INSUFFICIENT_PRIVILEGE, message, detail=detail)


def denied(object: CatalogObject) -> SqlError:
    return refusal(f"permission denied for {_noun(object)} {object.name}")


def _noun(object: CatalogObject) -> str:
    if isinstance(object, Routine):
        return object.kind.name.lower()
    is_materialized = isinstance(object, Table) and object.query
    return "materialized view" if is_materialized else _NOUNS.get(type(object), "table")


def require(object: CatalogObject, context: Principal, *privileges: Privilege) -> None:
    """Raise 42501 unless the role holds one of `privileges` on the whole `object`."""
    if not any(context.authority.allows(object, each) for each in privileges):
        raise denied(object)


def require_on_columns(
    relation: CatalogObject, ids: Iterable[int], privilege: Privilege, context: Principal
) -> None:
    if not context.authority.allows_columns(relation, privilege, ids):
        raise denied(relation)


def require_owner(object: CatalogObject, context: Principal) -> None:
    if isinstance(object, Role):
        require_administrator(object, "alter", context.authority)
    elif not context.authority.owns(object):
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


def require_becoming(role: Role, context: Principal) -> None:
    """To give something to a role, one must be able to act as it."""
    if not context.authority.can_become(role.oid):
        raise refusal(f'must be able to SET ROLE "{role.name}"')


def require_creating(schema: Schema, context: Principal, role: Role | None = None) -> None:
    """Whether `role`, or else the current one, may put objects into `schema`."""
    authority = context.authority
    if authority.superuser:
        return
    authority = authority.of(role.oid) if role else authority
    if schema.temporary:
        require_temporary(context)
    elif not authority.allows(schema, Privilege.CREATE):
        raise denied(schema)


def require_temporary(context: Principal) -> None:
    database = context.catalog.database
    if not context.authority.allows(database, Privilege.TEMPORARY):
        raise refusal(f'permission denied to create temporary tables in database "{database.name}"')


def require_createdb(verb: str, context: Principal) -> None:
    role = context.authority.role
    if not (role.superuser or role.createdb):
        raise refusal(f"permission denied to {verb} database")


def require_usable(types: Iterable[Type], context: Principal) -> None:
    for each in types:
        home = context.catalog.object(type_home(each))
        if isinstance(home, RangeType):
            home = context.catalog.object(home.range_oid)
        if isinstance(home, UserType) or (isinstance(home, Table) and home.is_type):
            require(home, context, Privilege.USAGE)
