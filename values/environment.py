"""What a value or a function may need to know about the session that it is in."""

from typing import Protocol

from .errors import Notice
from .settings import Settings
from .types import Type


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
