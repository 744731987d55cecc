"""What can be read off an expression or a plan without knowing any data."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from operator import is_
from typing import TypeVar, cast

from ...catalog.routines import routine_of
from ...values.casts import find_cast
from ...values.functions.declare import Function
from ...values.types import NUMERIC
from ...values.volatility import Volatility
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
    Let,
    Literal,
    Or,
    Parameter,
    Quantified,
    Ref,
    Subquery,
    SubqueryKind,
    WindowCall,
)
from .operators import Aggregate, Join, LockRows, Plan, Project, Scan, Values, Write
from .tree import Node, descendants, memoized

N = TypeVar("N", bound=Node)

_CHILDREN: tuple[type[Expr | Plan], ...] = (Expr, Plan)
_LEAVES = (Ref, Literal, Scan)
_SEQUENCE_FUNCTIONS = frozenset(["nextval", "$nextval", "setval", "currval", "lastval"])
_NO_COLUMNS = frozenset[Column]()


@memoized
def children(node: Node) -> Sequence[Expr | Plan]:
    """The expressions and plans right inside `node`."""
    return () if isinstance(node, _LEAVES) else node.parts(_CHILDREN)


def map_children(node: N, change: Callable[[Expr | Plan], Expr | Plan]) -> N:
    """`node` with `change` applied to its `children`; the same object if none changed."""
    if not (old := children(node)):
        return node
    new = list(map(change, old))
    if all(map(is_, old, new)):
        return node
    remaining = iter(new)
    return node.map_parts(_CHILDREN, lambda _: next(remaining))


@memoized
def _non_literals(node: Node) -> list[Expr | Plan]:
    """The children that can add to a property. A long list of literals has none."""
    return [each for each in children(node) if type(each) is not Literal]


@memoized
def node_kinds(node: Node) -> frozenset[type[Node]]:
    """The classes of `node` and of every expression and plan inside it, literals aside."""
    return frozenset([type(node)]).union(*map(node_kinds, _non_literals(node)))


def is_routine_call(node: Node) -> bool:
    return isinstance(node, Call) and routine_of(node.function) is not None


def is_sequence_call(node: Node) -> bool:
    """What it gives depends on which others of its kind were made before it."""
    return is_builtin_call(node, *_SEQUENCE_FUNCTIONS)


def is_builtin_call(node: Node, *names: str) -> bool:
    return isinstance(node, Call) and node.function.name in names and not is_routine_call(node)


@memoized
def changes_settings(node: Node) -> bool:
    """Whether `set_config` is called in it."""
    if is_builtin_call(node, "set_config"):
        return True
    return Call in node_kinds(node) and any(map(changes_settings, _non_literals(node)))


@memoized
def calls_routine(node: Node) -> bool:
    """Whether a user's function is called in it, which may run statements of its own."""
    if is_routine_call(node):
        return True
    return Call in node_kinds(node) and any(map(calls_routine, _non_literals(node)))


def computed_by(operators: Iterable[Plan]) -> Iterator[Expr]:
    """Their expressions, and every part of those."""
    return (it for each in operators for top in each.expressions for it in descendants(top, Expr))


def is_effect(node: Node) -> bool:
    return isinstance(node, Call) and node.function.has_effects


@memoized
def has_effects(node: Node) -> bool:
    """Whether a function is called in it that locks, writes or signals."""
    return is_effect(node) or (is_volatile(node) and any(map(has_effects, _non_literals(node))))


def has_subquery(node: Node) -> bool:
    return Subquery in node_kinds(node)


@memoized
def output_set(plan: Plan) -> frozenset[Column]:
    return frozenset(plan.output)


@memoized
def free_columns(node: Node) -> frozenset[Column]:
    """The columns that `node` reads and does not get from inside. For a plan: its correlations."""
    if isinstance(node, Ref):
        return frozenset([node.column])
    inside = _non_literals(node)
    read = _NO_COLUMNS.union(*map(free_columns, inside))
    if not read:
        return read
    if isinstance(node, Aggregate):
        read = read.difference(key.column for key in node.keys)
    return read.difference(*[output_set(each) for each in inside if isinstance(each, Plan)])


