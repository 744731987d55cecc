"""Which tables an incremental view reads, and which tables hold what is kept for it.

Those are the view's children: one for the error that its query now gives, if any, and then one
for each of its layers. They are in no schema, so no statement can name them.
"""

from collections.abc import Iterable

from ..values.errors import unsupported
from .objects import NameKind, Table, View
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
            pending += [
                each.oid
                for each in catalog.dependents(oid)
                if isinstance(each, View) or (isinstance(each, Table) and each.is_incremental)
            ]
    return sorted(found, key=lambda each: each.oid)


def relations_below(view: Table | View, catalog: Catalog) -> list[Table | View]:
    """All that it reads, also through plain and incremental views, oldest first."""
    pending, found = [view], dict[int, Table | View]()
    while pending:
        query = pending.pop().query
        for name in query.names if query else ():
            below = catalog.get(name.oid) if name.kind is NameKind.RELATION else None
            if isinstance(below, Table | View) and below.oid not in found:
                found[below.oid] = below
                if isinstance(below, View) or below.is_incremental:
                    pending.append(below)
    return [found[oid] for oid in sorted(found)]


def require_no_family(view: Table, catalog: Catalog) -> None:
    """The changes of a partition or a child do not reach the views over its parent."""
    if any(isinstance(each, Table) and each.is_family for each in relations_below(view, catalog)):
        raise unsupported("an incremental view over a table with partitions or children")
