"""Which objects an object cannot do without."""

from collections.abc import Iterable, Iterator

from .access import roles_named
from .objects import (
    Attribute,
    CatalogObject,
    Domain,
    Index,
    Routine,
    Sequence,
    StoredSql,
    Table,
    View,
    is_users,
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
            yield from _named_in([object.predicate, *(each.column for each in object.columns)])
        case Sequence(owned_by=(table_oid, _)):
            yield table_oid
        case Domain():
            yield from _used_by_columns(object.as_table.columns)
            yield from filter(None, [object.base_domain])
            yield from _named_in([object.default, *(each.condition for each in object.checks)])
        case Routine():
            yield from (oid for oid, _ in routine_types(object))
            yield from _named_in(routine_sql(object))
        case _:
            pass


def routine_types(routine: Routine) -> Iterator[tuple[int, bool]]:
    """The enums and relations behind its types, and whether each is a relation."""
    state = [routine.aggregation.state_type] if routine.aggregation else []
    for type in (routine.result, *state, *(each.type for each in routine.parameters)):
        scalar = type.element or type
        if is_users(oid := scalar.relation_oid or scalar.oid):
            yield oid, bool(scalar.relation_oid)


def routine_sql(routine: Routine) -> list[StoredSql]:
    aggregation = routine.aggregation
    steps = [aggregation.step, aggregation.final] if aggregation else []
    return list(filter(None, [routine.bound, *steps, *(it.default for it in routine.parameters)]))


def _used_by_columns(columns: Iterable[Attribute]) -> Iterator[int]:
    for column in columns:
        scalar = column.type.element or column.type
        yield from filter(is_users, (scalar.oid, scalar.relation_oid, column.domain))
        yield from _named_in([column.default, column.generated])


def _named_in(sources: Iterable[StoredSql | int | None]) -> Iterator[int]:
    for source in sources:
        if isinstance(source, StoredSql):
            yield from (name.oid for name in source.names)
