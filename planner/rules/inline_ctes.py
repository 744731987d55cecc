"""Puts a CTE's body where it is read, so that the other rules see into it."""

from ..facts import Facts
from ..plan.copy import renew
from ..plan.expressions import Expr
from ..plan.operators import CteScan, Filter, Plan, Project, RecursiveUnion, Scan, With, Write
from ..plan.properties import can_fail, children, has_subquery, is_volatile, node_kinds
from .build import renamed
from .cte_scans import map_scans, scans_of
from .declare import Miss, Rewritten, rule


@rule(With)
def inline_ctes(node: With, facts: Facts) -> Plan | Rewritten | Miss | None:
    """Replace the scans of a CTE by its body, if there is only one or the body is a plain scan.

    A body without volatile calls gives the same rows each time. One that writes always runs.
    """
    if Write in node_kinds(node.body):
        return None
    scans = scans_of(node.cte_id, node.input)
    if not scans:
        return node.input
    if isinstance(node.body, RecursiveUnion) or (len(scans) > 1 and not _is_plain(node.body)):
        return None
    if node.materialized:
        return None
    if is_volatile(node.body):
        return Miss(f"{node.name} has a volatile call")
    if _is_read_each_round(node.cte_id, node.input):
        return Miss(f"{node.name} is read in each round of a recursion")

    def inlined(scan: CteScan) -> Plan:
        body = node.body if len(scans) == 1 else renew(node.body)
        output = body.output
        return renamed(body, [output[each] for each in scan.positions], scan.columns)

    return Rewritten(map_scans(node.cte_id, node.input, inlined), f"{node.name} is inlined")


def _is_plain(body: Plan) -> bool:
    """Whether reading it again costs no more than reading a copy of its rows."""
    if isinstance(body, Project | Filter):
        simple = not any(has_subquery(each) or can_fail(each) for each in body.expressions)
        return simple and _is_plain(body.input)
    return isinstance(body, Scan)


def _is_read_each_round(cte_id: int, node: Expr | Plan) -> bool:
    if isinstance(node, RecursiveUnion) and scans_of(cte_id, node.step):
        return True
    inside = [each for each in children(node) if RecursiveUnion in node_kinds(each)]
    return any(_is_read_each_round(cte_id, each) for each in inside)
