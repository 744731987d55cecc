"""The rows of one version of a lake table: its Parquet files, less their deleted rows."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...catalog.reader import ColumnStatistics
from ...storage.arrays import concatenate
from ...storage.data import Data
from ...values.columns import Vector
from ...values.kernels import compute, from_numpy, to_numpy
from ...values.types import Field, Type
from ..pieces import RowGroup, repeated
from ..reader import Tell, distinct_names
from ..sources import FileFormat, FileVersion, Watch
from ..typed.columns import from_arrow, type_of
from ..typed.parquet import BOUNDED, Parquet, readable, summary
from ..typed.scalars import plain

_WHOLE_FILE_ROWS = 1 << 20
_WHOLE_FILE_BYTES = 64 << 20
"""A file within both is one piece, with the table's statistics, and is opened only to be read."""

_NO_METADATA: Mapping[bytes, bytes] = {}

_arrow: Any = pa


@dataclass(frozen=True, slots=True, eq=False)
class LakeColumn:
    name: str
    arrow: Any
    id: int | None
    """If a file's columns have ids, this finds it. Otherwise `stored_names` do."""
    stored_names: Sequence[str] | None
    """None if only its id can find it."""
    children: Sequence["LakeColumn"] = ()
    """A struct's fields, a list's element, or a map's key and value."""
    default: object = None
    """Its value in the files that were written before it was added."""

    def constant(self, value: object) -> Any:
        return _arrow.array([value], getattr(self.arrow, "storage_type", self.arrow)).cast(
            self.arrow
        )


class FileBounds(NamedTuple):
    ends: Any
    """An Arrow column of a lower and an upper bound, or None."""
    null_count: int | None


class EqualityDelete(NamedTuple):
    columns: Sequence[LakeColumn]
    keys: Sequence[Any]
    """The values of those columns in the rows that are deleted."""


@dataclass(frozen=True, eq=False)
class LakeFile:
    source: FileVersion
    row_count: int | None
    constants: Mapping[LakeColumn, Any]
    """The one value of each column that the table is partitioned by."""
    bounds: Callable[[LakeColumn], FileBounds]
    deleted: NDArray[np.int64] | None = None
    """The positions of rows."""
    equality_deletes: Sequence[EqualityDelete] = ()

    @cached_property
    def parquet(self) -> Parquet:
        file = Parquet(self.source)
        if self.row_count not in (None, found := sum(file.lengths)):
            raise self.source.fault(f"it has {found} rows, and its table says {self.row_count}")
        return file

    def place(self, column: LakeColumn) -> int | None:
        with readable(self.source, FileFormat.PARQUET):
            return _find(column, self.parquet.schema, self.source)

    def read(self, column: LakeColumn, groups: Sequence[int] | None = None) -> list[Any]:
        """Its values in some row groups or in all, deleted or not, in chunks."""
        lengths = self.parquet.lengths
        groups = range(len(lengths)) if groups is None else groups
        if column in self.constants or (at := self.place(column)) is None:
            value = self.constants.get(column, column.constant(column.default))
            return [repeated(value, sum(lengths[each] for each in groups))]
        chunks = self.parquet.column(at, list(groups))
        with readable(self.source, FileFormat.PARQUET):
            return [_projected(each, column, self.source) for each in chunks]

    def whole(self, column: LakeColumn) -> Any:
        return _arrow.chunked_array(self.read(column), column.arrow).combine_chunks()

    def kept(self, length: int) -> NDArray[np.bool_] | None:
        """Which rows are not deleted. None stands for all."""
        if self.deleted is None and not self.equality_deletes:
            return None
        is_kept, read = np.ones(length, np.bool_), cache(self.whole)
        if self.deleted is not None:
            is_kept[self.deleted[self.deleted < length]] = False
        for columns, keys in self.equality_deletes:
            is_kept &= ~_are_among([read(each) for each in columns], keys)
        return is_kept


