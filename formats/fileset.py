"""Some files of one format as one table: their columns join by name, and their types widen."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce

import pyarrow as pa

from ..catalog.columns import require_room
from ..catalog.objects import Files
from ..planner.deparse.names import format_type
from ..storage.data import Data
from ..storage.filesystems import Check, resolved
from ..storage.memory import Budget
from ..storage.tape import Tape, loads
from ..values import types as t
from ..values.codecs import codec
from ..values.columns import Chunk
from ..values.errors import SqlError, SqlState
from ..values.types import Field, Type
from .lakes import lake_listing, open_lake
from .listing import Listing, lake_format, list_files
from .options import ReadOptions, read_format, read_options
from .pieces import RowGroup, repeated
from .reader import ColumnarFile, DataFile, EmptyFileError, Tell
from .sources import LAKES, FileFormat, FileVersion, Watch
from .text.cells import symbols
from .text.reader import CELL_FILES, TextFile
from .text.spellings import NULL_MARKS
from .typed.reader import ArrowFile, ParquetFile
from .widening import common_type, parse_exactly, refuse_codes

_LARGEST_GROUP = 64 << 20
_NAMES_SHOWN = 5
_MOST_NOTES = 20
_PARTITION_TYPES = {
    r"\d\d|-?(?:0|[1-9]\d{0,17})": t.INT8,
    r"\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])": t.DATE,
}
"""`month=01` is a number, and `zip=08123` is not."""


def with_format(files: Files, check: Check = resolved) -> Files:
    """Sets the format to Delta or Iceberg, if none is given and such a table is there."""
    if files.format or len(files.paths) != 1:
        return files
    check(files.paths[0])
    return replace(files, format=lake_format(files.paths[0]) or "")


def listing_of(files: Files, check: Check = resolved) -> Listing:
    format = read_format(files.format) if files.format else None
    if format is not None and format in LAKES:
        return lake_listing(files.paths, format, check)
    return list_files(files.paths, format, check)


def open_file(
    source: FileVersion,
    format: FileFormat,
    options: ReadOptions,
    watch: Watch,
    *,
    presumes: bool = False,
) -> DataFile:
    """A format without types is read to its end, to find them, unless it `presumes`."""
    if format in CELL_FILES:
        return TextFile(source, format, options, watch, presumes=presumes)
    if not source.size:
        raise EmptyFileError(source)
    return (ParquetFile if format is FileFormat.PARQUET else ArrowFile)(source, options.types)


def left_out_note(names: Sequence[str]) -> list[str]:
    shown = ", ".join(f'"{each}"' for each in names[:_NAMES_SHOWN])
    more = f" and {len(names) - _NAMES_SHOWN:,} more" * (len(names) > _NAMES_SHOWN)
    return [f"left out, as no data of this table by name: {shown}{more}"] * bool(names)


class FileSet:
    """What `earlier` found out about the files that have not changed is not worked out again.

    With `copies`, other files of text are read from a copy, so that they may go on growing.
    With `presumes`, a CSV file is typed by its first rows, and reading it fails if that was wrong.
    """

    def __init__(
        self,
        files: Files,
        listing: Listing,
        watch: Watch,
        check: Check = resolved,
        earlier: "FileSet | None" = None,
        *,
        copies: bool = False,
        presumes: bool = False,
    ) -> None:
        self.listing = listing
        self.format = format = _format_of(files, listing.sources)
        self._options = options = read_options(files.options, format)
        self._notes = left_out_note(listing.left_out)
        self._files: list[DataFile] = []
        self._known: dict[FileVersion, DataFile] = {}
        if format in LAKES:
            self._files.append(open_lake(files.paths[0], listing, format, options, check))
        else:
            known = earlier._known if earlier and earlier.format is format else {}
            self._open(known, watch, copies=copies and format in CELL_FILES, presumes=presumes)
        self._names = list({name: None for file in self._files for name in file.columns})
        keys = dict.fromkeys(key for file in self._files for key, _ in file.source.partition)
        self._keys = [each for each in keys if each not in self._names]
        if (name := options.filename) and name in (*self._names, *self._keys):
            message = f'the files have a column "{name}", so the option filename needs another name'
            raise SqlError(SqlState.DUPLICATE_COLUMN, message)
        self._keys += filter(None, [options.filename])
        self._require_same_labels()

    def left_out_since(self, earlier: "FileSet") -> list[str]:
        before = earlier.listing.left_out
        return left_out_note([each for each in self.listing.left_out if each not in before])

    def widened(self, first: Sequence[Field]) -> tuple[Field, ...]:
        """The columns of a table that had the `first`: none narrower, and any that are new."""
        self.matched(first)
        self._require_related()
        types = {each.name: each.type for each in first}
        for name in (it for it in (*self._names, *self._keys) if it not in self._options.types):
            if name in self._keys:
                found = self._type_of_key(name)
            elif name not in types or any(each.columns.get(name) for each in self._files):
                found = self._common_type(name, [])
            else:
                continue
            old = types.get(name, found)
            is_json = self.format is FileFormat.JSON and t.JSONB in (old, found)
            types[name] = t.JSONB if is_json else common_type(old, found)
        require_room(len(types))
        return tuple(Field(name, type) for name, type in types.items())

    def describe(
        self, wanted: Mapping[str, Type] | None = None
    ) -> tuple[tuple[Field, ...], list[str]]:
        """Its columns, with the `wanted` types, and what to tell a user of how they are read."""
        self._require(list(self._options.types))
        self._require_related()
        given, notes = {**(wanted or {}), **self._options.types}, [*self._notes]
        fields = [Field(it, given.get(it) or self._common_type(it, notes)) for it in self._names]
        require_room(len(fields) + len(self._keys))
        for name in self._names if self.format is not FileFormat.JSON else ():
            lacking = [file for file in self._files if not self._has(file, name)]
            note = f'column "{name}" is NULL for the files that lack it, such as "{{}}"'
            notes += [note.replace("{}", each.source.name) for each in lacking[:1]]
        notes += (each for file in self._files for each in file.notes(fields))
        fields += [Field(key, given.get(key) or self._type_of_key(key)) for key in self._keys]
        notes = list(dict.fromkeys(notes))
        more = [f"there are {len(notes) - _MOST_NOTES:,} more notices"] * (len(notes) > _MOST_NOTES)
        return tuple(fields), notes[:_MOST_NOTES] + more

    def batches(self, fields: Sequence[Field], watch: Watch, tell: Tell) -> Iterator[Data]:
        """The rows, as columns of these names and types."""
        fields = self.matched(fields)
        return (data for file in self._files for data in self._batches(file, fields, watch, tell))

    def groups(
        self, fields: Sequence[Field], budget: Budget, watch: Watch, tell: Tell
    ) -> Iterator[RowGroup]:
        """The same, to be scanned often. What cannot be read by column goes to a tape."""
        if not self.is_columnar:
            tape, batches = Tape(budget.folder), self.batches(fields, watch, tell)
            for data in loads(batches, min(budget.segment, _LARGEST_GROUP)):
                read = tape.append(data).read
                yield RowGroup.of(data, lambda position, read=read: read([position + 1])[0])
        else:
            yield from self.column_groups(fields, watch)

    @property
    def is_columnar(self) -> bool:
        return isinstance(self._files[0], ColumnarFile)

    def column_groups(self, fields: Sequence[Field], watch: Watch) -> Iterator[RowGroup]:
        """The `groups` of files that are read by column. They are the same in every process."""
        fields = self.matched(fields)
        types = [each.type for each in fields]
        for file in self._files:
            assert isinstance(file, ColumnarFile)
            constants = self._constants(file, fields)
            for group in file.groups(fields, watch):
                yield group.with_constants(constants, types)

    def matched(self, fields: Sequence[Field]) -> Sequence[Field]:
        """A table's columns, which may be older than the files, under the files' names for them.

        Without a header, their order counts.
        """
        if self._options.header == 0:
            names = iter(self._names)
            fields = [
                each if each.name in self._keys else replace(each, name=next(names, each.name))
                for each in fields
            ]
        self._require([each.name for each in fields])
        self._refuse_renamed([each.name for each in fields if each.name in self._names])
        for field in (it for it in fields if it.type.is_a(t.TIMESTAMPTZ)):
            local = (
                it for it in self._files if it.columns.get(field.name) in (t.DATE, t.TIMESTAMP)
            )
            if field.name not in self._options.types and (file := next(local, None)):
                raise file.source.fault(
                    f'column "{field.name}" has no time zone, and the table\'s has one',
                    f'Set the option types to "{field.name} timestamptz" if it is in UTC.',
                )
        return fields

    def _open(
        self, known: Mapping[FileVersion, DataFile], watch: Watch, *, copies: bool, presumes: bool
    ) -> None:
        empty: list[EmptyFileError] = []
        for source in self.listing.sources:
            watch(0)
            try:
                if (file := known.get(source)) is None:
                    read = source.copied() if copies else source
                    file = open_file(read, self.format, self._options, watch, presumes=presumes)
                self._known[source] = file
                self._files.append(file)
            except EmptyFileError as error:
                empty.append(error)
        if not self._files:
            raise empty[0]
        self._notes += [f"{each.message}, and adds no rows" for each in empty]

    def _batches(
        self, file: DataFile, fields: Sequence[Field], watch: Watch, tell: Tell
    ) -> Iterator[Data]:
        constants = self._constants(file, fields)
        stored = [each for at, each in enumerate(fields) if at not in constants]
        for data in file.batches(stored, watch, tell):
            read = iter(data.vectors)
            columns = [
                repeated(constants[at], data.length) if at in constants else next(read)
                for at in range(len(fields))
            ]
            yield Data([each.type for each in fields], columns, data.length)

    def _common_type(self, name: str, notes: list[str]) -> Type:
        found = {type: file for file in self._files if (type := file.columns.get(name))}
        if self.format is FileFormat.JSON and t.JSONB in found:
            return t.JSONB
        type = reduce(common_type, found) if found else t.TEXT
        if type == t.TEXT and len(found) > 1:
            each = (f'{format_type(it)} in "{file.source.name}"' for it, file in found.items())
            said = f'column "{name}" is {", and ".join(each)}'
            if t.BYTEA in found:
                hint = f'Set the option types to one for all, such as "{name} bytea".'
                raise SqlError(SqlState.DATATYPE_MISMATCH, said, hint=hint)
            notes.append(f"{said}, so it is read as text; the option types can change that")
        return type

    def _has(self, file: DataFile, name: str) -> bool:
        return name in file.columns or any(key == name for key, _ in file.source.partition)

    def _require(self, names: Sequence[str]) -> None:
        known = [*self._names, *self._keys]
        if missing := next((each for each in names if each not in known), None):
            message = f'"{self._files[0].source.name}" has no column "{missing}"'
            raise SqlError(SqlState.UNDEFINED_COLUMN, message, hint=f"It has {', '.join(known)}.")

    def _require_related(self) -> None:
        first, seen = self._files[0], set(self._files[0].columns)
        rest = {frozenset(each.columns): each for each in self._files}
        while related := [each for each in rest if each & seen]:
            for each in related:
                seen |= each
                del rest[each]
        if odd := next((file for names, file in rest.items() if names), None):
            problem = f'it has no column in common with "{first.source.name}"'
            raise odd.source.fault(problem, "Name the files of the table with a pattern.")

    def _require_same_labels(self) -> None:
        """`price (€)` and `price ($)` have one plain name, but are not one column."""
        first: dict[str, tuple[str, DataFile]] = {}
        for file in self._files:
            for name, label in file.labels.items():
                known, other = first.setdefault(name, (label, file))
                if known != label and symbols(known) != symbols(label):
                    raise file.source.fault(
                        f'its "{label}" and the "{known}" of "{other.source.name}" would both be '
                        f'the column "{name}"',
                        "Set the option tidy to false to keep the names as they are written.",
                    )

    def _refuse_renamed(self, names: Sequence[str]) -> None:
        """A file may lack a column, or add one. If it has a new one in the place of an old one,
        with which no file has it, NULL would hide the values."""
        shapes = {frozenset(each.columns): each for each in self._files}
        for own, file in shapes.items():
            added = [each for each in file.columns if each not in names]
            for name in (each for each in names if added and not self._has(file, each)):
                beside = frozenset[str]().union(*(each for each in shapes if name in each))
                if new := [each for each in added if each not in beside or own.isdisjoint(names)]:
                    raise SqlError(
                        SqlState.UNDEFINED_COLUMN,
                        f'"{file.source.name}" has no column "{name}", but has "{new[0]}", which '
                        "the table lacks",
                        hint="Rename the column in the file, or move the file away. A table that "
                        "is made again has the columns of all its files.",
                    )

    def _type_of_key(self, key: str) -> Type:
        found = (dict(each.source.partition).get(key) for each in self._files)
        values = [each for each in found if each and each not in NULL_MARKS]
        for pattern, type in _PARTITION_TYPES.items():
            if values and all(re.fullmatch(pattern, each, re.ASCII) for each in values):
                return type
        return t.TEXT

    def _constants(self, file: DataFile, fields: Sequence[Field]) -> dict[int, Chunk]:
        """By position, the one value of each column that comes from the file's path."""
        texts = dict(file.source.partition)
        if self._options.filename:
            texts[self._options.filename] = file.source.name
        return {
            at: self._constant(texts.get(each.name), each, file.source)
            for at, each in enumerate(fields)
            if each.name not in file.columns and (each.name in texts or each.name in self._keys)
        }

    def _constant(self, text: str | None, field: Field, source: FileVersion) -> Chunk:
        is_null = not text or (text in NULL_MARKS and not field.type.is_a(t.TEXT))
        texts = pa.array([None if is_null else text], pa.string())
        try:
            if field.name in self._options.types:
                return codec(field.type).parse_column(texts)
            if field.type.is_a(t.INT8) and len(text or "") > 2:
                refuse_codes(texts, field)
            return parse_exactly(texts, field)
        except SqlError as error:
            error.message = f'"{source.name}", column "{field.name}": {error.message}'
            raise


def _format_of(files: Files, sources: Sequence[FileVersion]) -> FileFormat:
    if files.format:
        return read_format(files.format)
    formats = {each.format(): each for each in sources}
    if len(formats) > 1:
        names = " and ".join(f'"{each.name}"' for each in formats.values())
        message = f"{names} differ in format, so they make no one table"
        raise SqlError(SqlState.DATATYPE_MISMATCH, message, hint="Set the option format.")
    return next(iter(formats))
