"""What the validator hands back."""

from dataclasses import dataclass
from enum import StrEnum

from ...catalog.columns import ResultColumn
from ...catalog.objects import StoredSql
from ...values.errors import Notice
from ...values.types import Type
from ..plan.operators import Plan
from .constants import Constants


class Command(StrEnum):
    """The first word of a statement's command tag, and the privilege that it needs."""

    SELECT = "SELECT"
    INSERT = "INSERT"
    UPDATE = "UPDATE"
    DELETE = "DELETE"
    MERGE = "MERGE"


@dataclass(frozen=True, slots=True)
class Access:
    """A use of a table or a view, which each execution must lock and be allowed."""

    oid: int
    command: Command
    role_oid: int | None = None
    """The owner of the view that it is used through, whose privileges count."""
    columns: frozenset[int] = frozenset()
    """The ids of those that it reads or sets. With none, the privilege on any one will do."""


@dataclass(frozen=True, slots=True)
class Validated:
    plan: Plan
    """For a write without RETURNING it has no columns, and a row for each row changed."""
    columns: tuple[ResultColumn, ...] | None
    """None if the statement returns no rows."""
    parameter_types: tuple[Type, ...]
    command: Command
    accesses: tuple[Access, ...] = ()
    cacheable: bool = True
    """False if the plan holds a value read from the moment, such as `'now'::date`."""
    notices: tuple[Notice, ...] = ()
    constants: Constants = ()

    @property
    def writes(self) -> bool:
        """Whether it changes or locks rows, be it only inside WITH."""
        return any(each.command is not Command.SELECT for each in self.accesses)


@dataclass(frozen=True, slots=True)
class BoundQuery:
    stored: StoredSql
    columns: tuple[ResultColumn, ...]


@dataclass(frozen=True, slots=True)
class BoundExpression:
    stored: StoredSql
    type: Type
    columns: tuple[int, ...]
    """The ids of the columns of its own table that it reads."""
