"""Changing the catalog, and relying on it, while other transactions do the same.

Each step takes its locks, and then checks that what the statement saw in its snapshot is still
what is committed. So two catalog changes that both commit never contradict each other.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from ...catalog import objects
from ...catalog.incremental import relations_below, view_behind
from ...catalog.objects import CatalogObject, Index, Routine, Table, require_stored
from ...catalog.references import references
from ...catalog.search import SnapshotReader
from ...catalog.state import Catalog, FullName
from ...values.errors import SqlError, SqlState, unsupported
from . import followed
from .locks import LockMode
from .obligations import has_missed_any
from .open_transaction import OpenTransaction
from .state import Counter

_REDEFINING = (LockMode.SHARE, LockMode.SHARE_ROW_EXCLUSIVE, LockMode.ACCESS_EXCLUSIVE)
_CAUSE = "a concurrent change of the catalog"


def put(transaction: OpenTransaction, new: CatalogObject) -> None:
    transaction.forbid_read_only("a change of the catalog")
    old = transaction.snapshot.catalog.get(new.oid)
    new = followed.admitted(transaction, old, new)
    if transaction.backend.process_id:  # The server itself changes a table with its files.
        _keep_external_plain(old, new, transaction.snapshot.catalog)
    _keep_views_sound(new, transaction.snapshot.catalog)
    newly_used = sorted(references(new) - (references(old) if old else {0}))
    _keep_permanent_whole(old, new, newly_used, transaction.snapshot.catalog)
    if old is not None:
        _claim(transaction, new.oid, LockMode.ACCESS_EXCLUSIVE)
        _expect_same_rows(transaction, new.oid)
    if old is None or FullName.of(old) != FullName.of(new):
        _claim_name(transaction, FullName.of(new))
    if old is None:
        hold_still(transaction, _tables_read_by(new, transaction.snapshot.catalog), LockMode.SHARE)
    for oid in newly_used:
        _claim(transaction, oid, LockMode.ACCESS_SHARE, _no_dependents)

    changes = transaction.changes.with_objects({new.oid: new})
    if old is None and isinstance(new, objects.Sequence):
        changes = changes.with_counter(Counter(new.oid, new.start, called=False))
    transaction.changes = changes


def drop(transaction: OpenTransaction, oid: int) -> None:
    transaction.forbid_read_only("a change of the catalog")
    catalog = transaction.snapshot.catalog
    doomed = list(_with_contents(catalog, oid))
    doomed += _routines_using_temporary(doomed, catalog)
    for object in doomed:
        followed.require_droppable(transaction, object, oid)
        transaction.changes.deferral.require_settled(object, "DROP TABLE")
        if isinstance(object, Index):
            _claim(transaction, object.table_oid, LockMode.ACCESS_EXCLUSIVE)
        _claim(transaction, object.oid, LockMode.ACCESS_EXCLUSIVE)
    transaction.changes = transaction.changes.with_objects({each.oid: None for each in doomed})
    # A parent loses rows with its child, and so the incremental views over it must hear of that.
    parents = {oid for each in doomed if isinstance(each, Table) for oid in each.parents}
    for parent in filter(None, map(transaction.snapshot.catalog.get, sorted(parents))):
        put(transaction, parent)


def claim_table(transaction: OpenTransaction, table: Table, mode: LockMode) -> None:
    """Lock a table in order to change its rows."""
    transaction.backend.check_access(table)
    require_stored(table)
    if mode is not LockMode.ROW_SHARE:
        followed.require_writable(transaction, table)
    if not table.temporary:
        transaction.forbid_read_only("a write")
    had_waited = transaction.statement.has_waited
    _claim(transaction, table.oid, mode, _parts)
    if transaction.statement.has_waited > had_waited and not transaction.isolation.keeps_snapshot:
        # The statement must see what the holder of the lock did.
        _expect_same_rows(transaction, table.oid)


def hold_still(transaction: OpenTransaction, oids: Iterable[int], mode: LockMode) -> None:
    """Keep writers out of tables, whose rows must be those that the statement sees."""
    for oid in oids:
        _claim(transaction, oid, mode, _parts)
        _expect_same_rows(transaction, oid)


def _keep_external_plain(old: CatalogObject | None, new: CatalogObject, catalog: Catalog) -> None:
    """Nothing could enforce a constraint on it, and its columns are found by their names."""
    if isinstance(new, Index) and isinstance(table := catalog.get(new.table_oid), Table):
        require_stored(table)
    if isinstance(old, Table) and isinstance(new, Table) and old.source:
        before, after = (
            [
                [replace(it, comment=None, acl=()) for it in each.columns],
                each.keys,
                each.checks,
                each.foreign_keys,
            ]
            for each in (old, new)
        )
        if before != after:
            require_stored(old)


def _keep_views_sound(new: CatalogObject, catalog: Catalog) -> None:
    """No write is checked against an incremental view, whose layers follow from its query."""
    table = catalog.get(new.table_oid) if isinstance(new, Index) and new.unique else None
    if isinstance(table, Table) and table.is_incremental:
        raise unsupported("a unique index on an incremental materialized view")


def _keep_permanent_whole(
    old: CatalogObject | None, new: CatalogObject, newly_used: Sequence[int], catalog: Catalog
) -> None:
    """A crash takes temporary objects away, with no chance to drop what needs them."""
    for used in () if catalog.is_temporary(new) else map(catalog.get, newly_used):
        if used and catalog.is_temporary(used):
            raise unsupported(f'using the temporary "{used.name}" in the permanent "{new.name}"')
    if old and catalog.is_temporary(old) != catalog.is_temporary(new):
        raise unsupported(f'changing whether "{new.name}" uses temporary objects')


def _claim(
    transaction: OpenTransaction,
    oid: int,
    mode: LockMode,
    dependents: Callable[[Catalog, int], Sequence[object]] = Catalog.dependents,
) -> None:
    """Lock an object. Neither it nor these `dependents` may have changed."""
    seen = transaction.base.catalog
    if mode in _REDEFINING and any(oid in each.targets for each in transaction.outer_statements):
        message = "cannot change a table that an active statement of this session is writing"
        raise SqlError(SqlState.OBJECT_IN_USE, message)
    transaction.lock(oid, mode)
    latest = transaction.store.catalog
    if latest is seen:
        return
    object = seen.get(oid)
    is_stale = object != latest.get(oid) or dependents(seen, oid) != dependents(latest, oid)
    if not is_stale and isinstance(object, Table) and mode is not LockMode.ACCESS_SHARE:
        is_stale = has_missed_any(object, _reader(transaction, seen), _reader(transaction, latest))
    if is_stale:
        raise transaction.isolation.conflict(_CAUSE)


def _no_dependents(catalog: Catalog, oid: int) -> Sequence[object]:
    return ()


def _parts(catalog: Catalog, oid: int) -> Sequence[object]:
    """A table's indexes, and which children it has."""
    tables = (each for each in catalog.dependents(oid) if isinstance(each, Table))
    return [*catalog.indexes(oid), *((it.oid, it.bound) for it in tables if oid in it.parents)]


