"""Recognises a filter that a key or an index can answer without a scan."""

from dataclasses import dataclass

from ...catalog.objects import ROW_ID, Key, Table
from ...values.types import INTEGERS, Type
from .expressions import Cast, Compare, Comparison, Expr, Ref
from .operators import Filter, Scan
from .properties import conjuncts, free_columns, is_volatile
from .tree import memoized

_CTID = Key(0, "ctid", (ROW_ID,), 0)


@dataclass(frozen=True, slots=True)
class KeyLookup:
    """The executor finds the rows by `key`, then applies the whole filter. It is an Index Scan."""

    scan: Scan
    table: Table
    key: Key
    values: tuple[Expr, ...]
    """What each of the key's columns equals. That may fail, or be more than the column can hold."""
    is_whole: bool
    """Every row that is found meets the filter."""


@memoized
def key_lookup(node: Filter) -> KeyLookup | None:
    scan = node.input
    if not isinstance(scan, Scan) or not isinstance(scan.relation, Table) or scan.relation.source:
        return None
    fixed = fixed_attributes(scan, node.condition)
    for key in (_CTID, *scan.relation.keys, *filter(None, [scan.index])):
        if all(each in fixed for each in key.columns):
            values = tuple(fixed[each] for each in key.columns)
            is_whole = key is not scan.index and len(conjuncts(node.condition)) == len(values)
            return KeyLookup(scan, scan.relation, key, values, is_whole)
    return None


def fixed_attributes(scan: Scan, condition: Expr) -> dict[int | None, Expr]:
    """By attribute id, the one value that the condition allows."""
    attribute_ids = dict(zip(scan.columns, scan.attribute_ids, strict=True))
    fixed: dict[int | None, Expr] = {}
    for each in conjuncts(condition):
        if isinstance(each, Compare) and each.operator is Comparison.EQ:
            for column, value in ((each.left, each.right), (each.right, each.left)):
                column = unwidened(column)
                if isinstance(column, Ref) and _is_fixed(value):
                    fixed[attribute_ids.get(column.column)] = value
    return fixed


def unwidened(expression: Expr) -> Expr:
    """Without a cast of integers that changes no value."""
    if isinstance(expression, Cast) and is_widening(expression.operand.type, expression.type):
        return expression.operand
    return expression


def is_widening(source: Type, target: Type) -> bool:
    """Whether a cast is from one integer type to another that has all its values."""
    return source.is_a(*INTEGERS) and target.is_a(*INTEGERS) and source.size <= target.size


def _is_fixed(value: Expr) -> bool:
    return not (free_columns(value) or is_volatile(value))
