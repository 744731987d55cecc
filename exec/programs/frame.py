"""The variables of one call of a PL/pgSQL program, and what assigning to them means."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from ...catalog.columns import ResultColumn
from ...catalog.objects import Table
from ...planner.parse import syntax as s
from ...planner.parse.syntax import plpgsql as pl
from ...planner.validate import Variables
from ...values.casts import CastContext, cast_context, converter
from ...values.codecs import codec
from ...values.collations import bare, under
from ...values.datum import Array, Datum
from ...values.environment import Environment
from ...values.errors import SqlError, SqlState, unsupported
from ...values.functions import builtin
from ...values.functions.subscripts import assign_element, assign_slice
from ...values.types import (
    BOOL,
    HSTORE,
    INT2,
    INT4,
    JSONB,
    RECORD,
    TEXT,
    Category,
    Field,
    Type,
    record_of,
)
from ..commands.results import Done
from .host import Host, Request, Row, first_rows


def converted(value: Datum, source: Type, target: Type, environment: Environment) -> Datum:
    """By the cast that an assignment takes, or else through the value's text."""
    if value is None or source == target:
        return value
    if source.is_a(RECORD) and target.is_a(RECORD):
        if not target.fields:
            return value
        given = zip(cast(Row, value), source.fields, target.fields, strict=False)
        fields = [converted(each, a.type, b.type, environment) for each, a, b in given]
        return (*fields, *[None] * (len(target.fields) - len(fields)))
    needed = cast_context(source, target)
    if needed is not None and needed <= CastContext.ASSIGNMENT:
        return converter(source, target, False, environment)(value)
    if target.is_a(RECORD) and not target.fields:
        raise unsupported("input of an anonymous row")
    return codec(target, environment).parse(codec(source, environment).render(value))


def row_type_of(columns: Sequence[ResultColumn]) -> Type:
    """The type of a query's rows, in which each field has its column's collation."""
    return record_of(
        tuple(
            Field(it.name, under(it.type, it.collation) if it.collation else it.type)
            for it in columns
        )
    )


def statement_of(sql: pl.Sql) -> s.Statement:
    if isinstance(error := sql.statement, SqlError):
        raise SqlError(error.state, error.message)
    return sql.statement


