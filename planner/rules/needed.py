"""Which columns of its inputs an operator must be given, for rules that remove a join's side."""

from ..plan.expressions import Column, Expr, Subquery
from ..plan.operators import Aggregate, Definer, Plan, Project, With
from ..plan.properties import children, free_columns, output_set


def needed_below(node: Expr | Plan, needed: frozenset[Column]) -> frozenset[Column]:
    """`needed` is what is read above `node`."""
    read = frozenset[Column]().union(*map(free_columns, children(node)))
    match node:
        case Definer() | Subquery():
            return read.union(*map(output_set, node.parts(Plan)))
        case With(body=body):
            return needed | output_set(body)
        case Project() | Aggregate():
            return read
        case _:
            return needed | read
