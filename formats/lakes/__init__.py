"""Delta and Iceberg tables. Their libraries say which files and rows count, and `scan.py` reads.

The libraries are an extra, so the two modules that import them are loaded only when they are used.
"""

from collections.abc import Generator, Sequence
from contextlib import contextmanager

from ...storage.filesystems import Check
from ...values.errors import SqlError, SqlState
from ..listing import Listing
from ..options import ReadOptions
from ..sources import FileFormat, FileVersion
from .scan import LakeTable


def lake_listing(locations: Sequence[str], format: FileFormat, check: Check) -> Listing:
    """The files that describe the table. They change whenever it does."""
    if len(locations) > 1:
        message = f"a table in the format {format} has one location"
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
    location = locations[0].rstrip("/")
    check(location)
    with _library(location, format):
        if format is FileFormat.DELTA:
            from . import delta

            return Listing(delta.log_files(location, check))
        from . import iceberg

        return Listing((iceberg.metadata_file(location, check),))


def open_lake(
    location: str, listing: Listing, format: FileFormat, options: ReadOptions, check: Check
) -> LakeTable:
    location = location.rstrip("/")
    if options.version is not None and options.as_of is not None:
        message = "the options version and as_of exclude each other"
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
    with _library(location, format):
        if format is FileFormat.DELTA:
            from . import delta

            columns, files = delta.snapshot(location, listing.sources, options, check)
        else:
            from . import iceberg

            columns, files = iceberg.snapshot(location, listing.sources[0], options, check)
    return LakeTable(FileVersion(location, location, location, 0), columns, files, options.types)


def catalog_tables(location: str) -> list[str]:
    """The location of an Iceberg catalog's table, or those of the tables of its namespace."""
    with _library(location, FileFormat.ICEBERG):
        from . import iceberg

        return iceberg.tables_at(location.rstrip("/"))


@contextmanager
def _library(location: str, format: FileFormat) -> Generator[None]:
    try:
        yield
    except ImportError as error:
        raise SqlError(
            SqlState.FEATURE_NOT_SUPPORTED,
            f'"{location}" is a table in the format {format.title()}, which needs {error.name}',
            hint="Install it with: pip install 'howdah[lakes]'",
        ) from None
    except (SqlError, MemoryError):
        raise
    except Exception as error:  # The libraries have no common class for what is wrong with a table.
        cause = " ".join(str(error).split())[:400] or type(error).__name__
        lacks = isinstance(error, NotImplementedError) or "unsupported" in cause.lower()
        state = SqlState.FEATURE_NOT_SUPPORTED if lacks else SqlState.BAD_COPY_FILE_FORMAT
        message = f'could not read the {format.title()} table "{location}": {cause}'
        raise SqlError(state, message) from None
