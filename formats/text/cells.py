"""Some rows of a file, as the strings that it has for them."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from ...values.columns import Chunk
from ...values.errors import SqlError
from ...values.kernels import compute, patched, string_bytes, to_numpy
from ...values.types import Type
from ..reader import distinct_names
from ..sources import FileVersion

_FIRST_COMBINING_BYTE = 0xCC
"""UTF-8 without a byte from here up is composed already."""


@dataclass(frozen=True, slots=True)
class Typed:
    """A column of a format that knows numbers from text. Its numbers are spelled as in SQL."""

    types: Collection[Type]
    """Those of the cells that are not text."""
    texts: Chunk
    """The other cells, with NULL in the place of these."""


@dataclass(frozen=True, slots=True)
class Cells:
    source: FileVersion
    columns: Mapping[str, Chunk]
    """An empty field is NULL, and an empty string was written as one."""
    length: int
    line: Callable[[int], int]
    """The line that a row starts on. It may be slow."""
    typed: Mapping[str, Typed] = field(default_factory=dict[str, Typed])
    documents: Callable[[str], Chunk] | None = None
    """A column's values as JSON, if the format is that."""
    empty_rows: int = 0
    """How many were left out for having only separators."""
    bad_lines: Sequence[int] = ()
    """Those of the rows that the option bad_rows has left out."""

    def texts(self, key: str) -> Chunk:
        """The cells whose meaning depends on their spelling."""
        return self.typed[key].texts if key in self.typed else self.columns[key]

    def blame(self, error: SqlError, name: str, row: int) -> SqlError:
        place = f'"{self.source.name}", line {self.line(row)}, column "{name}"'
        error.message = f"{place}: {error.message}"
        return error


def column_names(written: Iterable[str], *, tidy: bool) -> list[str]:
    """Of `margin` and `margin %`, the same one is `margin_2` whichever comes first."""
    labels = list(written)
    if not tidy:
        return distinct_names(labels)
    plain = [plain_name(each) or f"column{at}" for at, each in enumerate(labels, 1)]
    order = sorted(range(len(labels)), key=lambda at: symbols(labels[at]))
    names = dict(zip(order, distinct_names(plain[at] for at in order), strict=True))
    return [names[at] for at in range(len(labels))]


def plain_name(written: str) -> str:
    """`Order Date` becomes `order_date`, which needs no quotes."""
    name = unicodedata.normalize("NFC", written).lower()
    spaced = "".join(
        it if it == "_" or unicodedata.category(it)[0] in "LMN" else " " for it in name
    )
    return re.sub(r"_* +_*", "_", spaced.strip())


def symbols(label: str) -> str:
    """What a plain name loses of a label's meaning, such as `%` or `€`."""
    return "".join(it for it in label if it in "%#‰" or unicodedata.category(it)[0] == "S")


def composed(texts: Chunk) -> Chunk:
    """Normalizes to NFC, so that accented letters match those typed in a query."""
    if string_bytes(texts).max(initial=0) < _FIRST_COMBINING_BYTE:
        return texts

    def compose(some: Chunk) -> Chunk:
        values: list[str] = some.to_pylist()  # pyright: ignore[reportAssignmentType]
        return pa.array([unicodedata.normalize("NFC", each) for each in values], pa.string())

    marked = compute("match_substring_regex", texts, pattern=r"[\pM\x{1160}-\x{11ff}]")
    return patched(texts, to_numpy(marked, False), texts, compose)
