"""Provides the rows of a table from a data frame, or from a scan that is written in Python."""

import dataclasses
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby, islice
from typing import Any, cast, get_type_hints

import pyarrow as pa

from ...catalog.reader import TableStatistics
from ...formats.pieces import GroupPiece, RowGroup, overall_statistics
from ...formats.typed.columns import fields_of, from_arrow
from ...formats.typed.pandas import period_frequency, period_texts
from ...storage.cache import Cache
from ...storage.data import Data, DataPiece
from ...storage.piece import Piece
from ...values.codecs import codec
from ...values.columns import Chunk, Vector
from ...values.datum import Datum
from ...values.environment import Environment
from ...values.errors import SqlError, SqlState
from ...values.types import Field
from .conversions import Conversion, conversion_for
from .faults import raised_by

_PIECE_ROWS = 1 << 20
_ROWS_AT_ONCE = 1 << 16
_UNKNOWN_ROW_COUNT = 1000
_KINDS = {"pandas": "a pandas frame", "polars": "a Polars frame"}

_arrow: Any = pa


class FrameProvider:
    """The rows that a frame had when it was registered."""

    def __init__(self, frame: object, cache: Cache) -> None:
        table = _arrow_table(frame)
        self.description = _KINDS.get(type(frame).__module__.partition(".")[0], "an Arrow table")
        self.fields = fields_of(table.schema)
        types = [each.type for each in self.fields]
        groups = (RowGroup.of(each) for each in _converted(table, self.fields))
        self._pieces = [GroupPiece(each, len(types), cache) for each in groups]
        self._statistics = overall_statistics(self._pieces, types)

    def pieces(self, environment: Environment) -> Sequence[Piece]:
        return self._pieces

    def statistics(self, environment: Environment) -> TableStatistics:
        return self._statistics


class ScanProvider:
    """The rows that `scan` yields, each time that a statement reads the table."""

    description = "a Python scan"

    def __init__(self, name: str, row_type: object, scan: Callable[[], Iterable[object]]) -> None:
        if not callable(scan):
            raise TypeError(f"the scan of {name} must be a function that returns the rows")
        self._name = name
        self._scan = scan
        self._row_count = _UNKNOWN_ROW_COUNT
        self._conversions: dict[str, Conversion] = {
            column: conversion_for(annotation, f'column "{column}" of {name}')
            for column, annotation in _annotations(row_type).items()
        }
        self.fields = tuple(Field(column, it.type) for column, it in self._conversions.items())

    def pieces(self, environment: Environment) -> Sequence[Piece]:
        try:
            pieces = [DataPiece(each) for each in self._batches(environment)]
        except (Exception, SystemExit) as fault:
            raise raised_by(f"the scan of {self._name}", fault) from None
        self._row_count = sum(each.statistics.row_count for each in pieces)
        return pieces

    def statistics(self, environment: Environment) -> TableStatistics:
        return TableStatistics(self._row_count, {})

    def _batches(self, environment: Environment) -> Iterator[Data]:
        def checked(item: object) -> bool:
            environment.check_cancelled()
            return _is_frame(item)

        found = self._scan()
        for are_frames, items in groupby([found] if _is_frame(found) else found, checked):
            if are_frames:
                for frame in items:
                    yield from self._from_frame(_arrow_table(frame))
            else:
                while rows := [self._cells(each) for each in islice(items, _ROWS_AT_ONCE)]:
                    yield Data([it.type for it in self.fields], self._from_rows(rows), len(rows))

    def _from_frame(self, table: pa.Table) -> Iterator[Data]:
        for column in self._conversions:
            if column not in table.column_names:
                raise self._misfit(f'a frame without the column "{column}"')
        return _converted(table.select(list(self._conversions)), self.fields)

    def _from_rows(self, rows: Sequence[Sequence[object]]) -> list[Chunk]:
        columns: list[Chunk] = []
        for conversion, cells in zip(
            self._conversions.values(), zip(*rows, strict=True), strict=True
        ):
            datums: list[Datum] = [None if it is None else conversion.to_datum(it) for it in cells]
            columns.append(codec(conversion.type).to_column(datums))
        return columns

    def _cells(self, row: object) -> Sequence[object]:
        names = self._conversions
        if isinstance(row, tuple | list):
            cells = tuple(cast(Sequence[object], row))
            if len(cells) != len(names):
                raise self._misfit(f"a row of {len(cells)} values for {len(names)} columns")
            return cells
        try:
            if isinstance(row, Mapping):
                return [cast(Mapping[str, object], row)[name] for name in names]
            return [getattr(row, name) for name in names]
        except KeyError as error:
            raise self._misfit(f'a row without "{error.args[0]}"') from None
        except AttributeError as error:
            raise self._misfit(f'a row without "{error.name}"') from None

    def _misfit(self, what: str) -> SqlError:
        return SqlError(SqlState.DATATYPE_MISMATCH, f"the scan of {self._name} gave {what}")


def _annotations(row_type: object) -> Mapping[str, object]:
    found: Mapping[str, object] = {}
    if isinstance(row_type, Mapping):
        found = cast(Mapping[str, object], row_type)
    elif isinstance(row_type, type):
        found = get_type_hints(row_type, include_extras=True)
        if dataclasses.is_dataclass(row_type):
            found = {each.name: found[each.name] for each in dataclasses.fields(row_type)}
    if not found:
        raise TypeError("a row type is a class with annotated fields, or a dict of names and types")
    return found


def _is_frame(value: object) -> bool:
    return hasattr(value, "__arrow_c_stream__")


def _arrow_table(frame: Any) -> pa.Table:
    table: Any = _as_arrow(frame)
    for at, field in enumerate(table.schema):
        if frequency := period_frequency(field):
            texts = (period_texts(each, frequency) for each in table[at].chunks)
            table = table.set_column(at, field.name, _arrow.chunked_array(texts, pa.string()))
    return table


def _as_arrow(frame: Any) -> pa.Table:
    # Whoever has a pandas frame has imported pandas.
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(frame, pandas.DataFrame):
        # Arrow would share NumPy's memory, and see later changes that the statistics do not.
        own = frame.copy()
        if named := [each for each in own.index.names if each is not None]:
            own = own.reset_index(
                [each for each in named if each not in own.columns], allow_duplicates=True
            )
        columns = [_from_series(str(name), series) for name, series in own.items()]
        return _arrow.table(columns, names=[str(name) for name in own.columns])
    if _is_frame(frame):
        return _arrow.table(frame)
    advice = "; collect() it first" if hasattr(frame, "collect") else ""
    kinds = "an Arrow table, or a pandas or Polars DataFrame"
    raise TypeError(f"expected {kinds}, not a {type(frame).__name__}{advice}")


def _from_series(name: str, series: object) -> Vector:
    try:
        return _arrow.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError) as error:
        raise TypeError(f'the values of column "{name}" have no one type: {error}') from None


def _converted(table: pa.Table, fields: Sequence[Field]) -> Iterator[Data]:
    for start in range(0, table.num_rows, _PIECE_ROWS):
        for batch in cast(Any, table).slice(start, _PIECE_ROWS).combine_chunks().to_batches():
            try:
                columns = list(map(from_arrow, batch.columns, fields))
            except SqlError as error:
                # A frame has no option types, which is what the hint names for a file.
                error.hint = error.hint and "Round the column, or convert it to text, in the frame."
                raise
            yield Data([each.type for each in fields], columns, batch.num_rows)
