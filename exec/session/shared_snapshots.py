"""Lets one transaction read what another reads, as the workers of a parallel dump do."""

import re

from ...values.errors import SqlError, SqlState
from .state import SessionState


def export_snapshot(state: SessionState) -> str:
    """A name for the current snapshot, good until its transaction ends."""
    block = state.block
    if block.has_savepoints:
        message = "cannot export a snapshot from a subtransaction"
        raise SqlError(SqlState.ACTIVE_SQL_TRANSACTION, message)
    transaction = block.ensure()
    name = f"{state.pid:08X}-{transaction.id:08X}-{len(block.exported) + 1}"
    block.exported[name] = transaction.base
    return name


def import_snapshot(state: SessionState, name: str) -> None:
    transaction = state.block.ensure()
    if transaction.has_snapshot or state.block.has_savepoints:
        message = "SET TRANSACTION SNAPSHOT must be called before any query"
        raise SqlError(SqlState.ACTIVE_SQL_TRANSACTION, message)
    if not transaction.isolation.keeps_snapshot:
        message = "importing a snapshot needs the isolation level REPEATABLE READ or SERIALIZABLE"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
    if not re.fullmatch(r"[0-9A-F-]*", name):
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, f'invalid snapshot identifier: "{name}"')
    for other in state.engine.states():
        if (base := other.block.exported.get(name)) is not None:
            if other.database.oid != state.database.oid:
                message = "cannot import a snapshot from a different database"
                raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
            transaction.adopt(base)
            return
    raise SqlError(SqlState.UNDEFINED_OBJECT, f'snapshot "{name}" does not exist')
