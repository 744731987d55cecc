"""The functions that ask who holds a privilege, and those on access control lists."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product

from ...catalog import privileges as kinds
from ...catalog.access import acl_of, securable_of
from ...catalog.authority import Authority
from ...catalog.objects import (
    BOOTSTRAP_ROLE_OID,
    CatalogObject,
    Database,
    RangeType,
    Routine,
    Schema,
    Sequence,
    Table,
)
from ...catalog.privileges import (
    PUBLIC,
    Acl,
    Privilege,
    Privileges,
    Securable,
    lettered,
    privilege_named,
)
from ...values import types as t
from ...values.datum import Array
from ...values.errors import SqlError, SqlState
from ...values.functions.declare import set_returning
from ...values.types import Field, Type, array_of
from ..acls import acl_items
from ..context import SystemContext
from ..inventory import Inventory, inventory_of
from ..object_names import object_oid, require_role, require_schema
from ..tables.cluster import DEFAULT_TABLESPACE_OID
from .declare import catalog_function

_FUNCTION = Securable(lettered("X"), public=lettered("X"))
_TABLESPACE = Securable(lettered("C"))
_ABBREVIATED = {
    "r": kinds.TABLE,
    "s": kinds.SEQUENCE,
    "d": kinds.DATABASE,
    "f": _FUNCTION,
    "n": kinds.SCHEMA,
    "t": _TABLESPACE,
    "L": Securable(lettered("rw")),
    "p": Securable(lettered("sA")),
    "c": Securable(frozenset()),
    **dict.fromkeys("lT", kinds.TYPE),
    **dict.fromkeys("FS", Securable(lettered("U"))),
}
_ROLE = r'((?:"(?:[^"]|"")*"|[^=/"])*)'
_ITEM = re.compile(rf"{_ROLE}=([a-zA-Z*]*)/{_ROLE}")
_GRANT_COLUMNS = (
    Field("grantor", t.OID),
    Field("grantee", t.OID),
    Field("privilege_type", t.TEXT),
    Field("is_grantable", t.BOOL),
)


@dataclass(frozen=True, slots=True)
class _Access:
    owner_oid: int
    acl: Acl

    object: CatalogObject | None = None

    def allows(self, authority: Authority, privilege: Privilege, *, to_grant: bool) -> bool:
        if to_grant:
            return privilege in authority.grantable(self.acl, self.owner_oid)
        if self.object and authority.allows(self.object, privilege):
            return True
        return authority.superuser or privilege in authority.granted(self.acl)


@dataclass(frozen=True, slots=True)
class _Target:
    """A kind of object that can be asked about."""

    securable: Securable
    find: Callable[[str, SystemContext], int]
    """Raises if there is none of that name."""
    access: Callable[[Inventory, int], _Access | None]


def _access(object: CatalogObject | None, db: Inventory, more: Acl = ()) -> _Access | None:
    if object is None:
        return None
    owner_oid = object.owner_oid
    return _Access(owner_oid, acl_of(object) + more, object)


def _builtin_access(securable: Securable, *, exists: bool) -> _Access | None:
    acl = securable.default_acl(BOOTSTRAP_ROLE_OID)
    return _Access(BOOTSTRAP_ROLE_OID, acl) if exists else None


def _any_column_access(db: Inventory, oid: int) -> _Access | None:
    relation = db.relation(oid)
    columns = db.columns_of(relation) if relation else ()
    return _access(relation, db, tuple(it for each in columns for it in each.attribute.acl))


def _type_access(db: Inventory, oid: int) -> _Access | None:
    type = db.types.get(oid)
    if (home := type and db.type_home(type)) and securable_of(home) is kinds.TYPE:
        return _access(
            db.require(home.range_oid, RangeType) if isinstance(home, RangeType) else home, db
        )
    return _builtin_access(kinds.TYPE, exists=type is not None)


def _sequence_access(db: Inventory, oid: int) -> _Access | None:
    if (relation := db.relation(oid)) and not isinstance(relation, Sequence):
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, f'"{relation.name}" is not a sequence')
    return _access(relation, db)


def _database_named(name: str, context: SystemContext) -> int:
    if database := inventory_of(context).catalog.database(name):
        return database.oid
    raise SqlError(SqlState.INVALID_CATALOG_NAME, f'database "{name}" does not exist')


def _tablespace_named(name: str, context: SystemContext) -> int:
    if name != "pg_default":
        raise SqlError(SqlState.UNDEFINED_OBJECT, f'tablespace "{name}" does not exist')
    return DEFAULT_TABLESPACE_OID


_relation_named = partial(object_oid, t.REGCLASS)
_TARGETS = {
    "table": _Target(kinds.TABLE, _relation_named, lambda db, oid: _access(db.relation(oid), db)),
    "any_column": _Target(kinds.COLUMN, _relation_named, _any_column_access),
    "sequence": _Target(kinds.SEQUENCE, _relation_named, _sequence_access),
    "schema": _Target(
        kinds.SCHEMA,
        lambda name, context: require_schema(name, context).oid,
        lambda db, oid: _access(db.get(oid, Schema), db),
    ),
    "database": _Target(
        kinds.DATABASE, _database_named, lambda db, oid: _access(db.get(oid, Database), db)
    ),
    "type": _Target(kinds.TYPE, partial(object_oid, t.REGTYPE), _type_access),
    "function": _Target(
        _FUNCTION,
        partial(object_oid, t.REGPROCEDURE),
        lambda db, oid: (
            _access(db.get(oid, Routine), db)
            or _builtin_access(_FUNCTION, exists=oid in db.routines)
        ),
    ),
    "tablespace": _Target(
        _TABLESPACE,
        _tablespace_named,
        lambda _, oid: _builtin_access(_TABLESPACE, exists=oid == DEFAULT_TABLESPACE_OID),
    ),
}


def _role_oid(role: str | int, context: SystemContext) -> int:
    if isinstance(role, int):
        return role
    return PUBLIC if role == "public" else require_role(role, context)


def _unrecognized(privilege: str) -> SqlError:
    return SqlError(SqlState.INVALID_PARAMETER_VALUE, f'unrecognized privilege type: "{privilege}"')


def _asked(text: str, known: Privileges) -> Iterator[tuple[Privilege, bool]]:
    """Each privilege in a list, and whether its grant option is meant."""
    for each in map(str.strip, text.split(",")):
        name = each.lower().removesuffix(" with grant option")
        privilege = privilege_named(name)
        if privilege is None or privilege not in known:
            raise _unrecognized(each)
        yield privilege, name != each.lower()


def _holds_any(
    context: SystemContext, role_oid: int, access: _Access | None, text: str, known: Privileges
) -> bool | None:
    asked = list(_asked(text, known))
    if access is None:
        return None
    authority = context.authority.of(role_oid)
    return any(access.allows(authority, each, to_grant=to_grant) for each, to_grant in asked)


def _has_privilege(
    target: _Target, context: SystemContext, role: str | int, object: str | int, privileges: str
) -> bool | None:
    role_oid = _role_oid(role, context)
    oid = target.find(object, context) if isinstance(object, str) else object
    access = target.access(inventory_of(context), oid)
    return _holds_any(context, role_oid, access, privileges, target.securable.privileges)


def _has_column_privilege(
    context: SystemContext, role: str | int, table: str | int, column: str | int, privileges: str
) -> bool | None:
    db, role_oid = inventory_of(context), _role_oid(role, context)
    relation = db.relation(_relation_named(table, context) if isinstance(table, str) else table)
    if relation is None:
        return None
    live = (each.attribute for each in db.columns_of(relation) if not each.dropped)
    if found := next((each for each in live if column in (each.id, each.name)), None):
        access = _access(relation, db, found.acl)
        return _holds_any(context, role_oid, access, privileges, kinds.COLUMN.privileges)
    if isinstance(column, str):
        message = f'column "{column}" of relation "{relation.name}" does not exist'
        raise SqlError(SqlState.UNDEFINED_COLUMN, message)
    return None


def _has_role(context: SystemContext, role: str | int, other: str | int, privileges: str) -> bool:
    for each in map(str.strip, privileges.split(",")):
        if not re.fullmatch("(USAGE|MEMBER|SET)( WITH (GRANT|ADMIN) OPTION)?", each.upper()):
            raise _unrecognized(each)
    oid, other_oid = (
        require_role(it, context) if isinstance(it, str) else it for it in (role, other)
    )
    authority = context.authority.of(oid)
    tests = {
        "USAGE": authority.has_privileges_of,
        "MEMBER": authority.is_member_of,
        "SET": authority.can_become,
    }
    asked = (each.strip().upper() for each in privileges.split(","))
    return any(tests.get(each, authority.administers)(other_oid) for each in asked)


def _declare(name: str, middle: tuple[Type, ...], definition: Callable[..., bool | None]) -> None:
    """Declares three overloads: with a role's name, with its OID, and for the current role."""

    def for_current_role(context: SystemContext, *arguments: str | int) -> bool | None:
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
def default_privileges(context: SystemContext, kind: str, owner_oid: int) -> Array:
    if kind not in _ABBREVIATED:
        message = f"unrecognized object type abbreviation: {kind}"
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
    return acl_items(_ABBREVIATED[kind].default_acl(owner_oid), inventory_of(context))


@catalog_function(
    "aclexplode", (array_of(t.ACLITEM),), t.RECORD, set_returning, columns=_GRANT_COLUMNS
)
def grants(context: SystemContext, items: Array) -> Iterator[tuple[int, int, str, bool]]:
    def role_oid(written: str) -> int:
        name = written[1:-1].replace('""', '"') if written.startswith('"') else written
        return require_role(name, context) if name else 0

    for item in items.elements:
        found = _ITEM.fullmatch(str(item))
        if not found:
            message = f'invalid input syntax for type aclitem: "{item}"'
            raise SqlError(SqlState.INVALID_TEXT_REPRESENTATION, message)
        grantee, letters, grantor = found.groups()
        for each in (each for each in Privilege if each in letters):
            yield role_oid(grantor), role_oid(grantee), each.keyword, f"{each}*" in letters


@catalog_function("row_security_active", (t.OID,), t.BOOL)
@catalog_function("row_security_active", (t.TEXT,), t.BOOL)
def row_security_active(context: SystemContext, name: int | str) -> bool:
    oid = object_oid(t.REGCLASS, name, context) if isinstance(name, str) else name
    table = inventory_of(context).get(oid, Table)
    return table is not None and context.authority.policies(table) is not None
