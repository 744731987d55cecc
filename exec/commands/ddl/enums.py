"""CREATE TYPE ... AS ENUM, and changes to its labels.

A column's type carries the labels, and its rows hold them as text. So a change reaches every
relation with such a column.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import cast

from ....catalog.checks import require_owner
from ....catalog.incremental import view_behind
from ....catalog.objects import (
    Attribute,
    CatalogObject,
    Domain,
    EnumType,
    Index,
    RangeType,
    Routine,
    StoredSql,
    Table,
    View,
)
from ....catalog.privileges import Creatable
from ....planner.parse import syntax as s
from ....values.codecs import codec
from ....values.codecs.strings import MAX_NAME_BYTES
from ....values.columns import Chunk
from ....values.datum import Array, Datum
from ....values.errors import SqlError, SqlState, unsupported
from ....values.kernels import compute
from ....values.types import Type, array_of
from ..context import QueryContext, SessionContext
from .defaults import initial_acl
from .lookup import excuse, find_enum
from .naming import require_free_type_name, schema_for
from .stored_rows import stored_rows


def create_enum(command: s.CreateEnum, context: SessionContext) -> str:
    schema = schema_for(command.name, context)
    require_free_type_name(schema.oid, command.name.last, context)
    for position, label in enumerate(command.labels):
        _check_length(label)
        if label in command.labels[:position]:
            raise _taken(label)
    context.transaction.put(
        EnumType(
            oid=context.transaction.new_oid(),
            name=command.name.last,
            parent_oid=schema.oid,
            owner_oid=context.session.role.oid,
            acl=initial_acl(Creatable.TYPE, schema, context.session.role.oid, context),
            array_oid=context.transaction.new_oid(),
            labels=command.labels,
        )
    )
    return "CREATE TYPE"


def add_label(command: s.AddEnumLabel, context: QueryContext) -> str:
    enum = find_enum(command.name, context)
    require_owner(enum, context)
    _check_length(command.label)
    if command.label in enum.labels:
        excuse(_taken(command.label), command.if_not_exists, context)
        return "ALTER TYPE"
    labels = list(enum.labels)
    if command.neighbor is None:
        labels.append(command.label)
    else:
        labels.insert(_position(enum, command.neighbor) + (not command.before), command.label)
    redefine_enum(replace(enum, labels=tuple(labels)), context)
    if context.transaction.store.state.catalog.get(enum.oid):
        context.transaction.added_labels.add((enum.oid, command.label))
    return "ALTER TYPE"


def rename_label(command: s.RenameEnumLabel, context: QueryContext) -> str:
    enum = find_enum(command.name, context)
    require_owner(enum, context)
    _check_length(command.new)
    labels = list(enum.labels)
    labels[_position(enum, command.old)] = command.new
    if command.new in enum.labels:
        raise _taken(command.new)
    redefine_enum(replace(enum, labels=tuple(labels)), context, {command.old: command.new})
    added = context.transaction.added_labels
    added.discard((enum.oid, command.new))
    if (enum.oid, command.old) in added:
        added.add((enum.oid, command.new))
    return "ALTER TYPE"


def redefine_enum(
    enum: EnumType, context: QueryContext, renamed: Mapping[str, str] | None = None
) -> None:
    """Put a new version of an enum, and bring all that uses it up to date."""
    catalog = context.catalog.catalog
    old = catalog.require(enum.oid, EnumType)
    change = _Change(old, enum, renamed or {})
    # A key is indexed by its label's position, so only labels added at the end leave rows alone.
    keeps_rows = enum.labels[: len(old.labels)] == old.labels
    context.transaction.put(enum)
    for user in catalog.dependents(enum.oid):
        if renamed and isinstance(user, Table) and user.partitioning:
            raise unsupported("renaming a label of an enum that a partitioned table uses")
        if isinstance(user, RangeType):
            raise unsupported(f'changing an enum that the range type "{user.name}" uses')
        if isinstance(user, Table) and view_behind(user, context.catalog.catalog):
            # Its tables change with it, and so it is computed anew.
            context.transaction.put(change.object(user))
        elif isinstance(user, Table) and user.populated and not (keeps_rows or user.is_type):
            table, rows = change.table(user), change.rows(user, stored_rows(user, context))
            context.transaction.put(table)
            context.transaction.rewrite(table, rows)
        else:
            context.transaction.put(change.object(user))


class _Change:
    """Takes whatever holds the old version of an enum to the new one."""

    def __init__(self, old: EnumType, new: EnumType, renamed: Mapping[str, str]) -> None:
        self._renamed = renamed
        self._old = {each.oid: each for each in (old.type, array_of(old.type))}
        self._new = {each.oid: each for each in (new.type, array_of(new.type))}

    def object(self, object: CatalogObject) -> CatalogObject:
        match object:
            case Table():
                return self.table(object)
            case View():
                columns = tuple(map(self._attribute, object.columns))
                return replace(object, columns=columns, query=self._sql(object.query))
            case Domain():
                table = self.table(object.as_table)
                (value,) = table.columns
                return replace(object, base=value.type, default=value.default, checks=table.checks)
            case Index():
                keys = tuple(
                    it if isinstance(it.column, int) else replace(it, column=self._sql(it.column))
                    for it in object.columns
                )
                predicate = object.predicate and self._sql(object.predicate)
                return replace(object, columns=keys, predicate=predicate)
            case Routine():
                parameters = tuple(
                    replace(each, default=each.default and self._sql(each.default))
                    for each in object.parameters
                )
                bound = object.bound and self._sql(object.bound)
                return replace(object, parameters=parameters, bound=bound)
            case _:
                return object

    def table(self, table: Table) -> Table:
        return replace(
            table,
            columns=tuple(map(self._attribute, table.columns)),
            checks=tuple(replace(it, condition=self._sql(it.condition)) for it in table.checks),
            query=table.query and self._sql(table.query),
            triggers=tuple(
                replace(it, when=it.when and self._sql(it.when)) for it in table.triggers
            ),
            policies=tuple(
                replace(
                    it,
                    using=it.using and self._sql(it.using),
                    check=it.check and self._sql(it.check),
                )
                for it in table.policies
            ),
        )

    def rows(self, table: Table, batches: Iterator[dict[int, Chunk]]) -> Iterator[dict[int, Chunk]]:
        affected = [each for each in table.columns if self._type(each.type) != each.type]
        for batch in batches:
            yield batch | {each.id: self._column(batch[each.id], each.type) for each in affected}

    def _column(self, column: Chunk, type: Type) -> Chunk:
        """Only the distinct values go through Python."""
        distinct = compute("unique", column)
        values = [self._value(each, type) for each in codec(type).from_column(distinct)]
        translated = codec(self._type(type)).to_column(values)
        return compute("take", translated, compute("index_in", column, value_set=distinct))

    def _attribute(self, column: Attribute) -> Attribute:
        return replace(
            column,
            type=self._type(column.type),
            missing=self._value(column.missing, column.type),
            default=column.default and self._sql(column.default),
            generated=column.generated and self._sql(column.generated),
        )

    def _sql(self, stored: StoredSql) -> StoredSql:
        constants = ((text, oid, self._text(value, oid)) for text, oid, value in stored.constants)
        return replace(stored, constants=tuple(constants))

    def _text(self, text: str, type_oid: int) -> str:
        if type_oid not in self._old:
            return text
        return codec(self._new[type_oid]).render(
            self._value(codec(old := self._old[type_oid]).parse(text), old)
        )

    def _type(self, type: Type) -> Type:
        if type.element:
            element = self._type(type.element)
            return (
                type if element is type.element else replace(array_of(element), domain=type.domain)
            )
        if type.fields:
            return replace(
                type, fields=tuple(replace(it, type=self._type(it.type)) for it in type.fields)
            )
        return replace(self._new[type.oid], domain=type.domain) if type.oid in self._new else type

    def _value(self, value: Datum, type: Type) -> Datum:
        if isinstance(value, Array) and type.element:
            return replace(
                value, elements=tuple(self._value(it, type.element) for it in value.elements)
            )
        if type.fields and value is not None:
            return tuple(map(self._value, cast(tuple[Datum, ...], value), type.members))
        return (
            self._renamed.get(str(value), value)
            if type.oid in self._new and value is not None
            else value
        )


def _position(enum: EnumType, label: str) -> int:
    if label not in enum.labels:
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, f'"{label}" is not an existing enum label')
    return enum.labels.index(label)


def _check_length(label: str) -> None:
    if len(label.encode()) > MAX_NAME_BYTES:
        detail = f"Labels must be {MAX_NAME_BYTES} bytes or less."
        raise SqlError(SqlState.INVALID_NAME, f'invalid enum label "{label}"', detail=detail)


def _taken(label: str) -> SqlError:
    return SqlError(SqlState.DUPLICATE_OBJECT, f'enum label "{label}" already exists')
