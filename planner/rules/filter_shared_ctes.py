"""Keeps a CTE that several scans share from computing rows that none of them wants."""

from collections.abc import Iterator
from dataclasses import replace

from ..facts import Facts
from ..facts.canonical import distinct
from ..plan.build import filtered
from ..plan.expressions import Column, Expr, Ref
from ..plan.operators import CteScan, Filter, Plan, RecursiveUnion, With
from ..plan.properties import children, disjunction, is_volatile, substitute
from .build import listed
from .cte_scans import scans_of
from .declare import Rewritten, rule
from .derive_table_filters import implied


@rule(With)
def filter_shared_ctes(node: With, facts: Facts) -> Rewritten | None:
    """Filter a CTE's body on each column that all of its scans filter on.

    A row that fails every scan's test reaches nothing. The scans keep their own filters.
    """
    if node.materialized or isinstance(node.body, RecursiveUnion) or is_volatile(node.body):
        return None
    filters = list(_filtered_scans(node.cte_id, node.input))
    if len(filters) < len(scans_of(node.cte_id, node.input)):
        return None
    conditions: list[Expr] = []
    for place, column in enumerate(node.body.output):
        tests = [test for each in filters if (test := _test(*each, place, column))]
        if tests and len(tests) == len(filters):
            conditions.append(disjunction(distinct(tests)))
    if not conditions:
        return None
    detail = f"{node.name} computes only rows where {listed(conditions)}"
    return Rewritten(replace(node, body=filtered(node.body, conditions)), detail)


def _filtered_scans(cte_id: int, node: Expr | Plan) -> Iterator[tuple[CteScan, Expr]]:
    match node:
        case Filter(CteScan() as scan, condition) if scan.cte_id == cte_id:
            yield scan, condition
        case _:
            pass
    for each in children(node):
        if scans_of(cte_id, each):
            yield from _filtered_scans(cte_id, each)


def _test(scan: CteScan, condition: Expr, place: int, column: Column) -> Expr | None:
    """What `condition` asks of the body's `column`, which is at `place` in its output."""
    if place not in scan.positions:
        return None
    own = scan.columns[scan.positions.index(place)]
    test = implied(condition, frozenset([own]))
    return test and substitute(test, {own: Ref(column)})
