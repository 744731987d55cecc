"""Gives any exception the form in which a client is told of it."""

from ..values.errors import SqlError, SqlState


def as_sql_error(fault: Exception) -> SqlError:
    match fault:
        case SqlError():
            return fault
        case RecursionError():
            return SqlError(SqlState.STATEMENT_TOO_COMPLEX, "stack depth limit exceeded")
        case MemoryError():
            return SqlError(SqlState.OUT_OF_MEMORY, "out of memory")
        case _:
            # Its text may quote anybody's data, so that goes with the traceback to the log alone.
            error = SqlError(
                SqlState.INTERNAL_ERROR,
                f"internal error: {type(fault).__name__}",
                hint="This is a fault in Howdah. The server's log has the details.",
            )
            error.__cause__ = fault
            return error