class CallFrame:
    def __init__(self, program: pl.Program, host: Host, tables: tuple[Table, ...] = ()) -> None:
        self.host = host
        self.values: list[Datum] = [None] * program.slot_count
        self.types = [RECORD] * program.slot_count
        self._is_fixed = [False] * program.slot_count
        """A `record` is not: it takes the type of each row that it is given."""
        self._in_domain: dict[int, bool] = {}
        """For each slot that has been assigned, whether its declared type is or holds a domain."""
        self._conflict = program.conflict
        self._tables = tables

    def define(self, slot: int, type: Type, value: Datum = None) -> None:
        self.types[slot], self.values[slot] = type, value
        self._is_fixed[slot] = not type.is_a(RECORD) or bool(type.fields)
        self._in_domain.pop(slot, None)

    def request(self, sql: pl.Sql) -> Request:
        return Request(
            statement_of(sql),
            tuple([self.types[each] for each in sql.slots]),
            [self.values[each] for each in sql.slots],
            Variables(sql.names, self._conflict, None, self._tables),
        )

    def dynamic_request(
        self, statement: s.Statement, arguments: Sequence[tuple[Datum, Type]]
    ) -> Request:
        names = tuple(((f"${number}",), number) for number in range(1, len(arguments) + 1))
        types, values = tuple(type for _, type in arguments), [value for value, _ in arguments]
        return Request(
            statement, types, values, Variables(names, tables=self._tables), is_dynamic=True
        )

    def evaluate(self, sql: pl.Sql) -> tuple[Datum, Type]:
        request = self.request(sql)
        if simple := self.host.evaluate(request):
            return simple
        result = self.host.run(request)
        assert not isinstance(result, Done)
        if len(result.columns) != 1:
            result.batches.close()
            raise SqlError(SqlState.SYNTAX_ERROR, f"query returned {len(result.columns)} columns")
        rows = first_rows(result, 2)
        if len(rows) > 1:
            raise SqlError(SqlState.CARDINALITY_VIOLATION, "query returned more than one row")
        return rows[0][0] if rows else None, result.columns[0].type

    def evaluate_as(self, sql: pl.Sql, type: Type) -> Datum:
        value, source = self.evaluate(sql)
        return value if source == type else converted(value, source, type, self.host.context)

    def holds(self, sql: pl.Sql) -> bool:
        return self.evaluate_as(sql, BOOL) is True

    def integer(self, sql: pl.Sql) -> int | None:
        return cast(int | None, self.evaluate_as(sql, INT4))

    def text(self, sql: pl.Sql) -> str | None:
        """The value as its type prints it."""
        value, type = self.evaluate(sql)
        return None if value is None else codec(type, self.host.context).render(value)

    def assign(self, target: pl.Target, value: Datum, type: Type) -> None:
        variable = target.variable
        slot, own = variable.slot, self.types[variable.slot]
        if self._is_fixed[slot] or target.fields or target.subscripts:
            self._set(variable, self._stored(target, self.values[slot], own, value, type))
        elif type.is_a(RECORD) or variable.type is None:
            self.types[slot] = type
            self._set(variable, value)
        else:
            self._set(variable, converted(value, type, RECORD, self.host.context))

    def assign_row(self, targets: Sequence[pl.Target], row: Row | None, type: Type) -> None:
        """INTO. Without a `row`, every field is NULL."""
        row = (None,) * len(type.fields) if row is None else row
        first = targets[0]
        if len(targets) == 1 and not first.fields and self.types[first.variable.slot].is_a(RECORD):
            self.assign(first, row, bare(type) if self._is_fixed[first.variable.slot] else type)
            return
        for place, target in enumerate(targets):
            if place < len(row):
                self.assign(target, row[place], bare(type.fields[place].type))
            else:
                self.assign(target, None, TEXT)

    def _set(self, variable: pl.Variable, value: Datum) -> None:
        if value is None and variable.not_null:
            message = f'null value cannot be assigned to variable "{variable.name}"'
            raise SqlError(SqlState.NULL_VALUE_NOT_ALLOWED, f"{message} declared NOT NULL")
        slot, type = variable.slot, self.types[variable.slot]
        if slot not in self._in_domain:
            self._in_domain[slot] = self._is_fixed[slot] and bare(type).has_domain
        if self._in_domain[slot]:
            self.host.context.check_domains(bare(type), value)
        self.values[slot] = value

    def _place_of(self, field: str, variable: pl.Variable, type: Type) -> int:
        if not type.is_a(RECORD):
            message = f'"{variable.name}.{field}" is not a known variable'
            raise SqlError(SqlState.SYNTAX_ERROR, message)
        if not type.fields:
            message = f'record "{variable.name}" is not assigned yet'
            raise SqlError(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, message)
        names = [each.name for each in type.fields]
        if field not in names:
            message = f'record "{variable.name}" has no field "{field}"'
            raise SqlError(SqlState.UNDEFINED_COLUMN, message)
        return names.index(field)

    def _with_key(self, target: pl.Target, old: Datum, own: Type, new: Datum, type: Type) -> Datum:
        context, keys = self.host.context, list[Datum]()
        for _, sql, is_slice in target.subscripts:
            if is_slice or sql is None:
                message = f"{own.name} subscript does not support slices"
                raise SqlError(SqlState.DATATYPE_MISMATCH, message)
            key, given = self.evaluate(sql)
            if not given.is_a(INT2, INT4) and given.category is not Category.STRING:
                message = f"subscript type {given.sql_name} is not supported"
                raise SqlError(SqlState.DATATYPE_MISMATCH, message)
            keys.append(key if own.is_a(JSONB) else converted(key, given, TEXT, context))
        if own.is_a(HSTORE) and len(keys) > 1:
            raise SqlError(SqlState.DATATYPE_MISMATCH, "hstore allows only one subscript")
        new = converted(new, type, JSONB if own.is_a(JSONB) else TEXT, context)
        return builtin(f"$assign_{own.name}").definition(old, new, *keys)

    def _stored(self, target: pl.Target, old: Datum, own: Type, value: Datum, type: Type) -> Datum:
        """What a place of type `own` holds once it, or the target's part of it, has `value`."""
        if target.fields:
            place = self._place_of(target.fields[0], target.variable, own)
            row = list(cast(Row, old) or [None] * len(own.fields))
            inner = replace(target, fields=target.fields[1:])
            row[place] = self._stored(inner, row[place], own.fields[place].type, value, type)
            return tuple(row)
        if not target.subscripts:
            return value if type == own else converted(value, type, own, self.host.context)
        if own.is_a(JSONB, HSTORE):
            return self._with_key(target, old, own, value, type)
        if own.element is None:
            message = f"cannot subscript type {own.sql_name} because it is not an array"
            raise SqlError(SqlState.DATATYPE_MISMATCH, message)
        array, context = cast(Array | None, old), self.host.context
        if not any(is_slice for _, _, is_slice in target.subscripts):
            places = [upper and self.integer(upper) for _, upper, _ in target.subscripts]
            return assign_element(array, converted(value, type, own.element, context), *places)
        if any(
            not upper or (is_slice and not lower) for lower, upper, is_slice in target.subscripts
        ):
            raise unsupported("assigning to a slice without both of its bounds")
        bounds = [self.integer(it) if it else 1 for each in target.subscripts for it in each[:2]]
        return assign_slice(array, cast(Array, converted(value, type, own, context)), *bounds)
