"""What every format gives: the columns of one file, and its rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Protocol, TypeAlias, runtime_checkable

from ..catalog.columns import SYSTEM_COLUMNS
from ..storage.data import Data
from ..values.codecs import codec
from ..values.codecs.strings import MAX_NAME_BYTES, clip_name
from ..values.columns import Chunk
from ..values.errors import SqlError, SqlState
from ..values.kernels import nulls
from ..values.types import Field, Type
from .pieces import RowGroup
from .sources import FileVersion, Watch

Tell: TypeAlias = Callable[[str], object]
"""Hears what a user should know of how a file was read."""


class DataFile(Protocol):
    """Its columns are read as the types asked for, unless a value would lose something that way.
    A column that it lacks is NULL."""

    @property
    def source(self) -> FileVersion: ...

    @property
    def columns(self) -> Mapping[str, Type | None]:
        """Each with the type of its own values, or None if it has no values."""
        ...

    @property
    def labels(self) -> Mapping[str, str]:
        """How the file writes the names that have been made plain."""
        ...

    def notes(self, fields: Sequence[Field]) -> list[str]:
        """What to tell of reading it as `fields`. It raises if that is ambiguous."""
        ...

    def batches(self, fields: Sequence[Field], watch: Watch, tell: Tell) -> Iterator[Data]:
        """A few megabytes at a time."""
        ...


@runtime_checkable
class ColumnarFile(Protocol):
    def groups(self, fields: Sequence[Field], watch: Watch) -> Iterator[RowGroup]:
        """The rows in parts that can be read alone, a column at a time."""
        ...


class EmptyFileError(SqlError):
    """Among other files, such a one only adds no rows."""

    def __init__(self, source: FileVersion) -> None:
        super().__init__(SqlState.BAD_COPY_FILE_FORMAT, f'"{source.name}": it is empty')


def absent(type: Type, length: int) -> Chunk:
    return nulls(length, codec(type).to_column([None]).type)


def distinct_names(wanted: Iterable[str]) -> list[str]:
    """Names that a table's columns can have."""
    names: dict[str, None] = {}
    for position, name in enumerate(wanted, 1):
        name = clip_name(name.replace("\0", "")) or f"column{position}"
        stem = name.encode()[: MAX_NAME_BYTES - 5].decode(errors="ignore")
        choices = (f"{stem}_{number}" if number > 1 else name for number in count(1))
        names[next(it for it in choices if it not in names and it not in SYSTEM_COLUMNS)] = None
    return list(names)
