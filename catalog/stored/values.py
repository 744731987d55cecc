"""The stored form of types, collations and single values."""

from dataclasses import replace
from decimal import Decimal
from typing import cast

from ...values.collations import FIXED_COLLATIONS, Collated, Collation, builtin_collation, under
from ...values.datum import Array, Datum, Interval
from ...values.locales import Locale, LocaleProvider
from ...values.ranges import new_family
from ...values.types import TYPES_BY_OID, Category, Field, Type, array_of
from ..objects import FIRST_USER_OID
from .forms import PLAIN, Json, JsonForm, choice, record


def _write_datum(value: Datum) -> Json:
    match value:
        case float():
            return {"float": value.hex()}
        case Decimal():
            return {"numeric": format(value, "f")}
        case bytes():
            return {"bytes": value.hex()}
        case Interval(months, days, microseconds):
            return {"interval": [months, days, microseconds]}
        case Array(elements, lengths, lower_bounds):
            return {"array": [[*map(_write_datum, elements)], [*lengths], [*lower_bounds]]}
        case tuple():
            return {"row": [*map(_write_datum, cast(tuple[Datum, ...], value))]}
        case _:
            return value


def _read_datum(stored: Json) -> Datum:
    match stored:
        case {"float": str(digits)}:
            return float.fromhex(digits)
        case {"numeric": str(digits)}:
            return Decimal(digits)
        case {"bytes": str(digits)}:
            return bytes.fromhex(digits)
        case {"interval": [months, days, microseconds]}:
            return Interval(months, days, microseconds)
        case {"array": [elements, lengths, lower_bounds]}:
            return Array(tuple(map(_read_datum, elements)), tuple(lengths), tuple(lower_bounds))
        case {"row": fields}:
            return tuple(map(_read_datum, fields))
        case _:
            return stored


LOCALE = record(
    Locale,
    {
        "provider": ("provider", choice({each.value: each for each in LocaleProvider})),
        **{it: (it, PLAIN) for it in ("name", "collate", "ctype", "rules", "deterministic")},
    },
)
_COLLATION = record(
    Collation, {"oid": ("oid", PLAIN), "name": ("name", PLAIN), "locale": ("locale", LOCALE)}
)


def _read_collation(stored: Json) -> Collation:
    """A library's may have another OID on this machine than where it was stored."""
    if isinstance(stored, str):
        return FIXED_COLLATIONS[stored]
    found: Collation = _COLLATION.read(stored)
    own = builtin_collation(found.name) if found.oid < FIRST_USER_OID else None
    return own if own and own.locale == found.locale else found


COLLATION = JsonForm(
    lambda it: it.name if it in FIXED_COLLATIONS.values() else _COLLATION.write(it), _read_collation
)


def _write_type(type: Type) -> Json:
    if type.domain:
        return {"domain": type.domain, "base": _write_type(replace(type, domain=0))}
    if type.family:
        subtype, *own = type.family
        listed = [[each.oid, each.name, each.array_oid] for each in own]
        return {"range": type.oid, "subtype": _write_type(subtype), "family": listed}
    if isinstance(type, Collated):  # An incremental view may hold a value so.
        return {"base": _write_type(type.base), "collation": COLLATION.write(type.collation)}
    if type.element is not None and type.element.array_oid == type.oid:
        return {"array": _write_type(type.element)}
    if type.category is Category.ENUM:
        names = {"name": type.name, "sql_name": type.sql_name}
        return {"enum": type.oid, **names, "array_oid": type.array_oid, "labels": [*type.labels]}
    stored: Json = {"oid": type.oid, "modifier": type.modifier}
    if type.relation_oid:
        stored["relation"] = type.relation_oid
    if type.fields:
        stored["fields"] = [[each.name, _write_type(each.type)] for each in type.fields]
    return stored


def _read_type(stored: Json) -> Type:
    if "domain" in stored:
        return replace(_read_type(stored["base"]), domain=stored["domain"])
    if "range" in stored:
        own = new_family(_read_type(stored["subtype"]), *stored["family"])
        return next(each for each in own if each.oid == stored["range"])
    if "collation" in stored:
        return under(_read_type(stored["base"]), COLLATION.read(stored["collation"]))
    if "array" in stored:
        return array_of(_read_type(stored["array"]))
    if "enum" in stored:
        identity = (stored["enum"], stored["name"], stored["sql_name"])
        labels = tuple(stored["labels"])
        return Type(*identity, Category.ENUM, 4, stored["array_oid"], labels=labels)
    type = TYPES_BY_OID[stored["oid"]].with_modifier(stored["modifier"])
    fields = tuple(Field(name, _read_type(each)) for name, each in stored.get("fields", ()))
    relation_oid = stored.get("relation", 0)
    return (
        replace(type, fields=fields, relation_oid=relation_oid) if fields or relation_oid else type
    )


DATUM = JsonForm(_write_datum, _read_datum)
TYPE = JsonForm(_write_type, _read_type)
