"""Scans pieces of Arrow columns, less the stretches that a filter rules out."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, cast

import numpy as np

from ...native import threads
from ...native.memory import Pinned, array_at
from ...native.registers import Int
from ...planner.plan.expressions import Column, Compare, Comparison, Expr, Ref
from ...planner.plan.properties import conjuncts, free_columns, is_volatile
from ...planner.plan.tree import memoized
from ...storage.data import Data, DataPiece
from ...storage.piece import Piece
from ...storage.table_view import StoredPiece
from ...values.codecs import codec
from ...values.compiled import arrow
from ...values.compiled.forms import Form, Value
from ...values.errors import SqlError
from ...values.types import FLOATS
from .encodings import all_fit, buffers_of, column_form
from .execution import Execution
from .pipeline import Columns, Emitter, Source, Step, Worker

_ZONE_ROWS = 1 << 13
_REVERSED_FROM = 1 << 17
_START, _STOP, _LIVE, _BUFFERS = range(4)
_MAY_HOLD: dict[Comparison, Callable[[Any, Any, Any], Any]] = {
    Comparison.EQ: lambda low, high, value: (low <= value) & (value <= high),
    Comparison.LT: lambda low, _, value: low < value,
    Comparison.LE: lambda low, _, value: low <= value,
    Comparison.GT: lambda _, high, value: high > value,
    Comparison.GE: lambda _, high, value: high >= value,
}
"""Whether some value from `low` to `high` could meet a comparison."""


@dataclass(frozen=True, slots=True)
class ScanStep(Step):
    columns: tuple[Column, ...]
    forms: tuple[Form, ...]
    has_deletes: bool

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        def buffer(position: int, number: int) -> Int:
            return p.morsel_word(_BUFFERS + position * arrow.BUFFERS + number)

        def read(position: int, number: Int) -> Value:
            form = self.forms[position]
            with p.code.reading_constants():
                return arrow.read(form, partial(buffer, position), number)

        start, stop = (p.morsel_word(each).assume(0, 2**40) for each in (_START, _STOP))
        with p.stages.rows(start, stop) as number, p.code.block() as turn:
            if self.has_deletes:
                turn.leave(~arrow.bit(p.morsel_word(_LIVE), number))
            yield {column: partial(read, at, number) for at, column in enumerate(self.columns)}


class Restriction(NamedTuple):
    column: Column
    comparison: Comparison
    value: Any


class _Morsel(NamedTuple):
    piece: int
    start: int
    stop: int


class Scan(Source):
    def __init__(
        self,
        columns: Sequence[Column],
        attribute_ids: Sequence[int],
        pieces: Sequence[Piece],
        execution: Execution,
    ) -> None:
        self.columns = tuple(columns)
        self._is_reversed = False
        self.count = sum(each.statistics.row_count for each in pieces)
        self._attribute_ids = attribute_ids
        self._pieces = [each for each in pieces if each.statistics.row_count]
        self._wanted = list(range(len(self._pieces)))
        self._restrictions: Sequence[Restriction] = ()
        self._budget = execution.runtime.budget
        self._opened: dict[int, tuple[list[int], object]] = {}

    @staticmethod
    def of(data: Data, columns: Sequence[Column], execution: Execution) -> Scan:
        return Scan(columns, range(1, len(columns) + 1), [DataPiece(data)], execution)

    def distinct_count(self, column: Column) -> int:
        """About how many values the column has at least."""
        statistics = (each.statistics.columns.get(self._id_of(column)) for each in self._pieces)
        return max((each.distinct_count for each in statistics if each), default=0)

    def reverse_if_large(self) -> None:
        """Take the last morsels first. Few rows keep their order, which decides between ties."""
        self._is_reversed = self.count > _REVERSED_FROM

    def restrict(self, condition: Expr, execution: Execution) -> None:
        """It may skip rows that do not meet the condition."""
        if len(self._pieces) <= 1 and self.count <= _ZONE_ROWS:
            return
        found = [
            Restriction(column, comparison, value)
            for column, comparison, bound in _bounds_in(condition)
            if column in self.columns and free_columns(bound).isdisjoint(self.columns)
            # The filter raises an error, if a row gets that far.
            if not isinstance(value := execution.outcome(bound), SqlError)
        ]
        self._restrictions = [*self._restrictions, *found]
        self._wanted = [at for at in self._wanted if all(self._may_hold(at, it) for it in found)]
        self.count = sum(self._pieces[at].statistics.row_count for at in self._wanted)

    def _may_hold(self, piece: int, restriction: Restriction) -> bool:
        column, comparison, value = restriction
        known = self._pieces[piece].statistics.columns.get(self._id_of(column))
        if value is None or known is None or None in (known.minimum, known.maximum):
            return value is not None
        key = codec(column.type).key
        return _MAY_HOLD[comparison](key(known.minimum), key(known.maximum), key(value))

    def _id_of(self, column: Column) -> int:
        return self._attribute_ids[self.columns.index(column)]

    def batches(self) -> Iterator[Data]:
        """Its rows as they are, for a plan that only passes them on."""
        types = [column.type for column in self.columns]
        for at in self._wanted:
            # The first piece serves every `LIMIT 10`. An export must not push hot columns out.
            piece = self._pieces[at]
            yield Data(
                types, piece.read(self._attribute_ids, keep=at == 0), piece.statistics.row_count
            )

    @cached_property
    def _undeleted(self) -> list[tuple[Piece, Sequence[int]]]:
        return [it.undeleted if isinstance(it, StoredPiece) else (it, ()) for it in self._pieces]  # pyright: ignore

    @cached_property
    def _is_lasting(self) -> bool:
        return not self.columns or all_fit(self._pieces, self._budget)

    @cached_property
    def step(self) -> ScanStep:  # pyright: ignore[reportIncompatibleMethodOverride]
        pieces = [piece for piece, _ in self._undeleted]
        if not all(isinstance(each, StoredPiece) for each in pieces):
            pieces = [pieces[at] for at in self._wanted] or pieces[:1]
        forms = (
            column_form(pieces, attribute_id, column.type, is_lasting=self._is_lasting)
            for column, attribute_id in zip(self.columns, self._attribute_ids, strict=True)
        )
        has_deletes = any(len(deleted) for _, deleted in self._undeleted)
        return ScanStep(self.columns, tuple(forms), has_deletes)

    def morsels(self, rows: int) -> Sequence[_Morsel]:
        if self._is_lasting:
            self._open_all()
        morsels = [
            _Morsel(at, first, min(first + rows, stop))
            for at in self._wanted
            for start, stop in self._stretches(at)
            for first in range(start, stop, rows)
        ]
        return morsels[::-1] if self._is_reversed else morsels

    def words(self, morsel: _Morsel, worker: Worker) -> Sequence[int]:
        opened = self._opened.get(morsel.piece)
        if opened is None:
            # Threads that share a piece each read it, so that none waits and none holds two.
            if worker.held.get(self, (None,))[0] != morsel.piece:
                worker.held.pop(self, None)
                worker.held[self] = morsel.piece, self._open(morsel.piece)
            opened = worker.held[self][1]
        return [morsel.start, morsel.stop, *opened[0]]

    def _open_all(self) -> None:
        if not self._opened:
            if self.count > _ZONE_ROWS:
                threads.spread(self._warm, self._cold())
            self._opened = {at: self._open(at) for at in self._wanted}

    def _cold(self) -> list[tuple[Piece, int, Form]]:
        pieces = (self._undeleted[at][0] for at in self._wanted)
        return [
            (piece, attribute_id, form)
            for piece in pieces
            if (notes := getattr(piece, "notes", None)) is not None
            for attribute_id, form in zip(self._attribute_ids, self.step.forms, strict=True)
            if ("read", attribute_id) not in notes
        ]

    @staticmethod
    def _warm(column: tuple[Any, int, Form]) -> None:
        buffers_of(*column)
        column[0].notes["read", column[1]] = True

    def _open(self, at: int) -> tuple[list[int], object]:
        piece, deleted = self._undeleted[at]
        pairs = zip(self._attribute_ids, self.step.forms, strict=True)
        buffers = [buffers_of(piece, attribute_id, form) for attribute_id, form in pairs]
        live = self._live(self._pieces[at], piece, deleted) if self.step.has_deletes else None
        addresses = [address for each in buffers for address in each.addresses]
        return [live.address if live else 0, *addresses], (buffers, live)

    @staticmethod
    def _live(own: Any, whole: Piece, deleted: Sequence[int]) -> Pinned:
        if "live" not in own.notes:
            flags = np.ones(whole.statistics.row_count, np.bool_)
            flags[np.asarray(deleted, np.int64)] = False
            own.notes["live"] = Pinned(np.packbits(flags, bitorder="little"))
        return own.notes["live"]

    def _stretches(self, at: int) -> list[tuple[int, int]]:
        """Those of its zones that the restrictions leave, by each zone's least and greatest."""
        piece = self._undeleted[at][0]
        count, wanted = piece.statistics.row_count, True
        for column, comparison, value in self._restrictions if at in self._opened else ():
            form = self.step.forms[self.columns.index(column)]
            if form.kind is Int and isinstance(piece, StoredPiece) and count > _ZONE_ROWS:
                low, high = self._zones(piece, self._id_of(column), form)
                wanted &= _MAY_HOLD[comparison](low, high, value)
        if np.all(wanted):
            return [(0, count)]
        edges = np.flatnonzero(np.diff(np.concatenate(([False], wanted, [False])))) * _ZONE_ROWS  # pyright: ignore
        places: list[int] = np.minimum(edges, count).tolist()
        return list(zip(places[::2], places[1::2], strict=True))

    @staticmethod
    def _zones(piece: StoredPiece, attribute_id: int, form: Form) -> tuple[Any, Any]:
        if ("zones", attribute_id) not in piece.notes:
            buffers, count = buffers_of(piece, attribute_id, form), piece.statistics.row_count
            bits = codec(form.type).arrow_type.bit_width
            values = array_at(buffers.addresses[1], count, f"int{bits}")
            starts = np.arange(0, count, _ZONE_ROWS)
            piece.notes["zones", attribute_id] = tuple(
                each.reduceat(values, starts).astype(np.int64) for each in (np.minimum, np.maximum)
            )
        return cast("tuple[Any, Any]", piece.notes["zones", attribute_id])


@memoized
def _bounds_in(condition: Expr) -> Sequence[tuple[Column, Comparison, Expr]]:
    return [
        (column.column, comparison, bound)
        for each in conjuncts(condition)
        if isinstance(each, Compare) and each.operator in _MAY_HOLD and not is_volatile(each)
        for column, comparison, bound in (
            (each.left, each.operator, each.right),
            (each.right, each.operator.mirrored, each.left),
        )
        if isinstance(column, Ref) and not bound.type.is_a(*FLOATS)
    ]
