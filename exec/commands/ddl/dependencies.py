"""What depends on what, down to single columns, and removal with RESTRICT or CASCADE."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

from ....catalog import objects
from ....catalog.incremental import view_behind
from ....catalog.objects import (
    Attribute,
    CatalogObject,
    ForeignKey,
    Index,
    Relation,
    Routine,
    Schema,
    StoredSql,
    Table,
    View,
    type_home,
)
from ....catalog.operator_classes import key_class
from ....catalog.references import collations_of, objects_in, routine_sql, routine_types
from ....catalog.state import Catalog
from ....planner.parse import quote_identifier
from ....planner.validate import named_columns
from ....values.collations import bare
from ....values.errors import Notice, SqlError, SqlState, unsupported
from ....values.extensions import AVAILABLE
from ...transactions.context import TransactionContext
from .lookup import WithColumns, kind_of


class ObjectPart(Enum):
    WHOLE = auto()
    COLUMN = auto()
    DEFAULT = auto()
    CONSTRAINT = auto()
    POLICY = auto()
    TRIGGER = auto()


class ObjectAddress(NamedTuple):
    """An object, or a part of a relation or a domain."""

    oid: int
    part: ObjectPart = ObjectPart.WHOLE
    member: int = 0
    """The id of a column, or the OID of a constraint, a policy or a trigger."""


@dataclass(frozen=True, slots=True)
class Dependency:
    dependent: ObjectAddress
    oid: int
    """The object that it depends on."""
    columns: Collection[int] = ()
    automatic: bool = False
    """The dependent belongs to that object, and goes with it even under RESTRICT."""


def dependencies_on(address: ObjectAddress, catalog: Catalog) -> Iterator[Dependency]:
    object = catalog.get(address.oid)
    assert object is not None
    if isinstance(object, Schema):
        yield from (
            Dependency(ObjectAddress(it.oid), object.oid) for it in catalog.children(object.oid)
        )
    elif isinstance(object, objects.InstalledExtension):
        yield from _on_extension(object, catalog)
    elif address.part is ObjectPart.CONSTRAINT and isinstance(object, Table):
        for key in object.keys:
            if key.oid == address.member:
                yield Dependency(ObjectAddress(key.index_oid), object.oid, automatic=True)
    elif address.part not in (ObjectPart.DEFAULT, ObjectPart.POLICY, ObjectPart.TRIGGER):
        # A foreign key relies on an index, but the catalog knows only that it refers to the table.
        referred = object.table_oid if isinstance(object, Index) else object.oid
        candidates = filter(None, [catalog.get(referred), *catalog.dependents(referred)])
        for each in (it for candidate in candidates for it in _of(candidate, catalog)):
            is_concerned = address.part is ObjectPart.WHOLE or address.member in each.columns
            if each.oid == object.oid and is_concerned:
                yield each
        if isinstance(object, Table) and address.part is ObjectPart.WHOLE:
            yield from _on_partition(object, catalog)


def _on_partition(table: Table, catalog: Catalog) -> Iterator[Dependency]:
    """A foreign key to a partitioned table relies on each partition."""
    above = table
    while above.is_partition:
        above = catalog.require(above.parents[0], Table)
        for child in (above, *catalog.dependents(above.oid)):
            for key in child.foreign_keys if isinstance(child, Table) else ():
                if key.target_oid == above.oid:
                    yield Dependency(
                        ObjectAddress(child.oid, ObjectPart.CONSTRAINT, key.oid), table.oid
                    )


def _on_extension(extension: objects.InstalledExtension, catalog: Catalog) -> Iterator[Dependency]:
    """Its types are the same in every database, so nothing lists their users."""
    own = {extension.oid, *(each.oid for each in AVAILABLE[extension.name].types)}
    for schema in catalog.children(catalog.require(extension.parent_oid, Schema).parent_oid):
        for object in catalog.children(schema.oid):
            yield from (each for each in _of(object, catalog) if each.oid in own)
            if isinstance(object, Routine):
                types = (object.result, *(each.type for each in object.parameters))
                if not own.isdisjoint(each.oid for each in types):
                    yield Dependency(ObjectAddress(object.oid), extension.oid)
            if isinstance(object, Index) and extension.name in _class_extensions(object, catalog):
                yield Dependency(ObjectAddress(object.oid), extension.oid)


def _class_extensions(index: Index, catalog: Catalog) -> Iterator[str | None]:
    table = catalog.require(index.table_oid, Table)
    for key in index.columns:
        type = table.column(key.column).type if isinstance(key.column, int) else None
        if found := key_class(index.method, key.operator_class, type):
            yield found.extension


def referenced_index(key: ForeignKey, catalog: Catalog) -> Index | None:
    """The oldest unique index on just the columns that `key` refers to."""
    wanted = sorted(key.target_columns)
    indexes = catalog.indexes(key.target_oid)
    return next(
        (
            it
            for it in indexes
            if it.unique and not it.deferrable and sorted(it.plain_columns) == wanted
        ),
        None,
    )


def _of(object: CatalogObject, catalog: Catalog) -> Iterator[Dependency]:
    whole = ObjectAddress(object.oid)
    for trigger in object.triggers if isinstance(object, WithColumns) else ():
        address = ObjectAddress(object.oid, ObjectPart.TRIGGER, trigger.oid)
        yield Dependency(address, trigger.function_oid)
        yield Dependency(address, object.oid, trigger.columns)
        yield from _of_sql(address, trigger.when)
    match object:
        case Table(query=None) if view_behind(object, catalog):
            pass  # It goes with its view.
        case Table(query=None):
            for column in object.columns:
                yield from _of_column(
                    object, column, ObjectAddress(object.oid, ObjectPart.COLUMN, column.id)
                )
            yield from _of_constraints(object, catalog)
            yield from _of_inheritance(object, catalog)
            for policy in object.policies:
                for stored in (policy.using, policy.check):
                    yield from _of_sql(
                        ObjectAddress(object.oid, ObjectPart.POLICY, policy.oid), stored
                    )
        case Table() | View():
            yield from _of_sql(whole, object.query)
            for column in object.columns:
                yield from _of_column(object, column, whole)
        case Index():
            keys = [each.column for each in object.columns]
            ids = [*(each for each in keys if isinstance(each, int)), *object.include]
            yield Dependency(whole, object.table_oid, ids, automatic=True)
            yield from (Dependency(whole, oid) for oid in collations_of(object.columns))
            for stored in (object.predicate, *(it for it in keys if isinstance(it, StoredSql))):
                yield from _of_sql(whole, stored, object.table_oid)
        case objects.Sequence(owned_by=(table_oid, column_id)):
            yield Dependency(whole, table_oid, [column_id], automatic=True)
        case objects.Domain():
            yield Dependency(whole, type_home(object.base))
            yield from (Dependency(whole, oid) for oid in collations_of(object.as_table.columns))
            parts = [(whole, object.default)] + [
                (ObjectAddress(object.oid, ObjectPart.CONSTRAINT, each.oid), each.condition)
                for each in object.checks
            ]
            yield from (it for each in parts for it in _of_sql(*each) if it.oid != object.oid)
        case objects.RangeType() if object.oid != object.range_oid:
            yield Dependency(whole, object.range_oid, automatic=True)
        case objects.RangeType():
            yield Dependency(whole, type_home(bare(object.created.family[0])))
            yield from (Dependency(whole, oid) for oid in collations_of([object]))
        case Routine():
            yield from (Dependency(whole, oid) for oid in routine_types(object))
            for stored in routine_sql(object):
                yield from _of_sql(whole, stored)
        case _:
            pass


def _of_column(
    relation: Table | View, column: Attribute, holder: ObjectAddress
) -> Iterator[Dependency]:
    yield Dependency(holder, type_home(column.type))
    yield from (Dependency(holder, oid) for oid in collations_of([column]))
    yield from _of_sql(holder, column.generated)
    yield from _of_sql(ObjectAddress(relation.oid, ObjectPart.DEFAULT, column.id), column.default)


def _of_inheritance(table: Table, catalog: Catalog) -> Iterator[Dependency]:
    whole = ObjectAddress(table.oid)
    yield from (Dependency(whole, oid, automatic=table.is_partition) for oid in table.parents)
    for key in table.partitioning.keys if table.partitioning else ():
        if isinstance(key, int):
            yield Dependency(whole, table.oid, [key])
        else:
            yield from _of_sql(whole, key)
    keys = {
        it.index_oid: ObjectAddress(table.oid, ObjectPart.CONSTRAINT, it.oid) for it in table.keys
    }
    for index in catalog.indexes(table.oid) if table.is_partition else ():
        part = keys.get(index.oid, ObjectAddress(index.oid))
        yield Dependency(part, index.parent_index, automatic=True)


def _of_constraints(table: Table, catalog: Catalog) -> Iterator[Dependency]:
    for check in table.checks:
        address = ObjectAddress(table.oid, ObjectPart.CONSTRAINT, check.oid)
        yield from _of_sql(address, check.condition, table.oid)
    for key in table.keys:
        address = ObjectAddress(table.oid, ObjectPart.CONSTRAINT, key.oid)
        columns = key.columns + catalog.require(key.index_oid, Index).include
        yield Dependency(address, table.oid, columns, automatic=True)
    for key in table.foreign_keys:
        address = ObjectAddress(table.oid, ObjectPart.CONSTRAINT, key.oid)
        yield Dependency(address, table.oid, key.columns, automatic=True)
        yield Dependency(address, key.target_oid, key.target_columns)
        if index := referenced_index(key, catalog):
            yield Dependency(address, index.oid)


def _of_sql(
    dependent: ObjectAddress, stored: StoredSql | None, owner_oid: int | None = None
) -> Iterator[Dependency]:
    if stored is None:
        return
    for name in stored.names:
        is_own = name.oid == owner_oid
        columns = named_columns(stored, name) if is_own and not name.written else name.used_columns
        yield Dependency(dependent, name.oid, columns, automatic=is_own)


_MOST_LISTED = 100


def remove(targets: Sequence[ObjectAddress], context: TransactionContext, *, cascade: bool) -> None:
    """Remove `targets`, what belongs to them, and with `cascade` what else depends on them."""
    causes, belonging = _closure(targets, context)
    others = {
        address: cause
        for address, cause in causes.items()
        if cause and address not in belonging and not _goes_with_holder(address, causes)
    }
    if others and not cascade:
        raise _still_needed(targets, others, context)
    if others:
        context.notify(_cascade_notice(others, context))
    _carry_out(causes, context)


def require_unheld(relation: CatalogObject, context: TransactionContext) -> None:
    """A row type cannot change while a column, a domain or a range has values of it."""
    if oid := next(_holders(relation, context), None):
        changed, holder = (describe(ObjectAddress(it), context) for it in (relation.oid, oid))
        raise unsupported(f"changing the columns of {changed} while {holder} uses its row type")


def _holders(relation: CatalogObject, context: TransactionContext) -> Iterator[int]:
    for user in context.catalog.catalog.dependents(relation.oid):
        match user:
            case Table() | View():
                types = [each.type for each in user.columns]
            case objects.Domain():
                types = [user.base]
            case objects.RangeType():
                types = [user.created]
            case _:
                types = []
        if any(relation.oid in objects_in(each) for each in types):
            yield user.oid


def describe(address: ObjectAddress, context: TransactionContext) -> str:
    """As PostgreSQL's messages name it: `column id of table shop.orders`."""
    reader = context.catalog
    object = reader.object(address.oid)
    assert object is not None
    name = quote_identifier(object.name)
    schema = reader.object(object.parent_oid)
    if isinstance(object, Relation) and schema and reader.relation((object.name,)) != object:
        name = f"{quote_identifier(schema.name)}.{name}"
    if isinstance(object, Routine):
        name += f"({','.join(each.type.sql_name for each in object.inputs)})"
    whole = f"{'type' if isinstance(object, objects.Domain) else kind_of(object).lower()} {name}"
    if address.part is ObjectPart.CONSTRAINT and isinstance(object, objects.Domain):
        check = next(each for each in object.checks if each.oid == address.member)
        return f"constraint {check.name} on {whole}"
    if address.part is ObjectPart.WHOLE or not isinstance(object, WithColumns):
        return whole
    if address.part is ObjectPart.CONSTRAINT and isinstance(object, Table):
        constraints = (*object.keys, *object.checks, *object.foreign_keys)
        constraint = next(each for each in constraints if each.oid == address.member)
        return f"constraint {constraint.name} on {whole}"
    if address.part is ObjectPart.POLICY and isinstance(object, Table):
        policy = next(each for each in object.policies if each.oid == address.member)
        return f"policy {policy.name} on {whole}"
    if address.part is ObjectPart.TRIGGER:
        trigger = next(each for each in object.triggers if each.oid == address.member)
        return f"trigger {trigger.name} on {whole}"
    column = next(each for each in object.columns if each.id == address.member)
    prefix = "default value for " if address.part is ObjectPart.DEFAULT else ""
    return f"{prefix}column {column.name} of {whole}"


