"""Which tables inherit from which. A partition is a child that has a bound."""

from dataclasses import replace

from ..values.types import Type
from .objects import Attribute, ForeignKey, Table, View, VirtualTable
from .reader import CatalogReader


def parents_of(table: Table, catalog: CatalogReader) -> list[Table]:
    return [it for it in map(catalog.object, table.parents) if isinstance(it, Table)]


def descends_from(oid: int, ancestor_oid: int, catalog: CatalogReader) -> bool:
    """As a partition or by inheritance. No table descends from itself."""
    parents = table.parents if isinstance(table := catalog.object(oid), Table) else ()
    return any(it == ancestor_oid or descends_from(it, ancestor_oid, catalog) for it in parents)


def inherited_places(row: Type, wanted: Type, catalog: CatalogReader) -> list[int] | None:
    """Where `row` has each field of `wanted`, if that is the row of a table above its own."""
    if not (row.relation_oid and descends_from(row.relation_oid, wanted.relation_oid, catalog)):
        return None
    names = [each.name for each in row.fields]
    return [names.index(each.name) for each in wanted.fields]


def ancestry_of(table: Table, catalog: CatalogReader) -> list[Table]:
    """The table, and then the partitioned tables that it is a part of."""
    above = parents_of(table, catalog) if table.is_partition else ()
    return [table, *(it for each in above for it in ancestry_of(each, catalog))]


def with_shared_identity(column: Attribute, table: Table, catalog: CatalogReader) -> Attribute:
    """A partition's column is an identity column if that of the table at the top is."""
    for each in ancestry_of(table, catalog)[-1].columns if table.is_partition else ():
        if each.identity and each.name == column.name:
            return replace(column, identity=each.identity, default=each.default)
    return column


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
    """The tables of its family that can hold rows."""
    return [each for each in family_of(table, catalog) if not each.partitioning]


def leaves_of(table: Table, catalog: CatalogReader) -> list[Table]:
    """The tables whose rows its keys are about: its partitions, but no child that inherits."""
    return holders_of(table, catalog) if table.partitioning else [table]


def ids_in(member: Table, table: Table | View | VirtualTable) -> dict[int, int]:
    """By the id of each of the table's columns, that of its namesake in a parent or a child."""
    named = {each.name: each.id for each in member.columns}
    return {each.id: named[each.name] for each in table.columns if each.name in named}


def references_to(table: Table, catalog: CatalogReader) -> list[tuple[Table, ForeignKey]]:
    """The foreign keys that refer to its rows, each with the table that has it."""
    return [
        (child, key)
        for target in ancestry_of(table, catalog)
        for child in (target, *catalog.dependents(target.oid))
        if isinstance(child, Table)
        for key in child.foreign_keys
        if key.target_oid == target.oid
    ]
