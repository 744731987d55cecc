"""Window functions. Each is defined for one row of a sorted partition."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..datum import Datum
from ..errors import SqlError, SqlState
from ..types import ANYCOMPATIBLE, ANYELEMENT, FLOAT8, INT4, INT8
from .declare import window_function


@dataclass(frozen=True, slots=True)
class WindowRow:
    """Where a row stands in its partition. Positions count from 0."""

    position: int
    partition_size: int
    peers: range
    peer_group: int
    frame: Sequence[int]


@window_function("row_number", (), INT8, can_fail=False)
def row_number(row: WindowRow) -> int:
    return row.position + 1


@window_function("rank", (), INT8, can_fail=False)
def rank(row: WindowRow) -> int:
    return row.peers.start + 1


@window_function("dense_rank", (), INT8, can_fail=False)
def dense_rank(row: WindowRow) -> int:
    return row.peer_group + 1


@window_function("percent_rank", (), FLOAT8, can_fail=False)
def percent_rank(row: WindowRow) -> float:
    return row.peers.start / max(row.partition_size - 1, 1)


@window_function("cume_dist", (), FLOAT8, can_fail=False)
def cume_dist(row: WindowRow) -> float:
    return row.peers.stop / row.partition_size


@window_function("ntile", (INT4,), INT4)
def ntile(row: WindowRow, bucket_counts: Sequence[int | None]) -> int | None:
    # The first count that is not NULL holds from its row to the end of the partition.
    first = next((at for at in range(row.position + 1) if bucket_counts[at] is not None), None)
    if first is None:
        return None
    buckets = bucket_counts[first] or 0
    if buckets <= 0:
        raise SqlError(
            SqlState.INVALID_ARGUMENT_FOR_NTILE_FUNCTION,
            "argument of ntile must be greater than zero",
        )
    position = row.position - first
    size, larger_buckets = divmod(row.partition_size, buckets)
    in_larger = larger_buckets * (size + 1)
    if position < in_larger:
        return position // (size + 1) + 1
    return larger_buckets + (position - in_larger) // size + 1


def _shifted(direction: int, name: str) -> None:
    @window_function(name, (ANYELEMENT,), ANYELEMENT, can_fail=False)
    @window_function(name, (ANYELEMENT, INT4), ANYELEMENT, can_fail=False)
    @window_function(name, (ANYCOMPATIBLE, INT4, ANYCOMPATIBLE), ANYCOMPATIBLE, can_fail=False)
    def _(
        row: WindowRow,
        values: Sequence[Datum],
        offsets: Sequence[int | None] | None = None,
        defaults: Sequence[Datum] | None = None,
    ) -> Datum:
        offset = 1 if offsets is None else offsets[row.position]
        if offset is None:
            return None
        other = row.position + direction * offset
        if 0 <= other < row.partition_size:
            return values[other]
        return None if defaults is None else defaults[row.position]


_shifted(-1, "lag")
_shifted(+1, "lead")


@window_function("first_value", (ANYELEMENT,), ANYELEMENT, can_fail=False)
def first_value(row: WindowRow, values: Sequence[Datum]) -> Datum:
    return values[row.frame[0]] if row.frame else None


@window_function("last_value", (ANYELEMENT,), ANYELEMENT, can_fail=False)
def last_value(row: WindowRow, values: Sequence[Datum]) -> Datum:
    return values[row.frame[-1]] if row.frame else None


@window_function("nth_value", (ANYELEMENT, INT4), ANYELEMENT)
def nth_value(row: WindowRow, values: Sequence[Datum], places: Sequence[int | None]) -> Datum:
    place = places[row.position]
    if place is None:
        return None
    if place <= 0:
        raise SqlError(
            SqlState.INVALID_ARGUMENT_FOR_NTH_VALUE_FUNCTION,
            "argument of nth_value must be greater than zero",
        )
    return values[row.frame[place - 1]] if place <= len(row.frame) else None
