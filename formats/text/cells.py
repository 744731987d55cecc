"""Some rows of a file, as the strings that it has for them."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass

import pyarrow as pa

from ...values.columns import Chunk
from ...values.errors import SqlError
from ...values.kernels import compute, patched, string_bytes, to_numpy
from ..reader import distinct_names
from ..sources import Source

_FIRST_COMBINING_BYTE = 0xCC
"""UTF-8 without a byte from here up is composed already."""


@dataclass(frozen=True, slots=True)
class Cells:
    source: Source
    columns: Mapping[str, Chunk]
    """An empty field is NULL, and an empty string was written as one."""
    length: int
    line: Callable[[int], int]
    """The line that a row starts on. It may be slow."""
    unnamed: Collection[str] = ()
    """Columns that count only if they have a value."""
    strings: Collection[str] = ()
    """Those in which the format says that some value is a string, whatever it looks like."""
    nested: Collection[str] = ()
    documents: Callable[[str], Chunk] | None = None
    """A column's values as JSON, if the format is that."""

    def blame(self, error: SqlError, name: str, row: int) -> SqlError:
        place = f'"{self.source.name}", line {self.line(row)}, column "{name}"'
        error.message = f"{place}: {error.message}"
        return error


def column_names(written: Iterable[str], *, tidy: bool) -> list[str]:
    return distinct_names(map(plain_name, written) if tidy else written)


def plain_name(written: str) -> str:
    """`Order Date` becomes `order_date`, which needs no quotes."""
    name = unicodedata.normalize("NFC", written).lower()
    spaced = "".join(
        it if it == "_" or unicodedata.category(it)[0] in "LMN" else " " for it in name
    )
    return re.sub(r"_* +_*", "_", spaced.strip())


def composed(texts: Chunk) -> Chunk:
    """With each accent and its letter as one character, as they are typed in a query."""
    if string_bytes(texts).max(initial=0) < _FIRST_COMBINING_BYTE:
        return texts

    def compose(some: Chunk) -> Chunk:
        values: list[str] = some.to_pylist()  # pyright: ignore[reportAssignmentType]
        return pa.array([unicodedata.normalize("NFC", each) for each in values], pa.string())

    marked = compute("match_substring_regex", texts, pattern=r"[\pM\x{1160}-\x{11ff}]")
    return patched(texts, to_numpy(marked, False), texts, compose)