def _closure(
    targets: Sequence[ObjectAddress], context: TransactionContext
) -> tuple[dict[ObjectAddress, ObjectAddress | None], set[ObjectAddress]]:
    """All that must go, each with what it depends on; and those that belong to one of the rest."""
    catalog = context.catalog.catalog
    causes: dict[ObjectAddress, ObjectAddress | None] = dict.fromkeys(targets)
    belonging: set[ObjectAddress] = set()
    pending = list(causes)
    for address in pending:
        for each in dependencies_on(address, catalog):
            if each.automatic:
                belonging.add(each.dependent)
            if each.dependent not in causes:
                causes[each.dependent] = address
                pending.append(each.dependent)
    return causes, belonging


def _goes_with_holder(address: ObjectAddress, doomed: Collection[ObjectAddress]) -> bool:
    if address.part is ObjectPart.DEFAULT and address._replace(part=ObjectPart.COLUMN) in doomed:
        return True
    return address.part is not ObjectPart.WHOLE and ObjectAddress(address.oid) in doomed


def _still_needed(
    targets: Sequence[ObjectAddress],
    others: dict[ObjectAddress, ObjectAddress],
    context: TransactionContext,
) -> SqlError:
    if len(targets) == 1:
        message = f"cannot drop {describe(targets[0], context)} because other objects depend on it"
    else:
        message = "cannot drop desired object(s) because other objects depend on them"
    lines = [f"{describe(it, context)} depends on {describe(others[it], context)}" for it in others]
    return SqlError(
        SqlState.DEPENDENT_OBJECTS_STILL_EXIST,
        message,
        detail=_listed(lines),
        hint="Use DROP ... CASCADE to drop the dependent objects too.",
    )


