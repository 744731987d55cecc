"""ON COMMIT: what becomes of temporary tables at the end of a transaction.

No other session uses them, so this takes no locks.
"""

from dataclasses import replace

from ...catalog.objects import OnCommit, Table
from ...catalog.state import Catalog
from ...values.errors import SqlError, SqlState
from .changes import Changes
from .state import State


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
