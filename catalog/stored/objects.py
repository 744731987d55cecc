"""The stored form of catalog objects.

The keys and words on the left are the format, and never change. The Python names on the right are
free to. A new attribute gets a new key, and a default that is right for objects stored without it.
"""

import json
from collections.abc import Mapping

from ...values.types import Field
from ...values.volatility import Volatility
from .. import objects as o
from . import access
from .forms import PLAIN, JsonForm, choice, optional, record, tuple_of
from .values import COLLATION, DATUM, LOCALE, TYPE

_LIST = tuple_of(PLAIN)
_IDENTITY = {"oid": ("oid", PLAIN), "name": ("name", PLAIN), "comment": ("comment", PLAIN)}
_STANDING = {"valid": ("valid", PLAIN), "enforced": ("enforced", PLAIN)}

_BOUND_NAME = record(
    o.BoundName,
    {
        "kind": ("kind", choice({each.value: each for each in o.NameKind})),
        "written": ("written", _LIST),
        "oid": ("oid", PLAIN),
        "columns": ("columns", tuple_of(_LIST)),
        "used_columns": ("used_columns", _LIST),
    },
)
_FILES = record(
    o.Files,
    {
        "paths": ("paths", _LIST),
        "format": ("format", PLAIN),
        "options": ("options", tuple_of(_LIST)),
    },
)
_PROVIDED = record(o.Provided, {"description": ("description", PLAIN)})
_SOURCE = JsonForm(
    lambda source: (_FILES if isinstance(source, o.Files) else _PROVIDED).write(source),
    lambda stored: (_FILES if "paths" in stored else _PROVIDED).read(stored),
)
_FIELDS = tuple_of(record(Field, {"name": ("name", PLAIN), "type": ("type", TYPE)}))
_FILES_AND_COLUMNS = JsonForm(
    lambda pair: [_FILES.write(pair[0]), _FIELDS.write(pair[1])],
    lambda stored: (_FILES.read(stored[0]), _FIELDS.read(stored[1])),
)
_SQL = record(
    o.StoredSql,
    {
        "text": ("text", PLAIN),
        "names": ("names", tuple_of(_BOUND_NAME)),
        "constants": ("constants", tuple_of(_LIST)),
        "files": ("files", tuple_of(_FILES_AND_COLUMNS)),
    },
)

_GENERATION = choice({"always": o.Identity.ALWAYS, "by default": o.Identity.BY_DEFAULT})
_ATTRIBUTE = record(
    o.Attribute,
    {
        "id": ("id", PLAIN),
        "name": ("name", PLAIN),
        "type": ("type", TYPE),
        "not_null": ("not_null", PLAIN),
        "default": ("default", optional(_SQL)),
        "generated": ("generated", optional(_SQL)),
        "identity": ("identity", optional(_GENERATION)),
        "comment": ("comment", PLAIN),
        "missing": ("missing", DATUM),
        "not_null_name": ("not_null_name", PLAIN),
        "not_null_comment": ("not_null_comment", PLAIN),
        "not_null_inheritable": ("not_null_inheritable", PLAIN),
        "not_null_local": ("not_null_local", PLAIN),
        "virtual": ("virtual", PLAIN),
        "local": ("local", PLAIN),
        "collation": ("collation", optional(COLLATION)),
        "acl": ("acl", access.ACL),
    },
)
_KEY = record(
    o.Key,
    {
        **_IDENTITY,
        "columns": ("columns", _LIST),
        "index": ("index_oid", PLAIN),
        "primary": ("primary", PLAIN),
        "deferrable": ("deferrable", PLAIN),
        "nulls_distinct": ("nulls_distinct", PLAIN),
    },
)
_CHECK = record(
    o.Check,
    {
        **_IDENTITY,
        "condition": ("condition", _SQL),
        "local": ("local", PLAIN),
        "inheritable": ("inheritable", PLAIN),
        **_STANDING,
    },
)
_ACTION = choice(
    {
        "no action": o.ReferentialAction.NO_ACTION,
        "restrict": o.ReferentialAction.RESTRICT,
        "cascade": o.ReferentialAction.CASCADE,
        "set null": o.ReferentialAction.SET_NULL,
        "set default": o.ReferentialAction.SET_DEFAULT,
    }
)
_FOREIGN_KEY = record(
    o.ForeignKey,
    {
        **_IDENTITY,
        "columns": ("columns", _LIST),
        "target": ("target_oid", PLAIN),
        "target_columns": ("target_columns", _LIST),
        "on_delete": ("on_delete", _ACTION),
        "on_update": ("on_update", _ACTION),
        "on_delete_columns": ("on_delete_columns", _LIST),
        "match_full": ("match_full", PLAIN),
        "deferrable": ("deferrable", PLAIN),
        "initially_deferred": ("initially_deferred", PLAIN),
        **_STANDING,
    },
)
_POLICY = record(
    o.Policy,
    {
        **_IDENTITY,
        "command": (
            "command",
            choice(
                {
                    "all": o.PolicyCommand.ALL,
                    "select": o.PolicyCommand.SELECT,
                    "insert": o.PolicyCommand.INSERT,
                    "update": o.PolicyCommand.UPDATE,
                    "delete": o.PolicyCommand.DELETE,
                }
            ),
        ),
        "permissive": ("permissive", PLAIN),
        "roles": ("roles", _LIST),
        "using": ("using", optional(_SQL)),
        "check": ("check", optional(_SQL)),
    },
)
_COLUMN_OR_SQL = JsonForm(
    lambda value: value if isinstance(value, int) else _SQL.write(value),
    lambda stored: stored if isinstance(stored, int) else _SQL.read(stored),
)
_PARTITIONING = record(
    o.Partitioning,
    {
        "strategy": ("strategy", choice({each.value: each for each in o.Strategy})),
        "keys": ("keys", tuple_of(_COLUMN_OR_SQL)),
    },
)
_BOUNDS = {
    "lower": record(o.RangeBound, {"lower": ("lower", DATUM), "upper": ("upper", DATUM)}),
    "values": record(o.ListBound, {"values": ("values", DATUM)}),
    "modulus": record(
        o.HashBound, {"modulus": ("modulus", PLAIN), "remainder": ("remainder", PLAIN)}
    ),
}
_BOUND = JsonForm(
    lambda bound: next(it.write(bound) for key, it in _BOUNDS.items() if hasattr(bound, key)),
    lambda stored: next(it.read(stored) for key, it in _BOUNDS.items() if key in stored),
)
_INDEX_COLUMN = record(
    o.IndexColumn,
    {
        "column": ("column", _COLUMN_OR_SQL),
        "descending": ("descending", PLAIN),
        "nulls_first": ("nulls_first", PLAIN),
        "operator_class": ("operator_class", PLAIN),
        "collation": ("collation", optional(COLLATION)),
    },
)

