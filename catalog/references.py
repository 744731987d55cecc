"""Which objects an object cannot do without."""

from collections.abc import Iterable, Iterator

from .access import roles_named
from .objects import (
    FIRST_USER_OID,
    Attribute,
    CatalogObject,
    Index,
    Sequence,
    StoredSql,
    Table,
    View,
)


def references(object: CatalogObject) -> frozenset[int]:
    """The OIDs that `object` names: its parent, its roles, and what its definition uses."""
    return frozenset([object.parent_oid, *roles_named(object), *_used_by(object)]) - {object.oid}


def _used_by(object: CatalogObject) -> Iterator[int]:
    match object:
        case Table():
            yield from _used_by_columns(object.columns)
            yield from _named_in([object.query, *(each.condition for each in object.checks)])
            yield from _named_in(it for each in object.policies for it in (each.using, each.check))
            yield from (each.target_oid for each in object.foreign_keys)
        case View():
            yield from _used_by_columns(object.columns)
            yield from _named_in([object.query])
        case Index():
            yield object.table_oid
            yield from _named_in([object.predicate, *(each.column for each in object.columns)])
        case Sequence(owned_by=(table_oid, _)):
            yield table_oid
        case _:
            pass


def _used_by_columns(columns: Iterable[Attribute]) -> Iterator[int]:
    for column in columns:
        scalar = column.type.element or column.type
        if scalar.oid >= FIRST_USER_OID:
            yield scalar.oid
        yield from _named_in([column.default, column.generated])


def _named_in(sources: Iterable[StoredSql | int | None]) -> Iterator[int]:
    for source in sources:
        if isinstance(source, StoredSql):
            yield from (name.oid for name in source.names)
