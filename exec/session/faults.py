"""Gives any exception the form in which a client is told of it."""

import logging

from ...values.errors import SqlError, SqlState

_log = logging.getLogger("howdah")


def as_sql_error(fault: Exception) -> SqlError:
    match fault:
        case SqlError():
            return fault
        case RecursionError():
            return SqlError(SqlState.STATEMENT_TOO_COMPLEX, "stack depth limit exceeded")
        case MemoryError():
            return SqlError(SqlState.OUT_OF_MEMORY, "out of memory")
        case _:
            _log.error("internal error", exc_info=fault)
            summary = str(fault).partition("\n")[0][:200]
            return SqlError(
                SqlState.INTERNAL_ERROR,
                f"internal error: {type(fault).__name__}: {summary}",
                hint="This is a fault in Howdah. The server's log has the details.",
            )
