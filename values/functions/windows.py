"""Window functions. Each is defined for one row of a sorted partition."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from ...native.registers import Int, Real
from ..compiled.forms import Value, chosen, provided
from ..compiled.site import Site
from ..compiled.states import RowPosition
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


Argument: TypeAlias = Callable[[Int], Value]


def _row_number(site: Site, row: RowPosition) -> Int:
    return row.position + 1


@window_function("row_number", (), INT8, can_fail=False, compiled=_row_number)
def row_number(row: WindowRow) -> int:
    return row.position + 1


def _rank(site: Site, row: RowPosition) -> Int:
    return row.peers()[0] + 1


@window_function("rank", (), INT8, can_fail=False, compiled=_rank)
def rank(row: WindowRow) -> int:
    return row.peers.start + 1


def _dense_rank(site: Site, row: RowPosition) -> Int:
    return row.peer_group() + 1


@window_function("dense_rank", (), INT8, can_fail=False, compiled=_dense_rank)
def dense_rank(row: WindowRow) -> int:
    return row.peer_group + 1


def _percent_rank(site: Site, row: RowPosition) -> Real:
    return row.peers()[0].as_real() / (row.partition_size - 1).max(1).as_real()


@window_function("percent_rank", (), FLOAT8, can_fail=False, compiled=_percent_rank)
def percent_rank(row: WindowRow) -> float:
    return row.peers.start / max(row.partition_size - 1, 1)


def _cume_dist(site: Site, row: RowPosition) -> Real:
    return row.peers()[1].as_real() / row.partition_size.as_real()


@window_function("cume_dist", (), FLOAT8, can_fail=False, compiled=_cume_dist)
def cume_dist(row: WindowRow) -> float:
    return row.peers.stop / row.partition_size


def _not_positive(name: str) -> SqlError:
    state = SqlState[f"INVALID_ARGUMENT_FOR_{name.upper()}_FUNCTION"]
    return SqlError(state, f"argument of {name} must be greater than zero")


def _ntile(site: Site, row: RowPosition, bucket_counts: Argument) -> Int:
    first = site.memory(8)
    with site.code.when(row.position == 0):
        first.store(0)
    is_unset = bucket_counts(first.load()).null
    first.store(first.load() + is_unset.as_int())
    site.null_if(is_unset)
    buckets: Int = bucket_counts(first.load()).data
    site.raise_if(buckets <= 0, partial(_not_positive, "ntile"))
    position = row.position - first.load()
    size, larger_buckets = (
        row.partition_size.quotient(buckets),
        row.partition_size.remainder(buckets),
    )
    in_larger = larger_buckets * (size + 1)
    later = larger_buckets + (position - in_larger).quotient(size.max(1))
    return ((position < in_larger).pick(position.quotient(size + 1), later) + 1).assume(
        1, 2**31 - 1
    )


@window_function("ntile", (INT4,), INT4, compiled=_ntile)
def ntile(row: WindowRow, bucket_counts: Sequence[int | None]) -> int | None:
    # The first count that is not NULL holds from its row to the end of the partition.
    first = next((at for at in range(row.position + 1) if bucket_counts[at] is not None), None)
    if first is None:
        return None
    buckets = bucket_counts[first] or 0
    if buckets <= 0:
        raise _not_positive("ntile")
    position = row.position - first
    size, larger_buckets = divmod(row.partition_size, buckets)
    in_larger = larger_buckets * (size + 1)
    if position < in_larger:
        return position // (size + 1) + 1
    return larger_buckets + (position - in_larger) // size + 1


def _shifted(direction: int, name: str) -> None:
    def compiled(
        site: Site,
        row: RowPosition,
        values: Argument,
        offsets: Argument | None = None,
        defaults: Argument | None = None,
    ) -> Value:
        offset = offsets(row.position) if offsets else Value.of(INT4, site.code.int(1))
        site.null_if(offset.null)
        other = row.position + offset.data * direction
        is_inside = other.below(row.partition_size)
        value = provided(is_inside, lambda: values(other))
        if defaults is None:
            return value.null_if(~is_inside)
        return chosen(site.result, [(is_inside, value)], defaults(row.position))

    declare = partial(window_function, name, can_fail=False, compiled=compiled)

    @declare((ANYELEMENT,), ANYELEMENT)
    @declare((ANYELEMENT, INT4), ANYELEMENT)
    @declare((ANYCOMPATIBLE, INT4, ANYCOMPATIBLE), ANYCOMPATIBLE)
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


def _in_frame(frame: Sequence[tuple[Int, Int]], values: Argument, number: Int) -> Value:
    """The value at a place in the frame, from 0, or NULL if there is no such place."""
    position, rest = number.code.int(-1), number
    for start, stop in frame:
        position = rest.below(stop - start).pick(start + rest, position)
        rest -= stop - start
    return provided(position >= 0, lambda: values(position)).null_if(position < 0)


def _first_value(site: Site, row: RowPosition, values: Argument) -> Value:
    return _in_frame(row.frame(), values, site.code.int(0))


@window_function("first_value", (ANYELEMENT,), ANYELEMENT, can_fail=False, compiled=_first_value)
def first_value(row: WindowRow, values: Sequence[Datum]) -> Datum:
    return values[row.frame[0]] if row.frame else None


def _last_value(site: Site, row: RowPosition, values: Argument) -> Value:
    frame = row.frame()
    return _in_frame(frame, values, sum((stop - start for start, stop in frame), site.code.int(-1)))


@window_function("last_value", (ANYELEMENT,), ANYELEMENT, can_fail=False, compiled=_last_value)
def last_value(row: WindowRow, values: Sequence[Datum]) -> Datum:
    return values[row.frame[-1]] if row.frame else None


def _nth_value(site: Site, row: RowPosition, values: Argument, places: Argument) -> Value:
    frame, place = row.frame(), places(row.position)
    site.null_if(place.null)
    site.raise_if(place.data <= 0, partial(_not_positive, "nth_value"))
    return _in_frame(frame, values, place.data - 1)


@window_function("nth_value", (ANYELEMENT, INT4), ANYELEMENT, compiled=_nth_value)
def nth_value(row: WindowRow, values: Sequence[Datum], places: Sequence[int | None]) -> Datum:
    place = places[row.position]
    if place is None:
        return None
    if place <= 0:
        raise _not_positive("nth_value")
    return values[row.frame[place - 1]] if place <= len(row.frame) else None
