"""What can be read off an expression or a plan without knowing any data."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from ...values.casts import find_cast
from ...values.functions.declare import Function, Volatility
from .expressions import (
    FALSE,
    TRUE,
    AggregateCall,
    And,
    Call,
    Cast,
    Column,
    Compare,
    Comparison,
    Expr,
    Or,
    Quantified,
    Ref,
    Subquery,
    SubqueryKind,
    WindowCall,
)
from .operators import Aggregate, Join, Plan, Write
from .tree import Node, memoized

N = TypeVar("N", bound=Node)


def children(node: Node) -> list[Expr | Plan]:
    """The expressions and plans right inside `node`."""
    return [*node.parts(Expr), *node.parts(Plan)]


@memoized
def free_columns(node: Node) -> frozenset[Column]:
    """The columns that `node` reads and does not get from inside. For a plan: its correlations."""
    if isinstance(node, Ref):
        return frozenset([node.column])
    read = frozenset[Column]().union(*map(free_columns, children(node)))
    if not read:
        return read
    if isinstance(node, Aggregate):
        read = read.difference(key.column for key in node.keys)
    return read.difference(column for plan in node.parts(Plan) for column in plan.output)


@memoized
def volatility(node: Node) -> Volatility:
    """That of the most volatile thing inside. A write is volatile."""
    match node:
        case (
            Call(function=function)
            | AggregateCall(function=function)
            | WindowCall(function=function)
            | Quantified(operator=Function() as function)
        ):
            own = function.volatility
        case Cast(operand, target):
            own = find_cast(operand.type, target).volatility
        case Write():
            own = Volatility.VOLATILE
        case _:
            own = Volatility.IMMUTABLE
    return max([own, *map(volatility, children(node))])


def is_volatile(node: Node) -> bool:
    return volatility(node) is Volatility.VOLATILE


@memoized
def can_fail(node: Node) -> bool:
    """Whether some row could make `node` raise an error."""
    match node:
        case (
            Call(function=function)
            | AggregateCall(function=function)
            | WindowCall(function=function)
            | Quantified(operator=Function() as function)
        ):
            own = function.can_fail
        case Cast(operand, target):
            own = find_cast(operand.type, target).can_fail
        case Subquery(kind):
            own = kind is SubqueryKind.SCALAR
        case _:
            own = False
    return own or any(map(can_fail, children(node)))


def is_lateral(join: Join) -> bool:
    return not free_columns(join.right).isdisjoint(join.left.output)


def substitute(node: N, replacements: Mapping[Column, Expr]) -> N:
    """`node` with its free references replaced, inside its subqueries and inputs too."""

    def in_expression(expression: Expr) -> Expr:
        if isinstance(expression, Ref):
            return replacements.get(expression.column, expression)
        return substitute(expression, replacements)

    if isinstance(node, Ref):
        return in_expression(node)  # pyright: ignore[reportReturnType]
    if free_columns(node).isdisjoint(replacements):
        return node
    changed = node.map_parts(Expr, in_expression)
    return changed.map_parts(Plan, lambda plan: substitute(plan, replacements))


def conjuncts(condition: Expr) -> list[Expr]:
    if isinstance(condition, And):
        return [each for operand in condition.operands for each in conjuncts(operand)]
    return [] if condition == TRUE else [condition]


def conjunction(conditions: Iterable[Expr]) -> Expr:
    operands = tuple(each for condition in conditions for each in conjuncts(condition))
    return And(operands) if len(operands) > 1 else operands[0] if operands else TRUE


def disjunction(conditions: Iterable[Expr]) -> Expr:
    operands = tuple(conditions)
    return Or(operands) if len(operands) > 1 else operands[0] if operands else FALSE


def split_join_condition(join: Join) -> tuple[list[Compare], list[Expr]]:
    """The equalities that a hash table can serve, each as `left = right`, and the rest."""
    left, right = frozenset(join.left.output), frozenset(join.right.output)

    def reads_only(expression: Expr, side: frozenset[Column], other: frozenset[Column]) -> bool:
        read = free_columns(expression)
        return not read.isdisjoint(side) and read.isdisjoint(other)

    keys: list[Compare] = []
    rest: list[Expr] = []
    for each in conjuncts(join.condition):
        match each:
            case Compare(Comparison.EQ | Comparison.NOT_DISTINCT as operator, a, b) if (
                not is_volatile(each)
            ):
                if reads_only(a, left, right) and reads_only(b, right, left):
                    keys.append(each)
                elif reads_only(b, left, right) and reads_only(a, right, left):
                    keys.append(Compare(operator, b, a))
                else:
                    rest.append(each)
            case _:
                rest.append(each)
    return keys, rest
