"""Which objects an object cannot do without."""

from collections.abc import Iterable, Iterator

from ..values.types import Type
from .access import roles_named
from .objects import (
    Attribute,
    CatalogObject,
    Domain,
    Index,
    IndexColumn,
    RangeType,
    Routine,
    Sequence,
    StoredSql,
    Table,
    View,
    is_users,
    type_home,
)


def references(object: CatalogObject) -> frozenset[int]:
    """The OIDs that `object` names: its parent, its roles, and what its definition uses."""
    return frozenset([object.parent_oid, *roles_named(object), *_used_by(object)]) - {object.oid}


def _used_by(object: CatalogObject) -> Iterator[int]:
    if isinstance(object, Table | View):
        yield from filter(is_users, (each.function_oid for each in object.triggers))
        yield from _named_in(each.when for each in object.triggers)
    match object:
        case Table():
            yield from _used_by_columns(object.columns)
            yield from _named_in([object.query, *(each.condition for each in object.checks)])
            yield from _named_in(it for each in object.policies for it in (each.using, each.check))
            yield from object.parents
            yield from _named_in(object.partitioning.keys if object.partitioning else ())
            yield from (each.target_oid for each in object.foreign_keys)
        case View():
            yield from _used_by_columns(object.columns)
            yield from _named_in([object.query])
        case Index():
            yield object.table_oid
            yield from collations_of(object.columns)
            yield from _named_in([object.predicate, *(each.column for each in object.columns)])
        case Sequence(owned_by=(table_oid, _)):
            yield table_oid
        case Domain():
            yield from _used_by_columns(object.as_table.columns)
            yield from _named_in([object.default, *(each.condition for each in object.checks)])
        case RangeType():
            yield from (object.range_oid, *objects_in(object.created))
            yield from collations_of([object])
        case Routine():
            yield from routine_types(object)
            yield from _named_in(routine_sql(object))
        case _:
            pass


def objects_in(type: Type) -> Iterator[int]:
    """The users' types and relations that it is, or is made of."""
    yield from filter(is_users, (type.domain, type.relation_oid, 0 if type.element else type.oid))
    for each in type.members:
        yield from objects_in(each)


def routine_types(routine: Routine) -> Iterator[int]:
    """The users' types and relations that it takes and returns."""
    state = [routine.aggregation.state_type] if routine.aggregation else []
    types = (routine.result, *state, *(each.type for each in routine.parameters))
    return filter(is_users, map(type_home, types))


def routine_sql(routine: Routine) -> list[StoredSql]:
    aggregation = routine.aggregation
    steps = [aggregation.step, aggregation.final] if aggregation else []
    return list(filter(None, [routine.bound, *steps, *(it.default for it in routine.parameters)]))


def collations_of(columns: Iterable[Attribute | IndexColumn | RangeType]) -> Iterator[int]:
    """The OIDs of those that users have made."""
    return filter(is_users, (each.collation.oid for each in columns if each.collation))


def _used_by_columns(columns: Iterable[Attribute]) -> Iterator[int]:
    for column in columns:
        yield from objects_in(column.type)
        yield from collations_of([column])
        yield from _named_in([column.default, column.generated])


def _named_in(sources: Iterable[StoredSql | int | None]) -> Iterator[int]:
    for source in sources:
        if isinstance(source, StoredSql):
            yield from (name.oid for name in source.names)
