"""The modes of row locks, and what other transactions can see of a writer's claims."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Protocol, TypeAlias

from .changes import Changes
from .id_set import IdSet
from .locks import Owner


class RowLock(IntEnum):
    """From weakest to strongest. Two conflict if their values add up to 3 or more."""

    KEY_SHARE = 0
    SHARE = 1
    NO_KEY_UPDATE = 2
    UPDATE = 3


RowLocks: TypeAlias = Mapping[tuple[int, RowLock], IdSet]
"""By table and mode."""


class Claimant(Protocol):
    """An open transaction that has claimed rows or keys. Any thread may read these."""

    row_locks: RowLocks

    @property
    def owner(self) -> Owner: ...

    def restorable_changes(self) -> list[Changes]: ...
