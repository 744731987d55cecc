"""Shows the constants of a shared CTE to the operators above its scans."""

from dataclasses import replace

from ..facts import Facts
from ..plan.operators import CteScan, Plan, With
from .build import restored
from .cte_scans import map_scans, scans_of
from .declare import rule


@rule(With)
def pull_up_cte_constants(node: With, facts: Facts) -> Plan | None:
    """Project a CTE's constant columns above each of its scans, instead of reading them.

    A scan gives the body's rows unchanged, so what holds for all of those holds for it.
    """
    known = facts.constants(node.body)
    values = {place: known[each] for place, each in enumerate(node.body.output) if each in known}
    if not values or all(
        values.keys().isdisjoint(scan.positions) for scan in scans_of(node.cte_id, node.input)
    ):
        return None

    def narrowed(scan: CteScan) -> Plan:
        places = dict(zip(scan.columns, scan.positions, strict=True))
        kept = {column: place for column, place in places.items() if place not in values}
        pulled = {column: values[place] for column, place in places.items() if place in values}
        varying = replace(scan, columns=tuple(kept), positions=tuple(kept.values()))
        return restored(varying, scan.columns, pulled)

    return replace(node, input=map_scans(node.cte_id, node.input, narrowed))
