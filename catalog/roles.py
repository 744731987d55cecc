"""What is said of a role besides its attributes, and the roles that every server has."""

from dataclasses import dataclass
from enum import IntEnum


class Predefined(IntEnum):
    """The predefined roles, each with PostgreSQL's OID for it."""

    MONITOR = 3373
    READ_ALL_SETTINGS = 3374
    READ_ALL_STATS = 3375
    STAT_SCAN_TABLES = 3377
    SIGNAL_BACKEND = 4200
    CHECKPOINT = 4544
    USE_RESERVED_CONNECTIONS = 4550
    READ_SERVER_FILES = 4569
    WRITE_SERVER_FILES = 4570
    EXECUTE_SERVER_PROGRAM = 4571
    DATABASE_OWNER = 6171
    """Its one member is whoever owns the current database."""
    READ_ALL_DATA = 6181
    WRITE_ALL_DATA = 6182
    CREATE_SUBSCRIPTION = 6304
    MAINTAIN = 6337
    SIGNAL_AUTOVACUUM_WORKER = 6392

    @property
    def role_name(self) -> str:
        return f"pg_{self.name.lower()}"


@dataclass(frozen=True, slots=True)
class Membership:
    """One grant of a role. A member may have the same role from several grantors."""

    oid: int
    role_oid: int
    grantor_oid: int
    admin: bool = False
    """The member may grant the role to others."""
    inherit: bool = True
    """The member has the role's privileges without asking."""
    set: bool = True
    """The member may become the role."""


@dataclass(frozen=True, slots=True)
class Preset:
    """A value that a setting has when a session starts."""

    name: str
    value: str
    database_oid: int = 0
    """The one database in which a role's preset holds, or 0 for all."""
