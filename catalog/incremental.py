"""Which tables an incremental view reads, and which tables hold what is kept for it.

Those are the view's children: one for the error that its query now gives, if any, and then one
for each of its layers. They are in no schema, so no statement can name them.
"""

from collections.abc import Iterable

from .objects import CatalogObject, NameKind, Table, View
from .reader import KeptView
from .state import Catalog


def kept_view(view: Table, catalog: Catalog) -> KeptView:
    failure, *layers = (it for it in catalog.children(view.oid) if isinstance(it, Table))
    return KeptView(view, failure, tuple(layers), catalog.version)


def view_behind(table: Table, catalog: Catalog) -> Table | None:
    """The incremental view that `table` is, or is kept for."""
    if table.is_incremental:
        return table
    parent = catalog.get(table.parent_oid)
    return parent if isinstance(parent, Table) else None


def views_over(oids: Iterable[int], catalog: Catalog) -> list[Table]:
    """The incremental views among these objects or above them, each after those that it reads."""
    pending, seen, found = list(oids), set[int](), list[Table]()
    while pending:
        if (oid := pending.pop()) not in seen:
            seen.add(oid)
            if isinstance(object := catalog.get(oid), Table) and object.is_incremental:
                found.append(object)
            pending += object.parents if isinstance(object, Table) else ()
            pending += [
                each.oid
                for each in catalog.dependents(oid)
                if isinstance(each, View) or (isinstance(each, Table) and each.is_incremental)
            ]
    return sorted(found, key=lambda each: each.oid)


def relations_below(view: Table | View, catalog: Catalog) -> list[Table | View]:
    """All that it reads, also through views and through parents of tables, oldest first."""
    pending, found = [view], dict[int, Table | View]()
    while pending:
        for below in _read_by(pending.pop(), catalog):
            if isinstance(below, Table | View) and below.oid not in found:
                found[below.oid] = below
                pending.append(below)
    return [found[oid] for oid in sorted(found)]


def _read_by(relation: Table | View, catalog: Catalog) -> Iterable[CatalogObject | None]:
    if relation.query and (isinstance(relation, View) or relation.is_incremental):
        return (catalog.get(it.oid) for it in relation.query.names if it.kind is NameKind.RELATION)
    is_parent = isinstance(relation, Table) and relation.inherited
    dependents = catalog.dependents(relation.oid) if is_parent else ()
    return (it for it in dependents if isinstance(it, Table) and relation.oid in it.parents)
