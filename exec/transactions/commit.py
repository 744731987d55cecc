"""COMMIT: applies ON COMMIT to temporary tables, and turns the write set into the next state.

No other session uses temporary tables, so ON COMMIT takes no locks.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...catalog.objects import OnCommit, Table
from ...catalog.state import Catalog
from ...storage.arrays import distinct, joined
from ...storage.files import FileSegment
from ...storage.journal import Edits, LogEntry
from ...storage.segment import MemorySegment
from ...storage.table_data import EMPTY, LiveSegment, TableData, read_parts
from ...storage.table_view import TableView
from ...values.errors import SqlError, SqlState
from .changes import Changes, TableChanges, WaitingCommit
from .publication import Publication
from .state import Revision, State, TableVersion
from .store import Store

_LOG_ROWS = 4096
_LOG_BYTES = 1 << 20
"""A commit that adds more than either to a table writes a segment instead of a log entry."""


def commit_changes(store: Store, changes: Changes, reads: Mapping[int, Revision | None]) -> None:
    """`reads` has the tables that must still be as the transaction saw them."""
    catalog = changes.catalog(store.state)
    tables = {
        oid: _prepared(store, each, catalog.require(oid, Table), catalog)
        for oid, each in changes.tables.items()
    }
    if (
        reads
        or changes.objects
        or changes.counters
        or any(it.truncations for it in tables.values())
    ):
        _commit_alone(store, changes, tables, reads)
    else:
        _commit_in_group(store, WaitingCommit(tables))
    for oid, each in tables.items():
        store.maintenance.consider(oid, settled_changed=bool(each.added.settled or each.deleted))


def require_current(state: State, reads: Mapping[int, Revision | None]) -> None:
    if any(state.revision(oid) is not seen for oid, seen in reads.items()):
        raise SqlError(
            SqlState.SERIALIZATION_FAILURE,
            "could not serialize access due to read/write dependencies among transactions",
            hint="The transaction might succeed if retried.",
        )


def _commit_alone(
    store: Store,
    changes: Changes,
    tables: Mapping[int, TableChanges],
    reads: Mapping[int, Revision | None],
) -> None:
    with store.commit_lock:
        require_current(store.state, reads)
        publication = Publication(store, changes.catalog(store.state))
        publication.set_objects(changes.objects)
        publication.set_counters(changes.counters)
        _publish(publication, [tables])


def _commit_in_group(store: Store, own: WaitingCommit) -> None:
    """Whoever gets the lock commits all that wait, with one sync. They share its outcome.

    Each still holds its locks on rows and keys, so they cannot conflict with each other.
    """
    store.waiting_commits.append(own)
    with store.commit_lock:
        if not own.is_done:
            group = [store.waiting_commits.popleft() for _ in range(len(store.waiting_commits))]
            failure = None
            try:
                _publish(Publication(store, store.catalog), [each.tables for each in group])
            except BaseException as error:
                failure = error
                raise
            finally:
                for each in group:
                    each.is_done, each.failure = True, failure
    if isinstance(failure := own.failure, SqlError):
        raise SqlError(failure.state, failure.message)
    if failure:
        raise failure


def _publish(publication: Publication, commits: Sequence[Mapping[int, TableChanges]]) -> None:
    for tables in commits:
        for oid, each in tables.items():
            _apply(publication, publication.catalog.require(oid, Table), each)
    publication.publish()


def _prepared(store: Store, changes: TableChanges, table: Table, catalog: Catalog) -> TableChanges:
    """With its rows in files, but for one segment that is small enough for the log."""
    added = changes.added
    if not added.recent:
        return changes
    if (
        sum(each.row_count for each in added.recent) > _LOG_ROWS
        or sum(each.segment.nbytes for each in added.recent) > _LOG_BYTES
    ):
        return replace(changes, added=store.folder.settle(added, table, catalog))
    if len(added.recent) == 1 and not len(added.recent[0].deleted):
        return changes
    merged = LiveSegment(MemorySegment(read_parts(added.recent, table)))
    return replace(changes, added=TableData(added.settled, (merged,)))


def _apply(publication: Publication, table: Table, changes: TableChanges) -> None:
    old = publication.version(table)
    edits = publication.edits_for(table)
    ids = changes.deleted.ordered()
    if changes.truncations:
        edits.trim_log(table.oid, publication.log_position)
    data = EMPTY if changes.truncations else old.view.data

    deleted = data.locate(ids)
    for each in deleted:
        if isinstance(each.segment, FileSegment):
            edits.add_deletes(each.segment.manifest.file, each.positions)
    data = data.without(deleted).followed_by(TableData(changes.added.settled))

    unlogged = joined([each.ids for each in deleted if isinstance(each.segment, MemorySegment)])
    small = changes.added.recent[0].segment if changes.added.recent else None
    if isinstance(small, MemorySegment):
        data = data.appended(small, table)
        _log(publication, edits, LogEntry(table.oid, distinct(unlogged), small.columns))
    elif len(unlogged):
        _log(publication, edits, LogEntry(table.oid, distinct(unlogged), None))

    revision = Revision(None if changes.truncations else ids)
    publication.set_table(TableVersion(TableView(table, data, old.view), revision, old.backlog + 1))


def _log(publication: Publication, edits: Edits, entry: LogEntry) -> None:
    publication.log_position += 1
    edits.log(publication.log_position, entry)


def apply_on_commit(changes: Changes, state: State) -> Changes:
    for oid in [*changes.objects, *changes.tables]:
        catalog = changes.catalog(state)
        table = catalog.get(oid)
        if isinstance(table, Table) and table.temporary:
            _refuse_dangling_keys(table, catalog)
            if table.on_commit is OnCommit.DROP:
                changes = _without(oid, changes, state)
            elif table.on_commit is OnCommit.DELETE_ROWS:
                changes = changes.truncating(oid)
    return changes


def _refuse_dangling_keys(table: Table, catalog: Catalog) -> None:
    for key in table.foreign_keys if table.on_commit is OnCommit.PRESERVE_ROWS else ():
        parent = catalog.require(key.target_oid, Table)
        if parent.on_commit is OnCommit.DELETE_ROWS:
            raise SqlError(
                SqlState.FEATURE_NOT_SUPPORTED,
                "unsupported ON COMMIT and foreign key combination",
                detail=f'Table "{table.name}" references "{parent.name}", '
                "but they do not have the same ON COMMIT setting.",
            )


def _without(oid: int, changes: Changes, state: State) -> Changes:
    """Drop an object and what hangs on it. Another table loses only its foreign keys to it."""
    changes = changes.with_objects({oid: None})
    while dependents := changes.catalog(state).dependents(oid):
        dependent = dependents[0]
        keys = dependent.foreign_keys if isinstance(dependent, Table) else ()
        kept = tuple(each for each in keys if each.target_oid != oid)
        if isinstance(dependent, Table) and kept != keys:
            changes = changes.with_objects({dependent.oid: replace(dependent, foreign_keys=kept)})
        else:
            changes = _without(dependent.oid, changes, state)
    return changes
