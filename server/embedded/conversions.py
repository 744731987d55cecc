"""From an annotation to a SQL type, and from that type's datums to Python's values and back."""

import json
import math
import numbers
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from types import NoneType, UnionType
from typing import Annotated, Any, Union, cast, get_args, get_origin
from uuid import UUID

import numpy as np

from ...planner.parse import parse_type_name
from ...values import types as t
from ...values.codecs import codec
from ...values.datum import Array, Datum, Interval
from ...values.errors import SqlError, SqlState
from ...values.types import Type, array_of

_EPOCH = datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

_SQL_TYPES: dict[object, tuple[Type, ...]] = {
    bool: (t.BOOL,),
    int: (t.INT8, t.INT4, t.INT2),
    float: (t.FLOAT8, t.FLOAT4),
    Decimal: (t.NUMERIC,),
    str: (t.TEXT,),
    bytes: (t.BYTEA,),
    UUID: (t.UUID,),
    date: (t.DATE,),
    time: (t.TIME,),
    datetime: (t.TIMESTAMP, t.TIMESTAMPTZ),
    timedelta: (t.INTERVAL,),
    dict: (t.JSONB, t.JSON),
}
"""The first is the default. `Annotated` chooses another."""
PYTHON_TYPES = (datetime, *cast("Iterable[type[object]]", _SQL_TYPES))
"""Each before the classes that it derives from."""


@dataclass(frozen=True, slots=True)
class Conversion:
    """Neither direction sees NULL."""

    type: Type
    to_python: Callable[[Any], object]
    to_datum: Callable[[object], Datum]
    optional: bool = False
    """The annotation allows None."""


