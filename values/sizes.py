"""The limits on one value, which a definition tests before it makes one that may be huge."""

from ..native.arenas import MOST_BYTES
from ..native.memory import POOL
from .errors import SqlError, SqlState


def too_long() -> SqlError:
    return SqlError(SqlState.PROGRAM_LIMIT_EXCEEDED, "requested length too large")


def out_of_memory(size: int) -> SqlError:
    detail = f"Failed on request of size {size}."
    return SqlError(SqlState.OUT_OF_MEMORY, "out of memory", detail=detail)


def require_room(size: int) -> None:
    if size > MOST_BYTES:
        raise too_long()
    if size > POOL.largest_value:
        raise out_of_memory(size)
