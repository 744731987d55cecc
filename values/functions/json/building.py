"""Making json and jsonb from SQL values. Each jsonb function is its json twin, normalized."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ...datum import Array, Datum
from ...errors import SqlError, SqlState
from ...json.syntax import check_unique, quote
from ...json.tree import normalize
from ...types import ANY, ANYARRAY, ANYELEMENT, BOOL, JSON, JSONB, RECORD, TEXT, Type, array_of
from ...volatility import Volatility
from ..declare import CallSite, Declarator, aggregate, function, syntax
from ..subscripts import subscript_error
from .writing import Writer, writer

Builder = Callable[..., str | None]


def _normalized(build: Builder, *arguments: object) -> str | None:
    text = build(*arguments)
    return None if text is None else normalize(text)


def _declare_twins(
    declare: Declarator,
    name: str,
    parameters: Sequence[Type],
    build: Builder,
    *,
    strict: bool = False,
    variadic: bool = False,
    names: tuple[str, ...] = (),
) -> None:
    for type, definition in ((JSON, build), (JSONB, partial(_normalized, build))):
        declare(
            name.format(type.name),
            parameters,
            type,
            strict=strict,
            variadic=variadic,
            names=names,
            contextual=True,
            volatility=Volatility.STABLE,
        )(definition)


def _to_json(site: CallSite, value: Datum, pretty: bool = False) -> str:
    return writer(site.argument_types[0], site.environment, ",\n " if pretty else ",")(value)


_declare_twins(function, "to_{}", [ANYELEMENT], _to_json, strict=True)
for name, parameter in {"array_to_json": ANYARRAY, "row_to_json": RECORD}.items():
    for parameters in ([parameter], [parameter, BOOL]):
        function(name, parameters, JSON, contextual=True, volatility=Volatility.STABLE)(_to_json)


def _build_array(site: CallSite, *values: Datum, keep_nulls: bool = True) -> str:
    pairs = zip(site.argument_types, values, strict=True)
    texts = (writer(type, site.environment)(v) for type, v in pairs if keep_nulls or v is not None)
    return "[" + ", ".join(texts) + "]"


def _null_key(state: SqlState = SqlState.NULL_VALUE_NOT_ALLOWED) -> SqlError:
    return SqlError(state, "null value not allowed for object key")


def _key_writer(site: CallSite, type: Type) -> Writer:
    write = writer(type, site.environment)

    def write_key(key: Datum) -> str:
        if key is None:
            is_jsonb = site.result_type.is_a(JSONB)
            raise _null_key(SqlState.INVALID_PARAMETER_VALUE) if is_jsonb else _null_key()
        if type.element or type.is_a(RECORD, JSON, JSONB):
            message = "key value must be scalar, not array, composite, or json"
            raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
        text = write(key)
        return text if text.startswith('"') else quote(text)

    return write_key


def _joined(members: Iterable[tuple[str, str]]) -> str:
    return ", ".join(f"{key} : {value}" for key, value in members)


def _build_object(
    site: CallSite, *values: Datum, keep_nulls: bool = True, unique: bool = False
) -> str:
    if len(values) % 2:
        message = "argument list must have even number of elements"
        hint = "The arguments must consist of alternating keys and values."
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message, hint=hint)
    texts = [
        (writer(type, site.environment) if index % 2 else _key_writer(site, type))(value)
        for index, (type, value) in enumerate(zip(site.argument_types, values, strict=True))
    ]
    if unique:
        check_unique(texts[::2])
    members = zip(texts[::2], texts[1::2], values[1::2], strict=True)
    return "{" + _joined((k, text) for k, text, v in members if keep_nulls or v is not None) + "}"


for name, build in {"{}_build_array": _build_array, "{}_build_object": _build_object}.items():
    _declare_twins(function, name, [], build)
    _declare_twins(function, name, [ANY], build, variadic=True)


_constructor = partial(
    syntax, strict=False, variadic=True, contextual=True, volatility=Volatility.STABLE
)


@_constructor("$json_array", [BOOL, ANY], JSON)
def construct_array(site: CallSite, absent_on_null: bool, *values: Datum) -> str:
    site = replace(site, argument_types=site.argument_types[1:])
    text = _build_array(site, *values, keep_nulls=not absent_on_null)
    return normalize(text) if site.result_type.is_a(JSONB) else text


@_constructor("$json_object", [BOOL, BOOL, ANY], JSON)
def construct_object(site: CallSite, absent_on_null: bool, unique: bool, *values: Datum) -> str:
    site = replace(site, argument_types=site.argument_types[2:])
    text = _build_object(site, *values, keep_nulls=not absent_on_null, unique=unique)
    return normalize(text) if site.result_type.is_a(JSONB) else text


def _object_of_texts(keys: Sequence[Any], values: Sequence[Any]) -> str:
    if None in keys:
        raise _null_key()
    texts = ("null" if value is None else quote(value) for value in values)
    return "{" + _joined(zip(map(quote, keys), texts, strict=True)) + "}"


def _object_of_pairs(pairs: Array) -> str:
    if len(pairs.lengths) > 2:
        raise subscript_error("wrong number of array subscripts")
    if pairs.lengths[1:] not in ((), (2,)):
        raise subscript_error("array must have two columns")
    if len(pairs.elements) % 2:
        raise subscript_error("array must have even number of elements")
    return _object_of_texts(pairs.elements[::2], pairs.elements[1::2])


def _object_of_arrays(keys: Array, values: Array) -> str:
    if len(keys.lengths) > 1 or len(keys.lengths) != len(values.lengths):
        raise subscript_error("wrong number of array subscripts")
    if keys.lengths != values.lengths:
        raise subscript_error("mismatched array dimensions")
    return _object_of_texts(keys.elements, values.elements)


for count, build in ((1, _object_of_pairs), (2, _object_of_arrays)):
    function("json_object", [array_of(TEXT)] * count, JSON)(build)
    function("jsonb_object", [array_of(TEXT)] * count, JSONB)(partial(_normalized, build))


def _collect_array(keep_nulls: bool, site: CallSite, values: Sequence[Datum]) -> str | None:
    """A row or an array that is not the first starts a new line."""
    if not values:
        return None
    type = site.argument_types[0]
    write, line_break = (
        writer(type, site.environment),
        "\n " * bool(type.element or type.is_a(RECORD)),
    )
    kept = (each for each in values if keep_nulls or each is not None)
    texts = ((line_break if n and v is not None else "") + write(v) for n, v in enumerate(kept))
    return "[" + ", ".join(texts) + "]"


def _collect_object(
    keep_nulls: bool, unique: bool, site: CallSite, keys: Sequence[Datum], values: Sequence[Datum]
) -> str | None:
    if not keys:
        return None
    names = list(map(_key_writer(site, site.argument_types[0]), keys))
    if unique:
        check_unique(names)
    write, pairs = writer(site.argument_types[1], site.environment), zip(names, values, strict=True)
    return "{ " + _joined((k, write(v)) for k, v in pairs if keep_nulls or v is not None) + " }"


for strictness, keep_nulls in {"": True, "_strict": False}.items():
    _declare_twins(
        aggregate, "{}_agg" + strictness, [ANYELEMENT], partial(_collect_array, keep_nulls)
    )
    for uniqueness, unique in {"": False, "_unique": True}.items():
        name = "{}_object_agg" + uniqueness + strictness
        _declare_twins(
            aggregate,
            name,
            [ANY, ANY],
            partial(_collect_object, keep_nulls, unique),
            names=("key", "value"),
        )
