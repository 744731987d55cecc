"""What every format gives: the columns of some files, and their rows."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Protocol

from ..catalog.columns import SYSTEM_COLUMNS
from ..storage.data import Data
from ..values.codecs.strings import MAX_NAME_BYTES, clip_name
from ..values.types import Field
from .sources import Source, Watch


class Reader(Protocol):
    @property
    def names(self) -> Sequence[str]:
        """Of the columns that any of the files has."""
        ...

    def describe(self, declared: Sequence[Field]) -> tuple[list[Field], list[str]]:
        """The columns, with their `declared` types or else their own, and what a user should be
        told of how they are read."""
        ...

    def batches(self, source: Source, fields: Sequence[Field], watch: Watch) -> Iterator[Data]:
        """A few megabytes at a time. A column that this file lacks is NULL."""
        ...


def distinct_names(wanted: Iterable[str]) -> list[str]:
    """Names that a table's columns can have."""
    names: dict[str, None] = {}
    for position, name in enumerate(wanted, 1):
        name = clip_name(name.replace("\0", "")) or f"column{position}"
        stem = name.encode()[: MAX_NAME_BYTES - 5].decode(errors="ignore")
        choices = (f"{stem}_{number}" if number > 1 else name for number in count(1))
        names[next(it for it in choices if it not in names and it not in SYSTEM_COLUMNS)] = None
    return list(names)
