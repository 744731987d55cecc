"""Partition keys and bounds: reading them, and what they may not be."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from .....catalog.inheritance import children_of, family_of, holders_of
from .....catalog.objects import (
    WHOLE_ROW,
    Attribute,
    Bound,
    HashBound,
    ListBound,
    Partitioning,
    RangeBound,
    RangeEnd,
    StoredSql,
    Strategy,
    Table,
)
from .....planner.parse import syntax as s
from .....planner.plan.evaluate import evaluate
from .....planner.validate import bind_index_expression, partition_key_types, validate_value
from .....values.codecs import codec
from .....values.datum import Datum
from .....values.errors import SqlError, SqlState, unsupported
from .....values.partition_hashes import HASHABLE
from .....values.types import INT4, Type
from ....transactions.context import TransactionContext
from ...context import QueryContext
from ...writes.batch import Batch
from ...writes.routing import belongs
from ..indexes import require_narrow, require_ordered
from ..lookup import column_named
from ..stored_rows import stored_rows

_SIDES: dict[s.Name, int] = {("minvalue",): -1, ("maxvalue",): 1}


def _invalid(message: str) -> SqlError:
    return SqlError(SqlState.INVALID_OBJECT_DEFINITION, message)


def with_partitioning(table: Table, node: s.PartitionBy, context: TransactionContext) -> Table:
    strategy = Strategy[node.strategy.upper()]
    require_narrow(len(node.keys))
    if strategy is Strategy.LIST and len(node.keys) > 1:
        raise _invalid('cannot use "list" partition strategy with more than one column')
    keys = tuple(_key(table, each, context) for each in node.keys)
    table = replace(table, partitioning=Partitioning(strategy, keys))
    if any(each.generated for each in key_columns(table)):
        raise _invalid("cannot use generated column in partition key")
    for type in partition_key_types(table, context.catalog):
        require_ordered(type)
        if strategy is Strategy.HASH and not (type.element or type).is_a(*HASHABLE):
            raise unsupported(f"hash partitioning by {type.sql_name}")
    return table


def _key(
    table: Table, key: str | s.Spelled[s.Expression], context: TransactionContext
) -> int | StoredSql:
    if isinstance(key, str):
        if (column := column_named(table.columns, key)) is None:
            message = f'column "{key}" named in partition key does not exist'
            raise SqlError(SqlState.UNDEFINED_COLUMN, message)
        return column.id
    bound = bind_index_expression(key, table, context.catalog, context)
    is_untyped = isinstance(key.node, s.Literal) and key.node.kind is s.LiteralKind.STRING
    if is_untyped or (bound.type.fields and not bound.type.relation_oid):
        raise SqlError(SqlState.INVALID_TABLE_DEFINITION, "partition key has a pseudo-type")
    if not bound.columns:
        raise _invalid("cannot use constant expression as partition key")
    is_column = isinstance(key.node, s.ColumnRef) and column_named(
        table.columns, key.node.parts[-1]
    )
    return bound.columns[0] if is_column else bound.stored


def key_columns(table: Table) -> list[Attribute]:
    """Those that its partition key reads."""
    ids = set(_key_ids(table))
    return [each for each in table.columns if each.id in ids or WHOLE_ROW in ids]


def is_keyed_by_row(table: Table) -> bool:
    return WHOLE_ROW in _key_ids(table)


def _key_ids(table: Table) -> Iterator[int]:
    for key in table.partitioning.keys if table.partitioning else ():
        if isinstance(key, int):
            yield key
        else:
            yield from (id for name in key.names if not name.written for id in name.used_columns)


def new_bound(
    parent: Table, name: str, node: s.BoundSpec, context: TransactionContext
) -> Bound | None:
    """A bound that overlaps no other partition's, or None for the default partition."""
    if parent.partitioning is None:
        raise _invalid(f'table "{parent.name}" is not partitioned')
    strategy, types = parent.partitioning.strategy, partition_key_types(parent, context.catalog)
    if node.strategy != strategy.name.lower() and (node.strategy or strategy is Strategy.HASH):
        message = f"invalid bound specification for a {strategy.name.lower()} partition"
        raise SqlError(SqlState.INVALID_TABLE_DEFINITION, message, node.position)
    bound = _read(strategy, node, types, context) if node.strategy else None
    if isinstance(bound, RangeBound) and _place(bound.lower, types) >= _place(bound.upper, types):
        raise _invalid(f'empty range bound specified for partition "{name}"')
    for other in children_of(parent, context.catalog):
        if _overlap(bound, other.bound, types):
            raise _invalid(f'partition "{name}" would overlap partition "{other.name}"')
    return bound


