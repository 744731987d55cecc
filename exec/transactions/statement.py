"""What a transaction remembers for the length of one statement."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from .changes import Changes
from .id_set import IdSet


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
    """The checks and actions of foreign keys, which wait for its end."""

    def copy(self) -> "StatementState":
        return replace(self, touched=dict(self.touched), deferred=self.deferred.copy())
