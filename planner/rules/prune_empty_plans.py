"""Removes the parts of a plan that are known to give no row."""

from ..facts import Facts
from ..plan.build import filtered
from ..plan.expressions import Literal
from ..plan.operators import (
    Aggregate,
    Filter,
    Join,
    JoinKind,
    Limit,
    Plan,
    Project,
    ProjectSet,
    SetOperation,
    SetOperator,
    Sort,
    Union,
    Values,
    Window,
    Write,
)
from ..plan.properties import node_kinds
from .build import empty, is_empty, padded, renamed
from .declare import Rewritten, rule

_KEEPS_LEFT = (JoinKind.LEFT, JoinKind.FULL, JoinKind.ANTI)
_KEEPS_RIGHT = (JoinKind.RIGHT, JoinKind.FULL, JoinKind.RIGHT_ANTI)


@rule(Filter, Project, ProjectSet, Sort, Window, Limit, Aggregate, Join, Union, SetOperation)
def prune_empty_plans(node: Plan, facts: Facts) -> Plan | Rewritten | None:
    """Drop what a false condition or LIMIT 0 leaves without rows, union branches included.

    An aggregate without keys and an empty grouping set give a row for no input, so they stay.
    """
    if Write in node_kinds(node):
        return None
    match node:
        case Filter(_, Literal(False | None)):
            return Rewritten(empty(node), "a condition is never true")
        case Limit(_, Literal(0), None):
            return empty(node)
        case Join():
            return _join(node)
        case _ if Values not in node_kinds(node):
            return None
        case Union():
            return _union(node)
        case SetOperation(_, operator, _, left, right):
            intersects = operator is SetOperator.INTERSECT
            return empty(node) if is_empty(left) or (intersects and is_empty(right)) else None
        case Aggregate(input, keys, grouping_sets=sets):
            return empty(node) if is_empty(input) and keys and all(sets or ()) else None
        case Filter(input) | Project(input) | ProjectSet(input) | Sort(input) | Window(input):
            return empty(node) if is_empty(input) else None
        case _:
            return None


def _union(node: Union) -> Plan | Rewritten | None:
    kept = [each for each in node.branches if not is_empty(each)]
    if len(kept) == len(node.branches):
        return None
    if not kept:
        return empty(node)
    only = renamed(kept[0], kept[0].output, node.columns) if len(kept) == 1 else None
    detail = f"{len(kept)} of {len(node.branches)} union branches can give rows"
    return Rewritten(only or Union(node.columns, tuple(kept)), detail)


def _join(node: Join) -> Plan | None:
    left, right = node.left, node.right
    if node.kind is JoinKind.INNER and (_is_unit(left) or _is_unit(right)):
        return filtered(right if _is_unit(left) else left, [node.condition])
    if not (is_empty(left) or is_empty(right)):
        return None
    if node.kind in _KEEPS_LEFT and not is_empty(left):
        return padded(left, node.output)
    if node.kind in _KEEPS_RIGHT and not is_empty(right):
        return padded(right, node.output)
    return empty(node)


def _is_unit(plan: Plan) -> bool:
    """Whether it is one row without columns, which a join leaves the other side alone with."""
    return isinstance(plan, Values) and plan.rows == ((),)
