"""How a transaction reaches the keeper of incremental views, which is in a higher layer.

A write set never holds a view's rows. They are derived from it: for a snapshot when the view is
read, and for the latest state at commit. So every writer keeps the views, whatever it is.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias, cast

from ...catalog.objects import Table
from ...values.errors import unsupported
from .backend import Backend
from .changes import Changes
from .state import State
from .store import Store

Keeper: TypeAlias = Callable[[Sequence[Table], State, Changes, Backend], Changes]


def set_keeper(store: Store, keeper: Keeper) -> None:
    store.view_keeper = keeper


def with_views(views: Sequence[Table], state: State, changes: Changes, backend: Backend) -> Changes:
    """`changes` to `state`, and with them those of `views`, each of which follows its sources."""
    if not views:
        return changes
    if backend.store.view_keeper is None:
        raise unsupported("changing the tables of an incremental view without an engine")
    return cast(Keeper, backend.store.view_keeper)(views, state, changes, backend)
