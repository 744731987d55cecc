"""The condition that the rows of a partition meet, as SQL."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from ..catalog.inheritance import ancestry_of, children_of
from ..catalog.objects import Bound, HashBound, ListBound, RangeBound, RangeEnd, Table
from ..planner.deparse.constants import typed_constant
from ..planner.validate import partition_key_types
from ..values.collations import bare
from ..values.datum import Datum
from .context import SystemContext
from .definitions import Definitions


def partition_constraint(table: Table, context: SystemContext) -> str | None:
    pairs = pairwise(reversed(ancestry_of(table, context.catalog)))
    parts = [it for parent, child in pairs for it in _Keys(parent, context).conditions(child.bound)]
    return _joined("AND", parts) if parts else None


def _joined(word: str, parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"({f' {word} '.join(parts)})"


class _Keys:
    """Those of one partitioned table."""

    def __init__(self, table: Table, context: SystemContext) -> None:
        assert table.partitioning
        self._table, self._context = table, context
        self._keys = [Definitions(context).key_text(table, it) for it in table.partitioning.keys]
        self._types = [bare(each) for each in partition_key_types(table, context.catalog)]

    def conditions(self, bound: Bound | None) -> list[str]:
        match bound:
            case HashBound(modulus, remainder):
                arguments = f"'{self._table.oid}'::oid, {modulus}, {remainder}"
                return [f"satisfies_hash_partition({arguments}, {', '.join(self._keys)})"]
            case ListBound(values):
                return self._among(values)
            case RangeBound():
                return [*self._not_null(), *self._between(bound)]
            case None:
                return self._default()

    def _default(self) -> list[str]:
        others = [each.bound for each in children_of(self._table, self._context.catalog)]
        if listed := [it for each in others if isinstance(each, ListBound) for it in each.values]:
            return [f"(NOT {_joined('AND', self._among(listed))})"]
        ranges = [
            self._between(each) or ["true"] for each in others if isinstance(each, RangeBound)
        ]
        if not ranges:
            return []
        taken = _joined("OR", [_joined("AND", each) for each in ranges])
        return [f"(NOT {_joined('AND', [*self._not_null(), taken])})"]

    def _not_null(self) -> list[str]:
        return [f"({each} IS NOT NULL)" for each in self._keys]

    def _among(self, values: Sequence[Datum]) -> list[str]:
        key, shown = self._keys[0], [self._constant(0, it) for it in values if it is not None]
        wanted = f"ANY (ARRAY[{', '.join(shown)}])" if len(shown) > 1 else "".join(shown)
        tests = [f"({key} = {wanted})"] * bool(shown)
        if None in values:
            return [_joined("OR", [f"({key} IS NULL)", *tests])]
        return [*self._not_null(), *tests]

    def _between(self, bound: RangeBound) -> list[str]:
        """The keys that both ends share are fixed, and the rest compare as a row does."""
        lower, upper, shared = bound.lower, bound.upper, 0
        while lower[shared] == upper[shared] and not lower[shared][0]:
            shared += 1
        sides = list(self._arms(lower, shared, ">", -1)), list(self._arms(upper, shared, "<", 1))
        fixed = [self._compared(at, "=", lower) for at in range(shared)]
        return [*fixed, *(_joined("OR", each) for each in sides if each)]

    def _arms(self, end: Sequence[RangeEnd], start: int, sign: str, outer: int) -> Iterator[str]:
        for at in range(start, len(end)):
            if end[at][0]:
                return
            following = end[at + 1][0] if at + 1 < len(end) else -1
            equal = [self._compared(each, "=", end) for each in range(start, at)]
            last = self._compared(at, sign + "=" * (following == outer), end)
            yield _joined("AND", [*equal, last])

    def _compared(self, at: int, operator: str, end: Sequence[RangeEnd]) -> str:
        return f"({self._keys[at]} {operator} {self._constant(at, end[at][1])})"

    def _constant(self, at: int, value: Datum) -> str:
        return typed_constant(value, self._types[at], self._context.catalog, self._context)
