"""Databases and schemas, and the few things of which there is a fixed set."""

from ...catalog.objects import BOOTSTRAP_ROLE_OID
from ..acls import acl_column
from ..context import SystemContext
from ..inventory import Inventory
from ..rows import SystemRows, from_catalog, from_session, rows

UTF8 = 6
DEFAULT_TABLESPACE_OID = 1663
LANGUAGES = {"internal": 12, "sql": 14, "plpgsql": 13647}
ACCESS_METHODS = {
    "heap": 2,
    "btree": 403,
    "hash": 405,
    "gist": 783,
    "gin": 2742,
    "spgist": 4000,
    "brin": 3580,
}


@from_catalog("pg_database")
def databases(db: Inventory) -> SystemRows:
    return rows(
        db.databases,
        oid=lambda it: it.oid,
        datname=lambda it: it.name,
        datdba=lambda it: it.owner_oid,
        encoding=UTF8,
        datlocprovider=lambda it: it.locale.provider,
        datallowconn=lambda it: it.allow_connections,
        datconnlimit=lambda it: it.connection_limit,
        dattablespace=DEFAULT_TABLESPACE_OID,
        datcollate=lambda it: it.locale.collate,
        datctype=lambda it: it.locale.ctype,
        datlocale=lambda it: it.locale.name,
        daticurules=lambda it: it.locale.rules,
        datcollversion=lambda it: it.collation_version,
        datacl=lambda it: acl_column(it, db),
    )


@from_session("pg_database")
def database_horizons(db: Inventory, context: SystemContext) -> SystemRows:
    """No row holds a transaction's id, so none ever needs freezing."""
    return rows(db.databases, datfrozenxid=context.transaction.id % 2**32, datminmxid=1)


@from_catalog("pg_namespace")
def schemas(db: Inventory) -> SystemRows:
    return rows(
        db.schemas,
        oid=lambda it: it.oid,
        nspname=lambda it: it.name,
        nspowner=lambda it: it.owner_oid,
        nspacl=lambda it: acl_column(it, db),
    )


@from_catalog("pg_tablespace")
def tablespaces(db: Inventory) -> SystemRows:
    return rows(
        ["pg_default"], oid=DEFAULT_TABLESPACE_OID, spcname=str, spcowner=BOOTSTRAP_ROLE_OID
    )


@from_catalog("pg_am")
def access_methods(db: Inventory) -> SystemRows:
    return rows(
        ACCESS_METHODS,
        oid=lambda it: ACCESS_METHODS[it],
        amname=str,
        amtype=lambda it: "t" if it == "heap" else "i",
    )


@from_catalog("pg_language")
def languages(db: Inventory) -> SystemRows:
    return rows(
        LANGUAGES,
        oid=LANGUAGES.__getitem__,
        lanname=str,
        lanowner=BOOTSTRAP_ROLE_OID,
        lanispl=lambda it: it == "plpgsql",
        lanpltrusted=lambda it: it != "internal",
    )
