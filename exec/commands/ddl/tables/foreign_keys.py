"""Defining a foreign key."""

from collections.abc import Sequence

from .....catalog.checks import require_on_columns
from .....catalog.columns import SYSTEM_COLUMNS
from .....catalog.inheritance import family_of
from .....catalog.objects import Attribute, ForeignKey, ReferentialAction, Table
from .....catalog.privileges import Privilege
from .....planner.parse import syntax as s
from .....values.casts import CastContext, cast_context
from .....values.errors import SqlError, SqlState, unsupported
from .....values.types import DATE, FLOATS, INTEGERS, TIMESTAMP, TIMESTAMPTZ, Type
from ....transactions.context import TransactionContext
from ...writes import verify_foreign_key
from .. import members, naming
from ..dependencies import referenced_index
from ..lookup import column_named, own_relation

_FAMILIES = (INTEGERS, FLOATS, (DATE, TIMESTAMP, TIMESTAMPTZ))
"""The types within each compare with one another without a cast."""
_SETTING = (ReferentialAction.SET_NULL, ReferentialAction.SET_DEFAULT)


def add_foreign_key(
    table: Table, node: s.ForeignKeyConstraint, context: TransactionContext
) -> None:
    name = node.name or naming.constraint_name(table, node.columns, "fkey", context)
    members.require_free_constraint_name(table, name)
    target = _target(table, node.target, context)
    columns = _columns(table, node.columns)
    _check_generated(columns, node)
    key = ForeignKey(
        context.transaction.new_oid(),
        name,
        tuple(each.id for each in columns),
        target.oid,
        _target_columns(target, node),
        on_delete=node.on_delete,
        on_update=node.on_update,
        match_full=node.match_full,
        valid=node.valid and node.enforced,
        enforced=node.enforced,
        deferrable=node.deferrable,
        initially_deferred=node.initially_deferred,
        on_delete_columns=_set_on_delete(table, node),
    )
    require_on_columns(target, key.target_columns, Privilege.REFERENCES, context)
    if referenced_index(key, context.catalog.catalog) is None:
        where = f'for referenced table "{target.name}"'
        raise _invalid(f"there is no unique constraint matching given keys {where}")
    if len(key.columns) != len(key.target_columns):
        raise _invalid("number of referencing and referenced columns for foreign key disagree")
    table = members.with_constraint(table, key)
    context.transaction.put(table)
    verify_reference(table, key, context)


def verify_reference(table: Table, key: ForeignKey, context: TransactionContext) -> None:
    """The types must be comparable, and unless the key is NOT VALID the rows must match."""
    target = context.catalog.catalog.require(key.target_oid, Table)
    parents = family_of(target, context.catalog) if target.partitioning else [target]
    context.transaction.hold_still([table, *parents])
    pairs = zip(map(table.column, key.columns), map(target.column, key.target_columns), strict=True)
    for child, parent in pairs:
        collations = {child.collation, parent.collation}
        if len(collations) > 1 and not all(it.locale.deterministic for it in collations if it):
            raise SqlError(
                SqlState.COLLATION_MISMATCH,
                f'foreign key constraint "{key.name}" cannot be implemented',
                detail=f'Key columns "{child.name}" and "{parent.name}" have different collations. '
                "If either is nondeterministic, then both have to be the same.",
            )
        if not _are_comparable(child.type, parent.type):
            raise SqlError(
                SqlState.DATATYPE_MISMATCH,
                f'foreign key constraint "{key.name}" cannot be implemented',
                detail=f'Key columns "{child.name}" of the referencing table and "{parent.name}" '
                "of the referenced table are of incompatible types: "
                f"{child.type.sql_name} and {parent.type.sql_name}.",
            )
    if key.valid:
        verify_foreign_key(table, key, context)


def _target(table: Table, name: s.ObjectName, context: TransactionContext) -> Table:
    target = own_relation(name, context)
    if not isinstance(target, Table) or target.query:
        message = f'referenced relation "{target.name}" is not a table'
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, message)
    if target.temporary != table.temporary:
        kind = "temporary" if table.temporary else "permanent"
        message = f"constraints on {kind} tables may reference only {kind} tables"
        raise SqlError(SqlState.INVALID_TABLE_DEFINITION, message)
    return target


def _columns(table: Table, names: Sequence[str]) -> list[Attribute]:
    def find(name: str) -> Attribute:
        if name in SYSTEM_COLUMNS:
            raise unsupported("a system column in a foreign key")
        if column := column_named(table.columns, name):
            return column
        message = f'column "{name}" referenced in foreign key constraint does not exist'
        raise SqlError(SqlState.UNDEFINED_COLUMN, message)

    return [find(name) for name in names]


def _target_columns(target: Table, node: s.ForeignKeyConstraint) -> tuple[int, ...]:
    if node.target_columns:
        ids = tuple(each.id for each in _columns(target, node.target_columns))
        if len(set(ids)) < len(ids):
            raise _invalid("foreign key referenced-columns list must not contain duplicates")
        return ids
    if primary := members.primary_key(target):
        return primary.columns
    message = f'there is no primary key for referenced table "{target.name}"'
    raise SqlError(SqlState.UNDEFINED_OBJECT, message)


def _set_on_delete(table: Table, node: s.ForeignKeyConstraint) -> tuple[int, ...]:
    columns = _columns(table, node.on_delete_columns)
    if outsider := next((each.name for each in columns if each.name not in node.columns), None):
        raise SqlError(
            SqlState.INVALID_COLUMN_REFERENCE,
            f'column "{outsider}" referenced in ON DELETE SET action must be part of foreign key',
        )
    return tuple(dict.fromkeys(each.id for each in columns))


def _check_generated(columns: Sequence[Attribute], node: s.ForeignKeyConstraint) -> None:
    assigns = node.on_delete in _SETTING or node.on_update in (*_SETTING, ReferentialAction.CASCADE)
    if assigns and any(each.generated for each in columns):
        message = "invalid action for foreign key constraint containing generated column"
        raise SqlError(SqlState.SYNTAX_ERROR, message)


def _are_comparable(child: Type, parent: Type) -> bool:
    if child.is_a(parent) or any(child.is_a(*each) and parent.is_a(*each) for each in _FAMILIES):
        return True
    return child.element is None and cast_context(child, parent.plain) is CastContext.IMPLICIT


def _invalid(message: str) -> SqlError:
    return SqlError(SqlState.INVALID_FOREIGN_KEY, message)
