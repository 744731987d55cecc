"""Filling rows from JSON objects. The call's result type says which fields there are."""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import cast

from ....native.strings import Builder, Text
from ...casts.lookup import goes_through_text
from ...casts.members import add_field, converted, fitted
from ...codecs import codec
from ...codecs.arrays import check_shape
from ...codecs.rows import Row
from ...compiled import keys, nested
from ...compiled.forms import Value, chosen, provided
from ...compiled.site import Partial, Site, SiteFacts, constant_text
from ...datum import Array, Datum
from ...environment import Environment
from ...errors import SqlError, SqlState
from ...json import compiled
from ...json.parts import JsonType, as_text, elements, members, shape_of
from ...json.syntax import check_escapes
from ...types import ANYELEMENT, BOOL, INTERVAL, JSON, JSONB, RECORD, TEXT, VARCHAR, Type
from ...volatility import Volatility
from ..declare import CallSite, function, set_returning
from .reading import require


def _converted(part: str, type: Type, environment: Environment, old: Datum = None) -> Datum:
    """A row keeps those of its `old` fields that `part` leaves out."""
    if part == "null":
        return None
    if (type.element or type.is_a(RECORD)) and shape_of(part) is not JsonType.STRING:
        return container_from(part, type, environment, old)
    return codec(type, environment).parse(part if type.is_a(JSON, JSONB) else as_text(part) or "")


def container_from(
    part: str, type: Type, environment: Environment, old: Datum = None
) -> Array | Row:
    if type.element:
        return _array(part, type.element, environment)
    return _row("populate_composite", part, type, cast(Row | None, old), environment)


def _array(part: str, element: Type, environment: Environment) -> Array:
    """It has as many dimensions as there are brackets before its first element."""
    parts, lengths = [part], list[int]()
    while not lengths or (parts and shape_of(parts[0]) is JsonType.ARRAY):
        if any(shape_of(each) is not JsonType.ARRAY for each in parts):
            raise SqlError(SqlState.INVALID_TEXT_REPRESENTATION, "expected JSON array")
        lists = [list(elements(each)) for each in parts]
        if len(set(map(len, lists))) > 1:
            detail = "Multidimensional arrays must have sub-arrays with matching dimensions."
            raise SqlError(
                SqlState.INVALID_TEXT_REPRESENTATION, "malformed JSON array", detail=detail
            )
        lengths.append(len(lists[0]))
        parts = [each for inner in lists for each in inner]
    check_shape(lengths, [1] * len(lengths))
    values = tuple(_converted(each, element, environment) for each in parts)
    return Array(values, tuple(lengths), (1,) * len(lengths)) if values else Array()


def _row(caller: str, text: str, type: Type, base: Row | None, environment: Environment) -> Row:
    require(JsonType.OBJECT, text, caller)
    given = dict(members(text))
    return tuple(
        _converted(given[field.name], field.type, environment, default)
        if field.name in given
        else default
        for field, default in zip(type.fields, base or [None] * len(type.fields), strict=True)
    )


def _check_row_type(caller: str, site: CallSite, base: Row | None) -> None:
    if not site.result_type.is_a(RECORD):
        message = f"first argument of {caller} must be a row type"
        raise SqlError(SqlState.DATATYPE_MISMATCH, message)
    if not site.result_type.fields:
        message = f"could not determine row type for result of {caller}"
        hint = (
            "Provide a non-null record argument, or call the function in the FROM clause "
            "using a column definition list."
        )
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message, hint=hint)
    expected = [each.type.oid for each in site.result_type.fields]
    if base is not None and [each.type.oid for each in site.argument_types[0].fields] != expected:
        message = "function return row and query-specified return row do not match"
        raise SqlError(SqlState.DATATYPE_MISMATCH, message)


def _populate(caller: str, site: CallSite, base: Row | None, text: str | None) -> Row | None:
    _check_row_type(caller, site, base)
    if text is None:
        return base
    check_escapes(text)
    return _row(caller, text, site.result_type, base, site.environment)


