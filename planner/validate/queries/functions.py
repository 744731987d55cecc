"""Functions in FROM, with ROWS FROM, column definitions and WITH ORDINALITY."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ....catalog.domains import domain_collation
from ....values import types
from ....values.errors import SqlError, SqlState
from ....values.functions import builtin
from ....values.types import INT4, INT8, RECORD
from ...parse import syntax as s
from ...plan.expressions import (
    Call,
    Column,
    Compare,
    Comparison,
    Expr,
    Literal,
    Ref,
    Subquery,
    SubqueryKind,
)
from ...plan.operators import ONE_ROW, Binding, Plan, Project, ProjectSet, SetCall
from ...plan.properties import free_columns, is_volatile, substitute
from ..building import anonymous_row, extended, fields_of, only_if
from ..collating import declared_field
from ..collation import collated_like, collation_of, column_holding
from ..dispatch import validate_expression
from ..expressions.labels import label
from ..expressions.set_calls import forbid_set_calls, is_set_call
from ..names.namespaces import FunctionNamespace, ScopeField, aliased
from ..names.scopes import ClauseScope
from ..stored.domains import within
from ..types.coercion import can_coerce, coerce, resolved
from ..types.names import type_or_row

_ONE = Literal(1, INT4)


@dataclass(frozen=True, slots=True)
class _Result:
    """One function: its call, the columns that hold its result, and the values that it shows."""

    call: Expr
    columns: tuple[Column, ...]
    shown: list[tuple[str, Expr]]
    whole: Expr | None = None
    """What its name stands for, unless that is an untyped row of what it shows."""


def function_namespace(node: s.FunctionRef, scope: ClauseScope) -> FunctionNamespace:
    functions = [each for function in node.functions for each in _unnested(function)]
    alone = node.alias.name if node.alias and len(functions) == 1 else None
    results = [_result(each, alone, scope) for each in functions]
    if any(free_columns(each.call) for each in results):
        results = list(map(_called_once, results))
    alias = node.alias.name if node.alias else label(functions[0].call, scope.select)
    number = Column.new("ordinality", INT8)
    plan = _side_by_side(results, number, numbered=node.ordinality)
    shown = [each for result in results for each in result.shown]
    if node.ordinality:
        shown.append((number.name, Ref(number)))
    names = aliased([name for name, _ in shown], node.alias)
    bindings = tuple(
        Binding(column_holding(name, value, alias), value)
        for name, (_, value) in zip(names, shown, strict=True)
    )
    fields = [ScopeField(each.column.name, Ref(each.column)) for each in bindings]
    whole = results[0].whole if len(results) == 1 and not node.ordinality else None
    return FunctionNamespace(alias, fields, Project(plan, bindings), whole)


def _called_once(result: _Result) -> _Result:
    """A volatile function that reads no outer row is not called again for each, as those are."""
    call = result.call
    if free_columns(call) or not is_volatile(call):
        return result
    columns = tuple(each.renewed() for each in result.columns)
    if not is_set_call(call):
        plan = Project(ONE_ROW, (Binding(columns[0], call),))
        return replace(result, call=Subquery(SubqueryKind.SCALAR, plan, call.type))
    row = anonymous_row([Ref(each) for each in columns])
    kept = Ref(Column.new("row", row.type))
    plan = Project(
        ProjectSet(ONE_ROW, (SetCall(columns, call),)), (Binding(kept.column.renewed(), row),)
    )
    rows = Subquery(SubqueryKind.ARRAY, plan, types.array_of(row.type))
    fields = dict(zip(result.columns, fields_of(kept), strict=True))
    shown = [(name, collated_like(it, substitute(it, fields))) for name, it in result.shown]
    whole = result.whole and substitute(result.whole, fields)
    unnested = Call(builtin("unnest", types.ANYARRAY), (rows,), row.type)
    return _Result(unnested, (kept.column,), shown, whole)


def _unnested(node: s.TableFunction) -> Iterator[s.TableFunction]:
    """`unnest(a, b)` means `ROWS FROM (unnest(a), unnest(b))`."""
    call = node.call
    if isinstance(call, s.Call) and call.name == ("unnest",) and len(call.arguments) > 1:
        if node.columns:
            message = "UNNEST() with multiple arguments cannot have a column definition list"
            raise SqlError(SqlState.SYNTAX_ERROR, message, node.position)
        for each in call.arguments:
            yield s.TableFunction(replace(call, arguments=(each,)))
    else:
        yield node


def _result(node: s.TableFunction, alias: str | None, scope: ClauseScope) -> _Result:
    call = resolved(validate_expression(node.call, scope), scope.context)
    nested = call.parts(Expr) if is_set_call(call) else [call]
    forbid_set_calls(nested, scope, "set-returning functions must appear at top level of FROM")
    outputs = call.function.columns if isinstance(call, Call) else ()
    defined, catalog = _defined_row(node, call, scope), scope.context.resolver.catalog
    if defined and isinstance(call, Call) and not call.type.fields:
        call = replace(call, type=defined)
    if is_set_call(call) and len(outputs) > 1:
        columns = tuple(
            Column.new(
                each.name,
                each.type,
                None,
                collation_of(each.type, *call.parts(Expr)) or domain_collation(each.type, catalog),
            )
            for each in call.type.fields
        )
        return _Result(call, columns, [(each.name, Ref(each)) for each in columns])
    name = outputs[0].name if outputs else alias or label(node.call, scope.select)
    column = column_holding(name, call)
    if not call.type.fields:
        return _Result(call, (column,), [(name, Ref(column))], Ref(column))
    row = defined or call.type
    values = [declared_field(Ref(column), at, catalog) for at in range(len(call.type.fields))]
    shown = [
        (name, coerce(values[place], row.fields[place].type, scope.context))
        for name, place in scope.context.resolver.shown_fields(row)
    ]
    if defined:
        pairs = zip(defined.fields, shown, strict=True)
        shown = [(name, within(it.type, value, scope.context)) for it, (name, value) in pairs]
    whole = Call(builtin("$row"), tuple(values), row) if row.relation_oid else None
    return _Result(call, (column,), shown, whole)


def _defined_row(node: s.TableFunction, call: Expr, scope: ClauseScope) -> types.Type | None:
    """The row type that `AS (name type, ...)` gives to a function that returns `record`."""
    is_record = call.type.is_a(RECORD)
    if not node.columns:
        if is_record and not call.type.fields:
            raise _misdefined('is required for functions returning "record"', node)
        return None
    if isinstance(call, Call) and call.function.columns:
        raise _misdefined("is redundant for a function with OUT parameters", node)
    if not is_record:
        raise _misdefined('is only allowed for functions returning "record"', node)
    fields: dict[str, types.Field] = {}
    for each in node.columns:
        if each.name in fields:
            message = f'column name "{each.name}" specified more than once'
            raise SqlError(SqlState.DUPLICATE_COLUMN, message)
        fields[each.name] = types.Field(each.name, type_or_row(each.type, scope.context.resolver))
    row = types.record_of(tuple(fields.values()))
    if call.type.fields and not can_coerce(call.type, row):
        message = "function return row and query-specified return row do not match"
        raise SqlError(SqlState.DATATYPE_MISMATCH, message)
    return row


def _misdefined(problem: str, node: s.TableFunction) -> SqlError:
    return SqlError(SqlState.SYNTAX_ERROR, f"a column definition list {problem}", node.position)


def _side_by_side(results: Sequence[_Result], number: Column, *, numbered: bool) -> Plan:
    """A function that returns no set counts as a set of one row."""
    sets = [SetCall(each.columns, each.call) for each in results if is_set_call(each.call)]
    singles = [each for each in results if not is_set_call(each.call)]
    if not sets:
        values = [Binding(each.columns[0], each.call) for each in singles]
        return extended(ONE_ROW, [*values, Binding(number, Literal(1, INT8))])
    if singles:
        one_row = Call(builtin("generate_series", INT4, INT4), (_ONE, _ONE), INT4)
        sets.append(SetCall((Column.new("one", INT4),), one_row))
    plan = ProjectSet(ONE_ROW, tuple(sets), number if numbered or singles else None)
    first = Compare(Comparison.EQ, Ref(number), Literal(1, INT8))
    return extended(plan, (Binding(each.columns[0], only_if(first, each.call)) for each in singles))
