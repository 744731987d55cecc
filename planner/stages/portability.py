"""Which parts of a plan can run away from the session, or apart from the plan around them."""

from functools import cache, partial

from ...values.functions.declare import Function
from ...values.types import ACLITEM, FLOATS, OBJECT_NAMES, Type
from ...values.volatility import Volatility
from ..plan.expressions import AggregateCall, Call, Expr, Quantified, Subquery, WindowCall
from ..plan.operators import Aggregate, CteScan, Limit, Plan, RecursiveUnion, Window, With
from ..plan.properties import children, free_columns, ignores_order, is_volatile, node_kinds
from ..plan.tree import descendants, memoized

_READ_THE_CATALOG = frozenset(["pg_typeof", "pg_input_is_valid", "pg_input_error_info"])
_VALUES_PACKAGE = Function.__module__.removesuffix("functions.declare")


def is_portable(plan: Plan) -> bool:
    """Whether a task can compute the expressions of this one operator, and do so twice."""
    return all(map(is_portable_expression, plan.expressions))


@memoized
def is_portable_expression(expression: Expr) -> bool:
    match expression:
        case _ if names_objects(expression.type):
            return False
        case Subquery(plan=plan):
            return is_separable(plan)
        case (
            Call(function=function)
            | AggregateCall(function=function)
            | WindowCall(function=function)
            | Quantified(operator=Function() as function)
        ) if _needs_session(function):
            return False
        case _:
            return all(map(is_portable_expression, expression.parts(Expr)))


def names_objects(type: Type) -> bool:
    """Whether it takes the catalog to read or print a value."""
    inner = [*filter(None, [type.element]), *(each.type for each in type.fields)]
    return type.is_a(ACLITEM, *OBJECT_NAMES) or any(map(names_objects, inner))


@cache
def _needs_session(function: Function) -> bool:
    """What `values` defines knows only the settings and the time. Other layers know the session."""
    definition = function.definition
    while isinstance(definition, partial):
        definition = definition.func
    if function.volatility is Volatility.VOLATILE or function.name in _READ_THE_CATALOG:
        return True
    if function.result.family:  # It makes a range of a user's type, and no worker has it.
        return True
    module = getattr(definition, "__module__", None) or ""
    is_ours = module.partition(".")[0] == _VALUES_PACKAGE.partition(".")[0]
    return is_ours and not module.startswith(_VALUES_PACKAGE)


def is_separable(plan: Plan) -> bool:
    """Whether `plan` can be a stage: it has no effects, and reads nothing from around it."""
    return not (is_volatile(plan) or free_columns(plan) or _outer_ctes(plan))


def _outer_ctes(node: Plan | Expr) -> frozenset[int]:
    if isinstance(node, CteScan):
        return frozenset([node.cte_id])
    if CteScan not in node_kinds(node):
        return frozenset()
    read = frozenset[int]().union(*map(_outer_ctes, children(node)))
    return read - {node.cte_id} if isinstance(node, With | RecursiveUnion) else read


@memoized
def is_repeatable(plan: Plan) -> bool:
    """Whether a task gives the very same rows if it is run again, whatever their order.

    If not, some tasks could have read its first output and others its second.
    """
    if not node_kinds(plan).isdisjoint([Limit, Window]):
        return False
    groupings = (each for each in descendants(plan, Plan) if isinstance(each, Aggregate))
    return all(
        ignores_order(call) and not call.type.is_a(*FLOATS)
        for each in groupings
        for call in each.parts(AggregateCall)
    )
