"""Between the texts and bytes that some types are in memory, and Parquet's own types for them.

A column is converted only if it comes back exactly. That does not depend on its SQL type, which
may have changed by the time that it is read.
"""

from contextlib import suppress
from enum import Enum, auto
from typing import Any

import numpy as np
import pyarrow as pa

from ..values import types as t
from ..values.codecs import codec
from ..values.codecs.arrays import write_arrays
from ..values.codecs.rows import write_rows
from ..values.columns import Chunk, Vector
from ..values.errors import SqlError
from ..values.kernels import compute, from_numpy, recast, struct_column, to_numpy
from ..values.nested_columns import split_arrays, split_rows
from ..values.types import Category, Type
from .arrays import as_chunk, chunked, chunks_of

_arrow: Any = pa

_INTERVAL_FIELDS = {"months": pa.int32(), "days": pa.int32(), "microseconds": pa.int64()}
_PLAIN_MEMBERS = (t.BOOL, *t.INTEGERS, *t.FLOATS, t.BYTEA, t.DATE, t.TIME, t.TIMESTAMP)
_MEMBER_TYPES = {codec(each).arrow_type: each for each in (*_PLAIN_MEMBERS, t.TIMESTAMPTZ)}
"""Elements and fields of most other types are stored as their text."""
_LARGEST_ARRAY = 2**31 - 1


class StoredAs(Enum):
    UUID = auto()
    JSON = auto()
    INTERVAL = auto()
    NESTED = auto()


def to_parquet(column: Vector, type: Type) -> tuple[Vector, StoredAs | None]:
    if type.is_a(t.UUID):
        return _each(column, _arrow.uuid()), StoredAs.UUID
    if type.is_a(t.JSON, t.JSONB):
        return _each(column, _arrow.json_()), StoredAs.JSON
    if type.is_a(t.INTERVAL):
        return _interval_fields(as_chunk(column)), StoredAs.INTERVAL
    if _is_nested(type) and column.nbytes < _LARGEST_ARRAY:
        with suppress(SqlError):  # An array can hold a later timestamp than a column can.
            members = _members(whole := as_chunk(column), type)
            if pa.types.is_nested(members.type) and _texts(members).equals(whole):
                return members, StoredAs.NESTED
    return column, None


def from_parquet(column: Vector, conversion: StoredAs) -> Vector:
    if conversion in (StoredAs.UUID, StoredAs.JSON):
        return _each(column, pa.binary() if conversion is StoredAs.UUID else pa.string())
    convert = _interval_texts if conversion is StoredAs.INTERVAL else _texts
    return chunked([*map(convert, chunks_of(column))], pa.string())


def _each(column: Vector, form: pa.DataType) -> Vector:
    return chunked([_cast(each, form) for each in chunks_of(column)], form)


def _cast(chunk: Any, form: Any) -> Chunk:
    """To an extension type, or from one."""
    plain = getattr(chunk, "storage", chunk).cast(getattr(form, "storage_type", form))
    return form.wrap_array(plain) if hasattr(form, "storage_type") else plain


def _interval_fields(intervals: Chunk) -> Chunk:
    words = compute("split_pattern", compute("coalesce", intervals, "0 0 0"), pattern=" ")
    numbers = to_numpy(recast(compute("list_flatten", words), pa.int64())).reshape(-1, 3)
    fields = {
        name: recast(from_numpy(numbers[:, at].copy()), form)
        for at, (name, form) in enumerate(_INTERVAL_FIELDS.items())
    }
    return struct_column(fields, intervals)


def _interval_texts(intervals: Any) -> Chunk:
    texts = [recast(each, pa.string()) for each in intervals.flatten()]
    return compute("binary_join_element_wise", *texts, " ")


def _is_nested(type: Type) -> bool:
    is_array = type.category is Category.ARRAY and not type.is_a(t.INT2VECTOR, t.OIDVECTOR)
    return is_array or bool(type.fields)


def _members(texts: Chunk, type: Type) -> Chunk:
    """Values of `type` from their texts. Arrays that are not all plain lists stay as they are."""
    if type.fields:
        split = zip(type.fields, split_rows(texts, len(type.fields)), strict=True)
        # Parquet joins the names of nested fields with dots.
        fields = {it.name.replace(".", "_"): _members(own, it.type) for it, own in split}
        return struct_column(fields, texts)
    if type.element and _is_nested(type):
        if to_numpy(compute("match_substring_regex", texts, pattern=r"^(\[|\{\{)"), False).any():
            return texts
        counts, elements = split_arrays(texts)
        offsets = from_numpy(np.concatenate([[0], counts.cumsum()]).astype(np.int32))
        values = _members(elements, type.element)
        return _arrow.ListArray.from_arrays(offsets, values, mask=texts.is_null())
    if type.is_a(t.UUID):
        return _cast(codec(type).parse_column(texts), _arrow.uuid())
    if type.is_a(t.NUMERIC):
        numbers = codec(t.NUMERIC).parse_column(texts)
        return numbers if pa.types.is_decimal(numbers.type) else texts
    return codec(type.plain).parse_column(texts) if type.is_a(*_MEMBER_TYPES.values()) else texts


def _texts(values: Any) -> Chunk:
    """The reverse of `_members`."""
    form = values.type
    if pa.types.is_nested(form):
        if pa.types.is_struct(form):
            texts = write_rows([*map(_texts, values.flatten())])
        else:
            texts = write_arrays(to_numpy(values.value_lengths()), _texts(values.flatten()))
        return compute("if_else", values.is_valid(), texts, None)
    if form == _arrow.uuid():
        return codec(t.UUID).render_column(_cast(values, pa.binary()))
    type = t.NUMERIC if pa.types.is_decimal(form) else _MEMBER_TYPES.get(form)
    return codec(type).render_column(values) if type else values
