"""Snapshots, write sets, locks and commits."""

from . import functions as functions  # Importing it declares nextval and the advisory locks.
from .backend import Backend
from .conflicts import Isolation, StaleSnapshot
from .locks import LockMode
from .row_locks import RowLock
from .rows import Wait
from .snapshot import Snapshot
from .store import Store
from .transaction import Savepoint, Transaction

__all__ = [
    "Backend",
    "Isolation",
    "LockMode",
    "RowLock",
    "Savepoint",
    "Snapshot",
    "StaleSnapshot",
    "Store",
    "Transaction",
    "Wait",
]
