"""The extensions that are installed, and those that can be."""

from ...catalog.objects import InstalledExtension
from ...values.datum import Datum
from ...values.extensions import AVAILABLE
from ...values.functions.declare import set_returning
from ...values.types import RECORD, Field
from ..builtins import catalog_table
from ..inventory import Inventory
from ..rows import Cell, SystemRows, from_catalog, rows

_VERSION: dict[str, Cell[str]] = {
    "name": str,
    "version": lambda it: AVAILABLE[it].version,
    "superuser": True,
    "trusted": True,
    "relocatable": False,
    "schema": None,
    "requires": None,
    "comment": lambda it: AVAILABLE[it].summary,
}
_DEFAULT = {"name": str, "default_version": _VERSION["version"], "comment": _VERSION["comment"]}


@from_catalog("pg_extension")
def extensions(db: Inventory) -> SystemRows:
    return rows(
        db.all_of(InstalledExtension),
        oid=lambda it: it.oid,
        extname=lambda it: it.name,
        extowner=lambda it: it.owner_oid,
        extnamespace=lambda it: it.parent_oid,
        extversion=lambda it: AVAILABLE[it.name].version,
    )


@from_catalog("pg_available_extensions")
def available(db: Inventory) -> SystemRows:
    return rows(
        AVAILABLE,
        **_DEFAULT,
        installed_version=lambda it: db.reader.installed(it) and AVAILABLE[it].version,
    )


@from_catalog("pg_available_extension_versions")
def available_versions(db: Inventory) -> SystemRows:
    return rows(AVAILABLE, **_VERSION, installed=lambda it: db.reader.installed(it) is not None)


def _declare_function(name: str, cells: dict[str, Cell[str]]) -> None:
    """It gives the view of its name, less what depends on the database."""
    columns = tuple(
        Field(it.name, it.type) for it in catalog_table(name).columns if it.name in cells
    )

    @set_returning(name, (), RECORD, columns=columns)
    def _listed() -> list[tuple[Datum, ...]]:
        return list(zip(*map(rows(AVAILABLE, **cells).column, cells), strict=True))


_declare_function("pg_available_extensions", _DEFAULT)
_declare_function("pg_available_extension_versions", _VERSION)