def _populate_each(
    caller: str, site: CallSite, base: Row | None, text: str | None
) -> Iterator[Row]:
    _check_row_type(caller, site, base)
    if text is not None:
        require(JsonType.ARRAY, text, caller)
        check_escapes(text)
        for each in elements(text):
            yield _row(caller, each, site.result_type, base, site.environment)


@function(
    "jsonb_populate_record_valid",
    [ANYELEMENT, JSONB],
    BOOL,
    strict=False,
    contextual=True,
    volatility=Volatility.STABLE,
)
def can_populate(site: CallSite, base: Row | None, text: str | None) -> bool:
    site = replace(site, result_type=site.argument_types[0])
    _check_row_type("jsonb_populate_record", site, base)
    try:
        _populate("jsonb_populate_record", site, base, text)
    except SqlError:
        return False
    return True


def _has_simple_fields(facts: SiteFacts) -> bool:
    """Each takes a member of a jsonb object as it is, or reads its text."""

    def is_simple(type: Type) -> bool:
        if type.element or type.is_a(RECORD, INTERVAL):
            return False
        return type.is_a(TEXT, VARCHAR) or goes_through_text(TEXT, type)

    fields = facts.result.fields
    return facts.types[-1].is_a(JSONB) and bool(fields) and all(is_simple(it.type) for it in fields)


def _has_its_own_simple_fields(facts: SiteFacts) -> bool:
    return facts.types[0].fields == facts.result.fields and _has_simple_fields(facts)


def _field_value(site: Site, part: Text, type: Type) -> Value:
    def read() -> Value:
        if type.is_a(JSON, JSONB):
            return Value.of(type, part)
        plain = converted(site, Value.of(TEXT, compiled.unquoted(part)), type.plain)
        return fitted(site, keys.present(plain), type)

    null = (part.length == 0) | (part.byte(0) == ord("n"))
    return provided(~null, read).null_if(null)


def _write_row(site: Site, jsonb: Text, base: Value | None = None) -> Text:
    code, out = site.code, Builder.new(site.code)
    site.fail_if(jsonb.byte(0) != ord("{"))
    for at, field in enumerate(site.result.fields):
        part = compiled.member(jsonb, constant_text(site, field.name.encode()))
        is_kept = ~base.null & (part.length == 0) if base else code.flag(False)
        with code.when(~is_kept):
            add_field(site, out, _field_value(site, part, field.type))
        if base:
            with code.when(is_kept):
                nested.add_item(out, nested.field(base.data, at))
    return nested.closed(out, b"()")


@contextmanager
def _each_row(site: Site, jsonb: Text, base: Value | None = None) -> Generator[list[Text]]:
    site.fail_if(jsonb.byte(0) != ord("["))
    with compiled.Parts(jsonb).each(site.repeat()) as part:
        yield [_write_row(site, part, base)]


def _overwrite_row(site: Site, base: Value, jsonb: Value) -> Value:
    row = provided(~jsonb.null, lambda: Value.of(site.result, _write_row(site, jsonb.data, base)))
    return chosen(site.result, [(jsonb.null, base)], row)


@contextmanager
def _overwrite_each(site: Site, base: Value, jsonb: Value) -> Generator[list[Text]]:
    with site.code.when(~jsonb.null), _each_row(site, jsonb.data, base) as row:
        yield row


def _from_nothing(populate: Callable[..., object], site: CallSite, text: str | None) -> object:
    return populate(site, None, text)


for each in (JSON, JSONB):
    for declare, suffix, definition, form, overwrite in (
        (function, "record", _populate, _write_row, _overwrite_row),
        (set_returning, "recordset", _populate_each, _each_row, _overwrite_each),
    ):
        stable = partial(declare, contextual=True, volatility=Volatility.STABLE)
        name = f"{each.name}_populate_{suffix}"
        stable(
            name,
            [ANYELEMENT, each],
            ANYELEMENT,
            strict=False,
            compiled=Partial(_has_its_own_simple_fields, overwrite),
        )(partial(definition, name))
        name = f"{each.name}_to_{suffix}"
        stable(name, [each], RECORD, compiled=Partial(_has_simple_fields, form))(
            partial(_from_nothing, partial(definition, name))
        )
