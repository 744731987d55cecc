"""Which tables the paths on a command line stand for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ..catalog.objects import Files
from ..storage.filesystems import CATALOG, absolute
from ..values.codecs.strings import clip_name
from ..values.errors import SqlError, SqlState
from .fileset import left_out_note, open_file
from .lakes import catalog_tables
from .listing import METADATA_FILE, entries, fixed_part, lake_format, list_files
from .options import EVERY_SHEET, applies, read_format, read_options
from .reader import EmptyFileError, Tell
from .sources import LAKES, FileFormat, FileVersion, split_name
from .text.cells import column_names, plain_name
from .text.reader import CELL_FILES
from .text.workbooks import sheet_names

Options = Sequence[tuple[str, str]]

_SERIAL = re.compile(
    r"[0-9a-f]{8}[-0-9a-f]*|\d+|(?<![a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?(?![a-z])"
)
"""What the names of a series of files differ in."""


def tables_in(
    locations: Sequence[str], format: str | None, options: Options, tell: Tell, *, in_place: bool
) -> dict[str, Files]:
    """A file, a pattern or a lake table is one table. So is a folder, if its files have the same
    columns, are named as a series, or are in folders such as `year=2024`. Otherwise each thing in
    it is one. `in_place` allows the same rows to be in two tables."""
    search = _Search(read_format(format) if format else None, options, in_place)
    tables: dict[str, Files] = {}
    for location in locations:
        for name, files in search.tables(location):
            if tables.setdefault(name, files) != files:
                paths = f'"{tables[name].description}" and "{files.description}"'
                raise SqlError(SqlState.DUPLICATE_TABLE, f'{paths} would both be named "{name}"')
    used = {name for each in tables.values() for name, _ in each.options}
    for files in (each for each in tables.values() if each.format):
        # For its error: an option that no file has a use for is a mistake.
        read_options([each for each in options if each[0] not in used], read_format(files.format))
    for each in left_out_note(search.left_out):
        tell(each)
    return search.unions | tables


@dataclass(slots=True)
class _Search:
    format: FileFormat | None
    options: Options
    in_place: bool
    left_out: list[str] = field(default_factory=list[str])
    unions: dict[str, Files] = field(default_factory=dict[str, Files])
    """Folders that could as well be one table as several, and are both."""

    def tables(self, location: str) -> Iterator[tuple[str, Files]]:
        if location.startswith(CATALOG):
            for each in catalog_tables(location):
                yield _name(each), self._files(each, FileFormat.ICEBERG)
            return
        if lake := lake_format(location):
            folder = location.rpartition("metadata/")[0] if METADATA_FILE.search(location) else ""
            yield _name(folder or location), self._files(location, self.format or lake)
            return
        inside, others = entries(location)
        try:
            sources = list_files([location], self.format).sources
        except SqlError as error:
            if not inside or error.state is not SqlState.WRONG_OBJECT_TYPE:
                raise
            sources = ()  # There are lake tables in it.
        if not inside:
            is_single = len(sources) == 1 and sources[0].name == location
            yield from self._table(
                _name(location if is_single else _root(location)), location, sources
            )
        elif sources and (chosen := self._as_one(location, sources, inside)):
            yield from self._table(_name(location), location, chosen)
        else:
            self.left_out += others
            yield from self._each(location, inside)

    def _each(self, location: str, inside: Sequence[str]) -> Iterator[tuple[str, Files]]:
        is_empty = True
        for each in inside:
            named = split_name(each)[1]
            try:
                if self.format and self.format not in (named or self.format, lake_format(each)):
                    raise SqlError(SqlState.UNDEFINED_FILE, "")
                yield from self.tables(each)
                is_empty = False
            except SqlError as error:
                if error.state is not SqlState.UNDEFINED_FILE:
                    raise
                self.left_out.append(each)
        if is_empty:
            raise SqlError(SqlState.UNDEFINED_FILE, f'there is no data file in "{location}"')

    def _table(
        self, name: str, location: str, sources: Sequence[FileVersion]
    ) -> Iterator[tuple[str, Files]]:
        formats = self._formats(sources)
        files = self._files(location, *formats)
        if ("sheet", EVERY_SHEET) not in files.options:
            yield name, files
            return
        for sheet in dict.fromkeys(each for it in sources for each in sheet_names(it)):
            own = tuple((key, sheet if key == "sheet" else it) for key, it in files.options)
            yield clip_name(f"{name}_{plain_name(sheet)}"), replace(files, options=own)

    def _files(self, location: str, *formats: FileFormat) -> Files:
        own = tuple(each for each in self.options if all(applies(each[0], it) for it in formats))
        return Files((location,), formats[0] if len(formats) == 1 else "", own)

    def _formats(self, sources: Sequence[FileVersion]) -> set[FileFormat]:
        return {self.format} if self.format else {each.format() for each in sources}

    def _as_one(
        self, location: str, sources: Sequence[FileVersion], inside: Sequence[str]
    ) -> Sequence[FileVersion]:
        """The files that make a folder one table, or none."""
        named = [each for each in sources if split_name(each.path)[1]]
        if len(named) > 1 and self._formats(named).isdisjoint([FileFormat.CSV, *LAKES]):
            sources = named  # A text file among the parts of a table is about them.
        if len(formats := self._formats(sources)) > 1:
            return ()
        if any(each.partition for each in sources):
            # Not if they are further down, as in `sales/year=2024` and `returns/year=2024`.
            is_top = any(
                "=" in each.removeprefix(location).strip("/").split("/")[0] for each in inside
            )
            return sources if is_top else ()
        files = self._files(location, *formats)
        if len(sources) == 1:
            return sources
        if ("sheet", EVERY_SHEET) in files.options:
            return ()
        shapes = {names for each in sources if (names := _column_names(each, files))}
        if len(shapes) <= 1:
            return sources
        if 2 * len(frozenset[str].intersection(*shapes)) <= min(map(len, shapes)):
            return ()
        below = (each.name.removeprefix(location).lower().partition(".")[0] for each in sources)
        if len({_SERIAL.sub("", each) for each in below}) == 1:
            return sources
        if self.in_place and frozenset[str].union(*shapes) in shapes:
            self.unions[_name(location)] = files
        return ()


def _root(pattern: str) -> str:
    """`logs/*.csv` is named for `logs`, and `sales-*.csv` for `sales`."""
    fixed, name = fixed_part(pattern), pattern.rpartition("/")[2]
    return name if plain_name(split_name(name)[0]) else fixed


def _name(location: str) -> str:
    return clip_name(plain_name(split_name(absolute(location))[0])) or "data"


def _column_names(source: FileVersion, files: Files) -> frozenset[str]:
    """A file's column names, read from its start alone."""
    format = read_format(files.format)
    options = read_options(files.options, format)
    try:
        if format not in CELL_FILES:
            return frozenset(open_file(source, format, options, lambda _: None).columns)
        file = CELL_FILES[format](source, options)
        if file.labels:
            return frozenset(name for name, label in file.labels.items() if label != "")
        first = next(file.cells(lambda _: None), None)
        return frozenset(column_names(first.columns, tidy=options.tidy) if first else ())
    except EmptyFileError:
        return frozenset()
