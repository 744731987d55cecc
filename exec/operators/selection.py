"""What a scan can rule out before any row reaches its pipeline: pieces, zones, and single rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np

from ...catalog.reader import ColumnStatistics
from ...native.join_tables import HashDirectory
from ...native.memory import array_at
from ...native.registers import Bounds
from ...native.selections import SelectionTest
from ...planner.plan.expressions import Cast, Column, Compare, Comparison, Expr, Ref
from ...planner.plan.lookup import unwidened
from ...planner.plan.properties import conjuncts, is_volatile
from ...planner.plan.tree import memoized
from ...storage.table_view import StoredPiece
from ...values.codecs import codec
from ...values.compiled import arrow
from ...values.compiled.forms import Form
from ...values.datum import Datum
from ...values.integers import wrapped
from ...values.numeric import EXACT
from ...values.types import FLOATS, INT8, INTEGERS, NUMERIC, TEXT, Type

ZONE_ROWS = 1 << 13

_MAY_HOLD: dict[Comparison, Callable[[Any, Any, Any], bool]] = {
    Comparison.EQ: lambda low, high, value: low <= value <= high,
    Comparison.NE: lambda low, high, value: not low == value == high,
    Comparison.LT: lambda low, _, value: low < value,
    Comparison.LE: lambda low, _, value: low <= value,
    Comparison.GT: lambda _, high, value: high > value,
    Comparison.GE: lambda _, high, value: high >= value,
}
"""Whether some value from `low` to `high` could meet a comparison."""


class Comparing(NamedTuple):
    """A conjunct that compares a column with something else."""

    position: int
    column: Column
    comparison: Comparison
    other: Expr
    cast: Type | None = None
    """The column is text, and is compared as a number of this type."""


@memoized
def comparisons_in(condition: Expr) -> Sequence[Comparing]:
    return [
        Comparing(position, column.column, comparison, other, type)
        for position, each in enumerate(conjuncts(condition))
        if isinstance(each, Compare) and each.operator in _MAY_HOLD and not is_volatile(each)
        for (column, type), comparison, other in (
            (_uncast(each.left), each.operator, each.right),
            (_uncast(each.right), each.operator.mirrored, each.left),
        )
        if isinstance(column, Ref) and not other.type.is_a(*FLOATS)
    ]


def _uncast(operand: Expr) -> tuple[Expr, Type | None]:
    match unwidened(operand):
        case Cast(text, type) if text.type.is_a(TEXT) and type in (NUMERIC, *INTEGERS):
            return text, type
        case other:
            return other, None


def may_hold(known: ColumnStatistics | None, comparing: Comparing, value: Datum) -> bool:
    if value is None or known is None or None in (known.minimum, known.maximum):
        return value is not None
    key = codec(comparing.cast or comparing.column.type).key
    return _MAY_HOLD[comparing.comparison](key(known.minimum), key(known.maximum), key(value))


class ScanFilter:
    """Conditions on the integers that columns are stored as."""

    def __init__(self) -> None:
        self._ranges: dict[Column, Bounds] = {}
        self._unequal: list[tuple[Column, int]] = []
        self._members: list[tuple[Column, HashDirectory]] = []
        self._zoned: dict[Column, Bounds] = {}

    def __bool__(self) -> bool:
        """Whether it tests single rows."""
        return bool(self._ranges or self._unequal or self._members)

    def compare(self, column: Column, form: Form, comparison: Comparison, value: Datum) -> bool:
        """Whether it now tests exactly that."""
        if (size := arrow.integer_size(form)) is None or not isinstance(value, int | Decimal):
            return False
        if isinstance(value, Decimal):
            if not value.is_finite() or abs(value.adjusted()) > 40:
                return False
            value = value.scaleb(cast(int, form.detail), EXACT)
        whole, below, above = Bounds.signed(8 * size), math.floor(value), math.ceil(value)
        if comparison is Comparison.NE and below == above and whole.low <= below <= whole.high:
            self._unequal.append((column, below))
            return True
        low = {Comparison.GT: below + 1, Comparison.GE: above, Comparison.EQ: above}
        high = {Comparison.LT: above - 1, Comparison.LE: below, Comparison.EQ: below}
        bounds = Bounds(low.get(comparison, whole.low), high.get(comparison, whole.high))
        for known in (self._ranges, self._zoned):
            known[column] = _common(known.get(column, whole), bounds)
        return True

    def join(self, column: Column, directory: HashDirectory, *, tests_rows: bool) -> None:
        """The column's values must be among the keys of a dense directory."""
        self._zoned[column] = _common(self._zoned.get(column, directory.keys), directory.keys)
        if tests_rows:
            self._members.append((column, directory))

    def tests(
        self, columns: Mapping[Column, tuple[Form, arrow.Buffers]]
    ) -> Iterator[Sequence[int]]:
        """For one piece, the cheapest first. See `native.selections`."""
        ranges = [(column, low, high - low) for column, (low, high) in self._ranges.items()]
        ranges += ((column, value + 1, -2) for column, value in self._unequal)
        for column, least, span in ranges:
            form, buffers = columns[column]
            size = arrow.integer_size(form) or 0
            yield (
                SelectionTest.RANGE,
                buffers.addresses[1],
                size,
                wrapped(least, INT8),
                wrapped(span % 256**size, INT8),
                0,
            )
        for column in dict.fromkeys(column for column, *_ in (*ranges, *self._members)):
            form, buffers = columns[column]
            if form.nullable:
                yield SelectionTest.BITS, buffers.addresses[0], 0, 0, 0, 0
        for column, directory in self._members:
            (form, buffers), (low, high) = columns[column], directory.keys
            size = arrow.integer_size(form) or 0
            yield (
                SelectionTest.MEMBER,
                buffers.addresses[1],
                size,
                low,
                high - low,
                directory.bitmap,
            )

    @property
    def is_impossible(self) -> bool:
        return any(low > high for low, high in self._zoned.values())

    def stretches(
        self,
        piece: StoredPiece,
        columns: Mapping[Column, tuple[Form, arrow.Buffers]],
        ids: Mapping[Column, int],
    ) -> list[tuple[int, int]]:
        """Those of the piece's zones whose least and greatest values leave a chance."""
        count = piece.statistics.row_count
        wanted: Any = None
        for column, (low, high) in self._zoned.items() if count > ZONE_ROWS else ():
            zones = _zones(piece, ids[column], *columns[column])
            if low > zones.least_high or high < zones.greatest_low:
                own = (zones.lows <= high) & (zones.highs >= low)
                wanted = own if wanted is None else wanted & own
        if wanted is None:
            return [(0, count)]
        flags: list[bool] = [False, *wanted.tolist(), False]
        places = [min(at * ZONE_ROWS, count) for at, (a, b) in enumerate(pairwise(flags)) if a != b]
        return list(zip(places[::2], places[1::2], strict=True))


@dataclass(frozen=True, slots=True)
class _Zones:
    lows: Any
    highs: Any
    greatest_low: int
    least_high: int


def _zones(piece: StoredPiece, attribute_id: int, form: Form, buffers: arrow.Buffers) -> _Zones:
    name = "zones", attribute_id, form.detail
    if name not in piece.notes:
        count = piece.statistics.row_count
        values = array_at(buffers.addresses[1], count, f"i{arrow.integer_size(form)}")
        starts = np.arange(0, count, ZONE_ROWS)
        lows, highs = (
            it.reduceat(values, starts).astype(np.int64) for it in (np.minimum, np.maximum)
        )
        piece.notes[name] = _Zones(lows, highs, int(lows.max()), int(highs.min()))
    return cast(_Zones, piece.notes[name])


def _common(one: Bounds, other: Bounds) -> Bounds:
    return Bounds(max(one.low, other.low), min(one.high, other.high))
