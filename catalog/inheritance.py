"""Which tables inherit from which. A partition is a child that has a bound."""

from .objects import Table
from .reader import CatalogReader


def parents_of(table: Table, catalog: CatalogReader) -> list[Table]:
    return [it for it in map(catalog.object, table.parents) if isinstance(it, Table)]


def children_of(table: Table, catalog: CatalogReader) -> list[Table]:
    """Oldest first."""
    dependents = catalog.dependents(table.oid) if table.inherited else ()
    return [it for it in dependents if isinstance(it, Table) and table.oid in it.parents]


def family_of(table: Table, catalog: CatalogReader) -> list[Table]:
    """The table, and then its descendants, each once."""
    found = {table.oid: table}
    pending = [table]
    for each in pending:
        unseen = [it for it in children_of(each, catalog) if it.oid not in found]
        found.update((it.oid, it) for it in unseen)
        pending += unseen
    return list(found.values())


def holders_of(table: Table, catalog: CatalogReader) -> list[Table]:
    """Those of its family that can have rows."""
    return [each for each in family_of(table, catalog) if not each.partitioning]


def ids_in(member: Table, table: Table) -> dict[int, int]:
    """By the id of each of the table's columns, that of its namesake in a parent or a child."""
    named = {each.name: each.id for each in member.columns}
    return {each.id: named[each.name] for each in table.columns if each.name in named}
