"""Small pieces of plan that many constructs are spelled out with."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeGuard

from ...values.functions import builtin
from ...values.types import INT4, INT8, Field, Type, record_of
from ..plan.expressions import Bound, Call, Case, Column, Expr, IsNull, Let, Literal, Not, Ref, When
from ..plan.operators import Binding, Limit, Plan, Project
from ..plan.properties import has_subquery, is_volatile
from .collation import collated_like


def extended(plan: Plan, bindings: Iterable[Binding]) -> Plan:
    """`plan` with more columns."""
    added = tuple(bindings)
    return Project(plan, (*map(Binding.passing, plan.output), *added)) if added else plan


def row_of(fields: Sequence[tuple[str, Expr]], relation_oid: int = 0) -> Call:
    type = record_of(tuple(Field(name, value.type) for name, value in fields), relation_oid)
    return Call(builtin("$row"), tuple(value for _, value in fields), type)


def anonymous_row(values: Sequence[Expr]) -> Call:
    return row_of([(f"f{number}", value) for number, value in enumerate(values, 1)])


def is_row_constructor(value: Expr) -> TypeGuard[Call]:
    return isinstance(value, Call) and value.function.name == "$row"


def field_of(row: Expr, index: int) -> Expr:
    if is_row_constructor(row):
        return row.arguments[index]
    return Call(builtin("$field"), (row, Literal(index, INT4)), row.type.fields[index].type)


def fields_of(row: Expr) -> list[Expr]:
    return [field_of(row, index) for index in range(len(row.type.fields))]


def null(type: Type) -> Literal:
    return Literal(None, type)


def is_not_null(value: Expr) -> Expr:
    return Not(IsNull(value))


def only_if(condition: Expr, value: Expr) -> Expr:
    """`value` where `condition` holds; elsewhere NULL, and `value` is not computed."""
    return Case((When(condition, value),), null(value.type), value.type)


def can_repeat(value: Expr) -> bool:
    """Whether `value` may stand twice in a plan: a subquery's columns may not."""
    return not is_volatile(value) and not has_subquery(value)


def sharing(value: Expr, use: Callable[[Expr], Expr]) -> Expr:
    """`use(value)`, where `use` may read its argument several times."""
    return (
        use(value)
        if can_repeat(value)
        else Let(value, use(collated_like(value, Bound(value.type))))
    )


def sharing_all(values: Sequence[Expr], use: Callable[[Sequence[Expr]], Expr]) -> Expr:
    """The same for several values. They travel as one row, as only the nearest `Let` is seen."""
    once = [index for index, each in enumerate(values) if not can_repeat(each)]
    if not once:
        return use(values)

    def unpacked(bound: Expr) -> Expr:
        stand_ins = dict(zip(once, fields_of(bound) if len(once) > 1 else [bound], strict=True))
        return use(
            [collated_like(it, stand_ins[at]) if at in once else it for at, it in enumerate(values)]
        )

    packed = [values[index] for index in once]
    return sharing(anonymous_row(packed) if len(once) > 1 else packed[0], unpacked)


def column_for(value: Expr) -> Column:
    """A new column to hold `value`."""
    return value.column.renewed() if isinstance(value, Ref) else Column.new("?column?", value.type)


def barrier(plan: Plan) -> Plan:
    """No condition that could give a row away meets the rows that `plan` leaves out."""
    return Limit(plan, None, Literal(0, INT8), is_barrier=True)
