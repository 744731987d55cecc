"""Privileges, and the access control lists that say who holds them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TypeAlias

PUBLIC = 0
"""As a grantee, every role."""


class Privilege(StrEnum):
    """A privilege, with PostgreSQL's letter for it, in PostgreSQL's order."""

    INSERT = "a"
    SELECT = "r"
    UPDATE = "w"
    DELETE = "d"
    TRUNCATE = "D"
    REFERENCES = "x"
    TRIGGER = "t"
    EXECUTE = "X"
    USAGE = "U"
    CREATE = "C"
    TEMPORARY = "T"
    CONNECT = "c"
    SET = "s"
    ALTER_SYSTEM = "A"
    MAINTAIN = "m"

    @property
    def keyword(self) -> str:
        return self.name.replace("_", " ")


Privileges: TypeAlias = frozenset[Privilege]
NO_PRIVILEGES: Privileges = frozenset()


def lettered(letters: Iterable[str]) -> Privileges:
    return frozenset(map(Privilege, letters))


def in_order(privileges: Privileges) -> list[Privilege]:
    return [each for each in Privilege if each in privileges]


def privilege_named(name: str) -> Privilege | None:
    """The privilege with this keyword, given in lower case."""
    name = "temporary" if name == "temp" else name
    return next((each for each in Privilege if each.keyword.lower() == name), None)


@dataclass(frozen=True, slots=True)
class Grant:
    """What one role has given to another."""

    grantee_oid: int
    grantor_oid: int
    privileges: Privileges
    options: Privileges = frozenset()
    """Those of `privileges` that the grantee may pass on."""

    @property
    def parties(self) -> tuple[int, int]:
        return self.grantee_oid, self.grantor_oid


Acl: TypeAlias = tuple[Grant, ...]
"""Oldest first. No grant is empty, and no two have the same parties."""


@dataclass(frozen=True, slots=True)
class Securable:
    """A kind of object that has privileges."""

    privileges: Privileges
    public: Privileges = frozenset()
    """Those that everybody holds until they are revoked."""

    def default_acl(self, owner_oid: int) -> Acl:
        grants = Grant(PUBLIC, owner_oid, self.public), Grant(owner_oid, owner_oid, self.privileges)
        return tuple(each for each in grants if each.privileges)


DATABASE = Securable(lettered("CTc"), public=lettered("Tc"))
SCHEMA = Securable(lettered("UC"))
TABLE = Securable(lettered("arwdDxtm"))
COLUMN = Securable(lettered("arwx"))
SEQUENCE = Securable(lettered("rwU"))
TYPE = Securable(lettered("U"), public=lettered("U"))
FUNCTION = Securable(lettered("X"), public=lettered("X"))


class Creatable(StrEnum):
    """A kind of object that has default privileges, by its letter in `pg_default_acl`."""

    RELATION = "r"
    SEQUENCE = "S"
    FUNCTION = "f"
    TYPE = "T"
    SCHEMA = "n"

    @property
    def securable(self) -> Securable:
        return {"r": TABLE, "S": SEQUENCE, "f": FUNCTION, "T": TYPE, "n": SCHEMA}[self]


@dataclass(frozen=True, slots=True)
class DefaultAcl:
    """What one role's new objects start with. A schema's is added to its database's."""

    oid: int
    role_oid: int
    kind: Creatable
    acl: Acl


def open_schema_acl(owner_oid: int) -> Acl:
    """Everybody may use the schema, and only its owner may add to it."""
    return (*SCHEMA.default_acl(owner_oid), Grant(PUBLIC, owner_oid, lettered("U")))


def granted(acl: Acl, grant: Grant) -> Acl:
    grants = {each.parties: each for each in acl}
    old = grants.get(grant.parties, grant)
    grants[grant.parties] = replace(
        old, privileges=old.privileges | grant.privileges, options=old.options | grant.options
    )
    return tuple(each for each in grants.values() if each.privileges)


def revoked(acl: Acl, grant: Grant, *, options_only: bool) -> Acl:
    def reduced(old: Grant) -> Grant:
        kept = old.privileges if options_only else old.privileges - grant.privileges
        return replace(old, privileges=kept, options=old.options - grant.privileges)

    grants = (reduced(each) if each.parties == grant.parties else each for each in acl)
    return tuple(each for each in grants if each.privileges)


def handed_over(acl: Acl, old_owner_oid: int, new_owner_oid: int) -> Acl:
    """The new owner takes the place of the old one, as grantee and as grantor."""
    result: Acl = ()
    for each in acl:
        grantee, grantor = (new_owner_oid if it == old_owner_oid else it for it in each.parties)
        result = granted(result, replace(each, grantee_oid=grantee, grantor_oid=grantor))
    return result
