"""GROUP BY: its keys, and the grouping sets that ROLLUP, CUBE and their products spell."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain, combinations, product
from math import prod
from typing import TypeAlias

from ....values.errors import SqlError, SqlState
from ...parse import syntax as s
from ...plan.expressions import Expr
from ..types.comparisons import check_groupable
from .select_list import GroupByScope

_MAX_SETS = 4096
_MAX_CUBE_ITEMS = 12

KeySet: TypeAlias = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Grouping:
    keys: tuple[Expr, ...]
    sets: tuple[KeySet, ...]
    """Each set's keys, by position. A plain GROUP BY has one set."""
    places: Mapping[int, int]
    """From a place in the select list to its key. Two like items are two keys."""


def group_by(node: s.Select, scope: GroupByScope) -> Grouping:
    reader = _KeyReader(scope)
    factors = [reader.sets(each) for each in node.group_by]
    if prod(map(len, factors)) > _MAX_SETS:
        message = f"too many grouping sets present (maximum {_MAX_SETS})"
        raise SqlError(SqlState.STATEMENT_TOO_COMPLEX, message, node.group_by[0].position)
    sets = [_union(each) for each in product(*factors)]
    kept = tuple(dict.fromkeys(sets) if node.group_distinct else sets)
    return Grouping(tuple(scope.items.values[each] for each in reader.places), kept, reader.places)


class _KeyReader:
    def __init__(self, scope: GroupByScope) -> None:
        self._scope = scope
        self.places: dict[int, int] = {}

    def sets(self, node: s.Expression | s.GroupingSet) -> list[KeySet]:
        if not isinstance(node, s.GroupingSet):
            return [self._keys(node)]
        if node.kind is s.GroupingKind.SETS:
            return [each for item in node.items for each in self.sets(item)]
        items = [self.sets(item)[0] for item in node.items]
        sizes = range(len(items), -1, -1)
        if node.kind is not s.GroupingKind.CUBE:
            return [_union(items[:size]) for size in sizes]
        if len(items) > _MAX_CUBE_ITEMS:
            message = f"CUBE is limited to {_MAX_CUBE_ITEMS} elements"
            raise SqlError(SqlState.TOO_MANY_COLUMNS, message, node.position)
        return [_union(each) for size in sizes for each in combinations(items, size)]

    def _keys(self, node: s.Expression) -> KeySet:
        if isinstance(node, s.Row) and not node.explicit:
            return _union([self._keys(each) for each in node.fields])
        place = self._scope.place(node)
        check_groupable(self._scope.items.values[place])
        return (self.places.setdefault(place, len(self.places)),)


def _union(sets: Iterable[KeySet]) -> KeySet:
    return tuple(sorted(set(chain.from_iterable(sets))))
