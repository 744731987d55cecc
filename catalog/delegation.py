"""Privileges that are passed on: in whose name, and what falls when a grant option goes."""

from dataclasses import replace

from .authority import Authority
from .privileges import NO_PRIVILEGES, Acl, Privileges


def best_grantor(
    authority: Authority, acl: Acl, owner_oid: int, wanted: Privileges
) -> tuple[int, Privileges]:
    """The role in whose name `authority` can grant the most of `wanted`, and what that is."""
    if not authority.superuser and wanted <= _options(acl, authority.role_oid):
        return authority.role_oid, wanted
    if authority.has_privileges_of(owner_oid):
        return owner_oid, wanted
    candidates = ((oid, wanted & _options(acl, oid)) for oid in authority.inherited)
    return max(candidates, key=lambda each: len(each[1]))


def founded(acl: Acl, owner_oid: int, beside: Acl = ()) -> Acl:
    """What of `acl` goes back to the owner by a chain of grant options, also through `beside`."""
    known: Acl = ()
    while True:
        allowed = [
            each.privileges
            if each.grantor_oid == owner_oid
            else _options((*known, *beside), each.grantor_oid)
            for each in acl
        ]
        grants = (
            replace(each, privileges=each.privileges & some, options=each.options & some)
            for each, some in zip(acl, allowed, strict=True)
        )
        if (found := tuple(each for each in grants if each.privileges)) == known:
            return known
        known = found


def _options(acl: Acl, role_oid: int) -> Privileges:
    return NO_PRIVILEGES.union(*(each.options for each in acl if each.grantee_oid == role_oid))