def conversion_for(annotation: object, what: str, type_name: str | None = None) -> Conversion:
    """`what` has the annotation, such as `parameter "x" of f`, and is named in errors."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        named = next((each for each in arguments[1:] if isinstance(each, str)), type_name)
        return conversion_for(arguments[0], what, named)
    if origin in (Union, UnionType) and len(arguments) == 2 and NoneType in arguments:
        (other,) = (each for each in arguments if each is not NoneType)
        inner = conversion_for(other, what, type_name)
        return Conversion(inner.type, inner.to_python, inner.to_datum, optional=True)
    if origin is list and arguments and type_name is None:
        element = conversion_for(arguments[0], what)
        if element.type.element is None:
            return _of_list(element, what)
    if choices := _SQL_TYPES.get(origin or annotation):
        type = chosen_type(choices, type_name, what)
        return Conversion(type, _reader(type, what), _writer(type, what))
    shown = getattr(annotation, "__name__", annotation) if origin is None else annotation
    known = ", ".join(cast("type[object]", each).__name__ for each in _SQL_TYPES)
    raise TypeError(f"{what} is a {shown}, which has no SQL type; use {known} or a list of one")


def chosen_type(choices: tuple[Type, ...], type_name: str | None, what: str) -> Type:
    if type_name is None:
        return choices[0]
    try:
        written = parse_type_name(type_name)
        plain = not written.modifiers and not written.is_array
        return next(each for each in choices if plain and each.name == written.name[-1])
    except (SqlError, StopIteration):
        names = " or ".join(each.sql_name for each in choices)
        raise TypeError(f'{what} can be {names}, but not "{type_name}"') from None


def _of_list(element: Conversion, what: str) -> Conversion:
    type = array_of(element.type)

    def to_python(array: Array) -> list[object]:
        if len(array.lengths) > 1:
            raise SqlError(SqlState.ARRAY_SUBSCRIPT_ERROR, f"{what} has only one dimension")
        if not element.optional and None in array.elements:
            raise SqlError(SqlState.NULL_VALUE_NOT_ALLOWED, f"{what} cannot hold NULL elements")
        return [None if each is None else element.to_python(each) for each in array.elements]

    def to_datum(value: object) -> Array:
        if not isinstance(value, list | tuple | np.ndarray):
            raise _mismatch(value, type, what)
        items = cast(Iterable[object], value)
        return Array.of(tuple([None if it is None else element.to_datum(it) for it in items]))

    return Conversion(type, to_python, to_datum)


def _reader(type: Type, what: str) -> Callable[[Any], object]:
    read = codec(type).render if type.is_a(*_AS_TEXT) else _READERS.get(type.oid)
    if read is None:
        return lambda datum: datum

    def to_python(datum: Datum) -> object:
        try:
            return read(datum)
        except (OverflowError, ValueError):
            message = f'{what} cannot hold the {type.sql_name} "{codec(type).render(datum)}"'
            raise SqlError(SqlState.DATETIME_FIELD_OVERFLOW, message) from None

    return to_python


def _time(microseconds: int) -> time:
    if (since_midnight := microseconds * _MICROSECOND).days:
        raise OverflowError
    return (_EPOCH + since_midnight).time()


def _timedelta(interval: Interval) -> timedelta:
    if interval.months:  # A month has no fixed length.
        raise OverflowError
    return timedelta(interval.days, microseconds=interval.microseconds)


_AS_TEXT = (t.MONEY, t.INET, t.CIDR, t.MACADDR, t.REGCONFIG, t.TIMETZ)
_READERS: dict[int, Callable[[Any], object]] = {
    t.UUID.oid: lambda data: UUID(bytes=data),
    t.DATE.oid: lambda days: _EPOCH.date() + timedelta(days),
    t.TIME.oid: _time,
    t.TIMESTAMP.oid: lambda count: _EPOCH + count * _MICROSECOND,
    t.TIMESTAMPTZ.oid: lambda count: _UTC_EPOCH + count * _MICROSECOND,
    t.INTERVAL.oid: _timedelta,
    t.JSON.oid: json.loads,
    t.JSONB.oid: json.loads,
    t.HSTORE.oid: json.loads,
}


def _writer(type: Type, what: str) -> Callable[[object], Datum]:
    parse = codec(type).parse
    limit = 1 << (8 * type.size - 1) if type.is_a(*t.INTEGERS) else 0

    def to_datum(value: object) -> Datum:
        match value, type:
            case bool() | np.bool_(), t.BOOL:
                return bool(cast(object, value))
            case bool(), _ if not type.is_a(t.JSON, t.JSONB):
                raise _mismatch(value, type, what)
            case numbers.Integral(), t.INT8 | t.INT4 | t.INT2:
                return int(value) if -limit <= int(value) < limit else parse(str(value))
            case float(), t.FLOAT8:
                return float(value)
            case numbers.Integral() | Decimal(), t.NUMERIC | t.FLOAT8 | t.FLOAT4:
                return parse(str(value))
            case numbers.Real(), t.FLOAT8 | t.FLOAT4:
                return parse(repr(float(value))) if math.isfinite(value) else float(value)
            case str(), t.TEXT:
                return _text(value, what)
            case _, t.JSON | t.JSONB:
                return parse(_json_text(value, what))
            case _:
                return _other_datum(value, type, what)

    return to_datum


def _other_datum(value: object, type: Type, what: str) -> Datum:
    match value, type:
        case bytes() | bytearray(), t.BYTEA:
            return bytes(value)
        case UUID(), t.UUID:
            return value.bytes
        case datetime(), _ if value != value:  # pandas' NaT
            return None
        case datetime(tzinfo=None), t.TIMESTAMP:
            return (value - _EPOCH) // _MICROSECOND
        case datetime(), t.TIMESTAMPTZ if value.tzinfo:
            return (value - _UTC_EPOCH) // _MICROSECOND
        case date(), t.DATE if not isinstance(value, datetime):
            return (value - _EPOCH.date()).days
        case time(tzinfo=None), t.TIME:
            return (datetime.combine(_EPOCH, value) - _EPOCH) // _MICROSECOND
        case timedelta(), t.INTERVAL:
            sign = -1 if value < timedelta() else 1
            days, rest = divmod(abs(value), timedelta(1))
            return Interval(0, sign * days, sign * (rest // _MICROSECOND))
        case _:
            raise _mismatch(value, type, what)


def _text(value: str, what: str) -> str:
    try:
        if b"\0" not in value.encode():
            return value
    except UnicodeEncodeError:
        pass
    message = f"{what} holds a NUL or a lone surrogate, which text cannot"
    raise SqlError(SqlState.CHARACTER_NOT_IN_REPERTOIRE, message)


def _json_text(value: object, what: str) -> str:
    try:
        return _text(json.dumps(value, allow_nan=False, ensure_ascii=False), what)
    except (TypeError, ValueError) as error:
        raise SqlError(SqlState.DATATYPE_MISMATCH, f"{what} is not JSON: {error}") from None


def _mismatch(value: object, expected: Type, what: str) -> SqlError:
    found = type(value).__name__
    if isinstance(value, datetime | time):
        found += " with a time zone" if value.tzinfo else " without a time zone"
    message = f"{what} must be {expected.sql_name}, but is a Python {found}"
    return SqlError(SqlState.DATATYPE_MISMATCH, message)
