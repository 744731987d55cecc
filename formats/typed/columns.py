"""From any Arrow column to a SQL one. A list of scalars is an array, and other nesting is jsonb."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from ...values import types as t
from ...values.codecs import STANDARD, codec
from ...values.codecs.arrays import write_arrays
from ...values.columns import Chunk
from ...values.errors import SqlError, unsupported
from ...values.functions.json.writing import writer
from ...values.json.syntax import quote
from ...values.kernels import compute, patched, to_numpy
from ...values.runs import Runs
from ...values.temporal.vectors import by_distinct_value
from ...values.types import Field, Type, array_of
from ..reader import distinct_names
from .scalars import from_scalars, plain, plain_type, scalar_type

_arrow: Any = pa
_LISTS = (
    pa.ListType,
    pa.LargeListType,
    pa.FixedSizeListType,
    pa.ListViewType,
    pa.LargeListViewType,
)


def fields_of(schema: Any) -> tuple[Field, ...]:
    return tuple(map(Field, distinct_names(schema.names), map(type_of, schema.types)))


def type_of(arrow: Any) -> Type:
    arrow = plain_type(arrow)
    if scalar := scalar_type(arrow):
        return scalar
    if _is_list(arrow) and (element := scalar_type(plain_type(arrow.value_type))):
        return array_of(element)
    return t.JSONB


def from_arrow(column: Any, field: Field) -> Chunk:
    """As `field`'s type. If that is not the column's own, it goes by way of its text."""
    try:
        column = plain(column)
        own = type_of(column.type)
        values = _converted(column, own)
        if own == field.type:
            return values
        return codec(field.type).parse_column(codec(own).render_column(values))
    except SqlError as error:
        error.message = f'column "{field.name}": {error.message}'
        raise


def _converted(column: Any, type: Type) -> Chunk:
    if scalar_type(column.type):
        return from_scalars(column, type)
    if type.element:
        elements = from_scalars(plain(column.flatten()), type.element)
        texts = codec(type.element).render_column(elements)
        return _null_like(column, write_arrays(_runs(column), texts))
    return _null_like(column, _json(column))


def _is_list(arrow: Any) -> bool:
    return not pa.types.is_map(arrow) and isinstance(arrow, _LISTS)


def _runs(lists: Chunk) -> Runs:
    return Runs(to_numpy(compute("list_value_length", lists)))


def _null_like(source: Chunk, texts: Chunk) -> Chunk:
    return compute("if_else", compute("is_valid", source), texts, None)


def _json(column: Any) -> Chunk:
    """Each value in the normal form of jsonb, with `null` for NULL."""
    column = plain(column)
    if type := scalar_type(column.type):
        texts = _scalar_json(from_scalars(column, type), type)
    elif pa.types.is_map(column.type):
        texts = _map_json(column)
    elif _is_list(column.type):
        texts = _joined(["[", _runs(column).joined(_json(column.flatten()), ", "), "]"])
    elif pa.types.is_struct(column.type):
        texts = _struct_json(column)
    else:
        raise unsupported(f"Arrow's type {column.type}")
    return compute("coalesce", _null_like(column, texts), "null")


def _scalar_json(column: Chunk, type: Type) -> Chunk:
    if type.is_a(t.BOOL):
        return compute("if_else", column, "true", "false")
    if type.is_a(t.JSONB, t.NUMERIC, *t.INTEGERS):
        return codec(type).render_column(column)

    def one_by_one(values: Chunk) -> Chunk:
        write = writer(type, STANDARD)
        texts = pa.array(map(write, codec(type).from_column(values)), pa.string())
        return codec(t.JSONB).parse_column(texts)

    if type.is_a(t.TEXT):
        texts, doubtful = _joined(['"', column, '"']), r'["\\\x00-\x1f]'
    elif type.is_a(*t.FLOATS):
        texts, doubtful = codec(type).render_column(column), "[a-zA-Z]|^-0$"
    else:
        return by_distinct_value(column, one_by_one)
    seen = column if type.is_a(t.TEXT) else texts
    odd = to_numpy(compute("match_substring_regex", seen, pattern=doubtful), False)
    return patched(texts, odd, column, one_by_one)


def _struct_json(column: Any) -> Chunk:
    members = dict(zip(column.type.names, column.flatten(), strict=True))
    parts: list[Chunk | str] = [_arrow.repeat("{", len(column))]
    for at, name in enumerate(sorted(members, key=lambda key: (len(key.encode()), key))):
        parts += [f"{', ' * bool(at)}{quote(name)}: ", _json(members[name])]
    return _joined([*parts, "}"])


def _map_json(column: Any) -> Chunk:
    """An object, whose keys are the map's as text."""
    entries = column.cast(
        _arrow.list_(_arrow.struct([column.type.key_field, column.type.item_field]))
    )
    keys, values = (_json(each) for each in entries.flatten().flatten())
    is_other = ~to_numpy(compute("starts_with", keys, pattern='"'))
    keys = patched(keys, is_other, keys, lambda others: _scalar_json(others, t.TEXT))
    members = _runs(entries).joined(_joined([keys, ": ", values]), ", ")
    return by_distinct_value(_joined(["{", members, "}"]), codec(t.JSONB).parse_column)


def _joined(parts: Sequence[Chunk | str]) -> Chunk:
    return compute("binary_join_element_wise", *parts, "")
