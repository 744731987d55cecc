"""Common table expressions. DataFusion has no recursive ones, so we run the rounds."""

from collections.abc import Generator, Hashable

from ....planner.plan.operators import CteScan, Plan, RecursiveUnion, With, Write
from ....planner.plan.tree import descendants
from ....storage.data import Data
from ....values.codecs import codec
from .scope import Scope


def entered(node: With, scope: Scope) -> Scope:
    """The scope of `node.input`."""
    if any(isinstance(each, Write) for each in descendants(node.body, Plan)):
        return scope.with_cte(node.cte_id, iter([scope.collect(node.body)]))
    return scope.with_cte(node.cte_id, scope.stream(node.body))


def scan_cte(node: CteScan, scope: Scope) -> Generator[Data]:
    types = [column.type for column in node.columns]
    for data in scope.ctes[node.cte_id]:
        yield data.select(node.positions).relabelled(types)


def recurse(node: RecursiveUnion, scope: Scope) -> Generator[Data]:
    types = [column.type for column in node.columns]
    seen: set[Hashable] = set()
    source = scope.stream(node.seed)
    while True:
        # A round's rows go on as they come: a LIMIT above may be all that ends it.
        found: list[Data] = []
        for data in source:
            scope.engine.check_running()
            data = data.relabelled(types)
            found.append(data if node.keeps_duplicates else _unseen(data, seen))
            yield found[-1]
        latest = Data.concat(types, found)
        if not latest.length:
            return
        source = scope.with_cte(node.cte_id, iter([latest])).stream(node.step)


def _unseen(data: Data, seen: set[Hashable]) -> Data:
    keys = [codec(type).key for type in data.types]
    fresh: list[int] = []
    for position, row in enumerate(data.rows()):
        key = tuple(None if v is None else of(v) for of, v in zip(keys, row, strict=True))
        if key not in seen:
            seen.add(key)
            fresh.append(position)
    return data.take(fresh)
