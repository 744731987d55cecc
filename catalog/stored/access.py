"""The stored form of roles, privileges and presets."""

from collections.abc import Mapping

from ..privileges import Creatable, DefaultAcl, Grant, in_order, lettered
from ..roles import Membership, Preset
from .forms import PLAIN, JsonForm, choice, record, tuple_of

_PRIVILEGES = JsonForm(lambda privileges: "".join(in_order(privileges)), lettered)
ACL = tuple_of(
    record(
        Grant,
        {
            "grantee": ("grantee_oid", PLAIN),
            "grantor": ("grantor_oid", PLAIN),
            "privileges": ("privileges", _PRIVILEGES),
            "options": ("options", _PRIVILEGES),
        },
    )
)
_CREATABLE = choice(
    {
        "relation": Creatable.RELATION,
        "sequence": Creatable.SEQUENCE,
        "function": Creatable.FUNCTION,
        "type": Creatable.TYPE,
        "schema": Creatable.SCHEMA,
    }
)
DEFAULT_ACL = record(
    DefaultAcl,
    {
        "oid": ("oid", PLAIN),
        "role": ("role_oid", PLAIN),
        "kind": ("kind", _CREATABLE),
        "acl": ("acl", ACL),
    },
)
MEMBERSHIP = record(
    Membership,
    {
        "oid": ("oid", PLAIN),
        "role": ("role_oid", PLAIN),
        "grantor": ("grantor_oid", PLAIN),
        "admin": ("admin", PLAIN),
        "inherit": ("inherit", PLAIN),
        "set": ("set", PLAIN),
    },
)
PRESET = record(
    Preset,
    {"name": ("name", PLAIN), "value": ("value", PLAIN), "database": ("database_oid", PLAIN)},
)

ROLE: Mapping[str, tuple[str, JsonForm]] = {
    "verifier": ("verifier", PLAIN),
    "superuser": ("superuser", PLAIN),
    "login": ("login", PLAIN),
    "inherit": ("inherit", PLAIN),
    "createdb": ("createdb", PLAIN),
    "createrole": ("createrole", PLAIN),
    "replication": ("replication", PLAIN),
    "bypassrls": ("bypassrls", PLAIN),
    "connection_limit": ("connection_limit", PLAIN),
    "valid_until": ("valid_until", PLAIN),
    "memberships": ("memberships", tuple_of(MEMBERSHIP)),
    "presets": ("presets", tuple_of(PRESET)),
}
SCHEMA: Mapping[str, tuple[str, JsonForm]] = {
    "default_acls": ("default_acls", tuple_of(DEFAULT_ACL))
}
DATABASE: Mapping[str, tuple[str, JsonForm]] = {
    **SCHEMA,
    "allow_connections": ("allow_connections", PLAIN),
    "connection_limit": ("connection_limit", PLAIN),
    "presets": ("presets", tuple_of(PRESET)),
}
