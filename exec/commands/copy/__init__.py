"""COPY, between a table and the client or a file."""

from contextlib import closing

from ....planner.parse import syntax as s
from ....storage.filesystems import content_of, replacing
from ....values.kernels import string_bytes
from ..context import QueryContext, SessionContext
from ..results import CopyIn, CopyOut, Done
from .export import copy_to
from .load import copy_from

__all__ = ["run_copy"]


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
        return Done(f"COPY {_save(out, file, context)}")
    into = copy_from(command, context)
    if file is None:
        return into
    content = content_of(file, session.external.allowed.check, context.check_cancelled)
    return Done(f"COPY {into.load(content)}")


def _save(out: CopyOut, file: str, context: SessionContext) -> int:
    count, check = 0, context.session.external.allowed.check
    with closing(out.chunks), replacing(file, check, context.check_cancelled) as write:
        for chunk in out.chunks:
            write(string_bytes(chunk.lines).data)
            count += chunk.row_count
    return count