_TRIGGER = record(
    o.Trigger,
    {
        **_IDENTITY,
        "function": ("function_oid", PLAIN),
        "timing": ("timing", choice({each.value: each for each in o.Timing})),
        "events": ("events", tuple_of(choice({each.value: each for each in o.Event}))),
        "for_each_row": ("for_each_row", PLAIN),
        "columns": ("columns", _LIST),
        "when": ("when", optional(_SQL)),
        "arguments": ("arguments", _LIST),
        "firing": ("firing", PLAIN),
        "old_table": ("old_table", PLAIN),
        "new_table": ("new_table", PLAIN),
        "inherited": ("inherited", PLAIN),
        "is_constraint": ("is_constraint", PLAIN),
        "deferrable": ("deferrable", PLAIN),
        "initially_deferred": ("initially_deferred", PLAIN),
    },
)
_PARAMETER = record(
    o.RoutineParameter,
    {
        "name": ("name", PLAIN),
        "type": ("type", TYPE),
        "mode": ("mode", choice({each.value: each for each in o.Mode})),
        "default": ("default", optional(_SQL)),
    },
)
_AGGREGATION = record(
    o.AggregateDefinition,
    {
        "state_type": ("state_type", TYPE),
        "initial": ("initial", PLAIN),
        "step": ("step", _SQL),
        "final": ("final", optional(_SQL)),
    },
)
_VOLATILITY = choice(
    {
        "immutable": Volatility.IMMUTABLE,
        "stable": Volatility.STABLE,
        "volatile": Volatility.VOLATILE,
    }
)

