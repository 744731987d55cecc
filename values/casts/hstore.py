"""Casts of hstore."""

from typing import Any

from ..codecs.hstore import hstore_of
from ..datum import Array
from ..errors import SqlError, SqlState
from ..types import HSTORE, JSON, JSONB, TEXT, array_of
from .declare import CastContext, cast, unchanged

for each in (JSON, JSONB):
    cast(HSTORE, each, CastContext.EXPLICIT, can_fail=False)(unchanged)


@cast(array_of(TEXT), HSTORE, CastContext.EXPLICIT)
def from_array(array: Array) -> str:
    """Keys and values in turn, or in two columns."""
    words: tuple[Any, ...] = array.elements
    match array.lengths:
        case (length,) if length % 2:
            problem = "array must have even number of elements"
        case () | (_,) | (_, 2):
            return hstore_of(zip(words[::2], words[1::2], strict=True))
        case (_, _):
            problem = "array must have two columns"
        case _:
            problem = "wrong number of array subscripts"
    raise SqlError(SqlState.ARRAY_SUBSCRIPT_ERROR, problem)
