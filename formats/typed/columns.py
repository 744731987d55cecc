"""From any Arrow column to a SQL one. A list of scalars is an array, and other nesting is jsonb."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from ...planner.deparse.names import format_type
from ...values import types as t
from ...values.codecs import STANDARD, codec
from ...values.codecs.arrays import write_arrays
from ...values.columns import Chunk
from ...values.errors import SqlError, unsupported
from ...values.functions.json.writing import writer
from ...values.json.syntax import quote
from ...values.kernels import Numbers, compute, joined_runs, patched, recast, to_numpy
from ...values.temporal.vectors import by_distinct_value
from ...values.types import Category, Field, Type, array_of
from ..reader import distinct_names
from ..widening import loss, parse_exactly, refuse_codes
from .scalars import (
    first_with_nanoseconds,
    from_scalars,
    has_nanoseconds,
    nanoseconds_as,
    plain,
    plain_type,
    scalar_type,
)

_arrow: Any = pa
_WIDENINGS = {(t.INT2, t.INT4), (t.INT2, t.INT8), (t.INT4, t.INT8), (t.FLOAT4, t.FLOAT8)}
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


def from_arrow(column: Any, field: Field, *, is_declared: bool = False) -> Chunk:
    """As `field`'s type. Only a type that the user has declared may round or cut a value."""
    try:
        column = plain(column)
        own, type = type_of(column.type), field.type
        if (
            has_nanoseconds(column.type)
            and type.is_a(t.TEXT, t.INT8)
            and not column.type.num_fields
        ):
            return nanoseconds_as(column, type)
        if not is_declared:
            _refuse_nanoseconds(column, field)
        values = _converted(column, own)
        if own == type:
            return values
        if (own.plain, type.plain) in _WIDENINGS:
            return recast(values, codec(type).arrow_type)
        texts = codec(own).render_column(values)
        if own.is_a(*t.FLOATS) and type.is_a(*t.INTEGERS):
            texts = codec(t.NUMERIC).render_column(codec(t.NUMERIC).parse_column(texts))
        if is_declared:
            return codec(type).parse_column(texts)
        if own == t.TEXT and type.category is Category.NUMERIC:
            refuse_codes(texts, field)
        return parse_exactly(texts, field)
    except SqlError as error:
        error.message = f'column "{field.name}": {error.message}'
        if error.hint is None and type_of(column.type) != field.type:
            own_name = format_type(type_of(column.type))
            error.hint = f'To keep it as it is, set the option types to "{field.name} {own_name}".'
        raise


def _refuse_nanoseconds(column: Any, field: Field) -> None:
    column = plain(column)
    if not has_nanoseconds(column.type):
        return
    if not column.type.num_fields:
        if (lost := first_with_nanoseconds(column)) is not None:
            raise loss(lost, field)
    elif pa.types.is_struct(column.type):
        for each in column.flatten():
            _refuse_nanoseconds(each, field)
    else:
        lists = _entries(column) if pa.types.is_map(column.type) else column
        _refuse_nanoseconds(lists.flatten(), field)


def _converted(column: Any, type: Type) -> Chunk:
    if scalar_type(column.type):
        return from_scalars(column, type)
    if type.element:
        elements = from_scalars(plain(column.flatten()), type.element)
        texts = codec(type.element).render_column(elements)
        return _null_like(column, write_arrays(_lengths(column), texts))
    return _null_like(column, _json(column))


def _is_list(arrow: Any) -> bool:
    return not pa.types.is_map(arrow) and isinstance(arrow, _LISTS)


def _lengths(lists: Chunk) -> Numbers:
    return to_numpy(compute("list_value_length", lists))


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
        texts = _joined(["[", joined_runs(_lengths(column), _json(column.flatten()), ", "), "]"])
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
    entries = _entries(column)
    keys, values = (_json(each) for each in entries.flatten().flatten())
    is_other = ~to_numpy(compute("starts_with", keys, pattern='"'))
    keys = patched(keys, is_other, keys, lambda others: _scalar_json(others, t.TEXT))
    members = joined_runs(_lengths(entries), _joined([keys, ": ", values]), ", ")
    return by_distinct_value(_joined(["{", members, "}"]), codec(t.JSONB).parse_column)


def _entries(maps: Any) -> Any:
    return maps.cast(_arrow.list_(_arrow.struct([maps.type.key_field, maps.type.item_field])))


def _joined(parts: Sequence[Chunk | str]) -> Chunk:
    return compute("binary_join_element_wise", *parts, "")
