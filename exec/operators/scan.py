"""Scans pieces of Arrow columns, less the stretches that a filter rules out."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...catalog.reader import ColumnStatistics
from ...native import selections, threads
from ...native.join_tables import HashDirectory
from ...native.memory import Pinned
from ...native.registers import Int
from ...planner.plan.expressions import Column, Comparison, Expr
from ...planner.plan.properties import free_columns
from ...storage.data import Data, DataPiece
from ...storage.piece import Piece
from ...storage.table_view import StoredPiece
from ...values.compiled import arrow
from ...values.compiled.forms import Form, Value
from ...values.errors import SqlError
from .encodings import all_fit, buffers_of, cached_bytes, column_form, may_stay
from .execution import PlanExecution
from .pipeline import Columns, Emitter, Source, Step, Worker
from .selection import Comparing, ScanFilter, comparisons_in, may_hold

_REVERSED_FROM = 1 << 17
_MOST_OF_CACHE = 0.9
_PIECES_PER_THREAD = 2
"""With so many that may have to be read from files, each thread takes whole ones."""
_START, _STOP, _MASK, _TESTS, _TEST_COUNT, _BUFFERS = range(6)


@dataclass(frozen=True, slots=True)
class ScanStep(Step):
    columns: tuple[Column, ...]
    forms: tuple[Form, ...]
    is_selective: bool

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        def buffer(position: int, number: int) -> Int:
            return p.morsel_word(_BUFFERS + position * arrow.BUFFERS + number)

        def read(position: int, number: Int) -> Value:
            form = self.forms[position]
            with p.code.reading_constants():
                return arrow.read(form, partial(buffer, position), number)

        start, stop = (p.morsel_word(each).assume(0, 2**40) for each in (_START, _STOP))
        loop = p.stages.rows(start, stop)
        if self.is_selective:
            mask = p.morsel_word(_MASK)
            selections.select(mask, start, stop, p.morsel_word(_TESTS), p.morsel_word(_TEST_COUNT))
            loop = selections.each_selected(p.stages, mask, start, stop)
        with loop as number:
            yield {column: partial(read, at, number) for at, column in enumerate(self.columns)}


class _Opened(NamedTuple):
    columns: Mapping[Column, tuple[Form, arrow.Buffers]]
    words: Sequence[int]
    owners: object


class _Morsel(NamedTuple):
    piece: int
    start: int
    stop: int


class ScanSource(Source):
    def __init__(
        self,
        columns: Sequence[Column],
        attribute_ids: Sequence[int],
        pieces: Sequence[Piece],
        execution: PlanExecution,
    ) -> None:
        self.columns = tuple(columns)
        self._is_reversed = False
        self.count = sum(each.statistics.row_count for each in pieces)
        self._attribute_ids = attribute_ids
        self._pieces = [each for each in pieces if each.statistics.row_count]
        self._wanted = list(range(len(self._pieces)))
        self._selection = ScanFilter()
        self._equated: list[Column] = []
        self._joins: list[tuple[Column, HashDirectory, object]] = []
        self._budget = execution.runtime.budget
        self._opened: dict[int, _Opened] = {}
        self._room = 0
        """The bytes that it may still put in the cache, if its pieces do not all fit."""

    @staticmethod
    def of(data: Data, columns: Sequence[Column], execution: PlanExecution) -> ScanSource:
        return ScanSource(columns, range(1, len(columns) + 1), [DataPiece(data)], execution)

    def distinct_count(self, column: Column) -> int:
        """About how many values the column has at least."""
        statistics = (each.statistics.columns.get(self._ids[column]) for each in self._pieces)
        return max((each.distinct_count for each in statistics if each), default=0)

    def reverse_if_large(self) -> None:
        """Take the last morsels first. Few rows keep their order, which decides between ties."""
        self._is_reversed = self.count > _REVERSED_FROM

    @property
    def likely_share(self) -> float:
        return 1 / max([1, *map(self.distinct_count, self._equated)])

    @property
    def is_selective(self) -> bool:
        return bool(self._selection or self._joins)

    def restrict(self, condition: Expr, execution: PlanExecution) -> frozenset[int]:
        """Skip rows that do not meet it. Returns the places of the conjuncts that then hold."""
        compared = [
            (each, value)
            for each in comparisons_in(condition)
            if each.column in self.columns and free_columns(each.other).isdisjoint(self.columns)
            # The filter raises an error, if a row gets that far.
            if not isinstance(value := execution.outcome(each.other), SqlError)
        ]
        found = [(each, value) for each, value in compared if each.cast is None]
        for each, value in compared:
            known = partial(self._statistics, comparing=each)
            self._wanted = [at for at in self._wanted if may_hold(known(at), each, value)]
        self.count = sum(self._pieces[at].statistics.row_count for at in self._wanted)
        self._equated += [each.column for each, _ in found if each.comparison is Comparison.EQ]
        return frozenset(
            each.position
            for each, value in (found if self.count else ())
            if self._selection.compare(
                each.column, self._forms[each.column], each.comparison, value
            )
        )

    def join(self, column: Column, directory: HashDirectory, owner: object) -> None:
        """Skip rows whose value in this column of integers is no key of a dense directory."""
        self._joins.append((column, directory, owner))

    def _statistics(self, at: int, comparing: Comparing) -> ColumnStatistics | None:
        piece, attribute_id = self._pieces[at], self._ids[comparing.column]
        if comparing.cast is None:
            return piece.statistics.columns.get(attribute_id)
        return (
            piece.as_numbers(attribute_id, comparing.cast)
            if isinstance(piece, StoredPiece)
            else None
        )

    @threads.lazy
    def _ids(self) -> Mapping[Column, int]:
        return dict(zip(self.columns, self._attribute_ids, strict=True))

    def batches(self) -> Iterator[Data]:
        """Its rows as they are, for a plan that only passes them on."""
        types = [column.type for column in self.columns]
        for at in self._wanted:
            # The first piece serves every `LIMIT 10`. An export must not push hot columns out.
            piece = self._pieces[at]
            yield Data(
                types, piece.read(self._attribute_ids, keep=at == 0), piece.statistics.row_count
            )

    @threads.lazy
    def _undeleted(self) -> list[tuple[Piece, Sequence[int]]]:
        return [it.undeleted if isinstance(it, StoredPiece) else (it, ()) for it in self._pieces]  # pyright: ignore

    @threads.lazy
    def _is_lasting(self) -> bool:
        if all_fit([self._pieces[at] for at in self._wanted], self._budget):
            return True
        return may_stay([*self._forms.values()], self.count, self._budget)

    @threads.lazy
    def _forms(self) -> Mapping[Column, Form]:
        """Those of the whole table serve any filter, but may take a pass over all of it."""
        pieces = [piece for piece, _ in self._undeleted]
        if not (
            all(isinstance(it, StoredPiece) for it in pieces) and all_fit(pieces, self._budget)
        ):
            pieces = [pieces[at] for at in self._wanted] or pieces[:1]
        fits = all_fit(pieces, self._budget)
        return {
            column: column_form(pieces, attribute_id, column.type, is_lasting=fits)
            for column, attribute_id in zip(self.columns, self._attribute_ids, strict=True)
        }

    @threads.lazy
    def step(self) -> ScanStep:  # pyright: ignore[reportIncompatibleMethodOverride]
        for column, directory, _ in self._joins:
            is_worth_it = 2 * directory.chains <= self.distinct_count(column)
            self._selection.join(column, directory, tests_rows=is_worth_it)
        is_selective = bool(self._selection) or any(len(it) for _, it in self._undeleted)
        return ScanStep(self.columns, tuple(self._forms[it] for it in self.columns), is_selective)

    def morsels(self, rows: int) -> Sequence[_Morsel]:
        if self._selection.is_impossible:
            return []
        if self._is_lasting and not self._opened:
            threads.spread(self._warm, self._cold())
            self._opened = {at: self._open(at) for at in self._wanted}
        elif not self._is_lasting:
            # To push out the pieces that come later would leave the next run none, and so on.
            cached = sum(map(self._cached_bytes, self._wanted))
            self._room = int(self._budget.cache * _MOST_OF_CACHE) - cached
            if len(self._wanted) >= _PIECES_PER_THREAD * threads.CORES:
                rows = max(self._undeleted[at][0].statistics.row_count for at in self._wanted)
        morsels = [
            _Morsel(at, first, min(first + rows, stop))
            for at in self._wanted
            for start, stop in self._stretches(at)
            for first in range(start, stop, rows)
        ]
        return morsels[::-1] if self._is_reversed else morsels

    def _stretches(self, at: int) -> list[tuple[int, int]]:
        piece = self._undeleted[at][0]
        if at not in self._opened or not isinstance(piece, StoredPiece):
            return [(0, piece.statistics.row_count)]
        return self._selection.stretches(piece, self._opened[at].columns, self._ids)

    def words(self, morsel: _Morsel, worker: Worker) -> Sequence[int]:
        opened = self._opened.get(morsel.piece)
        if opened is None:
            # Threads that share a piece each read it, so that none waits and none holds two.
            if worker.held.get(self, (None,))[0] != morsel.piece:
                worker.held.pop(self, None)
                worker.held[self] = morsel.piece, self._open(morsel.piece)
            opened = worker.held[self][1]
        size = selections.mask_size(morsel.stop - morsel.start)
        mask = worker.buffer(size).address if self.step.is_selective else 0
        return [morsel.start, morsel.stop, mask, *opened.words]

    def rows_in(self, morsel: _Morsel) -> int:
        """Before any is selected."""
        first, last = np.searchsorted(self._undeleted[morsel.piece][1], morsel[1:]).tolist()
        return morsel.stop - morsel.start - (last - first)

    def _cold(self) -> list[tuple[Any, int, Form]]:
        """The columns that may have to be read from a file."""
        pieces = (self._undeleted[at][0] for at in self._wanted)
        return [
            (piece, attribute_id, self._forms[column])
            for piece in pieces
            if not isinstance(piece, DataPiece)
            and (notes := getattr(piece, "notes", None)) is not None
            for column, attribute_id in zip(self.columns, self._attribute_ids, strict=True)
            if ("read", attribute_id) not in notes
        ]

    @staticmethod
    def _warm(column: tuple[Any, int, Form]) -> None:
        buffers_of(*column)
        column[0].notes["read", column[1]] = True

    def _cached_bytes(self, at: int) -> int:
        piece = self._undeleted[at][0]
        return sum(cached_bytes(piece, self._ids[it], form) for it, form in self._forms.items())

    def _open(self, at: int) -> _Opened:
        piece, deleted = self._undeleted[at]
        before = 0 if self._is_lasting else self._cached_bytes(at)
        keep = self._is_lasting or self._room > 0
        columns = {
            column: (form := self._forms[column], buffers_of(piece, attribute_id, form, keep=keep))
            for column, attribute_id in zip(self.columns, self._attribute_ids, strict=True)
        }
        if not self._is_lasting:
            self._room -= self._cached_bytes(at) - before
        addresses = [it for column in self.columns for it in columns[column][1].addresses]
        tests = list(self._selection.tests(columns))
        live = self._live(self._pieces[at], piece, deleted) if len(deleted) else None
        if live:
            tests.insert(0, (selections.SelectionTest.BITS, live.address, 0, 0, 0, 0))
        table = Pinned(np.array(tests, np.int64).reshape(-1)) if tests else None
        return _Opened(
            columns, [table.address if table else 0, len(tests), *addresses], (live, table)
        )

    @staticmethod
    def _live(own: Any, whole: Piece, deleted: Sequence[int]) -> Pinned:
        if "live" not in own.notes:
            flags = np.ones(whole.statistics.row_count, np.bool_)
            flags[np.asarray(deleted, np.int64)] = False
            own.notes["live"] = Pinned(np.packbits(flags, bitorder="little"))
        return own.notes["live"]
