"""Dissolves the projections that views and subqueries leave between operators."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from ..facts import Facts
from ..plan.expressions import Column, Expr, Literal, Parameter, Ref, Subquery
from ..plan.operators import Aggregate, Plan, Project
from ..plan.properties import children, free_columns, has_subquery, is_volatile
from .build import definitions, inline
from .declare import rule


@rule(Project, Aggregate)
def merge_projections(node: Project | Aggregate, facts: Facts) -> Plan | None:
    """Compute a projection's columns in the projection or aggregate that reads them.

    Nothing is computed more often than before, and a volatile column is not inlined at all.
    """
    below = node.input
    if isinstance(node, Project) and node.output == below.output and not definitions(node):
        return below
    if not isinstance(below, Project):
        return None
    values = definitions(below)
    costly = {column for column, each in values.items() if not is_free(each)}
    if costly:
        computed = [values[each] for each in costly]
        if any(map(is_volatile, computed)) or _reads_twice(node.expressions, costly):
            return None
        if isinstance(node, Aggregate) and any(map(has_subquery, computed)):
            return None
    return replace(inline(node, values), input=below.input)


def is_free(expression: Expr) -> bool:
    """Whether computing it twice costs nothing."""
    return isinstance(expression, Ref | Literal | Parameter)


def _reads_twice(expressions: Iterable[Expr], columns: set[Column]) -> bool:
    reads = Counter[Column]()
    pending: list[Expr | Plan] = list(expressions)
    while pending:
        node = pending.pop()
        if columns.isdisjoint(free_columns(node)):
            continue
        if isinstance(node, Subquery):
            return True
        if isinstance(node, Ref):
            reads[node.column] += 1
        pending += children(node)
    return any(count > 1 for count in reads.values())
