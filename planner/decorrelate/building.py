"""Small plans and expressions that decorrelation puts together."""

from collections.abc import Iterable
from dataclasses import replace

from ...values.functions import builtin
from ...values.types import BOOL, INT8
from ..plan.copy import renew
from ..plan.expressions import (
    FALSE,
    TRUE,
    AggregateCall,
    Case,
    Coalesce,
    Column,
    Expr,
    Literal,
    Not,
    Ref,
    SortKey,
    Subquery,
    SubqueryKind,
    When,
    WindowCall,
    new_id,
)
from ..plan.operators import (
    ONE_ROW,
    Binding,
    CteScan,
    Join,
    JoinKind,
    Plan,
    Project,
    Values,
    Window,
    With,
)


def named(name: str, expression: Expr) -> Binding:
    return Binding(Column.new(name, expression.type), expression)


def extend(plan: Plan, bindings: Iterable[Binding]) -> Plan:
    """`plan` with further columns."""
    present = set(plan.output)
    added = [each for each in bindings if each.column not in present]
    return Project(plan, (*map(Binding.passing, plan.output), *added)) if added else plan


def passing_also(project: Project, input: Plan, columns: Iterable[Column]) -> Project:
    """`project` over another `input`, of which it also passes on `columns`."""
    present = set(project.output)
    added = (Binding.passing(each) for each in dict.fromkeys(columns) if each not in present)
    return Project(input, (*project.bindings, *added))


def cross(left: Plan, right: Plan) -> Plan:
    if left == ONE_ROW:
        return right
    return left if right == ONE_ROW else Join(JoinKind.INNER, left, right)


def as_left_join(join: Join) -> Join:
    """A RIGHT join with its inputs swapped, which changes the order of its columns."""
    return replace(join, kind=JoinKind.LEFT, left=join.right, right=join.left)


def numbered(
    plan: Plan, partition: Iterable[Column] = (), order: tuple[SortKey, ...] = ()
) -> tuple[Plan, Column]:
    """`plan` with a column that counts the rows of each partition from 1, and that column."""
    number = named("row_number", WindowCall(builtin("row_number"), (), INT8))
    return Window(plan, tuple(map(Ref, partition)), order, (number,)), number.column


def with_positions(values: Values) -> tuple[Values, Column]:
    """`values` with a column that counts its rows from 0, and that column."""
    position = Column.new("position", INT8)
    rows = tuple((*row, Literal(at, INT8)) for at, row in enumerate(values.rows))
    return Values((*values.columns, position), rows), position


def count_rows() -> Binding:
    return named("count", AggregateCall(builtin("count"), (), INT8))


def exists(plan: Plan) -> Subquery:
    return Subquery(SubqueryKind.EXISTS, plan, BOOL)


def only_if(condition: Expr, value: Expr) -> Expr:
    """`value`, or NULL without evaluating it."""
    if condition == TRUE:
        return value
    return Case((When(condition, value),), Literal(None, value.type), value.type)


def is_not_true(condition: Expr) -> Expr:
    return Not(Coalesce((condition, FALSE), BOOL))


def is_not_false(condition: Expr) -> Expr:
    return Coalesce((condition, TRUE), BOOL)


class SharedPlans:
    """Plans that run once and are read several times."""

    def __init__(self) -> None:
        self._bodies: list[tuple[CteScan, Plan]] = []

    def share(self, plan: Plan, name: str) -> CteScan:
        """A scan that stands in for `plan`, under its column ids. `renew` it for more scans."""
        positions = {column: at for at, column in enumerate(plan.output)}
        scan = CteScan(tuple(positions), new_id(), name, tuple(positions.values()), name)
        self._bodies.append((scan, renew(plan)))
        return scan

    def around(self, plan: Plan) -> Plan:
        """`plan` under a `With` for each shared plan. A later one may read an earlier one."""
        for scan, body in reversed(self._bodies):
            plan = With(plan, scan.cte_id, scan.name, body, materialized=True)
        return plan
