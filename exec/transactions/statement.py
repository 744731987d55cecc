"""What a transaction remembers for the length of one statement."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ...catalog.objects import Event
from ...storage.arrays import Integers
from ...storage.data import Data
from .changes import Changes
from .id_set import IdSet


@dataclass(frozen=True, slots=True)
class Transition:
    """One kind of change that a statement makes to a table with triggers."""

    end: Callable[[], None] | None
    """Fires those after the statement, unless that is done."""
    old: tuple[Data, ...] = ()
    new: tuple[Data, ...] = ()
    """The rows so far, if a trigger asks for transition tables."""


@dataclass(slots=True)
class StatementState:
    changes_before: Changes
    is_first: bool = False
    """No earlier statement of the transaction has taken a snapshot."""
    has_waited: bool = False
    """For a lock on an object."""
    touched: dict[int, IdSet] = field(default_factory=dict[int, IdSet])
    """By table, the rows that it has written. It writes none of them again."""
    deferred: deque[Callable[[], None]] = field(default_factory=deque[Callable[[], None]])
    """What waits for its end: the work of foreign keys, and the triggers after rows."""
    transitions: dict[tuple[int, Event], Transition] = field(
        default_factory=dict[tuple[int, Event], Transition]
    )
    targets: frozenset[int] = frozenset()
    """The tables whose rows it writes or locks."""
    changed_inside: list[tuple[int, Integers]] = field(default_factory=list[tuple[int, Integers]])
    """The rows of those that its functions and triggers have changed, with their tables."""
    acting_role_oid: int | None = None
    """During a foreign key's action, the owner of the table that it changes."""

    def copy(self) -> "StatementState":
        return replace(
            self,
            touched=dict(self.touched),
            deferred=self.deferred.copy(),
            transitions=dict(self.transitions),
            changed_inside=list(self.changed_inside),
        )
