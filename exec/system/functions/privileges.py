"""Privilege functions. Nothing can be granted or revoked, and every role may use every object."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product

from ....catalog.objects import Database, Schema
from ....values import types as t
from ....values.datum import Array
from ....values.errors import SqlError, SqlState
from ....values.functions.declare import set_returning
from ....values.types import Field, Type, array_of
from ...context import StatementContext
from ..inventory import Inventory, inventory_of
from ..object_names import object_oid, require_role, require_schema
from ..routines import routines
from ..tables.cluster import DEFAULT_TABLESPACE_OID
from .declare import catalog_function
from .names import role_name

_LETTERS = {
    "a": "INSERT",
    "r": "SELECT",
    "w": "UPDATE",
    "d": "DELETE",
    "D": "TRUNCATE",
    "x": "REFERENCES",
    "t": "TRIGGER",
    "X": "EXECUTE",
    "U": "USAGE",
    "C": "CREATE",
    "T": "TEMPORARY",
    "c": "CONNECT",
    "s": "SET",
    "A": "ALTER SYSTEM",
    "m": "MAINTAIN",
}
_DEFAULTS = {
    "r": ("arwdDxtm", ""),
    "s": ("rwU", ""),
    "d": ("CTc", "Tc"),
    "f": ("X", "X"),
    "n": ("UC", ""),
    "t": ("C", ""),
    "L": ("rw", ""),
    "p": ("sA", ""),
    "c": ("", ""),
    **dict.fromkeys("lT", ("U", "U")),
    **dict.fromkeys("FS", ("U", "")),
}
"""By kind of object, the privileges of its owner and of everybody."""
_ROLE = r'((?:"(?:[^"]|"")*"|[^=/"])*)'
_ITEM = re.compile(rf"{_ROLE}=([a-zA-Z*]*)/{_ROLE}")
_GRANT_COLUMNS = (
    Field("grantor", t.OID),
    Field("grantee", t.OID),
    Field("privilege_type", t.TEXT),
    Field("is_grantable", t.BOOL),
)

TABLE_PRIVILEGES = tuple(_LETTERS[letter] for letter in _DEFAULTS["r"][0])


@dataclass(frozen=True, slots=True)
class _Target:
    """A kind of object that has privileges."""

    letters: str
    find: Callable[[str, StatementContext], object]
    """Raises if there is none of that name."""
    exists: Callable[[Inventory, int], object]


def _require_database(name: str, context: StatementContext) -> None:
    if inventory_of(context).catalog.database(name) is None:
        raise SqlError(SqlState.INVALID_CATALOG_NAME, f'database "{name}" does not exist')


def _require_tablespace(name: str, context: StatementContext) -> None:
    if name != "pg_default":
        raise SqlError(SqlState.UNDEFINED_OBJECT, f'tablespace "{name}" does not exist')


_relation_named = partial(object_oid, t.REGCLASS)
_TARGETS = {
    "table": _Target("arwdDxtm", _relation_named, Inventory.relation),
    "any_column": _Target("arwx", _relation_named, Inventory.relation),
    "sequence": _Target("rwU", _relation_named, Inventory.relation),
    "schema": _Target("UC", require_schema, lambda db, oid: db.get(oid, Schema)),
    "database": _Target("CTc", _require_database, lambda db, oid: db.get(oid, Database)),
    "type": _Target("U", partial(object_oid, t.REGTYPE), lambda db, oid: db.types.get(oid)),
    "function": _Target("X", partial(object_oid, t.REGPROCEDURE), lambda _, oid: oid in routines()),
    "tablespace": _Target("C", _require_tablespace, lambda _, oid: oid == DEFAULT_TABLESPACE_OID),
}


def _check_role(role: str | int, context: StatementContext) -> None:
    if isinstance(role, str) and role != "public":
        require_role(role, context)


def _check_privileges(text: str, known: set[str]) -> None:
    for each in map(str.strip, text.split(",")):
        name = re.sub(" WITH (GRANT|ADMIN) OPTION$", "", each.upper())
        if ("TEMPORARY" if name == "TEMP" else name) not in known:
            message = f'unrecognized privilege type: "{each}"'
            raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)


def _has_privilege(
    target: _Target, context: StatementContext, role: str | int, object: str | int, privileges: str
) -> bool | None:
    _check_role(role, context)
    _check_privileges(privileges, {_LETTERS[letter] for letter in target.letters})
    if isinstance(object, str):
        target.find(object, context)
        return True
    return bool(target.exists(inventory_of(context), object)) or None


def _has_column_privilege(
    context: StatementContext, role: str | int, table: str | int, column: str | int, privileges: str
) -> bool | None:
    db = inventory_of(context)
    relation = db.relation(_relation_named(table, context) if isinstance(table, str) else table)
    if relation is None:
        return None
    live = (each.attribute for each in db.columns_of(relation) if not each.dropped)
    if any(column in (each.id, each.name) for each in live):
        return _has_privilege(_TARGETS["any_column"], context, role, table, privileges)
    if isinstance(column, str):
        message = f'column "{column}" of relation "{relation.name}" does not exist'
        raise SqlError(SqlState.UNDEFINED_COLUMN, message)
    return None


def _has_role(
    context: StatementContext, role: str | int, other: str | int, privileges: str
) -> bool:
    _check_privileges(privileges, {"USAGE", "MEMBER", "SET"})
    oid, other_oid = (
        require_role(it, context) if isinstance(it, str) else it for it in (role, other)
    )
    is_superuser = any(each.superuser for each in inventory_of(context).roles if each.oid == oid)
    return is_superuser or oid == other_oid


def _declare(name: str, middle: tuple[Type, ...], definition: Callable[..., bool | None]) -> None:
    """With the role given by name, given by OID, and left to be the current one."""

    def for_current_role(context: StatementContext, *arguments: str | int) -> bool | None:
        return definition(context, context.session.role.oid, *arguments)

    catalog_function(name, (*middle, t.TEXT), t.BOOL)(for_current_role)
    for role in (t.NAME, t.OID):
        catalog_function(name, (role, *middle, t.TEXT), t.BOOL)(definition)


for (_kind, _target), _object in product(_TARGETS.items(), (t.TEXT, t.OID)):
    _declare(f"has_{_kind}_privilege", (_object,), partial(_has_privilege, _target))
for _middle in product((t.TEXT, t.OID), (t.TEXT, t.INT2)):
    _declare("has_column_privilege", _middle, _has_column_privilege)
for _other in (t.NAME, t.OID):
    _declare("pg_has_role", (_other,), _has_role)


@catalog_function("acldefault", (t.CHAR, t.OID), array_of(t.ACLITEM))
def default_privileges(context: StatementContext, kind: str, owner_oid: int) -> Array:
    if kind not in _DEFAULTS:
        message = f"unrecognized object type abbreviation: {kind}"
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
    owner = role_name(context, owner_oid)
    if not re.fullmatch(r"\w+", owner, re.ASCII):
        owner = '"' + owner.replace('"', '""') + '"'
    own, public = _DEFAULTS[kind]
    grants = (("", public), (owner, own))
    return Array.of(tuple(f"{to}={letters}/{owner}" for to, letters in grants if letters))


@catalog_function(
    "aclexplode", (array_of(t.ACLITEM),), t.RECORD, set_returning, columns=_GRANT_COLUMNS
)
def grants(context: StatementContext, items: Array) -> Iterator[tuple[int, int, str, bool]]:
    def role_oid(written: str) -> int:
        name = written[1:-1].replace('""', '"') if written.startswith('"') else written
        return require_role(name, context) if name else 0

    for item in items.elements:
        found = _ITEM.fullmatch(str(item))
        if not found:
            message = f'invalid input syntax for type aclitem: "{item}"'
            raise SqlError(SqlState.INVALID_TEXT_REPRESENTATION, message)
        grantee, letters, grantor = found.groups()
        for letter in (each for each in _LETTERS if each in letters):
            yield role_oid(grantor), role_oid(grantee), _LETTERS[letter], f"{letter}*" in letters
