"""CREATE, ALTER and DROP SUBSCRIPTION."""

from dataclasses import dataclass

from .access import RoleSpec
from .base import Node, Option


@dataclass(frozen=True, slots=True)
class CreateSubscription(Node):
    name: str
    connection: str
    publications: tuple[str, ...]
    options: tuple[Option, ...]


@dataclass(frozen=True, slots=True)
class AlterSubscription(Node):
    """REFRESH PUBLICATION is the one that changes nothing."""

    name: str
    options: tuple[Option, ...] = ()
    """ENABLE and DISABLE are the option `enabled`."""
    connection: str | None = None
    publications: tuple[str, ...] | None = None
    owner: RoleSpec | None = None


@dataclass(frozen=True, slots=True)
class VerifySubscription(Node):
    name: str


@dataclass(frozen=True, slots=True)
class DropSubscription(Node):
    name: str
    if_exists: bool
