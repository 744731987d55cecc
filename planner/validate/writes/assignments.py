"""Putting values into columns, or into parts of them: the SET list, and an INSERT's columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from ....catalog.objects import Attribute, Identity
from ....values.errors import SqlError, SqlState
from ....values.functions import builtin
from ....values.types import HSTORE, INT4, JSONB, TEXT, Type, array_of
from ...parse import syntax as s
from ...plan.expressions import Call, Expr, Literal, Ref
from ...plan.operators import Binding
from ..building import column_for, field_of, fields_of
from ..dispatch import validate_expression
from ..expressions.arrays import (
    array_indexes,
    element_type,
    hstore_subscript,
    is_slice,
    jsonb_subscript,
)
from ..expressions.references import value_list
from ..expressions.subplans import row_subquery
from ..names.scopes import ClauseScope
from ..results import Command
from ..types.coercion import assign, folded
from .target import TargetNamespace


def values_or_defaults(nodes: Sequence[s.Expression], scope: ClauseScope) -> list[Expr | None]:
    """The validated values, with None for each DEFAULT."""
    values: list[Expr | None] = []
    for each in nodes:
        values.extend([None] if isinstance(each, s.Default) else value_list([each], scope))
    return values


def stored_value(
    target: s.ColumnTarget, attribute: Attribute, old: Expr, value: Expr, scope: ClauseScope
) -> Expr:
    """What the column holds once `value` is put at `target`, if it held `old`."""
    if not target.path:
        return folded(assign(value, attribute.type, attribute.name, scope.context))
    try:
        return _with_part(old, attribute.type, attribute.name, target.path, value, scope)
    except SqlError as error:
        raise error.at(target.position) from None


def _with_part(
    old: Expr,
    type: Type,
    name: str,
    path: Sequence[str | s.Bounds],
    value: Expr,
    scope: ClauseScope,
) -> Expr:
    """`old`, with `value` in the field or the element that `path` leads to."""
    context = scope.context
    if not path:
        return assign(value, type, name, context)
    if isinstance(field := path[0], str):
        place = _place_of(field, type, name)
        inner = _with_part(
            field_of(old, place), type.fields[place].type, field, path[1:], value, scope
        )
        return Call(builtin("$assign_field"), (old, inner, Literal(place, INT4)), type)
    bounds = [
        it for it in takewhile(lambda it: not isinstance(it, str), path) if isinstance(it, s.Bounds)
    ]
    rest = path[len(bounds) :]
    if type.is_a(JSONB):
        steps = [jsonb_subscript(each, scope) for each in bounds]
        new = _with_part(old, JSONB, name, rest, value, scope)
        return Call(builtin("$assign_jsonb"), (old, new, *steps), JSONB)
    if type.is_a(HSTORE):
        new = _with_part(old, TEXT, name, rest, value, scope)
        return Call(builtin("$assign_hstore"), (old, new, hstore_subscript(bounds, scope)), HSTORE)
    element, indexes = element_type(type), array_indexes(bounds, scope)
    setter, part = (
        ("$assign_slice", array_of(element)) if is_slice(bounds) else ("$assign", element)
    )
    before = Call(builtin("$subscript"), (old, *indexes), element)
    arguments = (old, _with_part(before, part, name, rest, value, scope), *indexes)
    return Call(builtin(setter), arguments, type)


def _place_of(field: str, type: Type, column: str) -> int:
    names = [each.name for each in type.fields]
    if field in names:
        return names.index(field)
    message = f'cannot assign to field "{field}" of column "{column}" because '
    if names:
        raise SqlError(SqlState.UNDEFINED_COLUMN, f"{message}its type has no such column")
    message += f"its type {type.sql_name} is not a composite type"
    raise SqlError(SqlState.DATATYPE_MISMATCH, message)


def check_default_allowed(target: s.ColumnTarget) -> None:
    if target.path:
        message = "cannot set an array element to DEFAULT"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message, target.position)


def generated_error(message: str, attribute: Attribute, hint: str | None = None) -> SqlError:
    kind = "a generated column" if attribute.generated else "an identity column"
    always = "" if attribute.generated else " defined as GENERATED ALWAYS"
    detail = f'Column "{attribute.name}" is {kind}{always}.'
    return SqlError(SqlState.GENERATED_ALWAYS, message, detail=detail, hint=hint)


@dataclass(frozen=True, slots=True)
class Update:
    values: list[Expr]
    """One for each column of the table."""
    shared: list[Binding]
    """The subqueries that each give several of them, as rows."""


def set_list(
    nodes: Sequence[s.Assignment | s.RowAssignment], table: TargetNamespace, scope: ClauseScope
) -> Update:
    values = {a.id: value for a, value in zip(table.table.columns, table.old_values(), strict=True)}
    shared: list[Binding] = []
    earlier: dict[int, s.ColumnTarget] = {}
    for target, value in [each for node in nodes for each in _pairs(node, shared, scope)]:
        attribute = table.attribute(target)
        if attribute.id in earlier and not (target.path and earlier[attribute.id].path):
            message = f'multiple assignments to same column "{attribute.name}"'
            raise SqlError(SqlState.SYNTAX_ERROR, message)
        earlier[attribute.id] = target
        if value is None:
            check_default_allowed(target)
            values[attribute.id] = table.update_default(attribute, scope.context)
            continue
        values[attribute.id] = stored_value(target, attribute, values[attribute.id], value, scope)
        if attribute.generated or attribute.identity is Identity.ALWAYS:
            message = f'column "{attribute.name}" can only be updated to DEFAULT'
            raise generated_error(message, attribute)
    table.note_write(Command.UPDATE, earlier)
    return Update(list(values.values()), shared)


def _pairs(
    node: s.Assignment | s.RowAssignment, shared: list[Binding], scope: ClauseScope
) -> Iterator[tuple[s.ColumnTarget, Expr | None]]:
    if isinstance(node, s.Assignment):
        is_default = isinstance(node.value, s.Default)
        yield node.target, None if is_default else validate_expression(node.value, scope)
        return
    if isinstance(node.value, s.Row):
        values = values_or_defaults(node.value.fields, scope)
    elif isinstance(node.value, s.ScalarQuery):
        row = row_subquery(node.value, len(node.targets), scope)
        shared.append(Binding(column_for(row), row))
        values = fields_of(Ref(shared[-1].column))
    else:
        message = (
            "source for a multiple-column UPDATE item must be a sub-SELECT or ROW() expression"
        )
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message, node.value.position)
    if len(values) != len(node.targets):
        message = "number of columns does not match number of values"
        raise SqlError(SqlState.SYNTAX_ERROR, message, node.value.position)
    yield from zip(node.targets, values, strict=True)
