"""hstore: sets of keys with text values. What means the same for jsonb is jsonb's code."""

import importlib
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from operator import ge, gt, le, lt
from typing import Any

from ...casts.hstore import from_array
from ...codecs import codec
from ...codecs.hstore import hstore_of, pairs_of
from ...codecs.rows import Row
from ...datum import Array
from ...errors import SqlError, SqlState
from ...json.syntax import quote
from ...json.tree import normalize
from ...types import ANYELEMENT, BOOL, HSTORE, JSON, JSONB, RECORD, TEXT, Field, array_of
from ..declare import DECLARED, EXTENDED, CallSite, Kind, function, operator, set_returning, syntax
from ..subscripts import subscript_error

for module in ("..json.editing", "..json.reading"):
    importlib.import_module(module, __package__)  # Their declarations are copied here.

_function, _operator = function.of("hstore"), operator.of("hstore")
_set_returning = set_returning.of("hstore")
_TEXTS = array_of(TEXT)
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")

for name, parameters, aliases in (
    ("->>", (JSONB, TEXT), ("->", "fetchval")),
    ("?", (JSONB, TEXT), ("?", "exist", "isexists")),
    ("?|", (JSONB, _TEXTS), ("?|", "exists_any")),
    ("?&", (JSONB, _TEXTS), ("?&", "exists_all")),
    ("@>", (JSONB, JSONB), ("@>", "hs_contains")),
    ("<@", (JSONB, JSONB), ("<@", "hs_contained")),
    ("||", (JSONB, JSONB), ("||", "hs_concat")),
    ("-", (JSONB, TEXT), ("-", "delete")),
    ("jsonb_object_keys", (JSONB,), ("skeys",)),
    ("jsonb_each_text", (JSONB,), ("each",)),
):
    shared = next(it for it in DECLARED[name] if it.parameters == parameters)
    result, *own = (HSTORE if it.is_a(JSONB) else it for it in (shared.result, *parameters))
    shared = replace(shared, parameters=tuple(own), result=result, names=(), extension="hstore")
    for alias in aliases:
        kind = Kind.SCALAR if shared.kind is Kind.OPERATOR and alias[0].isalpha() else shared.kind
        EXTENDED[alias].append(replace(shared, name=alias, kind=kind))

_function("hstore", [_TEXTS], HSTORE)(from_array)


@_function("hstore", [TEXT, TEXT], HSTORE, strict=False, can_fail=False)
@_function("tconvert", [TEXT, TEXT], HSTORE, strict=False, can_fail=False)
def from_pair(key: str | None, value: str | None) -> str | None:
    return None if key is None else hstore_of([(key, value)])


@_function("hstore", [_TEXTS, _TEXTS], HSTORE, strict=False)
def from_arrays(keys: Array | None, values: Array | None) -> str | None:
    if keys is None:
        return None
    values = values or replace(keys, elements=(None,) * len(keys.elements))
    if len(keys.lengths) > 1 or len(values.lengths) > 1:
        raise subscript_error("wrong number of array subscripts")
    if (keys.lengths, keys.lower_bounds) != (values.lengths, values.lower_bounds):
        raise subscript_error("arrays must have same bounds")
    return hstore_of(zip(_texts(keys), _texts(values), strict=True))


def _texts(array: Array) -> tuple[Any, ...]:
    return array.elements


@_function("hstore", [RECORD], HSTORE, strict=False, contextual=True)
def from_row(site: CallSite, row: Row | None) -> str:
    fields = site.argument_types[0].fields
    return hstore_of(
        (field.name, None if value is None else codec(field.type, site.environment).render(value))
        for field, value in zip(fields, row or [None] * len(fields), strict=True)
    )


@_operator("#=", [ANYELEMENT, HSTORE], ANYELEMENT, strict=False, contextual=True)
@_function("populate_record", [ANYELEMENT, HSTORE], ANYELEMENT, strict=False, contextual=True)
def populated(site: CallSite, row: Row | None, hstore: str | None) -> Row | None:
    if not site.result_type.is_a(RECORD):
        raise SqlError(SqlState.DATATYPE_MISMATCH, "first argument must be a rowtype")
    if hstore is None:
        return row
    pairs, fields = pairs_of(hstore), site.result_type.fields

    def read(field: Field) -> object:
        text = pairs[field.name]
        return None if text is None else codec(field.type, site.environment).parse(text)

    old = zip(fields, row or [None] * len(fields), strict=True)
    new = tuple(read(field) if field.name in pairs else value for field, value in old)
    site.environment.check_domains(site.result_type, new)
    return new


