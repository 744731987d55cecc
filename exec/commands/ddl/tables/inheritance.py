"""Linking a table to its parent, and handing down what the parent has.

A child has its own copy of each constraint and, if it is a partition, of each index, foreign key
and row trigger. So a write to it needs to know nothing of its parent but the partition key.
"""

from collections.abc import Sequence
from dataclasses import replace

from .....catalog.checks import require_owner
from .....catalog.inheritance import children_of, family_of, ids_in, parents_of, references_to
from .....catalog.objects import (
    Attribute,
    Bound,
    CatalogObject,
    Check,
    ForeignKey,
    Index,
    StoredSql,
    Table,
    require_stored,
)
from .....planner.deparse import show_expression
from .....planner.parse import parse_expression
from .....planner.parse import syntax as s
from .....values.errors import SqlError, SqlState, unsupported
from ...context import QueryContext
from .. import members
from ..lookup import column_named, current, own_relation, wrong_kind
from ..stored_rows import verify_check
from ..triggers import trigger_taken
from .foreign_keys import verify_reference
from .like import copy_index, moved, moved_index
from .not_null import inherit_not_null
from .partitions import new_bound, verify_bound


def owned_table(name: s.ObjectName, context: QueryContext) -> Table:
    table = own_relation(name, context)
    if not isinstance(table, Table) or table.query:
        raise wrong_kind(table, "a table")
    require_stored(table)
    require_owner(table, context)
    return table


def _wrong(message: str) -> SqlError:
    return SqlError(SqlState.WRONG_OBJECT_TYPE, message)


def _mismatch(message: str) -> SqlError:
    return SqlError(SqlState.DATATYPE_MISMATCH, message)


def merged_columns(parents: Sequence[Table], own: Sequence[Attribute]) -> list[Attribute]:
    """A new table's: those of its parents, then its own. Namesakes become one."""
    inherited = (
        Attribute(0, it.name, it.type, collation=it.collation, local=False)
        for parent in parents
        for it in parent.columns
    )
    found: dict[str, Attribute] = {}
    for each in (*inherited, *own):
        _require_alike(first := found.setdefault(each.name, each), each)
        found[each.name] = replace(first, local=each.local, comment=each.comment)
    return [replace(each, id=id) for id, each in enumerate(found.values(), 1)]


def _require_alike(one: Attribute, other: Attribute) -> None:
    if (one.type, one.type.domains) != (other.type, other.type.domains):
        raise _mismatch(f'column "{one.name}" has a type conflict')
    if one.collation != other.collation:
        message = f'column "{one.name}" has a collation conflict'
        raise SqlError(SqlState.COLLATION_MISMATCH, message)


def with_inherited_sources(table: Table, parents: Sequence[Table]) -> Table:
    """A new table's columns take their parents' defaults and expressions, unless they have any."""
    for column in table.columns:
        origins = [(of, it) for of in parents if (it := column_named(of.columns, column.name))]
        if not origins:
            continue
        _require_one_source(column, [each for _, each in origins])
        if not (column.default or column.generated):
            parent, origin = max(origins, key=lambda each: each[1].default is not None)
            default = None if origin.identity else origin.default
            generated = origin.generated and moved(origin.generated, ids_in(table, parent), table)
            column = replace(column, default=default, generated=generated, virtual=origin.virtual)
            table = members.with_column(table, column)
    return table


def _generation(column: Attribute) -> tuple[bool, bool]:
    return bool(column.generated), column.virtual


def _require_one_source(column: Attribute, origins: Sequence[Attribute]) -> None:
    if len(set(map(_generation, origins))) > 1:
        raise _mismatch(f'inherited column "{column.name}" has a generation conflict')
    sources = (each.generated or each.default for each in origins if not each.identity)
    if not (column.default or column.generated):
        if len({parse_expression(each.text) for each in sources if each}) < 2:
            return
        message = f'column "{column.name}" inherits conflicting defaults or generation expressions'
    elif _generation(column) != _generation(origins[0]):
        message = f'column "{column.name}" must be generated just as the one that it inherits is'
    else:
        return
    raise SqlError(SqlState.INVALID_COLUMN_DEFINITION, message)


