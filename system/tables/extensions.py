"""The extensions that are installed, and those that can be."""

from ...catalog.objects import PG_CATALOG_OID, InstalledExtension
from ...values.datum import Datum
from ...values.extensions import AVAILABLE, Available
from ...values.functions.declare import set_returning
from ...values.types import RECORD, Field
from ..builtins import catalog_table
from ..inventory import Inventory
from ..rows import Cell, SystemRows, from_catalog, rows

_PLPGSQL = InstalledExtension(oid=13_642, name="plpgsql", parent_oid=PG_CATALOG_OID)
"""Every database has it."""
_LISTED = {**AVAILABLE, _PLPGSQL.name: Available("1.0", "the language PL/pgSQL")}
_VERSION: dict[str, Cell[str]] = {
    "name": str,
    "version": lambda it: _LISTED[it].version,
    "superuser": True,
    "trusted": True,
    "relocatable": False,
    "schema": None,
    "requires": None,
    "comment": lambda it: _LISTED[it].summary,
}
_DEFAULT = {"name": str, "default_version": _VERSION["version"], "comment": _VERSION["comment"]}


def _installed(db: Inventory) -> dict[str, InstalledExtension]:
    return {each.name: each for each in (_PLPGSQL, *db.all_of(InstalledExtension))}


@from_catalog("pg_extension")
def extensions(db: Inventory) -> SystemRows:
    return rows(
        _installed(db).values(),
        oid=lambda it: it.oid,
        extname=lambda it: it.name,
        extowner=lambda it: it.owner_oid,
        extnamespace=lambda it: it.parent_oid,
        extversion=lambda it: _LISTED[it.name].version,
    )


@from_catalog("pg_available_extensions")
def available(db: Inventory) -> SystemRows:
    return rows(
        _LISTED,
        **_DEFAULT,
        installed_version=lambda it: _installed(db).get(it) and _LISTED[it].version,
    )


@from_catalog("pg_available_extension_versions")
def available_versions(db: Inventory) -> SystemRows:
    return rows(_LISTED, **_VERSION, installed=lambda it: it in _installed(db))


def _declare_function(name: str, cells: dict[str, Cell[str]]) -> None:
    """It gives the view of its name, less what depends on the database."""
    columns = tuple(
        Field(it.name, it.type) for it in catalog_table(name).columns if it.name in cells
    )

    @set_returning(name, (), RECORD, columns=columns)
    def _listed() -> list[tuple[Datum, ...]]:
        return list(zip(*map(rows(_LISTED, **cells).column, cells), strict=True))


_declare_function("pg_available_extensions", _DEFAULT)
_declare_function("pg_available_extension_versions", _VERSION)
