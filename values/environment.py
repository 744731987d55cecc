"""What a value or a function may need to know about the session that it is in."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Protocol

from .datum import Datum
from .errors import Notice, SqlError, SqlState, unsupported
from .generator import RandomNumbers
from .settings import Settings
from .types import TYPES_BY_NAME, Type


class Environment(Protocol):
    """Fixed for one statement, and safe to use from any thread."""

    @property
    def settings(self) -> Settings: ...

    @property
    def transaction_time(self) -> int:
        """When the transaction began, as a timestamptz."""
        ...

    @property
    def statement_time(self) -> int: ...

    @property
    def random(self) -> RandomNumbers:
        """The session's generator, which `setseed` seeds."""
        ...

    def notify(self, notice: Notice) -> None: ...

    def check_cancelled(self) -> None:
        """Raise if the statement should stop. Anything that can run for long calls this."""

    def object_oid(self, kind: Type, name: str) -> int:
        """Read a value of the `reg*` type `kind`, or raise."""
        ...

    def object_name(self, kind: Type, oid: int) -> str: ...

    def type_named(self, name: str) -> Type:
        """The type that SQL spells as `name`, such as `varchar(5)[]`, or raise."""
        ...

    def listed_oid(self, type: Type) -> int:
        """The OID that clients know `type` by. Only to us is a table's row a `record`, or a
        domain its base type.
        """
        ...

    def check_domains(self, type: Type, value: Datum) -> None:
        """Raise unless the value, and each of its parts, is in its declared domain."""

    def uncommitted_labels(self, enum: Type) -> Collection[str]:
        """The labels that this transaction has added to an older enum, and may not use yet."""
        ...


def clock() -> int:
    """The present, as a timestamptz."""
    return time.time_ns() // 1000


@dataclass(frozen=True, slots=True, eq=False)
class DetachedEnvironment:
    """Settings without a session: there is no catalog, and nobody to notify."""

    settings: Settings = field(default_factory=Settings)
    random: RandomNumbers = field(default_factory=RandomNumbers)

    @property
    def transaction_time(self) -> int:
        return clock()

    @property
    def statement_time(self) -> int:
        return clock()

    def notify(self, notice: Notice) -> None:
        pass

    def check_cancelled(self) -> None:
        pass

    def object_oid(self, kind: Type, name: str) -> int:
        raise unsupported(f"reading a {kind.name} outside a session")

    def object_name(self, kind: Type, oid: int) -> str:
        return str(oid)

    def type_named(self, name: str) -> Type:
        if name not in TYPES_BY_NAME:
            raise SqlError(SqlState.UNDEFINED_OBJECT, f'type "{name}" does not exist')
        return TYPES_BY_NAME[name]

    def listed_oid(self, type: Type) -> int:
        return type.oid

    def check_domains(self, type: Type, value: Datum) -> None:
        if type.has_domain:
            raise unsupported("testing a value against its domain outside a session")

    def uncommitted_labels(self, enum: Type) -> Collection[str]:
        return ()


STANDARD: Environment = DetachedEnvironment()


def require_session(environment: Environment) -> None:
    """Every environment that is not detached is a session's running statement."""
    if isinstance(environment, DetachedEnvironment):
        raise unsupported("calling this function outside a session")