def link(
    child: Table,
    parent: Table,
    bound: s.BoundSpec | None,
    context: QueryContext,
    *,
    is_new: bool = False,
) -> None:
    """An existing table must already have its parent's columns and checks."""
    if bound is None and (parent.partitioning or parent.is_partition or child.partitioning):
        raise _wrong("a partitioned table or a partition cannot take part in inheritance")
    if child.is_partition or (
        bound
        and (child.parents or (children_of(child, context.catalog) and not child.partitioning))
    ):
        raise _wrong(f'"{child.name}" is already a partition, a child or a parent')
    if child.temporary != parent.temporary:
        if child.temporary and bound is None:
            raise unsupported("a temporary child of a permanent table")
        raise _wrong("a temporary table and a permanent one cannot be parent and child")
    if parent.oid in (*child.parents, *(it.oid for it in family_of(child, context.catalog))):
        message = f'relation "{parent.name}" would be inherited from more than once, or in a circle'
        raise SqlError(SqlState.DUPLICATE_TABLE, message)
    values: Bound | None = bound and new_bound(parent, child.name, bound, context)
    _require_columns(child, parent, is_partition=bound is not None, is_new=is_new)
    names = {each.name for each in child.checks}
    for check in () if is_new else parent.checks:
        if check.inheritable and check.name not in names:
            raise _mismatch(f'child table is missing constraint "{check.name}"')
    parent = replace(parent, inherited=True)
    child = replace(
        child, parents=(*child.parents, parent.oid), is_partition=bound is not None, bound=values
    )
    context.transaction.put(parent)
    context.transaction.put(child)
    for each in children_of(parent, context.catalog) if bound else ():
        if each.oid == child.oid or each.bound is None:
            verify_bound(each, context)
    for column in (each for each in parent.columns if each.hands_down_not_null and is_new):
        inherit_not_null(current(child, context), column, context, is_new=True)
    _hand_to(current(child, context), parent, context)


def _require_columns(child: Table, parent: Table, *, is_partition: bool, is_new: bool) -> None:
    for each in parent.columns:
        if (column := column_named(child.columns, each.name)) is None:
            raise _mismatch(f'child table is missing column "{each.name}"')
        if is_partition and column.identity and not is_new:
            message = f'table "{child.name}" being attached contains an identity column'
            raise SqlError(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, message)
        _require_alike(column, each)
        if _generation(column) != _generation(each):
            raise _mismatch(f'child table "{child.name}" has another kind of column "{each.name}"')
        if is_new or not each.hands_down_not_null:
            continue
        if not column.refuses_null:
            raise _mismatch(f'column "{each.name}" in child table must be marked NOT NULL')
        if not column.not_null_inheritable or (each.not_null and not column.not_null):
            message = (
                f'constraint "{column.not_null_name}" of "{child.name}" is NO INHERIT or NOT VALID'
            )
            raise SqlError(SqlState.INVALID_OBJECT_DEFINITION, message)
    if is_partition and len(child.columns) > len(parent.columns):
        raise _mismatch(
            f'table "{child.name}" contains a column not found in parent "{parent.name}"'
        )


def link_tables(table: Table, action: s.Link, context: QueryContext) -> None:
    other = owned_table(action.table, context)
    child, parent = (other, table) if action.bound else (table, other)
    link(child, parent, action.bound, context)


