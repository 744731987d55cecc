"""GRANT and REVOKE.

Every role is a superuser, and a superuser grants in the owner's name. So no grant rests on another
one's grant option, and CASCADE and RESTRICT both find nothing further to revoke.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from ...catalog import privileges
from ...catalog.access import acl_of, securable_of
from ...catalog.objects import CatalogObject, Index, Sequence
from ...catalog.privileges import PUBLIC, Acl, Grant, Privileges, granted, in_order, revoked
from ...planner.parse import syntax as s
from ...planner.parse.syntax import ObjectKind
from ...values.errors import Notice, SqlError, SqlState, unsupported
from ..context import StatementContext
from .lookup import WithColumns, find_column, find_object, find_role, require_kind
from .tables.members import with_column

_ACCEPTED: Mapping[ObjectKind, Privileges] = {
    ObjectKind.DATABASE: privileges.DATABASE.privileges,
    ObjectKind.SCHEMA: privileges.SCHEMA.privileges,
    ObjectKind.TABLE: privileges.TABLE.privileges | privileges.SEQUENCE.privileges,
    ObjectKind.SEQUENCE: privileges.SEQUENCE.privileges,
    ObjectKind.TYPE: privileges.TYPE.privileges,
}
"""ON TABLE takes a sequence too."""


@dataclass(frozen=True, slots=True)
class _Change:
    command: s.Grant
    grantees: tuple[int, ...]

    def applied(self, acl: Acl, owner_oid: int, named: Privileges) -> Acl:
        option = self.command.grant_option
        for grantee in self.grantees:
            grant = Grant(grantee, owner_oid, named, named if option else frozenset())
            if self.command.revoke:
                acl = revoked(acl, grant, options_only=option)
            elif option and grantee == PUBLIC:
                raise _invalid("grant options can only be granted to roles")
            else:
                acl = granted(acl, grant)
        return acl


def grant_or_revoke(command: s.Grant, context: StatementContext) -> str:
    if command.grantor and find_role(command.grantor, context).oid != context.session.role.oid:
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, "grantor must be current user")
    objects = {each.oid: each for each in _objects(command.target, context)}
    change = _Change(command, tuple(_grantee(each, context) for each in command.grantees))
    for each in command.privileges:
        _check(each, command.target.kind)
    for object in objects.values():
        context.transaction.put(_on_columns(_on_whole(object, change, context), change))
    return "REVOKE" if command.revoke else "GRANT"


def _objects(target: s.GrantTarget, context: StatementContext) -> Iterator[CatalogObject]:
    for name in target.names:
        if target.whole_schemas:
            schema = find_object(ObjectKind.SCHEMA, name, context)
            wanted = Sequence if target.kind is ObjectKind.SEQUENCE else WithColumns
            yield from (it for it in context.catalog.children(schema.oid) if isinstance(it, wanted))
            continue
        object = find_object(target.kind, name, context)
        if isinstance(object, Index):
            raise SqlError(SqlState.WRONG_OBJECT_TYPE, f'"{object.name}" is an index')
        if target.kind is not ObjectKind.TABLE:
            require_kind(object, target.kind)
        yield object


def _grantee(role: s.RoleSpec, context: StatementContext) -> int:
    return PUBLIC if role is s.SessionRole.PUBLIC else find_role(role, context).oid


def _check(item: s.GrantedPrivilege, kind: ObjectKind) -> None:
    if item.columns and kind is not ObjectKind.TABLE:
        raise _invalid("column privileges are only valid for relations")
    if item.columns:
        _require_among(_named(item, frozenset()), privileges.COLUMN.privileges, "column")
    else:
        noun = "relation" if kind is ObjectKind.TABLE else kind.lower()
        _require_among(_named(item, frozenset()), _ACCEPTED[kind], noun)


def _named(item: s.GrantedPrivilege, all: Privileges) -> Privileges:
    if item.name is None:
        return all
    if privilege := privileges.privilege_named(item.name):
        return frozenset([privilege])
    raise SqlError(SqlState.SYNTAX_ERROR, f'unrecognized privilege type "{item.name}"')


def _on_whole(object: CatalogObject, change: _Change, context: StatementContext) -> CatalogObject:
    possible = securable_of(object).privileges
    items = (each for each in change.command.privileges if not each.columns)
    named = frozenset(privilege for each in items for privilege in _named(each, possible))
    if not isinstance(object, Sequence):
        _require_among(named, possible, "table")
    elif named - possible:
        message = f'sequence "{object.name}" only supports USAGE, SELECT, and UPDATE privileges'
        context.notify(Notice(message, SqlState.INVALID_GRANT_OPERATION, "WARNING"))
    if not (named := named & possible):
        return object
    if change.command.revoke and isinstance(object, WithColumns):
        columns = tuple(
            replace(each, acl=change.applied(each.acl, object.owner_oid, named))
            for each in object.columns
        )
        object = replace(object, columns=columns)
    return replace(object, acl=change.applied(acl_of(object), object.owner_oid, named))


def _on_columns(object: CatalogObject, change: _Change) -> CatalogObject:
    for item in change.command.privileges:
        for name in item.columns:
            if not isinstance(object, WithColumns):
                raise unsupported("a privilege on a column of a sequence", item.position)
            column, named = find_column(object, name), _named(item, privileges.COLUMN.privileges)
            acl = change.applied(column.acl, object.owner_oid, named)
            object = with_column(object, replace(column, acl=acl))
    return object


def _require_among(named: Privileges, possible: Privileges, noun: str) -> None:
    if others := in_order(named - possible):
        raise _invalid(f"invalid privilege type {others[0].keyword} for {noun}")


def _invalid(message: str) -> SqlError:
    return SqlError(SqlState.INVALID_GRANT_OPERATION, message)
