"""Databases, schemas and roles, and the few things of which there is a fixed set."""

from ....catalog.objects import BOOTSTRAP_ROLE_OID, PG_CATALOG_OID, Role
from ....values.errors import SqlError, SqlState
from ...context import StatementContext
from ..acls import acl_column
from ..inventory import DATABASE_OWNER, Inventory
from ..rows import Cell, Rows, from_catalog, from_session, rows
from ..type_facts import COLLATIONS, DEFAULT_COLLATION_OID

UTF8 = 6
LOCALE = "C.UTF-8"
DEFAULT_TABLESPACE_OID = 1663
INTERNAL_LANGUAGE_OID = 12
ACCESS_METHODS = {
    "heap": 2,
    "btree": 403,
    "hash": 405,
    "gist": 783,
    "gin": 2742,
    "spgist": 4000,
    "brin": 3580,
}
_HIDDEN_PASSWORD = "********"


@from_catalog("pg_database")
def databases(db: Inventory) -> Rows:
    return rows(
        db.databases,
        oid=lambda it: it.oid,
        datname=lambda it: it.name,
        datdba=lambda it: it.owner_oid,
        encoding=UTF8,
        datlocprovider="b",
        datallowconn=True,
        datconnlimit=-1,
        dattablespace=DEFAULT_TABLESPACE_OID,
        datcollate=LOCALE,
        datctype=LOCALE,
        datlocale=LOCALE,
        datcollversion="1",
        datacl=lambda it: acl_column(it, db),
    )


@from_catalog("pg_namespace")
def schemas(db: Inventory) -> Rows:
    return rows(
        db.schemas,
        oid=lambda it: it.oid,
        nspname=lambda it: it.name,
        nspowner=db.schema_owner,
        nspacl=lambda it: acl_column(it, db),
    )


def _is_superuser(role: Role) -> bool:
    return role.superuser


def _can_log_in(role: Role) -> bool:
    return role is not DATABASE_OWNER


def _roles(db: Inventory, password: Cell[Role]) -> Rows:
    return rows(
        db.roles,
        oid=lambda it: it.oid,
        rolname=lambda it: it.name,
        rolsuper=_is_superuser,
        rolinherit=True,
        rolcreaterole=_is_superuser,
        rolcreatedb=_is_superuser,
        rolcanlogin=_can_log_in,
        rolreplication=_is_superuser,
        rolbypassrls=_is_superuser,
        rolconnlimit=-1,
        rolpassword=password,
    )


def _users(db: Inventory, password: Cell[Role]) -> Rows:
    return rows(
        filter(_can_log_in, db.roles),
        usename=lambda it: it.name,
        usesysid=lambda it: it.oid,
        usecreatedb=_is_superuser,
        usesuper=_is_superuser,
        userepl=_is_superuser,
        usebypassrls=_is_superuser,
        passwd=password,
    )


def _require_superuser(context: StatementContext, relation: str) -> None:
    if not context.session.role.superuser:
        raise SqlError(SqlState.INSUFFICIENT_PRIVILEGE, f"permission denied for {relation}")


@from_catalog("pg_roles")
def roles(db: Inventory) -> Rows:
    return _roles(db, _HIDDEN_PASSWORD)


@from_catalog("pg_user")
def users(db: Inventory) -> Rows:
    return _users(db, _HIDDEN_PASSWORD)


@from_session("pg_authid")
def roles_with_verifiers(db: Inventory, context: StatementContext) -> Rows:
    _require_superuser(context, "table pg_authid")
    return _roles(db, lambda it: it.verifier)


@from_session("pg_shadow")
def users_with_verifiers(db: Inventory, context: StatementContext) -> Rows:
    _require_superuser(context, "view pg_shadow")
    return _users(db, lambda it: it.verifier)


@from_catalog("pg_tablespace")
def tablespaces(db: Inventory) -> Rows:
    return rows(
        ["pg_default"], oid=DEFAULT_TABLESPACE_OID, spcname=str, spcowner=BOOTSTRAP_ROLE_OID
    )


@from_catalog("pg_am")
def access_methods(db: Inventory) -> Rows:
    return rows(
        ACCESS_METHODS,
        oid=lambda it: ACCESS_METHODS[it],
        amname=str,
        amtype=lambda it: "t" if it == "heap" else "i",
    )


@from_catalog("pg_language")
def languages(db: Inventory) -> Rows:
    return rows(["internal"], oid=INTERNAL_LANGUAGE_OID, lanname=str, lanowner=BOOTSTRAP_ROLE_OID)


@from_catalog("pg_collation")
def collations(db: Inventory) -> Rows:
    return rows(
        COLLATIONS,
        oid=int,
        collname=lambda it: COLLATIONS[it],
        collnamespace=PG_CATALOG_OID,
        collowner=BOOTSTRAP_ROLE_OID,
        collprovider=lambda it: "d" if it == DEFAULT_COLLATION_OID else "b",
        collisdeterministic=True,
        collencoding=-1,
    )