def _read(
    strategy: Strategy, node: s.BoundSpec, types: Sequence[Type], context: TransactionContext
) -> Bound:
    def value(written: s.Expression, type: Type) -> Datum:
        if any(isinstance(each, s.ColumnRef) for each in s.walk(written)):
            raise unsupported("a column reference in a partition bound", written.position)
        return evaluate(validate_value(written, type, context.catalog, context), context)

    def ends(written: Sequence[s.Expression]) -> tuple[RangeEnd, ...]:
        if {len(node.first), len(node.second)} != {len(types)}:
            message = "FROM and TO must specify exactly one value per partitioning column"
            raise SqlError(SqlState.INVALID_TABLE_DEFINITION, message, node.position)
        found: list[RangeEnd] = []
        for each, type in zip(written, types, strict=True):
            side = _SIDES.get(each.parts, 0) if isinstance(each, s.ColumnRef) else 0
            if found and found[-1][0] not in (0, side):
                message = "every bound following MINVALUE or MAXVALUE must be the same"
                raise SqlError(SqlState.DATATYPE_MISMATCH, message, each.position)
            found.append((side, None if side else value(each, type)))
        if (0, None) in found:
            raise _invalid("cannot specify NULL in range bound")
        return tuple(found)

    match strategy:
        case Strategy.RANGE:
            return RangeBound(ends(node.first), ends(node.second))
        case Strategy.LIST:
            return ListBound(tuple(dict.fromkeys(value(each, types[0]) for each in node.first)))
        case Strategy.HASH:
            modulus, remainder = value(node.first[0], INT4), value(node.second[0], INT4)
            if not (
                isinstance(modulus, int) and isinstance(remainder, int) and 0 <= remainder < modulus
            ):
                message = "remainder for hash partition must be less than modulus, and not negative"
                raise SqlError(SqlState.INVALID_TABLE_DEFINITION, message, node.position)
            return HashBound(modulus, remainder)


def _place(ends: Sequence[RangeEnd], types: Sequence[Type]) -> list[tuple[int, bytes]]:
    pairs = zip(ends, types, strict=True)
    return [(side, b"" if side else codec(type).key_bytes(value)) for (side, value), type in pairs]


def _overlap(one: Bound | None, other: Bound | None, types: Sequence[Type]) -> bool:
    match one, other:
        case RangeBound(a, b), RangeBound(c, d):
            return _place(a, types) < _place(d, types) and _place(c, types) < _place(b, types)
        case ListBound(ours), ListBound(theirs):
            key = codec(types[0]).key_bytes
            first, second = (
                {None if it is None else key(it) for it in of} for of in (ours, theirs)
            )
            return not first.isdisjoint(second)
        case HashBound(a, b), HashBound(c, d):
            if max(a, c) % min(a, c):
                raise _invalid(
                    "every hash partition modulus must be a factor of the next larger modulus"
                )
            return (b - d) % min(a, c) == 0
        case _:
            return one is None and other is None


def verify_bound(partition: Table, context: QueryContext) -> None:
    """That the rows of `partition`, and of those below it, are where they belong."""
    if context.transaction.backend.subscription_oid:
        return  # Its source has seen to that, and it attaches them at every schema change.
    context.transaction.hold_still(family_of(partition, context.catalog))
    for table in holders_of(partition, context.catalog):
        for columns in stored_rows(table, context):
            if len(batch := Batch.of(columns)) and not belongs(table, batch, context).all():
                message = f'partition constraint of relation "{table.name}" is violated by some row'
                raise SqlError(SqlState.CHECK_VIOLATION, message, table=table.name)
