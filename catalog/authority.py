"""What one role may do in one database, at one version of the catalog."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property

from .access import acl_of, securable_of
from .objects import (
    Attribute,
    CatalogObject,
    Policy,
    Role,
    Schema,
    Sequence,
    Table,
    View,
    VirtualTable,
)
from .privileges import COLUMN, NO_PRIVILEGES, PUBLIC, Acl, Privilege, Privileges, lettered
from .roles import Membership, Predefined
from .state import Catalog

_ON_ALL_RELATIONS = {
    Predefined.READ_ALL_DATA: lettered("r"),
    Predefined.WRITE_ALL_DATA: lettered("awd"),
    Predefined.MAINTAIN: lettered("m"),
}


class Authority:
    """Any thread may use it. It remembers its answers, so make a new one for a new catalog.

    An object is judged as `catalog` has it, even if the caller holds an older version: so a REVOKE
    reaches a transaction whose snapshot is older.
    """

    def __init__(self, catalog: Catalog, database_oid: int, role_oid: int) -> None:
        found = catalog.get(role_oid)
        self.catalog = catalog
        self.database_oid = database_oid
        self.role_oid = role_oid
        self.role = found if isinstance(found, Role) else Role(oid=role_oid, name=str(role_oid))
        """One that was dropped, or PUBLIC, has no attribute and no membership."""
        self.superuser = self.role.superuser
        self._held: dict[int, Privileges] = {}
        self._others: dict[int, Authority] = {}

    def of(self, role_oid: int) -> Authority:
        """The authority of another role, in the same database and catalog."""
        if role_oid == self.role_oid:
            return self
        if role_oid not in self._others:
            self._others[role_oid] = Authority(self.catalog, self.database_oid, role_oid)
        return self._others[role_oid]

    # Roles.

    @cached_property
    def inherited(self) -> tuple[int, ...]:
        """The role and those whose privileges it has, nearest first."""
        return self._reached(lambda membership: membership.inherit)

    @cached_property
    def joined(self) -> tuple[int, ...]:
        """The role and all that it is a member of. Being a superuser adds none."""
        return self._reached(lambda _: True)

    def has_privileges_of(self, role_oid: int) -> bool:
        return self.superuser or role_oid in self.inherited

    def is_member_of(self, role_oid: int) -> bool:
        return self.superuser or role_oid in self.joined

    def can_become(self, role_oid: int) -> bool:
        return self.superuser or role_oid in self._reached(lambda membership: membership.set)

    def administers(self, role_oid: int) -> bool:
        return self.superuser or self.administrator(role_oid, self.joined) is not None

    def administrator(self, role_oid: int, among: Iterable[int]) -> int | None:
        """The first of these roles that has the ADMIN option on another."""
        for oid in among:
            if any(it.admin and it.role_oid == role_oid for it in self.of(oid).role.memberships):
                return oid
        return None

    def may_watch(self, role_oid: int) -> bool:
        """Whether it may see what the sessions of a role are doing."""
        return self.has_privileges_of(role_oid) or self.has_privileges_of(Predefined.READ_ALL_STATS)

    def _reached(self, follows: Callable[[Membership], bool]) -> tuple[int, ...]:
        database = self.catalog.get(self.database_oid)
        reached = [self.role_oid]
        for oid in reached:
            above = [each.role_oid for each in self.of(oid).role.memberships if follows(each)]
            if database and oid == database.owner_oid:
                above.append(Predefined.DATABASE_OWNER.value)
            reached += [each for each in dict.fromkeys(above) if each not in reached]
        return tuple(reached)

    # Objects.

    def owns(self, object: CatalogObject) -> bool:
        return self.has_privileges_of(self._latest(object).owner_oid)

    def allows(self, object: CatalogObject, privilege: Privilege) -> bool:
        return self.superuser or privilege in self.held(object)

    def policies(self, table: Table) -> tuple[Policy, ...] | None:
        """The committed policies that bind the role, or None if it is exempt from row security."""
        if isinstance(latest := self.catalog.get(table.oid), Table):
            table = latest
        if not table.row_security or self.superuser or self.role.bypassrls:
            return None
        if self.owns(table) and not table.forces_row_security:
            return None
        return tuple(
            each
            for each in table.policies
            if PUBLIC in each.roles or any(map(self.has_privileges_of, each.roles))
        )

    def may_use(self, schema: Schema) -> bool:
        return self.allows(schema, Privilege.USAGE)

    def held(self, object: CatalogObject) -> Privileges:
        """The privileges on `object` as a whole."""
        if object.oid not in self._held:
            self._held[object.oid] = self._find_held(self._latest(object))
        return self._held[object.oid]

    def held_on_column(self, relation: CatalogObject, column_id: int) -> Privileges:
        """The privileges held on the column itself or on its relation."""
        granted = (each.acl for each in self._columns(relation) if each.id == column_id)
        return self.held(relation) & COLUMN.privileges | self.granted(next(granted, ()))

    def held_on_any_column(self, relation: CatalogObject) -> Privileges:
        return self.held(relation).union(*(self.granted(it.acl) for it in self._columns(relation)))

    def allows_columns(
        self, relation: CatalogObject, privilege: Privilege, column_ids: Iterable[int]
    ) -> bool:
        """Whether it has the privilege on each of these columns, and on at least one."""
        return self.allows(relation, privilege) or (
            privilege in self.held_on_any_column(relation)
            and all(privilege in self.held_on_column(relation, id) for id in column_ids)
        )

    def granted(self, acl: Acl) -> Privileges:
        own = (it for it in acl if it.grantee_oid == PUBLIC or it.grantee_oid in self.inherited)
        return NO_PRIVILEGES.union(*(each.privileges for each in own))

    def grantable(self, acl: Acl, owner_oid: int) -> Privileges:
        """What it may pass on, of an object that has this list and this owner."""
        if self.has_privileges_of(owner_oid):
            return frozenset(Privilege)
        return NO_PRIVILEGES.union(*(it.options for it in acl if it.grantee_oid in self.inherited))

    def _latest(self, object: CatalogObject) -> CatalogObject:
        return self.catalog.get(object.oid) or object

    def _columns(self, relation: CatalogObject) -> tuple[Attribute, ...]:
        latest = self._latest(relation)
        return latest.columns if isinstance(latest, Table | View | VirtualTable) else ()

    def _find_held(self, object: CatalogObject) -> Privileges:
        if self.superuser:
            return securable_of(object).privileges
        held = self.granted(acl_of(object))
        match object:
            case Table() | View() | Sequence() | VirtualTable():
                extra = (more for it, more in _ON_ALL_RELATIONS.items() if it in self.inherited)
                held = held.union(*extra)
                return held - lettered("awdD") if isinstance(object, VirtualTable) else held
            case Schema() if {Predefined.READ_ALL_DATA, Predefined.WRITE_ALL_DATA} & {
                *self.inherited
            }:
                return held | {Privilege.USAGE}
            case _:
                return held
