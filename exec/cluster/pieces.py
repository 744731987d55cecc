"""The pieces that a task reads: its share of a table, and the batches of other tasks."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise
from typing import cast

from ...catalog.reader import TableStatistics
from ...storage.data import Data, DataPiece
from ...storage.piece import KeepingPiece, Piece
from ...storage.table_view import StoredPiece
from ...values.columns import Vector
from .messages import Deposit, Depot, Parcel, Shipment
from .parcels import columns_in

_SLACK = 32
"""A share may be off by one part in so many, so that it ends where a piece does."""


@dataclass(frozen=True, slots=True)
class RowRange:
    """Rows `start` to `stop` of the piece at `position`."""

    position: int
    start: int
    stop: int


def spans(row_counts: Sequence[int], task: int, tasks: int) -> list[RowRange]:
    """One task's share of pieces of these sizes.

    Each gets one stretch of the table. Tables that were loaded in the order of one key then meet
    on one task, and a task keeps most of its pieces while the table grows.
    """
    edges = [0, *accumulate(row_counts)]

    def start_of(task: int) -> int:
        even = edges[-1] * task // tasks
        nearest = min(edges, key=lambda edge: abs(edge - even))
        return nearest if abs(nearest - even) * tasks * _SLACK <= edges[-1] else even

    start, stop = start_of(task), start_of(task + 1)
    found = (
        RowRange(at, max(start, first) - first, min(stop, last) - first)
        for at, (first, last) in enumerate(pairwise(edges))
    )
    return [each for each in found if each.start < each.stop]


def sliced(piece: KeepingPiece, start: int, stop: int) -> KeepingPiece:
    if stop - start == piece.statistics.row_count:
        return piece
    if not isinstance(piece, StoredPiece) or len(piece.parts) > 1:
        return _Slice(piece, start, stop)
    # A scan then has the segment's dictionaries, bounds and zones.
    name = "within", start, stop
    if (known := cast("StoredPiece | None", piece.recall(name))) is None:
        known = piece.within(start, stop)
        piece.remember(name, known, known.parts[0].deleted.nbytes)
    return known


class _Slice:
    def __init__(self, whole: KeepingPiece, start: int, stop: int) -> None:
        self._whole = whole
        self._range = (start, stop)
        self.statistics = replace(whole.statistics, row_count=stop - start)
        self.nbytes = whole.nbytes * (stop - start) // whole.statistics.row_count
        self.notes = cast("dict[Hashable, object]", whole.notes.setdefault(self._range, {}))

    def read(self, attribute_ids: Sequence[int], *, keep: bool = True) -> list[Vector]:
        start, stop = self._range
        columns = self._whole.read(attribute_ids, keep=keep)
        return [each.slice(start, stop - start) for each in columns]

    def recall(self, name: Hashable) -> object | None:
        return self._whole.recall((self._range, name))

    def remember(self, name: Hashable, value: object, nbytes: int) -> None:
        self._whole.remember((self._range, name), value, nbytes)

    def cached_bytes(self, attribute_ids: Sequence[int]) -> int:
        return self._whole.cached_bytes(attribute_ids)


class ParcelPiece:
    """Some of a stage's output. A column's id is its place, from 1.

    A failed task's parcel has one row, which raises the error. So a LIMIT can stop before it.
    """

    def __init__(self, length: int, fetch: Callable[[], Parcel]) -> None:
        self._fetch = fetch
        self.statistics = TableStatistics(length, {})

    def read(self, attribute_ids: Sequence[int], *, keep: bool = True) -> list[Vector]:
        return columns_in(self._fetch(), [each - 1 for each in attribute_ids])


def pieces_of(shipments: Iterable[Shipment], depot: Depot | None = None) -> list[Piece]:
    """For shipments that are at hand. A deposit is fetched when it is read."""

    def piece_of(parcel: Parcel | Deposit) -> Piece:
        if isinstance(parcel, Deposit):
            return ParcelPiece(parcel.length, partial(cast(Depot, depot).get, parcel.ticket))
        if parcel.error:
            return ParcelPiece(parcel.length, lambda: parcel)
        # A scan looks at the values of such a piece, and picks the code that suits them.
        return DataPiece(Data((), columns_in(parcel), parcel.length))

    return [piece_of(it) for each in shipments for it in each]
