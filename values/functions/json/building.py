"""Making json and jsonb from SQL values. Each jsonb function is its json twin, normalized."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ....native.registers import Int
from ....native.strings import Builder, Text, concatenated
from ...casts.members import is_transparent
from ...compiled import keys
from ...compiled.forms import Payload, Value, provided
from ...compiled.site import Compiled, Partial, Site, SiteFacts, only_if
from ...compiled.states import AggregateState, Aggregation
from ...datum import Array, Datum
from ...errors import SqlError, SqlState
from ...json.compiled import unquoted, write_string
from ...json.syntax import check_unique, quote
from ...json.tree import normalize
from ...types import (
    ANY,
    ANYARRAY,
    ANYELEMENT,
    BOOL,
    BPCHAR,
    JSON,
    JSONB,
    RECORD,
    TEXT,
    UNKNOWN,
    VARCHAR,
    Type,
    array_of,
)
from ...volatility import Volatility
from ..declare import CallSite, Declarator, aggregate, function, syntax
from ..subscripts import subscript_error
from .writing import JsonOutput, Writer, as_jsonb, writer

Definition = Callable[..., str | None]


def _normalized(build: Definition, *arguments: object) -> str | None:
    text = build(*arguments)
    return None if text is None else normalize(text)


def _declare_twins(
    declare: Declarator,
    name: str,
    parameters: Sequence[Type],
    build: Definition,
    compiled: Compiled | None,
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
            compiled=compiled,
        )(definition)


def _are_writable(facts: SiteFacts) -> bool:
    return all(map(is_transparent, facts.types))


def _output(site: Site) -> JsonOutput:
    return JsonOutput(site, Builder.new(site.code), site.result.is_a(JSONB))


@only_if(lambda facts: len(facts.types) == 1 and _are_writable(facts))
def _write_value(site: Site, data: Payload) -> Text:
    out, type = _output(site), site.types[0]
    out.value(Value.of(type.plain if type.is_a(BPCHAR) else type, data))
    return out.builder.text()


def _to_json(site: CallSite, value: Datum, pretty: bool = False) -> str:
    return writer(site.argument_types[0], site.environment, ",\n " if pretty else ",")(value)


_declare_twins(function, "to_{}", [ANYELEMENT], _to_json, _write_value, strict=True)
for name, parameter in {"array_to_json": ANYARRAY, "row_to_json": RECORD}.items():
    for parameters in ([parameter], [parameter, BOOL]):
        function(
            name,
            parameters,
            JSON,
            contextual=True,
            volatility=Volatility.STABLE,
            compiled=_write_value,
        )(_to_json)


@only_if(_are_writable)
def _write_array(site: Site, *values: Value) -> Text:
    out = _output(site)
    for at, each in enumerate(values):
        out.mark(", " if at else "[")
        out.value(each)
    out.mark("]" if values else "[]")
    return out.builder.text()


def _build_array(site: CallSite, *values: Datum, keep_nulls: bool = True) -> str:
    pairs = zip(site.argument_types, values, strict=True)
    texts = (writer(type, site.environment)(v) for type, v in pairs if keep_nulls or v is not None)
    return "[" + ", ".join(texts) + "]"


def _null_key(result: Type = JSON) -> SqlError:
    is_jsonb = result.is_a(JSONB)
    state = SqlState.INVALID_PARAMETER_VALUE if is_jsonb else SqlState.NULL_VALUE_NOT_ALLOWED
    return SqlError(state, "null value not allowed for object key")


def _is_scalar(type: Type) -> bool:
    return not (type.element or type.is_a(RECORD, JSON, JSONB))


def _key_writer(site: CallSite, type: Type) -> Writer:
    write = writer(type, site.environment)

    def write_key(key: Datum) -> str:
        if key is None:
            raise _null_key(site.result_type)
        if not _is_scalar(type):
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


def _are_members(facts: SiteFacts) -> bool:
    types = facts.types
    return len(types) % 2 == 0 and all(map(_is_scalar, types[::2])) and _are_writable(facts)


def _add_member(site: Site, builder: Builder, key: Value, value: Value) -> None:
    """As json. The key is not NULL."""
    out, name = (
        JsonOutput(site, builder, is_normal=False),
        JsonOutput(site, Builder.new(site.code), False),
    )
    with site.code.when(builder.length > 0):
        out.mark(", ")
    name.value(keys.present(key))
    write_string(builder, unquoted(name.builder.text()))
    out.mark(" : ")
    out.value(value)


def _enclosed(opener: str, builder: Builder, closer: str) -> Text:
    before, after = (Text.static(builder.address.code, it.encode()) for it in (opener, closer))
    return concatenated(before, builder.text(), after)


def _write_object(site: Site, *values: Value, start: int = 0) -> Text:
    out, places = _output(site), range(start, len(values), 2)
    names = [
        site.known(at) if site.types[at].is_a(UNKNOWN, TEXT, VARCHAR) else None for at in places
    ]
    if None not in names:
        out.object(list(zip(map(str, names), values[start + 1 :: 2], strict=True)), " : ", ", ")
        return out.builder.text()
    for at in places:
        site.fail_if(values[at].null)
        _add_member(site, out.builder, values[at], values[at + 1])
    json = _enclosed("{", out.builder, "}")
    return as_jsonb(site, json) if out.is_normal else json


for name, build, form in (
    ("{}_build_array", _build_array, _write_array),
    ("{}_build_object", _build_object, Partial(_are_members, _write_object)),
):
    _declare_twins(function, name, [], build, form)
    _declare_twins(function, name, [ANY], build, form, variadic=True)


_constructor = partial(
    syntax, strict=False, variadic=True, contextual=True, volatility=Volatility.STABLE
)


@only_if(_are_writable)
def _construct_array(site: Site, absent_on_null: Value, *values: Value) -> Text:
    out = _output(site)
    for each in values:
        with site.code.when(~(absent_on_null.data & each.null)):
            with site.code.when(out.builder.length > 0):
                out.mark(", ")
            out.value(each)
    return _enclosed("[", out.builder, "]")


_construct_object = Partial(
    lambda facts: facts.known(0) is facts.known(1) is False and _are_members(facts),
    partial(_write_object, start=2),
)


@_constructor("$json_array", [BOOL, ANY], JSON, compiled=_construct_array)
def construct_array(site: CallSite, absent_on_null: bool, *values: Datum) -> str:
    site = replace(site, argument_types=site.argument_types[1:])
    text = _build_array(site, *values, keep_nulls=not absent_on_null)
    return normalize(text) if site.result_type.is_a(JSONB) else text


@_constructor("$json_object", [BOOL, BOOL, ANY], JSON, compiled=_construct_object)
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


class _Collected(AggregateState):
    """A builder of what goes between the brackets, and whether there has been any row."""

    size = Builder.SIZE + 1

    def __init__(self, keep_nulls: bool, call: Aggregation) -> None:
        super().__init__(call)
        self._keep_nulls = keep_nulls

    def add(self, site: Site, at: Int, *values: Value) -> None:
        (at + Builder.SIZE).store(1, 1)
        with site.code.when(site.code.flag(self._keep_nulls) | ~values[-1].null):
            self._write(site, Builder(at), *values)

    def finish(self, site: Site, at: Int) -> Value:
        type, null = self.call.result, (at + Builder.SIZE).load(1) == 0
        return provided(~null, lambda: Value.of(type, self._text(site, Builder(at)))).null_if(null)

    @abstractmethod
    def _write(self, site: Site, builder: Builder, *values: Value) -> None: ...

    @abstractmethod
    def _text(self, site: Site, builder: Builder) -> Text: ...


class _CollectedArray(_Collected):
    def _write(self, site: Site, builder: Builder, *values: Value) -> None:
        [value], out = values, JsonOutput(site, builder, self.call.result.is_a(JSONB))
        with site.code.when(builder.length > 0):
            out.mark(", ")
            if not out.is_normal and (value.type.element or value.type.is_a(RECORD)):
                with site.code.when(~value.null):
                    out.mark("\n ")
        out.value(value)

    def _text(self, site: Site, builder: Builder) -> Text:
        return _enclosed("[", builder, "]")


class _CollectedObject(_Collected):
    def add(self, site: Site, at: Int, *values: Value) -> None:
        site.raise_if(values[0].null, partial(_null_key, self.call.result))
        super().add(site, at, *values)

    def _write(self, site: Site, builder: Builder, *values: Value) -> None:
        _add_member(site, builder, *values)

    def _text(self, site: Site, builder: Builder) -> Text:
        json = _enclosed("{ ", builder, " }")
        return as_jsonb(site, json) if self.call.result.is_a(JSONB) else json


for strictness, keep_nulls in {"": True, "_strict": False}.items():
    _declare_twins(
        aggregate,
        "{}_agg" + strictness,
        [ANYELEMENT],
        partial(_collect_array, keep_nulls),
        only_if(_are_writable)(partial(_CollectedArray, keep_nulls)),
    )
    for uniqueness, unique in {"": False, "_unique": True}.items():
        name = "{}_object_agg" + uniqueness + strictness
        _declare_twins(
            aggregate,
            name,
            [ANY, ANY],
            partial(_collect_object, keep_nulls, unique),
            None if unique else only_if(_are_members)(partial(_CollectedObject, keep_nulls)),
            names=("key", "value"),
        )
