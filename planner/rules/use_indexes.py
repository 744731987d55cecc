"""Lets a selective filter find its rows through an index."""

from dataclasses import replace
from itertools import takewhile

from ...catalog.objects import Key, Table
from ..facts import Facts
from ..joins.estimates import Estimator
from ..plan.lookup import fixed_attributes, key_lookup
from ..plan.operators import Filter, Plan, Scan
from ..plan.properties import conjunction, conjuncts
from .declare import rule

_LEAST_ROWS = 20_000
_SCANNED_FOR_ONE_FOUND = 1000
"""Finding a row through an index costs about as much as scanning so many."""


@rule(Filter)
def use_indexes(node: Filter, facts: Facts) -> Plan | None:
    """Find rows through an index whose leading columns the filter fixes, if few rows match.

    The whole filter still applies to what is found, so the index only has to miss no row.
    """
    scan = node.input
    if not isinstance(scan, Scan) or not isinstance(scan.relation, Table) or key_lookup(node):
        return None
    fixed, choices = fixed_attributes(scan, node.condition), list[Key]()
    for index in facts.catalog.indexes(scan.relation.oid):
        plain = (each.column if isinstance(each.column, int) else None for each in index.columns)
        leading = tuple(filter(None, takewhile(lambda it: it and it in fixed, plain)))
        if leading and index.method in ("btree", "hash") and not index.predicate:
            choices.append(Key(0, index.name, tuple(dict.fromkeys(leading)), index.oid))
    if not choices:
        return None
    estimator = Estimator(node, facts.catalog)

    def found(key: Key) -> float:
        used = (
            each
            for each in conjuncts(node.condition)
            if not fixed_attributes(scan, each).keys().isdisjoint(key.columns)
        )
        return estimator.rows(Filter(scan, conjunction(list(used))))

    best, rows = min(choices, key=found), estimator.rows(scan)
    if rows < _LEAST_ROWS or found(best) * _SCANNED_FOR_ONE_FOUND > rows:
        return None
    return replace(node, input=replace(scan, index=best))
