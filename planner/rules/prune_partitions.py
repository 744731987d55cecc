"""Leaves out the partitions whose bounds rule out every row that a filter would keep."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ...catalog.inheritance import ancestry_of, children_of, ids_in
from ...catalog.objects import Bound, HashBound, ListBound, RangeBound, RangeEnd, Table
from ...values.codecs import codec
from ...values.collations import type_collation
from ...values.datum import Array, Datum
from ...values.partition_hashes import row_hash
from ...values.types import Type
from ..facts import Facts
from ..plan.expressions import (
    And,
    Column,
    Compare,
    Comparison,
    Expr,
    InList,
    IsNull,
    Literal,
    Not,
    Or,
    Quantified,
    Ref,
)
from ..plan.operators import Filter, Scan
from .build import empty
from .declare import Rewritten, rule

_SIDES = {
    Comparison.LT: (-1,),
    Comparison.LE: (-1, 0),
    Comparison.EQ: (0,),
    Comparison.NE: (-1, 1),
    Comparison.GE: (0, 1),
    Comparison.GT: (1,),
}
"""On which sides of a constant each comparison lets a value be."""


@rule(Filter)
def prune_partitions(node: Filter, facts: Facts) -> Rewritten | None:
    """Drop the scan of a partition whose bound, or a bound above it, contradicts the filter.

    Every write and every ATTACH checks the bounds, so no row is outside them.
    """
    scan = node.input
    if not (isinstance(scan, Scan) and isinstance(table := scan.relation, Table)):
        return None
    columns = dict(zip(scan.attribute_ids, scan.columns, strict=True))
    for child, parent in pairwise(ancestry_of(table, facts.catalog)):
        assert parent.partitioning
        first, *others = parent.partitioning.keys
        if not isinstance(first, int) or parent.column(first).collation:
            continue
        if (column := columns.get(ids_in(table, parent)[first])) is None:
            continue
        siblings = () if child.bound else children_of(parent, facts.catalog)
        taken = [each.bound for each in siblings if each.bound]
        if not _Key(column, bool(others), child.bound, taken).may_pass(node.condition):
            return Rewritten(empty(node), f"the bound of {child.name} leaves no row to pass")
    return None


@dataclass(frozen=True, slots=True)
class _Key:
    """What a partition's bound says of the first column of the key."""

    column: Column
    has_more: bool
    bound: Bound | None
    taken: Sequence[Bound]
    """For the default partition, the bounds of the others."""

    def may_pass(self, condition: Expr) -> bool:
        match condition:
            case And(operands):
                return all(map(self.may_pass, operands))
            case Or(operands):
                return any(map(self.may_pass, operands))
            case Compare(operator, Literal() as left, Ref() as right):
                return self.may_pass(Compare(operator.mirrored, right, left))
            case Compare(operator, Ref(self.column), Literal(value)) if operator in _SIDES:
                return value is not None and any(
                    self._may_lie(it, value) for it in _SIDES[operator]
                )
            case InList(Ref(self.column) as key, items):
                return any(self.may_pass(Compare(Comparison.EQ, key, each)) for each in items)
            case Quantified(Comparison.EQ, False, Ref(self.column), Literal(Array(elements))):
                return any(each is not None and self._may_lie(0, each) for each in elements)
            case IsNull(Ref(self.column)):
                return self._may_lie(0, None)
            case Not(IsNull(Ref(self.column))):
                return self.bound != ListBound((None,))
            case _:
                return True

    def _may_lie(self, side: int, value: Datum) -> bool:
        """Whether a row's key can be below `value`, equal to it, or above it."""
        if self.bound:
            return self._reaches(self.bound, side, value) is not False
        return (
            bool(side) or self.has_more or not any(self._reaches(it, 0, value) for it in self.taken)
        )

    def _reaches(self, bound: Bound, side: int, value: Datum) -> bool | None:
        """None if that is not known. Texts in a range are ordered by a collation."""
        type = self.column.type.plain
        match bound:
            case ListBound(values) if value is None:
                return None in values
            case ListBound(values):
                return any(_side((0, it), value, type) == side for it in values if it is not None)
            case HashBound(modulus, remainder) if not (side or self.has_more):
                return row_hash([value], [type]) % modulus == remainder
            case RangeBound() if value is None:
                return False
            case RangeBound((lower, *_), (upper, *_)) if type_collation(type) is None:
                start, end = _side(lower, value, type), _side(upper, value, type)
                if side:
                    return (start if side < 0 else end) == side
                return start <= 0 and (end > 0 or (end == 0 and self.has_more))
            case _:
                return None


def _side(end: RangeEnd, value: Datum, type: Type) -> int:
    """The side of `value` on which `end` lies."""
    if end[0]:
        return end[0]
    ours, theirs = map(codec(type).key_bytes, (end[1], value))
    return (ours > theirs) - (ours < theirs)
