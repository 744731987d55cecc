"""SQL values as JSON text."""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

from ...codecs import codec
from ...datum import Array, Datum
from ...environment import DetachedEnvironment, Environment
from ...json.syntax import quote
from ...types import (
    BOOL,
    DATE,
    FLOATS,
    INTEGERS,
    JSON,
    JSONB,
    NUMERIC,
    RECORD,
    TIMESTAMP,
    TIMESTAMPTZ,
    Type,
)

Writer: TypeAlias = Callable[[Any], str]

_WHOLE_HOURS_OFFSET = re.compile(r"[-+][0-9]{2}(?= BC|$)")


def writer(type: Type, environment: Environment, separator: str = ",") -> Writer:
    """The JSON of a value of `type`, or of NULL. `separator` goes between its outermost parts."""
    write = _writer(type, environment, separator)
    return lambda value: "null" if value is None else write(value)


def _writer(type: Type, environment: Environment, separator: str) -> Writer:
    if type.element:
        element = writer(type.element, environment)
        return lambda array: _write_array(array, element, separator)
    if type.is_a(RECORD):
        return _row_writer(type, environment, separator)
    if type.is_a(JSON, JSONB, *INTEGERS):
        return str
    if type.is_a(BOOL):
        return lambda value: "true" if value else "false"
    if type.is_a(DATE, TIMESTAMP, TIMESTAMPTZ):
        return _moment_writer(type, environment)
    render = codec(type, environment).render
    if type.is_a(NUMERIC, *FLOATS):
        return lambda value: text if (text := render(value))[-1].isdigit() else quote(text)
    return lambda value: quote(render(value))


def _write_array(array: Array, element: Writer, separator: str) -> str:
    items = list(map(element, array.elements))
    for length in reversed(array.lengths[1:]):
        starts = range(0, len(items), length)
        items = ["[" + ",".join(items[start : start + length]) + "]" for start in starts]
    return "[" + separator.join(items) + "]"


def _row_writer(type: Type, environment: Environment, separator: str) -> Writer:
    fields = [(quote(each.name), writer(each.type, environment)) for each in type.fields]

    def write_row(row: tuple[Datum, ...]) -> str:
        pairs = zip(fields, row, strict=True)
        return "{" + separator.join(f"{name}:{write(v)}" for (name, write), v in pairs) + "}"

    return write_row


def _moment_writer(type: Type, environment: Environment) -> Writer:
    """ISO 8601, whatever the DateStyle."""
    iso = DetachedEnvironment(environment.settings.updated({"datestyle": "ISO, MDY"}))
    render = codec(type, iso).render
    if type.is_a(DATE):
        return lambda value: quote(render(value))
    return lambda value: quote(
        _WHOLE_HOURS_OFFSET.sub(r"\g<0>:00", render(value).replace(" ", "T", 1))
    )
