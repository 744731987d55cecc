"""What the code that changes rows, sequences and definitions needs of its transaction."""

from typing import Protocol

from .backend import Backend
from .changes import Changes
from .conflicts import Isolation
from .locks import LockMode, Target, WaitPolicy
from .row_locks import Claimant
from .snapshot import Snapshot
from .state import State
from .statement import StatementState
from .store import Store


class OpenTransaction(Claimant, Protocol):
    backend: Backend
    store: Store
    isolation: Isolation
    wait_policy: WaitPolicy
    changes: Changes
    statement: StatementState
    outer_statements: tuple[StatementState, ...]
    has_moved_sequences: bool

    @property
    def base(self) -> State: ...

    @property
    def snapshot(self) -> Snapshot: ...

    def lock(self, target: Target, mode: LockMode, *, wait: bool = True) -> bool: ...

    def forbid_read_only(self, action: str) -> None: ...
