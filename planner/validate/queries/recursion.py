"""The form that a recursive query must have, and its `RecursiveUnion`."""

from dataclasses import replace
from itertools import pairwise

from ....values.errors import SqlError, SqlState, unsupported
from ...parse import syntax as s
from ...plan.expressions import Expr, Subquery
from ...plan.operators import (
    Aggregate,
    CteScan,
    Join,
    JoinKind,
    Plan,
    RecursiveUnion,
    SetOperation,
    SetOperator,
)
from ...plan.properties import children
from ..context import Context
from ..provenance import position_of
from ..rows import Rows
from ..types.comparisons import check_groupable
from .set_operations import columns_like, matched


def seed_and_step(query: s.Query) -> tuple[s.Query, s.Query] | None:
    """The two terms of a UNION: its last operand, and all that comes before."""
    body = query.body
    if not (isinstance(body, s.SetOperation) and body.operator is s.SetOperator.UNION):
        return None
    *before, step = body.operands
    return before[0] if len(before) == 1 else s.Query(replace(body, operands=tuple(before))), step


def refers_to(node: s.Node, name: str) -> bool:
    """Whether `name` is read as a table in `node`, where no inner WITH has taken it over."""
    if isinstance(node, s.TableRef):
        return node.name.parts == (name,)
    if isinstance(node, s.Query) and node.with_:
        names = [each.name for each in node.with_.ctes]
        if name in names:
            outside = () if node.with_.recursive else node.with_.ctes[: names.index(name) + 1]
            return any(refers_to(each, name) for each in outside)
    return any(refers_to(each, name) for each in s.children(node))


def invalid_reference(name: str, where: str) -> SqlError:
    message = f'recursive reference to query "{name}" must not appear {where}'
    return SqlError(SqlState.INVALID_RECURSION, message)


def fitted_step(node: s.Cte, seed: Rows, step: Rows, context: Context) -> Rows:
    """The recursive term in the types of the other one, which it was validated against."""
    _, step, types = matched(seed, step, s.SetOperator.UNION, context)
    for number, (value, type) in enumerate(zip(seed.values, types, strict=True), 1):
        if value.type != type:
            raise SqlError(
                SqlState.DATATYPE_MISMATCH,
                f'recursive query "{node.name}" column {number} has type {value.type.sql_name} '
                f"in non-recursive term but type {type.sql_name} overall",
                position_of(value),
                hint="Cast the output of the non-recursive term to the correct type.",
            )
    return step


def recursive_union(node: s.Cte, work_id: int, seed: Rows, step: Rows, context: Context) -> Rows:
    query = node.query
    assert isinstance(query, s.Query) and isinstance(query.body, s.SetOperation)
    if query.order_by or query.limit or query.offset or query.locking:
        raise unsupported("ORDER BY, LIMIT or locking in a recursive query", query.position)
    if not query.body.all:
        for each in seed.values:
            check_groupable(each)
    columns = columns_like(seed, [each.type for each in seed.values])
    terms = seed.plan(context), step.plan(context)
    return Rows.of(RecursiveUnion(columns, work_id, *terms, query.body.all))


def check_step(step: Plan, work_id: int, node: s.Cte) -> None:
    """A round may depend only on the rows that the last one has, never on those it lacks."""
    path = _path_to_scan(step, work_id)
    for above, below in pairwise(path):
        if isinstance(above, Aggregate) and above.calls:
            message = "aggregate functions are not allowed in a recursive query's recursive term"
            raise SqlError(SqlState.INVALID_RECURSION, message, node.position)
        if where := _obstacle(above, below):
            raise invalid_reference(node.name, f"within {where}").at(node.position)


def _obstacle(above: Expr | Plan, below: Expr | Plan) -> str | None:
    match above:
        case Subquery():
            return "a subquery"
        case Join(kind, left, right) if kind is not JoinKind.INNER:
            kept = {JoinKind.LEFT: left, JoinKind.RIGHT: right}.get(kind)
            return None if below is kept else "an outer join"
        case SetOperation(operator=operator, keeps_duplicates=keeps_duplicates, right=right):
            subtracted = operator is SetOperator.EXCEPT and below is right
            return operator.upper() if keeps_duplicates or subtracted else None
        case _:
            return None


def _path_to_scan(node: Expr | Plan, work_id: int) -> list[Expr | Plan]:
    if isinstance(node, CteScan) and node.cte_id == work_id:
        return [node]
    below = next(filter(None, (_path_to_scan(each, work_id) for each in children(node))), None)
    return [node, *below] if below else []
