"""What other objects ask of whoever changes a table.

A statement enforces the rules that its snapshot has. Whoever adds a rule locks every table that
it concerns, so once a statement holds its lock, it only has to see that it has missed none.
"""

from collections.abc import Hashable, Iterator

from ...catalog.inheritance import ancestry_of, children_of, leaves_of, parents_of, references_to
from ...catalog.objects import Domain, Table
from ...catalog.reader import CatalogReader
from ...catalog.references import objects_in
from ...values.types import Type


def has_missed_any(table: Table, seen: CatalogReader, latest: CatalogReader) -> bool:
    """`table` itself is the same in both catalogs."""
    if not set(_obligations(table, latest)) <= set(_obligations(table, seen)):
        return True
    return not set(_parent_keys(table, seen)) <= set(_parent_keys(table, latest))


def _obligations(table: Table, catalog: CatalogReader) -> Iterator[Hashable]:
    for each in ancestry_of(table, catalog):
        yield each.oid, each.parents, each.bound
        if each.is_partition and each.bound is None:  # It takes what no other partition does.
            [parent] = parents_of(each, catalog)
            yield from ((it.oid, it.bound) for it in children_of(parent, catalog))
    for child, key in references_to(table, catalog):
        yield key.oid, key.enforced, tuple(child.column(id).type for id in key.columns)
    for column in table.columns:
        yield from _domain_constraints(column.type, catalog)


def _domain_constraints(type: Type, catalog: CatalogReader) -> Iterator[Hashable]:
    for domain in map(catalog.object, objects_in(type)):
        if isinstance(domain, Domain):
            yield from (each.oid for each in domain.checks)
            yield from [(domain.oid, "not null")] * bool(domain.not_null)
            yield from _domain_constraints(domain.base, catalog)


def _parent_keys(table: Table, catalog: CatalogReader) -> Iterator[Hashable]:
    """Where its foreign keys find their parents, and as what types."""
    for key in table.foreign_keys:
        if isinstance(target := catalog.object(key.target_oid), Table):
            types = tuple(target.column(id).type for id in key.target_columns)
            yield from ((each.oid, types) for each in leaves_of(target, catalog))
