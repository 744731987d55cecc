"""Turns what registered Python code raises into an error that a client can be told of."""

import traceback

from ...values.errors import SqlError, SqlState


def raised_by(culprit: str, fault: BaseException) -> SqlError:
    """`culprit` is such as `function f`. A `SqlError` is the code's own choice, and is kept."""
    if isinstance(fault, SqlError):
        return fault
    place = traceback.extract_tb(fault.__traceback__)[-1]
    summary = f"{type(fault).__name__}: {fault}".removesuffix(": ")
    return SqlError(
        SqlState.EXTERNAL_ROUTINE_EXCEPTION,
        _sendable(f"{culprit} raised {summary}"),
        context=_sendable(f'Python file "{place.filename}", line {place.lineno}, in {place.name}'),
    )


def _sendable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")
