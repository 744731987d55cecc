"""Functions about a value's type: its name, its input and binary forms, and an enum's labels."""

from functools import partial

from ..codecs import codec
from ..datum import Array, Datum
from ..errors import SqlError, SqlState
from ..types import (
    ANY,
    ANYARRAY,
    ANYENUM,
    BIT,
    BOOL,
    BPCHAR,
    BYTEA,
    CHAR,
    DATE,
    FLOATS,
    INTEGERS,
    INTERVAL,
    JSON,
    JSONB,
    JSONPATH,
    NAME,
    NUMERIC,
    OID,
    RECORD,
    REGTYPE,
    TEXT,
    TID,
    TIME,
    TIMESTAMP,
    TIMESTAMPTZ,
    TIMETZ,
    UUID,
    VARBIT,
    VARCHAR,
    XML,
    Field,
)
from ..volatility import Volatility
from .declare import CallSite, function, syntax

_of_the_type = partial(function, strict=False, contextual=True, volatility=Volatility.STABLE)
_ERROR_FIELDS = tuple(Field(name, TEXT) for name in ("message", "detail", "hint", "sql_error_code"))


@_of_the_type("pg_typeof", [ANY], REGTYPE, can_fail=False)
def type_of(site: CallSite, value: Datum) -> int:
    return site.environment.listed_oid(site.argument_types[0])


@syntax("$domain_of", [ANY, REGTYPE], REGTYPE, strict=False, can_fail=False)
def domain_of(value: Datum, oid: int) -> int:
    """`pg_typeof` for a domain, which only the validator knows."""
    return oid


def _input_error(site: CallSite, text: str, type_name: str) -> SqlError | None:
    type = site.environment.type_named(type_name)
    try:
        site.environment.check_domains(type, codec(type, site.environment).parse(text))
    except SqlError as error:
        if error.state is SqlState.FEATURE_NOT_SUPPORTED:
            raise
        return error
    return None


@function("pg_input_is_valid", [TEXT, TEXT], BOOL, contextual=True, volatility=Volatility.STABLE)
def input_is_valid(site: CallSite, text: str, type_name: str) -> bool:
    return _input_error(site, text, type_name) is None


@function(
    "pg_input_error_info",
    [TEXT, TEXT],
    RECORD,
    contextual=True,
    volatility=Volatility.STABLE,
    names=("value", "type_name"),
    columns=_ERROR_FIELDS,
)
def input_error_info(site: CallSite, text: str, type_name: str) -> tuple[str | None, ...]:
    error = _input_error(site, text, type_name)
    if error is None:
        return (None,) * len(_ERROR_FIELDS)
    return error.message, error.detail, error.hint, error.state.value


@_of_the_type("enum_first", [ANYENUM], ANYENUM)
def first_label(site: CallSite, value: str | None) -> str:
    return _usable(site, _labels(site)[:1])[0]


@_of_the_type("enum_last", [ANYENUM], ANYENUM)
def last_label(site: CallSite, value: str | None) -> str:
    return _usable(site, _labels(site)[-1:])[0]


def _usable(site: CallSite, labels: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(codec(site.argument_types[0], site.environment).parse, labels))


def _labels(site: CallSite) -> tuple[str, ...]:
    enum = site.argument_types[0]
    if not enum.labels:
        message = f"enum {enum.sql_name} contains no values"
        raise SqlError(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, message)
    return enum.labels


@_of_the_type("enum_range", [ANYENUM], ANYARRAY)
def all_labels(site: CallSite, value: str | None) -> Array:
    return Array.of(_usable(site, site.argument_types[0].labels))


@_of_the_type("enum_range", [ANYENUM, ANYENUM], ANYARRAY)
def labels_between(site: CallSite, first: str | None, last: str | None) -> Array:
    labels = site.argument_types[0].labels
    start = 0 if first is None else labels.index(first)
    return Array.of(_usable(site, labels[start : None if last is None else labels.index(last) + 1]))


def _binary_form(site: CallSite, value: Datum) -> bytes:
    return codec(site.argument_types[0], site.environment).pack(value)


_SENDERS = {
    **{
        f"{t.name}send": t
        for t in (BOOL, *INTEGERS, *FLOATS, OID, TID, BYTEA, TEXT, NAME, CHAR, BPCHAR, VARCHAR)
    },
    **{
        f"{t.name}_send": t
        for t in (NUMERIC, UUID, JSON, JSONB, DATE, TIME, TIMESTAMP, TIMESTAMPTZ, INTERVAL, RECORD)
    },
    **{f"{t.name}_send": t for t in (TIMETZ, BIT, VARBIT, XML, JSONPATH)},
    "array_send": ANYARRAY,
    "enum_send": ANYENUM,
}
for name, each in _SENDERS.items():
    function(name, [each], BYTEA, can_fail=False, contextual=True)(_binary_form)