def _cascade_notice(others: Iterable[ObjectAddress], context: TransactionContext) -> Notice:
    lines = [f"drop cascades to {describe(each, context)}" for each in others]
    if len(lines) == 1:
        return Notice(lines[0])
    return Notice(f"drop cascades to {len(lines)} other objects", detail=_listed(lines))


def _listed(lines: Sequence[str]) -> str:
    rest = [f"and {len(lines) - _MOST_LISTED} other objects"] if len(lines) > _MOST_LISTED else []
    return "\n".join([*lines[:_MOST_LISTED], *rest])


def _carry_out(doomed: Collection[ObjectAddress], context: TransactionContext) -> None:
    parts: defaultdict[int, set[ObjectAddress]] = defaultdict(set)
    for address in doomed:
        if ObjectAddress(address.oid) not in doomed:
            parts[address.oid].add(address)
    for oid, addresses in parts.items():
        holder = context.catalog.object(oid)
        if isinstance(holder, objects.Domain):
            gone = {each.member for each in addresses}
            checks = tuple(each for each in holder.checks if each.oid not in gone)
            context.transaction.put(replace(holder, checks=checks))
        else:
            assert isinstance(holder, WithColumns)
            context.transaction.put(_without(holder, addresses))
    for address in doomed:
        if address.part is ObjectPart.WHOLE:
            context.transaction.drop(address.oid)
    for oid, addresses in parts.items():
        if any(each.part is ObjectPart.COLUMN for each in addresses):
            require_unheld(context.catalog.catalog.require(oid, CatalogObject), context)


def _without(relation: WithColumns, doomed: Collection[ObjectAddress]) -> WithColumns:
    def stays(part: ObjectPart, member: int) -> bool:
        return ObjectAddress(relation.oid, part, member) not in doomed

    columns = tuple(
        each if stays(ObjectPart.DEFAULT, each.id) else replace(each, default=None, identity=None)
        for each in relation.columns
        if stays(ObjectPart.COLUMN, each.id)
    )
    triggers = tuple(each for each in relation.triggers if stays(ObjectPart.TRIGGER, each.oid))
    relation = replace(relation, triggers=triggers)
    if not isinstance(relation, Table):
        return replace(relation, columns=columns)
    return replace(
        relation,
        columns=columns,
        policies=tuple(each for each in relation.policies if stays(ObjectPart.POLICY, each.oid)),
        keys=tuple(each for each in relation.keys if stays(ObjectPart.CONSTRAINT, each.oid)),
        checks=tuple(each for each in relation.checks if stays(ObjectPart.CONSTRAINT, each.oid)),
        foreign_keys=tuple(
            it for it in relation.foreign_keys if stays(ObjectPart.CONSTRAINT, it.oid)
        ),
    )
