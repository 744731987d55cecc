"""Comments."""

from ..builtins import catalog_table
from ..inventory import Inventory
from ..members import CatalogAddress
from ..rows import SystemRows, from_catalog, rows

_SHARED_CATALOGS = ("pg_database", "pg_authid")


def _comments(db: Inventory, *, shared: bool) -> list[tuple[CatalogAddress, str]]:
    return [each for each in db.comments.items() if (each[0].catalog in _SHARED_CATALOGS) == shared]


@from_catalog("pg_description")
def descriptions(db: Inventory) -> SystemRows:
    return rows(
        _comments(db, shared=False),
        classoid=lambda it: catalog_table(it[0].catalog).oid,
        objoid=lambda it: it[0].oid,
        objsubid=lambda it: it[0].column,
        description=lambda it: it[1],
    )


@from_catalog("pg_shdescription")
def shared_descriptions(db: Inventory) -> SystemRows:
    return rows(
        _comments(db, shared=True),
        classoid=lambda it: catalog_table(it[0].catalog).oid,
        objoid=lambda it: it[0].oid,
        description=lambda it: it[1],
    )
