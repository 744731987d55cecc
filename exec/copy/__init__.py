"""COPY FROM STDIN and COPY TO STDOUT."""

from ...planner.parse import syntax as s
from ...values.errors import SqlError, SqlState
from ..context import CopyIn, CopyOut, StatementContext
from .export import copy_to
from .load import copy_from

__all__ = ["run_copy"]


def run_copy(command: s.CopyFrom | s.CopyTo, context: StatementContext) -> CopyIn | CopyOut:
    if command.file is not None:
        raise SqlError(
            SqlState.FEATURE_NOT_SUPPORTED,
            "COPY with a file on the server is not supported",
            hint="Use STDIN or STDOUT, as psql's \\copy does.",
        )
    if isinstance(command, s.CopyFrom):
        return copy_from(command, context)
    return copy_to(command, context)
