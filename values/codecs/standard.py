"""The environment of code that runs outside any session."""

import time

from ..environment import Environment
from ..errors import Notice, unsupported
from ..settings import Settings
from ..types import Type


class _Standard:
    """Default settings, the present time, no client to notify and no catalog."""

    settings = Settings()

    @property
    def transaction_time(self) -> int:
        return time.time_ns() // 1000

    @property
    def statement_time(self) -> int:
        return self.transaction_time

    def notify(self, notice: Notice) -> None:
        pass

    def check_cancelled(self) -> None:
        pass

    def object_oid(self, kind: Type, name: str) -> int:
        raise unsupported(f"reading a {kind.sql_name} by name outside a session")

    def object_name(self, kind: Type, oid: int) -> str:
        return str(oid)

    def type_named(self, name: str) -> Type:
        raise unsupported("reading a type's name outside a session")


STANDARD: Environment = _Standard()
