"""Splitting a block of text or CSV with Arrow's parser.

That parser is more lenient than PostgreSQL's, and has other ideas of quotes and escapes. So a few
passes over the bytes first show that the two would agree on this block. If not, it is declined.
"""

from codecs import BOM_UTF8
from dataclasses import dataclass
from typing import IO, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from ...storage.arrays import as_chunk
from ...values.columns import Chunk
from ...values.errors import SqlError
from ...values.kernels import compute, string_bytes
from .options import CopyOptions
from .text_syntax import LETTER_ESCAPES

_NEEDS_CARE_AFTER_BACKSLASH = b".01234567x\r\n"


@dataclass(frozen=True, slots=True)
class SplitBlock:
    fields: list[Chunk]
    """A column of texts for each field."""
    size: int
    """How many bytes of the input they are from."""
    lines: NDArray[np.intp]
    """The line that each record ends on, from 1."""


def split_block(
    data: bytes, options: CopyOptions, width: int, line_end: bytes
) -> SplitBlock | None:
    """The whole records at the start of `data`, or None if we cannot vouch for them."""
    size = _size_of_records(data, options)
    block = _as_utf8(data[:size], options)
    if not width or not block or not _is_plain(block, options):
        return None
    raw = np.frombuffer(block, np.uint8)
    quotes = _positions(block, options.quote if options.is_csv else "")
    if options.is_csv:
        agrees = _quotes_agree(block, quotes, options)
    else:
        agrees = _escapes_agree(raw, _positions(block, "\\"), options)
    newlines = _positions(block, "\n")
    ends = _unquoted(newlines, quotes)
    returns = _positions(block, "\r")
    if not agrees or not _lines_agree(ends, _unquoted(returns, quotes), line_end):
        return None
    # Arrow takes an empty line for a row of empty fields, however many there should be.
    if width > 1 and np.diff(ends, prepend=-1).min() <= len(line_end):
        return None
    if (fields := _parse(block, options, width)) is None or len(fields[0]) != len(ends):
        return None
    if not options.is_csv and b"\\" in block:
        fields = [_unescaped(each) for each in fields]
    counted = newlines if line_end == b"\n" else returns
    return SplitBlock(fields, size, np.searchsorted(counted, ends, "right"))


def _size_of_records(data: bytes, options: CopyOptions) -> int:
    """Up to the last line end that has an even number of quotes before it."""
    end = data.rfind(b"\n") + 1
    quote = options.quote.encode()
    if options.is_csv and quote in data:
        is_open = np.count_nonzero(np.frombuffer(data, np.uint8, end) == ord(quote)) % 2
        while is_open:
            earlier = data.rfind(b"\n", 0, end - 1) + 1
            is_open, end = is_open ^ data.count(quote, earlier, end) % 2, earlier
    return end


def _as_utf8(block: bytes, options: CopyOptions) -> bytes | None:
    try:
        return block if options.encoding.is_utf8 else options.encoding.decode(block).encode()
    except SqlError:
        return None


def _is_plain(block: bytes, options: CopyOptions) -> bool:
    """Arrow would let a NUL through, drop a byte order mark, and know nothing of DEFAULT."""
    has_default = options.default is not None and options.default.encode() in block
    return not (b"\0" in block or block.startswith(BOM_UTF8) or has_default)


def _positions(block: bytes, character: str) -> NDArray[np.intp]:
    if not character or character.encode() not in block:
        return np.empty(0, np.intp)
    return np.flatnonzero(np.frombuffer(block, np.uint8) == ord(character))


def _unquoted(positions: NDArray[np.intp], quotes: NDArray[np.intp]) -> NDArray[np.intp]:
    return positions[np.searchsorted(quotes, positions) % 2 == 0]


def _lines_agree(newlines: NDArray[np.intp], returns: NDArray[np.intp], line_end: bytes) -> bool:
    if line_end == b"\n":
        return not len(returns)
    return line_end == b"\r\n" and np.array_equal(returns + 1, newlines)


def _quotes_agree(block: bytes, quotes: NDArray[np.intp], options: CopyOptions) -> bool:
    """Each quoted stretch must be a whole field, or next to another as a doubled quote."""
    doubles = options.escape == options.quote
    if not doubles and options.escape.encode() in block:
        return False
    raw = np.frombuffer(block, np.uint8)
    borders = list(f"{options.delimiter}\r\n{options.quote * doubles}".encode())
    # Before the first byte comes, by wrapping, the last: a newline.
    neighbors = np.concatenate([raw[quotes[0::2] - 1], raw[quotes[1::2] + 1]])
    return bool(np.isin(neighbors, borders).all())


def _escapes_agree(
    raw: NDArray[np.uint8], backslashes: NDArray[np.intp], options: CopyOptions
) -> bool:
    """No escape may hide a delimiter or a line end, spell a byte, or end the input."""
    order = np.arange(len(backslashes))
    starts_run = np.diff(backslashes, prepend=-2) > 1
    place_in_run = order - np.maximum.accumulate(np.where(starts_run, order, 0))
    escaped = raw[backslashes[place_in_run % 2 == 0] + 1]
    return not np.isin(escaped, [*_NEEDS_CARE_AFTER_BACKSLASH, ord(options.delimiter)]).any()


def _parse(block: bytes, options: CopyOptions, width: int) -> list[Chunk] | None:
    names = [str(position) for position in range(width)]
    try:
        table = csv.read_csv(
            cast(IO[bytes], pa.BufferReader(block)),
            csv.ReadOptions(column_names=names, block_size=len(block) + 1, use_threads=False),
            csv.ParseOptions(
                delimiter=options.delimiter,
                quote_char=options.quote if options.is_csv else False,
                newlines_in_values=options.is_csv,
                ignore_empty_lines=False,
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[options.null],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return [as_chunk(table.column(name)) for name in names]


def _unescaped(texts: Chunk) -> Chunk:
    if not (string_bytes(texts) == ord("\\")).any():
        return texts
    # No value has a NUL, so one can stand for an escaped backslash while the others are undone.
    letters = (("\\" + letter, character) for letter, character in LETTER_ESCAPES.items())
    for pattern, replacement in (("\\\\", "\0"), *letters, ("\\", ""), ("\0", "\\")):
        texts = compute("replace_substring", texts, pattern=pattern, replacement=replacement)
    return texts