_COMMON = {
    **_IDENTITY,
    "parent": ("parent_oid", PLAIN),
    "owner": ("owner_oid", PLAIN),
    "acl": ("acl", optional(access.ACL)),
    "subscription": ("subscription_oid", PLAIN),
}
_LOCALE_VERSION = JsonForm(
    lambda pair: [LOCALE.write(pair[0]), pair[1]],
    lambda stored: (LOCALE.read(stored[0]), stored[1]),
)
_LOCALIZED = {"locale": ("locale", LOCALE), "collation_version": ("collation_version", PLAIN)}
_KINDS: Mapping[str, tuple[type[o.CatalogObject], Mapping[str, tuple[str, JsonForm]]]] = {
    "role": (o.Role, access.ROLE),
    "database": (
        o.Database,
        {**access.DATABASE, **_LOCALIZED, "import_record": ("import_record", PLAIN)},
    ),
    "collation": (o.UserCollation, _LOCALIZED),
    "schema": (o.Schema, access.SCHEMA),
    "subscription": (
        o.Subscription,
        {
            "connection": ("connection", PLAIN),
            "publications": ("publications", _LIST),
            "slot": ("slot", PLAIN),
            "enabled": ("enabled", PLAIN),
            "owns_publication": ("owns_publication", PLAIN),
            "layout": ("layout", PLAIN),
        },
    ),
    "table": (
        o.Table,
        {
            "columns": ("columns", tuple_of(_ATTRIBUTE)),
            "last_column_id": ("last_column_id", PLAIN),
            "keys": ("keys", tuple_of(_KEY)),
            "checks": ("checks", tuple_of(_CHECK)),
            "foreign_keys": ("foreign_keys", tuple_of(_FOREIGN_KEY)),
            "query": ("query", optional(_SQL)),
            "triggers": ("triggers", tuple_of(_TRIGGER)),
            "disabled_keys": ("disabled_keys", _LIST),
            "policies": ("policies", tuple_of(_POLICY)),
            "row_security": ("row_security", PLAIN),
            "forces_row_security": ("forces_row_security", PLAIN),
            "parents": ("parents", _LIST),
            "inherited": ("inherited", PLAIN),
            "partitioning": ("partitioning", optional(_PARTITIONING)),
            "is_partition": ("is_partition", PLAIN),
            "bound": ("bound", optional(_BOUND)),
            "replica_identity": ("replica_identity", PLAIN),
            "is_type": ("is_type", PLAIN),
            "populated": ("populated", PLAIN),
            "incremental": ("fixed_settings", optional(tuple_of(_LIST))),
            "locale_versions": ("locale_versions", tuple_of(_LOCALE_VERSION)),
            "source": ("source", optional(_SOURCE)),
            "inferred": ("inferred", _FIELDS),
            "options": ("options", _LIST),
        },
    ),
    "view": (
        o.View,
        {
            "columns": ("columns", tuple_of(_ATTRIBUTE)),
            "query": ("query", _SQL),
            "triggers": ("triggers", tuple_of(_TRIGGER)),
            "options": ("options", _LIST),
        },
    ),
    "sequence": (
        o.Sequence,
        {
            "type": ("type", TYPE),
            "start": ("start", PLAIN),
            "increment": ("increment", PLAIN),
            "minimum": ("minimum", PLAIN),
            "maximum": ("maximum", PLAIN),
            "cycle": ("cycle", PLAIN),
            "cache": ("cache", PLAIN),
            "owned_by": ("owned_by", optional(_LIST)),
        },
    ),
    "index": (
        o.Index,
        {
            "table": ("table_oid", PLAIN),
            "columns": ("columns", tuple_of(_INDEX_COLUMN)),
            "unique": ("unique", PLAIN),
            "nulls_distinct": ("nulls_distinct", PLAIN),
            "method": ("method", PLAIN),
            "predicate": ("predicate", optional(_SQL)),
            "include": ("include", _LIST),
            "deferrable": ("deferrable", PLAIN),
            "initially_deferred": ("initially_deferred", PLAIN),
            "parent_index": ("parent_index", PLAIN),
            "is_replica_identity": ("is_replica_identity", PLAIN),
            "clustered": ("clustered", PLAIN),
            "options": ("options", _LIST),
        },
    ),
    "routine": (
        o.Routine,
        {
            "routine_kind": ("kind", choice({each.value: each for each in o.RoutineKind})),
            "parameters": ("parameters", tuple_of(_PARAMETER)),
            "result": ("result", TYPE),
            "returns_set": ("returns_set", PLAIN),
            "language": ("language", PLAIN),
            "body": ("body", PLAIN),
            "bound": ("bound", optional(_SQL)),
            "volatility": ("volatility", _VOLATILITY),
            "strict": ("strict", PLAIN),
            "security_definer": ("security_definer", PLAIN),
            "leakproof": ("leakproof", PLAIN),
            "parallel": ("parallel", PLAIN),
            "cost": ("cost", PLAIN),
            "rows": ("rows", PLAIN),
            "settings": ("settings", tuple_of(_LIST)),
            "aggregation": ("aggregation", optional(_AGGREGATION)),
        },
    ),
    "domain": (
        o.Domain,
        {
            "array_oid": ("array_oid", PLAIN),
            "base": ("base", TYPE),
            "not_null": ("not_null", PLAIN),
            "checks": ("checks", tuple_of(_CHECK)),
            "default": ("default", optional(_SQL)),
            "collation": ("collation", optional(COLLATION)),
        },
    ),
    "range": (
        o.RangeType,
        {"type": ("created", TYPE), "collation": ("collation", optional(COLLATION))},
    ),
    "extension": (o.InstalledExtension, {}),
    "enum": (o.EnumType, {"array_oid": ("array_oid", PLAIN), "labels": ("labels", _LIST)}),
}
_FORMS = {word: record(kind, {**_COMMON, **fields}) for word, (kind, fields) in _KINDS.items()}
_WORDS: Mapping[type[o.CatalogObject], str] = {kind: word for word, (kind, _) in _KINDS.items()}


def encode_object(object: o.CatalogObject) -> str:
    word = _WORDS[type(object)]
    return json.dumps({"kind": word, **_FORMS[word].write(object)}, separators=(",", ":"))


def decode_object(text: str) -> o.CatalogObject:
    stored = json.loads(text)
    return _FORMS[stored["kind"]].read(stored)
