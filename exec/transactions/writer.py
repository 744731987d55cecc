"""What the code that changes rows, sequences and definitions needs of its transaction."""

from typing import Protocol

from .backend import Backend
from .changes import Changes
from .conflicts import Isolation
from .locks import LockMode, Patience, Target
from .row_locks import Claimant
from .snapshot import Snapshot
from .state import State
from .statement import Statement
from .store import Store


class Writer(Claimant, Protocol):
    backend: Backend
    store: Store
    isolation: Isolation
    patience: Patience
    changes: Changes
    statement: Statement
    has_moved_sequences: bool

    @property
    def base(self) -> State: ...

    @property
    def snapshot(self) -> Snapshot: ...

    def lock(self, target: Target, mode: LockMode, *, wait: bool = True) -> bool: ...

    def forbid_read_only(self, action: str) -> None: ...