def _reader(transaction: OpenTransaction, catalog: Catalog) -> SnapshotReader:
    backend, statistics = transaction.backend, transaction.snapshot.statistics
    return SnapshotReader(catalog, backend.builtins, backend.database_oid, (), "", statistics)


def _claim_name(transaction: OpenTransaction, name: FullName) -> None:
    if transaction.snapshot.catalog.named(name):
        raise SqlError(SqlState.DUPLICATE_OBJECT, f'"{name.name}" already exists')
    transaction.lock(name, LockMode.EXCLUSIVE)
    holder = transaction.store.catalog.named(name)
    if holder and holder.oid not in transaction.changes.objects:
        raise transaction.isolation.conflict(_CAUSE)


def _expect_same_rows(transaction: OpenTransaction, oid: int) -> None:
    """A new constraint is verified on the snapshot's rows, so there may be no others."""
    if transaction.base.revision(oid) is not transaction.store.state.revision(oid):
        raise transaction.isolation.conflict()


def _tables_read_by(new: CatalogObject, catalog: Catalog) -> Sequence[int]:
    """Those whose rows a new index or incremental view starts from."""
    if isinstance(new, Table) and (view := view_behind(new, catalog)):
        return [each.oid for each in relations_below(view, catalog)]
    return [new.table_oid] if isinstance(new, Index) else []


def _routines_using_temporary(doomed: Sequence[CatalogObject], catalog: Catalog) -> list[Routine]:
    temporary = filter(catalog.is_temporary, doomed)
    users = (it for each in temporary for it in catalog.dependents(each.oid))
    return [each for each in users if isinstance(each, Routine)]


def _with_contents(catalog: Catalog, oid: int) -> Iterator[CatalogObject]:
    if object := catalog.get(oid):
        yield object
        for each in [*catalog.children(oid), *catalog.indexes(oid)]:
            yield from _with_contents(catalog, each.oid)
