"""GRANT and REVOKE of privileges on objects."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from ....catalog import privileges
from ....catalog.access import acl_of, securable_of
from ....catalog.checks import denied, require
from ....catalog.delegation import best_grantor, founded
from ....catalog.objects import Attribute, CatalogObject, Index, RangeType, Sequence
from ....catalog.privileges import PUBLIC, Acl, Grant, Privileges, granted, in_order, revoked
from ....planner.parse import syntax as s
from ....planner.parse.syntax import ObjectKind
from ....values.errors import Notice, SqlError, SqlState, unsupported
from ..context import SessionContext
from .lookup import WithColumns, find_column, find_object, find_role, is_of_kind, require_kind
from .members import with_column
from .memberships import dependent_privileges

_ACCEPTED: Mapping[ObjectKind, Privileges] = {
    ObjectKind.DATABASE: privileges.DATABASE.privileges,
    ObjectKind.SCHEMA: privileges.SCHEMA.privileges,
    ObjectKind.TABLE: privileges.TABLE.privileges | privileges.SEQUENCE.privileges,
    ObjectKind.SEQUENCE: privileges.SEQUENCE.privileges,
    **dict.fromkeys((ObjectKind.TYPE, ObjectKind.DOMAIN), privileges.TYPE.privileges),
    **dict.fromkeys(s.ROUTINE_KINDS, privileges.FUNCTION.privileges),
}
"""ON TABLE takes a sequence too."""


@dataclass(frozen=True, slots=True)
class AclChange:
    command: s.Grant
    grantees: tuple[int, ...]
    context: SessionContext

    @staticmethod
    def of(command: s.Grant, context: SessionContext) -> "AclChange":
        return AclChange(
            command, tuple(_grantee(each, context) for each in command.grantees), context
        )

    def applied(self, acl: Acl, grantor_oid: int, named: Privileges) -> Acl:
        option = self.command.grant_option
        for grantee in self.grantees:
            grant = Grant(grantee, grantor_oid, named, named if option else frozenset())
            if self.command.revoke:
                acl = revoked(acl, grant, options_only=option)
            elif option and grantee == PUBLIC:
                raise invalid("grant options can only be granted to roles")
            else:
                acl = granted(acl, grant)
        return acl

    def as_allowed(
        self,
        object: CatalogObject,
        column: Attribute | None,
        named: Privileges,
    ) -> Acl:
        """The new list of the object or of its column, as far as the role may change it."""
        authority, owner_oid = self.context.authority, object.owner_oid
        old, beside = (column.acl, acl_of(object)) if column else (acl_of(object), ())
        grantor_oid, allowed = best_grantor(authority, (*old, *beside), owner_oid, named)
        self._report(object, column, named, allowed)
        if self.command.grant_option and not self.command.revoke and grantor_oid != owner_oid:
            others = tuple(each for each in old if each.grantee_oid not in self.grantees)
            if allowed - authority.of(grantor_oid).grantable(
                (*founded(others, owner_oid), *beside), -1
            ):
                raise invalid("grant options cannot be granted back to your own grantor")
        new = self.applied(old, grantor_oid, allowed)
        # A column keeps what was granted under an option on its table, as it does in PostgreSQL.
        if not self.command.revoke or founded(old, owner_oid, beside) != old:
            return new
        if (kept := founded(new, owner_oid, beside)) != new and not self.command.cascade:
            raise dependent_privileges()
        return kept

    def _report(
        self,
        object: CatalogObject,
        column: Attribute | None,
        named: Privileges,
        allowed: Privileges,
    ) -> None:
        authority, revoke = self.context.authority, self.command.revoke
        held = authority.held_on_column(object, column.id) if column else authority.held(object)
        if not allowed and not held:
            raise denied(object)
        is_all = any(each.name is None for each in self.command.privileges)
        if not allowed or (allowed != named and not is_all):
            some, verb = (
                "not all" if allowed else "no",
                "could be revoked" if revoke else "were granted",
            )
            state = SqlState.PRIVILEGE_NOT_REVOKED if revoke else SqlState.PRIVILEGE_NOT_GRANTED
            self.context.notify(
                Notice(f'{some} privileges {verb} for "{object.name}"', state, "WARNING")
            )


def grant_or_revoke(command: s.Grant, context: SessionContext) -> str:
    if command.grantor and find_role(command.grantor, context).oid != context.session.role.oid:
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, "grantor must be current user")
    objects = {each.oid: each for each in _objects(command.target, context)}
    change = AclChange.of(command, context)
    for each in command.privileges:
        _check(each, command.target.kind)
    for object in objects.values():
        if (changed := _on_columns(_on_whole(object, change, context), change)) != object:
            context.transaction.put(changed)
    return "REVOKE" if command.revoke else "GRANT"


def _objects(target: s.GrantTarget, context: SessionContext) -> Iterator[CatalogObject]:
    for name in target.names:
        if target.whole_schemas:
            schema = find_object(ObjectKind.SCHEMA, name, context)
            require(schema, context, privileges.Privilege.USAGE)
            children = context.catalog.children(schema.oid)
            if target.kind is ObjectKind.TABLE:
                yield from (each for each in children if isinstance(each, WithColumns))
            else:
                yield from (each for each in children if is_of_kind(each, target.kind))
            continue
        object = find_object(target.kind, name, context)
        if isinstance(object, Index):
            raise SqlError(SqlState.WRONG_OBJECT_TYPE, f'"{object.name}" is an index')
        if isinstance(object, RangeType) and object.oid != object.range_oid:
            raise invalid("cannot set privileges of multirange types")
        if target.kind is not ObjectKind.TABLE:
            require_kind(object, target.kind)
        yield object


def _grantee(role: s.RoleSpec, context: SessionContext) -> int:
    return PUBLIC if role is s.SessionRole.PUBLIC else find_role(role, context).oid


def _check(item: s.GrantedPrivilege, kind: ObjectKind) -> None:
    if item.columns and kind is not ObjectKind.TABLE:
        raise invalid("column privileges are only valid for relations")
    if item.columns:
        require_among(_named(item, frozenset()), privileges.COLUMN.privileges, "column")
    else:
        noun = "relation" if kind is ObjectKind.TABLE else kind.lower()
        require_among(_named(item, frozenset()), _ACCEPTED[kind], noun)


def _named(item: s.GrantedPrivilege, all: Privileges) -> Privileges:
    if item.name is None:
        return all
    if privilege := privileges.privilege_named(item.name):
        return frozenset([privilege])
    raise SqlError(SqlState.SYNTAX_ERROR, f'unrecognized privilege type "{item.name}"')


def named_privileges(items: Iterable[s.GrantedPrivilege], all: Privileges) -> Privileges:
    return frozenset(privilege for each in items for privilege in _named(each, all))


def _on_whole(object: CatalogObject, change: AclChange, context: SessionContext) -> CatalogObject:
    possible = securable_of(object).privileges
    named = named_privileges([it for it in change.command.privileges if not it.columns], possible)
    if not isinstance(object, Sequence):
        require_among(named, possible, "table")
    elif named - possible:
        message = f'sequence "{object.name}" only supports USAGE, SELECT, and UPDATE privileges'
        context.notify(Notice(message, SqlState.INVALID_GRANT_OPERATION, "WARNING"))
    if not (named := named & possible):
        return object
    on_columns = named & privileges.COLUMN.privileges
    if change.command.revoke and on_columns and isinstance(object, WithColumns):
        columns = tuple(
            replace(each, acl=change.as_allowed(object, each, on_columns))
            for each in object.columns
        )
        object = replace(object, columns=columns)
    return replace(object, acl=change.as_allowed(object, None, named))


def _on_columns(object: CatalogObject, change: AclChange) -> CatalogObject:
    for item in change.command.privileges:
        for name in item.columns:
            if not isinstance(object, WithColumns):
                raise unsupported("a privilege on a column of a sequence", item.position)
            column, named = find_column(object, name), _named(item, privileges.COLUMN.privileges)
            acl = change.as_allowed(object, column, named)
            object = with_column(object, replace(column, acl=acl))
    return object


def require_among(named: Privileges, possible: Privileges, noun: str) -> None:
    if others := in_order(named - possible):
        raise invalid(f"invalid privilege type {others[0].keyword} for {noun}")


def invalid(message: str) -> SqlError:
    return SqlError(SqlState.INVALID_GRANT_OPERATION, message)
