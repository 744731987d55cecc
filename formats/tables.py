"""Which tables the paths on a command line stand for."""

from collections.abc import Iterator, Sequence

from ..catalog.objects import Files
from ..storage.filesystems import locate
from ..values.codecs.strings import clip_name
from ..values.errors import SqlError, SqlState
from .fileset import sources_of
from .listing import entries, fixed_part
from .options import applies, read_format, read_options
from .sources import Format, Source, split_name
from .text.cells import plain_name
from .text.reader import TEXT_FILES
from .typed.reader import TypedReader

Options = Sequence[tuple[str, str]]


def tables_in(locations: Sequence[str], format: str | None, options: Options) -> dict[str, Files]:
    """A file or a pattern is one table. So is a folder, if its files have the same columns or are
    in folders such as `year=2024`. Otherwise each thing in it is one."""
    tables: dict[str, Files] = {}
    for location in locations:
        for name, files in _tables(location, format or "", options):
            if tables.setdefault(name, files) != files:
                paths = f'"{tables[name].description}" and "{files.description}"'
                raise SqlError(SqlState.DUPLICATE_TABLE, f'{paths} would both be named "{name}"')
    used = {name for each in tables.values() for name, _ in each.options}
    for files in tables.values():
        # For its error: an option that no file has a use for is a mistake.
        read_options([each for each in options if each[0] not in used], read_format(files.format))
    return tables


def _tables(location: str, format: str, options: Options) -> Iterator[tuple[str, Files]]:
    sources = sources_of(Files((location,), format))
    formats = {read_format(format) if format else each.format() for each in sources}
    own = tuple(each for each in options if all(applies(each[0], it) for it in formats))
    inside = entries(location)
    if inside and (len(formats) > 1 or not _are_alike(sources, inside, min(formats), own)):
        for each in inside:
            try:
                yield from _tables(each, format, options)
            except SqlError as error:
                if error.state is not SqlState.UNDEFINED_FILE:
                    raise
    else:
        is_single = len(sources) == 1 and sources[0].name == location
        name = _name(location if is_single or inside else _root(location))
        yield name, Files((location,), min(formats) if len(formats) == 1 else "", own)


def _root(pattern: str) -> str:
    """`logs/*.csv` is named for `logs`, and `sales-*.csv` for `sales`."""
    fixed, name = fixed_part(pattern), pattern.rpartition("/")[2]
    return name if plain_name(split_name(name)[0]) else fixed


def _name(location: str) -> str:
    return clip_name(plain_name(split_name(locate(location)[1])[0])) or "data"


def _are_alike(
    sources: Sequence[Source], inside: Sequence[str], format: Format, options: Options
) -> bool:
    if any(each.partition for each in sources):
        # Not if they are further down, as in `sales/year=2024` and `returns/year=2024`.
        return any("=" in each.rpartition("/")[2] for each in inside)
    if format not in TEXT_FILES:
        found = TypedReader(sources, format, lambda _: None).fields.values()
        return len({frozenset(it.name for it in fields) for fields in found}) == 1
    files = (
        TEXT_FILES[format](each, read_options(options, format), lambda _: None) for each in sources
    )
    names = (each.names or next(each.cells(lambda _: None)).columns for each in files)
    return len(set(map(frozenset, names))) == 1