def unlink_tables(table: Table, action: s.Unlink, context: QueryContext) -> None:
    other = owned_table(action.table, context)
    child, parent = (other, table) if action.is_partition else (table, other)
    if child.is_partition and not action.is_partition:
        raise _wrong("cannot change inheritance of a partition")
    if parent.oid not in child.parents or child.is_partition != action.is_partition:
        message = (
            f'relation "{child.name}" is not a partition or a child of relation "{parent.name}"'
        )
        raise SqlError(SqlState.UNDEFINED_TABLE, message)
    context.transaction.put(parent)  # Its readers and writers must not go on with the old family.
    references = references_to(parent, context.catalog) if child.is_partition else ()
    shared = {each.name for each in child.triggers if each.inherited}
    for each in family_of(child, context.catalog)[1:] if shared else ():
        others = tuple(it for it in each.triggers if it.name not in shared)
        context.transaction.put(replace(each, triggers=others))
    child = replace(
        child,
        parents=tuple(each for each in child.parents if each != parent.oid),
        is_partition=False,
        bound=None,
        triggers=tuple(each for each in child.triggers if each.name not in shared),
    )
    context.transaction.put(with_own_members(child, context))
    for index in context.catalog.indexes(child.oid):
        context.transaction.put(replace(index, parent_index=0))
    for referrer, key in references:
        verify_reference(referrer, key, context)


def with_own_members(table: Table, context: QueryContext) -> Table:
    """The columns and checks that no parent has any more become the table's own."""
    parents = parents_of(table, context.catalog)
    columns = {it.name for each in parents for it in each.columns}
    checks = {it.name for each in parents for it in each.checks}
    not_null = {it.name for each in parents for it in each.columns if it.hands_down_not_null}
    return replace(
        table,
        columns=tuple(
            replace(
                it,
                local=it.local or it.name not in columns,
                not_null_local=it.not_null_local or it.name not in not_null,
            )
            for it in table.columns
        ),
        checks=tuple(replace(it, local=it.local or it.name not in checks) for it in table.checks),
    )


def link_indexes(parent: Index, action: s.Link, context: QueryContext) -> None:
    """ALTER INDEX ... ATTACH PARTITION, by which a dump puts a partitioned index together."""
    index, catalog = own_relation(action.table, context), context.catalog.catalog
    if not isinstance(index, Index):
        raise wrong_kind(index, "an index")
    require_owner(index, context)
    table, child = (catalog.require(each.table_oid, Table) for each in (parent, index))
    if not (
        child.is_partition
        and table.oid in child.parents
        and _is_like(index, child, parent, table, context)
    ):
        message = f'cannot attach index "{index.name}" as a partition of index "{parent.name}"'
        raise SqlError(SqlState.INVALID_OBJECT_DEFINITION, message)
    context.transaction.put(replace(index, parent_index=parent.oid))


def hand_down(relation: CatalogObject, context: QueryContext, older: Sequence[Index] = ()) -> None:
    """Give the descendants of a table whatever it has and they lack.

    Those that lack one of its `older` indexes are to get it by ATTACH, as it was made ON ONLY.
    """
    if isinstance(relation, Table) and relation.is_family:
        table = current(relation, context)
        require_partitionable(table, context)
        for child in children_of(table, context.catalog):
            _hand_to(child, table, context, older)


def require_partitionable(table: Table, context: QueryContext) -> None:
    """Only with the partition key in it is a key that is unique in each partition unique in all."""
    if not table.partitioning:
        return
    for index in context.catalog.indexes(table.oid):
        indexed = [each.column for each in index.columns if isinstance(each.column, int)]
        if index.unique and any(key not in indexed for key in table.partitioning.keys):
            message = "unique constraint on partitioned table must include all partitioning columns"
            raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
    not_nulls = (each.not_null_inheritable for each in table.columns if each.refuses_null)
    if not (all(each.inheritable for each in table.checks) and all(not_nulls)):
        message = f'cannot add NO INHERIT constraint to partitioned table "{table.name}"'
        raise SqlError(SqlState.INVALID_TABLE_DEFINITION, message)


def _hand_to(
    child: Table, parent: Table, context: QueryContext, older: Sequence[Index] = ()
) -> None:
    for column in (each for each in parent.columns if each.hands_down_not_null):
        inherit_not_null(current(child, context), column, context)
    for check in parent.checks:
        if check.inheritable:
            _hand_check(check, current(child, context), parent, context)
    if child.is_partition:
        for index in context.catalog.indexes(parent.oid):
            if all(index.oid != each.oid for each in older):
                _hand_index(index, current(child, context), parent, context)
        for key in parent.foreign_keys:
            _hand_foreign_key(key, current(child, context), parent, context)
        _hand_triggers(current(child, context), parent, context)
    hand_down(child, context)


