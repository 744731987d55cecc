"""The names that PostgreSQL gives to what a statement leaves unnamed, such as `orders_pkey`."""

import itertools
from collections.abc import Callable, Iterable, Iterator

from ....catalog.objects import Table
from ....values.codecs.strings import MAX_NAME_BYTES
from ...transactions.context import TransactionContext


def constraint_names(table: Table) -> Iterator[str]:
    yield from (each.name for each in (*table.keys, *table.checks, *table.foreign_keys))
    yield from filter(None, (each.not_null_name for each in table.columns))


def relation_name(
    table: Table, columns: Iterable[str], label: str, context: TransactionContext
) -> str:
    """For an index or a sequence of `table`. A key's index names the key too."""
    catalog, own = context.catalog.catalog, set(constraint_names(table))
    return _first_free(
        table, columns, label, lambda it: it in own or bool(catalog.relation(table.parent_oid, it))
    )


def constraint_name(
    table: Table, columns: Iterable[str], label: str, context: TransactionContext
) -> str:
    """One that no constraint in the schema has, as the standard's views expect."""
    neighbors = context.catalog.catalog.children(table.parent_oid)
    tables = (each for each in neighbors if isinstance(each, Table))
    taken = {it.name for each in tables for it in (*each.checks, *each.foreign_keys)}
    taken.update(constraint_names(table))
    return _first_free(table, columns, label, taken.__contains__)


def not_null_name(table: Table, column: str) -> str:
    return _first_free(table, [column], "not_null", set(constraint_names(table)).__contains__)


def numbered_apart(names: Iterable[str]) -> list[str]:
    """`names`, with a number after each repeat."""
    distinct: list[str] = []
    for name in names:
        candidates = (f"{name}{number or ''}" for number in itertools.count())
        distinct.append(next(each for each in candidates if each not in distinct))
    return distinct


def _first_free(
    table: Table, columns: Iterable[str], label: str, is_taken: Callable[[str], bool]
) -> str:
    middle = "_".join(columns)
    names = (_joined(table.name, middle, f"{label}{number or ''}") for number in itertools.count())
    return next(itertools.filterfalse(is_taken, names))


def _joined(table: str, middle: str, label: str) -> str:
    """The label stays whole, and the longer of the other two parts gives way."""
    first, second = table.encode(), middle.encode()
    room = MAX_NAME_BYTES - len(label) - (2 if middle else 1)
    while len(first) + len(second) > room:
        first, second = (first[:-1], second) if len(first) > len(second) else (first, second[:-1])
    parts = (first.decode(errors="ignore"), second.decode(errors="ignore"), label)
    return "_".join(filter(None, parts))