@memoized
def volatility(node: Node) -> Volatility:
    """The highest volatility of anything in `node`. Writing and locking are volatile."""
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
        case Write() | LockRows():
            own = Volatility.VOLATILE
        case _:
            own = Volatility.IMMUTABLE
    return max([own, *map(volatility, _non_literals(node))])


def is_volatile(node: Node) -> bool:
    return volatility(node) is Volatility.VOLATILE


@memoized
def can_fail(node: Node) -> bool:
    """Whether some row could make `node` raise an error."""
    match node:
        case Call(Function(name="~~" | "!~~" | "~~*" | "!~~*"), (_, Literal(str(pattern)))):
            # LIKE fails only for a pattern that ends in its escape character.
            own = pattern.endswith("\\")
        case AggregateCall(Function(name="sum" | "avg"), (value,)) if value.type.is_a(NUMERIC):
            # Only numbers of over a hundred thousand digits overflow.
            own = value.type.modifier < 0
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
    return own or any(map(can_fail, _non_literals(node)))


def is_leakproof(condition: Expr) -> bool:
    """Whether it tells nothing of a row but its outcome: no error or effect rests on it."""

    def without_constants(node: Expr) -> Expr:
        if isinstance(node, Literal):
            return node
        if not free_columns(node):
            return Parameter(0, node.type)
        return node.map_parts(Expr, without_constants)

    if is_volatile(condition) or has_subquery(condition):
        return False
    return Let not in node_kinds(condition) and not can_fail(without_constants(condition))


def has_one_row(plan: Plan) -> bool:
    match plan:
        case Project(input):
            return has_one_row(input)
        case Values(_, rows):
            return len(rows) == 1
        case _:
            return isinstance(plan, Aggregate) and not plan.keys and plan.grouping_sets is None


def is_lateral(join: Join) -> bool:
    return not free_columns(join.right).isdisjoint(output_set(join.left))


def substitute(node: N, replacements: Mapping[Column, Expr]) -> N:
    """`node` with its free references replaced, inside its subqueries and inputs too."""
    replaced = frozenset(replacements)

    def visit(child: Expr | Plan) -> Expr | Plan:
        if isinstance(child, Ref):
            return replacements.get(child.column, child)
        return child if replaced.isdisjoint(free_columns(child)) else map_children(child, visit)

    if isinstance(node, Expr | Plan):
        return cast(N, visit(node))
    return map_children(node, visit)


def conjuncts(condition: Expr) -> list[Expr]:
    if isinstance(condition, And):
        return [each for operand in condition.operands for each in conjuncts(operand)]
    return [] if isinstance(condition, Literal) and condition.value is True else [condition]


def conjunction(conditions: Iterable[Expr]) -> Expr:
    operands = tuple(each for condition in conditions for each in conjuncts(condition))
    return And(operands) if len(operands) > 1 else operands[0] if operands else TRUE


def disjunction(conditions: Iterable[Expr]) -> Expr:
    operands = tuple(conditions)
    return Or(operands) if len(operands) > 1 else operands[0] if operands else FALSE


def split_join_condition(join: Join) -> tuple[list[Compare], list[Expr]]:
    """The equalities that a hash table can serve, each as `left = right`, and the rest."""
    left, right = output_set(join.left), output_set(join.right)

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


_IGNORE_ORDER = ("count", "sum", "avg", "min", "max", "bool_and", "bool_or", "every")


def ignores_order(call: Expr) -> bool:
    """Whether it is an aggregate that gives one result for any order of its rows, but for the
    rounding of floats."""
    return isinstance(call, AggregateCall) and call.function.name in _IGNORE_ORDER


_IGNORE_DUPLICATES = ("min", "max", "bool_and", "bool_or", "every")


def ignores_duplicates(call: Expr) -> bool:
    """Whether it is an aggregate whose result does not depend on how often each row comes."""
    return isinstance(call, AggregateCall) and (
        call.distinct or call.function.name in _IGNORE_DUPLICATES
    )
