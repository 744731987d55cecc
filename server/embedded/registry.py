"""Puts a function or a rule into one store's catalog, where it lasts until the store closes."""

from ...exec.transactions.publication import Publication
from ...exec.transactions.store import Store
from ...planner.rules.declare import Rule
from ...values.functions.declare import Function


def register(store: Store, new: Function | Rule) -> None:
    """Add an extension, in place of any with the same name and parameters.

    The catalog gets a new version, so no plan that was cached before is used again.
    """
    with store.commit_lock:
        kept = [each for each in store.catalog.extensions if not _replaces(new, each)]
        Publication(store, store.catalog.with_extensions((*kept, new))).publish()


def _replaces(new: Function | Rule, old: object) -> bool:
    match new, old:
        case Function(), Function():
            return (new.name, new.parameters) == (old.name, old.parameters)
        case Rule(), Rule():
            return new.name == old.name
        case _:
            return False