class LakeTable:
    def __init__(
        self,
        source: FileVersion,
        columns: Sequence[LakeColumn],
        files: Sequence[LakeFile],
        declared: Collection[str],
    ) -> None:
        self.source, self._files, self._declared = source, files, declared
        self._columns = dict(zip(distinct_names(it.name for it in columns), columns, strict=True))
        self.columns: Mapping[str, Type | None] = {
            name: type_of(each.arrow) for name, each in self._columns.items()
        }
        self.labels: Mapping[str, str] = {}

    def notes(self, fields: Sequence[Field]) -> list[str]:
        return []

    def batches(self, fields: Sequence[Field], watch: Watch, tell: Tell) -> Iterator[Data]:
        for group in self.groups(fields, watch):
            columns = [group.load(at) for at in range(len(fields))]
            yield Data([each.type for each in fields], columns, group.length)

    def groups(self, fields: Sequence[Field], watch: Watch) -> Iterator[RowGroup]:
        for file in self._files:
            watch(0)
            count = file.row_count
            if (
                count is not None
                and count <= _WHOLE_FILE_ROWS
                and file.source.size <= _WHOLE_FILE_BYTES
            ):
                parts = [(None, count)]
            else:
                parts = list(enumerate(file.parquet.lengths))
            stops = list(accumulate(length for _, length in parts))
            kept = file.kept(stops[-1]) if stops else None
            for (number, length), stop in zip(parts, stops, strict=True):
                own = None if kept is None else kept[stop - length : stop]
                if length := length if own is None else int(own.sum()):
                    load = partial(self._load, fields, file, number, length, _packed(own))
                    statistics = partial(self._statistics, fields, file, number, length)
                    yield RowGroup(length, file.source.size // len(parts), load, statistics)

    def _load(
        self,
        fields: Sequence[Field],
        file: LakeFile,
        number: int | None,
        length: int,
        kept: Any,
        position: int,
    ) -> Vector:
        field = fields[position]
        column = self._columns[field.name]
        convert = partial(from_arrow, field=field, is_declared=field.name in self._declared)
        with readable(file.source, FileFormat.PARQUET):
            if column in file.constants:
                return repeated(convert(file.constants[column]), length)
            chunks = file.read(column, None if number is None else [number])
            if kept is not None:
                chunks = _arrow.chunked_array(chunks).filter(kept).chunks
            return concatenate(list(map(convert, chunks)), field.type)

    def _statistics(
        self,
        fields: Sequence[Field],
        file: LakeFile,
        number: int | None,
        length: int,
        position: int,
    ) -> ColumnStatistics | None:
        field = fields[position]
        column, is_bounded = self._columns[field.name], field.type.is_a(*BOUNDED)
        if field.type != self.columns[field.name]:
            return None
        if (value := file.constants.get(column)) is not None:
            ends = repeated(value, 2) if is_bounded else None
            return summary(ends, field, length * value.null_count, 1)
        if number is not None and (at := file.place(column)) is not None:
            is_same = type_of(file.parquet.schema.types[at]) == field.type
            if is_same and (known := file.parquet.statistics(at, number, field)):
                return known
        ends, null_count = file.bounds(column)
        null_count = 1 if null_count is None else min(null_count, length)
        return summary(ends if is_bounded else None, field, null_count, length)


def _packed(kept: NDArray[np.bool_] | None) -> Any:
    return None if kept is None or kept.all() else from_numpy(kept)


def _find(column: LakeColumn, fields: Any, source: FileVersion) -> int | None:
    ids = [int((each.metadata or _NO_METADATA).get(b"PARQUET:field_id", -1)) for each in fields]
    if column.id is not None and any(each >= 0 for each in ids):
        return ids.index(column.id) if column.id in ids else None
    if column.stored_names is None:
        raise source.fault("its columns have no ids, and its table has no name mapping")
    names: list[str] = [each.name for each in fields]
    exact = (names.index(each) for each in column.stored_names if each in names)
    # Delta's names are the same in any case.
    loose = {each.lower() for each in column.stored_names if column.id is None}
    return next(exact, next((at for at, it in enumerate(names) if it.lower() in loose), None))


def _projected(values: Any, column: LakeColumn, source: FileVersion) -> Any:
    """As the table's type of today, whose fields may have been added, renamed or widened."""
    values, arrow = plain(values), column.arrow
    if pa.types.is_null(values.type):
        return _arrow.nulls(len(values), arrow)
    if not column.children:
        return values if values.type == arrow else getattr(values, "storage", values).cast(arrow)
    mask = values.is_null() if values.null_count else None
    if pa.types.is_struct(arrow):
        stored, places = (
            values.flatten(),
            [_find(it, values.type, source) for it in column.children],
        )
        members = [
            repeated(each.constant(each.default), len(values))
            if at is None
            else _projected(stored[at], each, source)
            for each, at in zip(column.children, places, strict=True)
        ]
        return _arrow.StructArray.from_arrays(members, fields=list(arrow), mask=mask)
    if is_map := pa.types.is_map(arrow):
        entry = _arrow.struct([values.type.key_field, values.type.item_field])
        values = values.cast(_arrow.list_(entry))
    lengths = to_numpy(compute("list_value_length", values))
    offsets = from_numpy(np.concatenate([[0], lengths.cumsum()]).astype(np.int32))
    inner = values.flatten().flatten() if is_map else [values.flatten()]
    parts = [_projected(it, each, source) for it, each in zip(inner, column.children, strict=True)]
    kind = _arrow.MapArray if is_map else _arrow.ListArray
    return kind.from_arrays(offsets, *parts, type=arrow, mask=mask)


def _are_among(columns: Sequence[Any], keys: Sequence[Any]) -> NDArray[np.bool_]:
    """Which rows equal a row of `keys`, where NULL equals NULL."""
    ours, theirs = np.zeros(len(columns[0]), np.int64), np.zeros(len(keys[0]), np.int64)
    for column, key in zip(columns, keys, strict=True):
        column, key = getattr(column, "storage", column), getattr(key, "storage", key)
        known = compute("unique", key)
        own, other = (to_numpy(compute("index_in", it, known), -1) for it in (column, key))
        # Each combination so far gets a number, which is negative if no key starts that way.
        combined = from_numpy(theirs * len(known) + other)
        ours = np.where((ours < 0) | (own < 0), -1, ours * len(known) + own)
        found = compute("unique", combined)
        ours, theirs = (
            to_numpy(compute("index_in", it, found), -1).astype(np.int64)
            for it in (from_numpy(ours), combined)
        )
    return ours >= 0