def _shown(stored: StoredSql | None, table: Table, context: QueryContext) -> str | None:
    return stored and show_expression(stored, table, None, context.catalog, context, pretty=False)


def _hand_check(check: Check, child: Table, parent: Table, context: QueryContext) -> None:
    own = next((each for each in child.checks if each.name == check.name), None)
    if own is None:
        members.require_free_constraint_name(child, check.name)
        condition = moved(check.condition, ids_in(child, parent), child)
        own = replace(
            check, oid=context.transaction.new_oid(), condition=condition, local=False, comment=None
        )
    elif _shown(own.condition, child, context) != _shown(check.condition, parent, context):
        raise _mismatch(f'child table "{child.name}" has another check constraint "{check.name}"')
    elif own.valid or not check.valid:
        return
    own = replace(own, valid=check.valid)
    context.transaction.put(child := members.with_constraint(child, own))
    if own.valid:
        verify_check(child, own, context)


def _is_like(own: Index, child: Table, index: Index, parent: Table, context: QueryContext) -> bool:
    def shape(of: Index) -> tuple[object, ...]:
        keys = (it.column for it in of.columns)
        shown = [it if isinstance(it, int) else _shown(it, child, context) for it in keys]
        return of.unique, of.nulls_distinct, of.method, shown, _shown(of.predicate, child, context)

    return shape(own) == shape(moved_index(index, ids_in(child, parent), child))


def _hand_index(index: Index, child: Table, parent: Table, context: QueryContext) -> None:
    indexes = context.catalog.indexes(child.oid)
    if any(each.parent_index == index.oid for each in indexes):
        return
    is_key = members.key_of_index(parent, index.oid) is not None
    alike = (
        each
        for each in indexes
        if not each.parent_index and _is_like(each, child, index, parent, context)
        if not is_key or members.key_of_index(child, each.oid)
    )
    own = next(alike, None) or copy_index(index, parent, ids_in(child, parent), child, context)
    context.transaction.put(replace(own, parent_index=index.oid))


def _hand_foreign_key(key: ForeignKey, child: Table, parent: Table, context: QueryContext) -> None:
    ids = ids_in(child, parent)
    copy = replace(
        key,
        columns=tuple(ids[id] for id in key.columns),
        on_delete_columns=tuple(ids[id] for id in key.on_delete_columns),
        comment=None,
    )
    if own := next((each for each in child.foreign_keys if each.name == key.name), None):
        if (own.columns, own.target_oid) != (copy.columns, copy.target_oid):
            members.require_free_constraint_name(child, key.name)
        if (
            copy := replace(
                copy,
                oid=own.oid,
                valid=key.enforced and (key.valid or own.valid),
                comment=own.comment,
            )
        ) == own:
            return
    else:
        members.require_free_constraint_name(child, key.name)
        copy = replace(copy, oid=context.transaction.new_oid())
    context.transaction.put(child := members.with_constraint(child, copy))
    verify_reference(child, copy, context)


def _hand_triggers(child: Table, parent: Table, context: QueryContext) -> None:
    ids = ids_in(child, parent)
    for trigger in (each for each in parent.triggers if each.for_each_row):
        own = next((each for each in child.triggers if each.name == trigger.name), None)
        if own and not own.inherited:
            raise trigger_taken(own.name, child)
        copy = replace(
            trigger,
            inherited=True,
            oid=own.oid if own else context.transaction.new_oid(),
            columns=tuple(ids[id] for id in trigger.columns),
            when=trigger.when and moved(trigger.when, ids, child),
            firing=own.firing if own else trigger.firing,
            comment=own and own.comment,
        )
        if copy != own:
            context.transaction.put(child := members.with_trigger(child, copy))
