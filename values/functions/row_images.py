"""The operators `*=`, `*<` and their kin, which compare rows by how their fields are stored."""

import operator as python
import struct
from collections.abc import Callable
from functools import partial
from typing import Any

from ..codecs import codec
from ..datum import Datum
from ..errors import SqlError, SqlState, unsupported
from ..types import BOOL, BYTEA, FLOAT4, FLOATS, INTEGERS, RECORD, Category, Type
from .declare import CallSite, operator

_WORD = 2**64


def _image(type: Type, value: Any, *, ordered: bool) -> int | bytes:
    if type.is_a(BOOL, *INTEGERS):
        return value % _WORD
    if type.is_a(*FLOATS):
        data = struct.pack(">f" if type.is_a(FLOAT4) else ">d", value)
        return int.from_bytes(data, signed=True) % _WORD
    if ordered and type.category is not Category.STRING and not type.is_a(BYTEA):
        raise unsupported(f"ordering values of type {type.sql_name} by their stored bytes")
    return codec(type).pack(value)


def _compared(holds: Callable[[Any, Any], bool], site: CallSite, *rows: tuple[Datum, ...]) -> bool:
    """The first pair of fields that differ decides. NULL equals NULL, and follows every value."""
    ours, theirs = (each.members for each in site.argument_types)
    ordered = holds not in (python.eq, python.ne)
    for type, other, *pair in zip(ours, theirs, *rows, strict=False):
        if not type.is_a(other):
            message = f"cannot compare dissimilar column types {type.sql_name} and {other.sql_name}"
            raise SqlError(SqlState.DATATYPE_MISMATCH, message)
        left, right = (
            (1,) if it is None else (0, _image(type, it, ordered=ordered)) for it in pair
        )
        if left != right:
            return holds(left, right)
    if len(ours) != len(theirs):
        message = "cannot compare record types with different numbers of columns"
        raise SqlError(SqlState.DATATYPE_MISMATCH, message)
    return holds(0, 0)


for name, holds in {
    "*=": python.eq,
    "*<>": python.ne,
    "*<": python.lt,
    "*<=": python.le,
    "*>": python.gt,
    "*>=": python.ge,
}.items():
    operator(name, [RECORD, RECORD], BOOL, contextual=True)(partial(_compared, holds))
