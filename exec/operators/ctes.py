"""Common table expressions, and the rounds of a recursive one."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from ...planner.plan import operators as plans
from ...planner.plan.evaluate import Row
from ...planner.plan.tree import descendants, memoized
from ...storage.data import Data
from ...storage.piece import Piece
from .execution import Demand, Execution, Rows, Stream
from .interpreter import identity_of
from .pipeline import Pipeline
from .scan import Scan
from .streams import Spool, batches_of, peek, rows_of

_LAZY = Demand(is_lazy=True)


def with_cte(node: plans.With, execution: Execution, demand: Demand) -> Stream:
    def batches() -> Iterator[Data]:
        yield from batches_of(execution.open(node.body, _LAZY), node.body.output, execution)

    spool = Spool(batches(), execution)
    if _writes(node):
        spool.pieces()
    execution.ctes[node.cte_id] = spool
    yield from execution.open(node.input, demand)


@memoized
def _writes(node: plans.With) -> bool:
    return any(isinstance(each, plans.Write) for each in descendants(node.body, plans.Plan))


def cte_scan(node: plans.CteScan, execution: Execution, demand: Demand) -> Stream:
    held: Spool | list[Row] = execution.ctes[node.cte_id]
    if isinstance(held, list):
        yield Rows(([row[at] for at in node.positions] for row in held), len(held))
        return
    shares: Iterable[Sequence[Piece]] = ([it] for it in held) if demand.is_lazy else [held.pieces()]
    for pieces in filter(None, shares):
        yield Pipeline(Scan(node.columns, [at + 1 for at in node.positions], pieces, execution))


def recursive_union(node: plans.RecursiveUnion, execution: Execution, demand: Demand) -> Stream:
    """A round's rows go on before the next starts: a LIMIT above may be all that ends it."""
    types = [column.type for column in node.columns]
    identity, seen = identity_of(types, execution), set[Hashable]()

    def is_new(row: Row) -> bool:
        count = len(seen)
        seen.add(identity(row))
        return len(seen) > count

    inner, plan = replace(execution, ctes=dict(execution.ctes), invariants={}), node.seed
    while True:
        execution.environment.check_cancelled()
        stream, is_small = peek(inner.open(plan))
        latest: Spool | list[Row]
        if is_small:
            rows = rows_of(stream, plan.output, inner)
            latest = list(rows if node.keeps_duplicates else filter(is_new, rows))
            if not latest:
                return
            yield Rows(latest, len(latest))
        else:
            batches = (each.relabelled(types) for each in batches_of(stream, plan.output, inner))
            if not node.keeps_duplicates:
                batches = (
                    it.take([at for at, row in enumerate(it.rows()) if is_new(row)])
                    for it in batches
                )
            latest = Spool((each for each in batches if each.length), inner)
            if not (pieces := latest.pieces()):
                return
            yield Pipeline(Scan(node.columns, range(1, len(types) + 1), pieces, execution))
        inner, plan = replace(inner, ctes={**execution.ctes, node.cte_id: latest}), node.step
