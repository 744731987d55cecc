"""COPY, between a table and the client or a file."""

from collections.abc import Iterator
from contextlib import closing

from ....planner.parse import syntax as s
from ....storage.filesystems import Check, file_errors, open_resolved, replacing
from ....values.errors import SqlError, SqlState
from ....values.kernels import string_bytes
from ..context import QueryContext, SessionContext
from ..results import CopyIn, CopyOut, Done
from .export import copy_to, is_parquet
from .load import copy_from

__all__ = ["run_copy"]

_READ_BYTES = 1 << 20


def run_copy(command: s.CopyFrom | s.CopyTo, context: QueryContext) -> CopyIn | CopyOut | Done:
    file, session = command.file, context.session
    if file is not None:
        allowed = session.external.allowed
        allowed.require_role(context.authority, writes=isinstance(command, s.CopyTo))
        allowed.check(file)
    if isinstance(command, s.CopyTo):
        out = copy_to(command, context)
        if file is None:
            return out
        return Done(f"COPY {_save(out, file, session.external.allowed.check)}")
    if is_parquet(command):
        hint = "Use INSERT with SELECT * FROM read_parquet(...), or howdah import."
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, "COPY FROM cannot read Parquet", hint=hint)
    into = copy_from(command, context)
    return into if file is None else Done(f"COPY {into.load(_content(file, context))}")


def _save(out: CopyOut, file: str, check: Check) -> int:
    count = 0
    with closing(out.chunks), replacing(file, check) as write:
        for chunk in out.chunks:
            write(string_bytes(chunk.lines).data)
            count += chunk.row_count
    return count


def _content(file: str, context: SessionContext) -> Iterator[bytes]:
    real = context.session.external.allowed.check(file)
    with file_errors(file), open_resolved(real) as stream:
        while data := stream.read(_READ_BYTES):
            context.check_cancelled()
            yield data
