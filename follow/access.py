"""What the source adds to local objects: owners, grants, memberships, policies and triggers.

Local ones live beside them. So the follower notes what it has added, and at the next schema change
takes just that off, before it adds what the source has by then.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

from ..catalog.access import acl_of, with_owner
from ..catalog.objects import CatalogObject, Role, Table, View
from ..catalog.privileges import Acl, Grant, Privilege, granted, revoked
from ..catalog.state import Catalog

_Right: TypeAlias = tuple[int, int, str, bool]
"""A column's id or 0, a grantee, a privilege, and whether it is the option to grant that."""
_MEMBERS = ("policies", "triggers", "memberships")
_SWITCHES = ("row_security", "forces_row_security")


@dataclass(slots=True)
class Addition:
    oid: int
    former_owner: int
    """It is 0 if the owner stayed."""
    given: list[_Right]
    taken: list[_Right]
    members: list[int]
    """The OIDs of policies, triggers and memberships."""
    switches: list[str]

    def undone(self, object: CatalogObject, catalog: Catalog) -> CatalogObject:
        for column, grantee, letter, is_option in self.given:
            grant = Grant(grantee, object.owner_oid, frozenset([Privilege(letter)]))
            acl = revoked(_acls(object).get(column, ()), grant, options_only=is_option)
            object = _with_acl(object, column, acl)
        for column, grantee, letter, _ in self.taken:
            grant = Grant(grantee, object.owner_oid, frozenset([Privilege(letter)]))
            object = _with_acl(object, column, granted(acl_of(object), grant))
        if catalog.get(self.former_owner):
            object = with_owner(object, self.former_owner)
        for name in _MEMBERS:
            if hasattr(object, name):
                kept = tuple(it for it in getattr(object, name) if it.oid not in self.members)
                object = replace(object, **{name: kept})
        # A local policy must not lose its effect.
        if isinstance(object, Table) and not object.policies:
            object = replace(object, **dict.fromkeys(self.switches, False))
        return object


def additions(before: Catalog, after: Catalog) -> Iterator[Addition]:
    for new in after.objects():
        old = before.get(new.oid)
        if isinstance(new, Role):
            old = old or replace(new, memberships=())
        if old and old != new:
            had, has = _rights(with_owner(old, new.owner_oid)), _rights(new)
            yield Addition(
                new.oid,
                old.owner_oid if old.owner_oid != new.owner_oid else 0,
                sorted(has - had),
                sorted(had - has),
                sorted(_members(new) - _members(old)),
                [it for it in _SWITCHES if getattr(new, it, False) > getattr(old, it, False)],
            )


def _members(object: CatalogObject) -> set[int]:
    return {each.oid for name in _MEMBERS for each in getattr(object, name, ())}


def _rights(object: CatalogObject) -> set[_Right]:
    return {
        (column, grant.grantee_oid, privilege.value, is_option)
        for column, acl in _acls(object).items()
        for grant in acl
        for is_option in (False, True)
        for privilege in (grant.options if is_option else grant.privileges)
    }


def _acls(object: CatalogObject) -> dict[int, Acl]:
    columns = object.columns if isinstance(object, Table | View) else ()
    return {0: acl_of(object), **{each.id: each.acl for each in columns}}


def _with_acl(object: CatalogObject, column: int, acl: Acl) -> CatalogObject:
    if not (column and isinstance(object, Table | View)):
        return replace(object, acl=acl)
    columns = (replace(it, acl=acl) if it.id == column else it for it in object.columns)
    return replace(object, columns=tuple(columns))
