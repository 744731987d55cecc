"""Databases and schemas, and the few things of which there is a fixed set."""

from ...catalog.objects import BOOTSTRAP_ROLE_OID, PG_CATALOG_OID
from ..acls import acl_column
from ..inventory import Inventory
from ..rows import Rows, from_catalog, rows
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


@from_catalog("pg_database")
def databases(db: Inventory) -> Rows:
    return rows(
        db.databases,
        oid=lambda it: it.oid,
        datname=lambda it: it.name,
        datdba=lambda it: it.owner_oid,
        encoding=UTF8,
        datlocprovider="b",
        datallowconn=lambda it: it.allow_connections,
        datconnlimit=lambda it: it.connection_limit,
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
        nspowner=lambda it: it.owner_oid,
        nspacl=lambda it: acl_column(it, db),
    )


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
