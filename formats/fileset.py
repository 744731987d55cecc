"""Some files of one format, as one table."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pyarrow as pa

from ..catalog.columns import require_room
from ..catalog.objects import Files
from ..catalog.reader import ColumnStatistics
from ..storage.data import Data
from ..storage.filesystems import Check, resolved
from ..storage.memory import Budget
from ..storage.tape import Tape, loads
from ..values import types as t
from ..values.codecs import codec
from ..values.columns import Chunk, Vector
from ..values.errors import SqlError, SqlState
from ..values.types import Field, Type
from .listing import list_files
from .options import read_format, read_options
from .pieces import Group
from .reader import Reader
from .sources import Format, Source, Watch
from .text.reader import TEXT_FILES, TextReader
from .typed.reader import TypedReader
from .typed.row_groups import row_groups

_LARGEST_GROUP = 64 << 20
_PARTITION_TYPES = {r"\d\d|-?(?:0|[1-9]\d{0,17})": t.INT8, r"\d{4}-\d\d-\d\d": t.DATE}
"""`month=01` is a number, and `zip=08123` is not."""


def sources_of(files: Files, check: Check = resolved) -> tuple[Source, ...]:
    return list_files(files.paths, read_format(files.format) if files.format else None, check)


def format_of(files: Files, sources: Sequence[Source]) -> Format:
    if files.format:
        return read_format(files.format)
    formats = {each.format(): each for each in sources}
    if len(formats) > 1:
        names = " and ".join(f'"{each.name}"' for each in formats.values())
        message = f"{names} differ in format, so they make no one table"
        raise SqlError(SqlState.DATATYPE_MISMATCH, message, hint="Set the option format.")
    return next(iter(formats))


class FileSet:
    """It reads all of a format without types to find them, so it is worth keeping."""

    def __init__(self, files: Files, sources: Sequence[Source], watch: Watch) -> None:
        self.sources = sources
        self.format = format_of(files, sources)
        self._options = read_options(files.options, self.format)
        self._reader: Reader = (
            TextReader(sources, self.format, self._options, watch)
            if self.format in TEXT_FILES
            else TypedReader(sources, self.format, watch)
        )
        keys = dict.fromkeys(key for source in sources for key, _ in source.partition)
        self._keys = [each for each in keys if each not in self._reader.names]

    def describe(
        self, wanted: Mapping[str, Type] | None = None
    ) -> tuple[tuple[Field, ...], list[str]]:
        """Its columns, with the `wanted` types, and what to tell a user of how they are read."""
        self._require(list(self._options.types))
        declared = {**(wanted or {}), **self._options.types}
        fields, notes = self._reader.describe([Field(*each) for each in declared.items()])
        fields += [Field(key, declared.get(key) or self._type_of_key(key)) for key in self._keys]
        require_room(len(fields))
        return tuple(fields), notes

    def batches(self, fields: Sequence[Field], watch: Watch) -> Iterator[Data]:
        """The rows, as columns of these names and types."""
        fields = self.matched(fields)
        return (data for source in self.sources for data in self._batches(source, fields, watch))

    def groups(self, fields: Sequence[Field], budget: Budget, watch: Watch) -> Iterator[Group]:
        """The same, to be scanned often. Only Parquet can be, so the others go to a tape."""
        if not (self.format is Format.PARQUET and isinstance(self._reader, TypedReader)):
            tape = Tape(budget.folder)
            for data in loads(self.batches(fields, watch), min(budget.segment, _LARGEST_GROUP)):
                read = tape.append(data).read
                yield Group.of(data, lambda position, read=read: read([position + 1])[0])
            return
        fields = self.matched(fields)
        for source in self.sources:
            constants = self._constants(source, fields)
            for group in row_groups(self._reader, source, fields):
                yield _with_constants(group, constants, fields)

    def _batches(self, source: Source, fields: Sequence[Field], watch: Watch) -> Iterator[Data]:
        constants = self._constants(source, fields)
        stored = [each for at, each in enumerate(fields) if at not in constants]
        for data in self._reader.batches(source, stored, watch):
            read = iter(data.vectors)
            columns = [
                _repeated(constants[at], data.length) if at in constants else next(read)
                for at in range(len(fields))
            ]
            yield Data([each.type for each in fields], columns, data.length)

    def matched(self, fields: Sequence[Field]) -> Sequence[Field]:
        """Under the names that the files have for them. Without a header, their order counts."""
        if self._options.header == 0:
            names = iter(self._reader.names)
            fields = [
                each if each.name in self._keys else replace(each, name=next(names, each.name))
                for each in fields
            ]
        self._require([each.name for each in fields])
        return fields

    def _require(self, names: Sequence[str]) -> None:
        known = [*self._reader.names, *self._keys]
        if missing := next((each for each in names if each not in known), None):
            message = f'"{self.sources[0].name}" has no column "{missing}"'
            raise SqlError(SqlState.UNDEFINED_COLUMN, message, hint=f"It has {', '.join(known)}.")

    def _type_of_key(self, key: str) -> Type:
        values = [value for it in self.sources if (value := dict(it.partition).get(key))]
        for pattern, type in _PARTITION_TYPES.items():
            if all(re.fullmatch(pattern, each, re.ASCII) for each in values):
                return type
        return t.TEXT

    def _constants(self, source: Source, fields: Sequence[Field]) -> dict[int, Chunk]:
        """By position, the one value of each column that comes from the name of a folder."""
        texts = dict(source.partition)
        return {
            at: codec(each.type).parse_column(pa.array([texts.get(each.name) or None], pa.string()))
            for at, each in enumerate(fields)
            if each.name in self._keys
        }


def _repeated(value: Chunk, length: int) -> Chunk:
    return pa.repeat(value[0], length)  # pyright: ignore


def _with_constants(group: Group, constants: dict[int, Chunk], fields: Sequence[Field]) -> Group:
    known = {at: Group.of(Data([fields[at].type], [it], 1)) for at, it in constants.items()}

    def load(at: int) -> Vector:
        return _repeated(constants[at], group.length) if at in known else group.load(at)

    def statistics(at: int) -> ColumnStatistics | None:
        return known[at].statistics(0) if at in known else group.statistics(at)

    return replace(group, load=load, statistics=statistics)