@syntax("$assign_hstore", [HSTORE, TEXT, TEXT], HSTORE, strict=False)
def assign(hstore: str | None, value: str | None, key: str | None) -> str:
    if key is None:
        message = "hstore subscript in assignment must not be null"
        raise SqlError(SqlState.NULL_VALUE_NOT_ALLOWED, message)
    return hstore_of([(key, value), *pairs_of(hstore or "{}").items()])


@_operator("->", [HSTORE, _TEXTS], _TEXTS, can_fail=False)
@_function("slice_array", [HSTORE, _TEXTS], _TEXTS, can_fail=False)
def values_at(hstore: str, keys: Array) -> Array:
    return replace(keys, elements=tuple(map(pairs_of(hstore).get, _texts(keys))))


def _filtered(is_wanted: bool, hstore: str, keys: Array) -> str:
    listed = set(keys.elements)
    return hstore_of(it for it in pairs_of(hstore).items() if (it[0] in listed) == is_wanted)


_function("slice", [HSTORE, _TEXTS], HSTORE, can_fail=False)(partial(_filtered, True))
_function("delete", [HSTORE, _TEXTS], HSTORE, can_fail=False)(partial(_filtered, False))
_operator("-", [HSTORE, _TEXTS], HSTORE, can_fail=False)(partial(_filtered, False))


@_operator("-", [HSTORE, HSTORE], HSTORE, can_fail=False)
@_function("delete", [HSTORE, HSTORE], HSTORE, can_fail=False)
def without_pairs(hstore: str, unwanted: str) -> str:
    return hstore_of(pairs_of(hstore).items() - pairs_of(unwanted).items())


@_function("defined", [HSTORE, TEXT], BOOL, can_fail=False)
@_function("isdefined", [HSTORE, TEXT], BOOL, can_fail=False)
def is_defined(hstore: str, key: str) -> bool:
    return pairs_of(hstore).get(key) is not None


@_function("akeys", [HSTORE], _TEXTS, can_fail=False)
def key_array(hstore: str) -> Array:
    return Array.of(tuple(pairs_of(hstore)))


@_function("avals", [HSTORE], _TEXTS, can_fail=False)
def value_array(hstore: str) -> Array:
    return Array.of(tuple(each_value(hstore)))


@_set_returning("svals", [HSTORE], TEXT)
def each_value(hstore: str) -> Iterator[str | None]:
    return iter(pairs_of(hstore).values())


@_operator("%%", [HSTORE], _TEXTS, can_fail=False)
@_function("hstore_to_array", [HSTORE], _TEXTS, can_fail=False)
def as_array(hstore: str) -> Array:
    return Array.of(tuple(word for pair in pairs_of(hstore).items() for word in pair))


@_operator("%#", [HSTORE], _TEXTS, can_fail=False)
@_function("hstore_to_matrix", [HSTORE], _TEXTS, can_fail=False)
def as_matrix(hstore: str) -> Array:
    words = as_array(hstore).elements
    return Array(words, (len(words) // 2, 2), (1, 1)) if words else Array()


for each in (JSON, JSONB):
    _function(f"hstore_to_{each.name}", [HSTORE], each, can_fail=False)(str)


@_function("hstore_to_json_loose", [HSTORE], JSON, can_fail=False)
def as_loose_json(hstore: str) -> str:
    """Numbers lose their quotes, and `t` and `f` become booleans."""

    def guessed(text: str | None) -> str:
        if text is None or text in ("t", "f"):
            return {None: "null", "t": "true", "f": "false"}[text]
        return text if _NUMBER.fullmatch(text) else quote(text)

    members = (f"{quote(key)}: {guessed(value)}" for key, value in pairs_of(hstore).items())
    return "{" + ", ".join(members) + "}"


@_function("hstore_to_jsonb_loose", [HSTORE], JSONB)
def as_loose_jsonb(hstore: str) -> str:
    return normalize(as_loose_json(hstore))


def _compared(test: Callable[[bytes, bytes], bool], left: str, right: str) -> bool:
    return test(*map(codec(HSTORE).key_bytes, (left, right)))


for name, test in {"#<#": lt, "#<=#": le, "#>#": gt, "#>=#": ge}.items():
    _operator(name, [HSTORE, HSTORE], BOOL, can_fail=False)(partial(_compared, test))
