"""From columns to the bytes of COPY's formats, with Arrow's kernels."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np
import pyarrow as pa

from ...storage.arrays import as_chunk
from ...storage.data import Data
from ...values.codecs import AnyCodec, codec
from ...values.codecs.client import WireFormat
from ...values.columns import Chunk
from ...values.kernels import (
    big_endian,
    binary_column,
    byte_lengths,
    compute,
    from_numpy,
    recast,
    string_bytes,
    to_numpy,
)
from ...values.types import Field, Type
from ..arrow_form import NATIVE_TYPES
from .binary_reader import SIGNATURE, TRAILER
from .options import CopyOptions, Header
from .text_syntax import END_MARKER, LETTER_ESCAPES

_arrow: Any = pa


class CopyWriter(ABC):
    @abstractmethod
    def opening(self, names: Sequence[str]) -> Iterator[pa.BinaryArray]: ...

    @abstractmethod
    def lines(self, columns: Sequence[Chunk], count: int) -> pa.BinaryArray: ...

    def closing(self) -> Iterator[pa.BinaryArray]:
        return iter(())


class _LineWriter(CopyWriter):
    def __init__(self, options: CopyOptions, codecs: Sequence[AnyCodec]) -> None:
        self._options = options
        self._codecs = codecs

    def opening(self, names: Sequence[str]) -> Iterator[pa.BinaryArray]:
        if self._options.header is Header.PRESENT:
            fields = [self._protected(pa.array([name], pa.string()), None) for name in names]
            yield self._joined(fields, 1)

    def lines(self, columns: Sequence[Chunk], count: int) -> pa.BinaryArray:
        texts = (codec.render_column(it) for codec, it in zip(self._codecs, columns, strict=True))
        return self._joined([self._protected(each, at) for at, each in enumerate(texts)], count)

    @abstractmethod
    def _protected(self, texts: Chunk, position: int | None) -> Chunk:
        """The values of a column, or else a name, so that none can be taken for a mark."""

    def _joined(self, fields: list[Chunk], count: int) -> pa.BinaryArray:
        if not fields:
            return _repeated(b"\n", count)
        options = self._options
        nulls = {"null_handling": "replace", "null_replacement": options.null}
        last = compute("binary_join_element_wise", fields[-1], "", "\n", **nulls)
        lines = compute("binary_join_element_wise", *fields[:-1], last, options.delimiter, **nulls)
        if not options.encoding.is_utf8:
            # Every other encoding has one byte for each character.
            data = options.encoding.encode(string_bytes(lines).tobytes().decode())
            lengths = to_numpy(compute("utf8_length", lines))
            lines = binary_column(np.frombuffer(data, np.uint8), lengths, lines)
        return _as_lines(lines)


class TextWriter(_LineWriter):
    def _protected(self, texts: Chunk, position: int | None) -> Chunk:
        delimiter = self._options.delimiter
        letters = {character: letter for letter, character in LETTER_ESCAPES.items()}
        # The backslash comes first, as each of the others adds one.
        escapes = {"\\": "\\", delimiter: delimiter} | letters
        for character in _found_in(texts, "".join(escapes)):
            escaped = "\\" + escapes[character]
            texts = compute("replace_substring", texts, pattern=character, replacement=escaped)
        return texts


class CsvWriter(_LineWriter):
    def __init__(
        self, options: CopyOptions, codecs: Sequence[AnyCodec], forced: Sequence[bool]
    ) -> None:
        super().__init__(options, codecs)
        self._forced = forced

    def _protected(self, texts: Chunk, position: int | None) -> Chunk:
        if position is not None and self._forced[position]:
            return self._quoted(texts)
        options = self._options
        needs = compute("equal", texts, options.null)
        if len(self._codecs) == 1:
            needs = compute("or", needs, compute("equal", texts, END_MARKER))
        for mark in _found_in(texts, f"{options.delimiter}{options.quote}\r\n"):
            needs = compute("or", needs, compute("match_substring", texts, pattern=mark))
        if not to_numpy(needs, False).any():
            return texts
        return compute("if_else", needs, self._quoted(texts), texts)

    def _quoted(self, texts: Chunk) -> Chunk:
        quote, escape = self._options.quote, self._options.escape
        for mark in _found_in(texts, escape + quote.strip(escape)):
            texts = compute("replace_substring", texts, pattern=mark, replacement=escape + mark)
        return compute("binary_join_element_wise", quote, texts, quote, "")


class BinaryWriter(CopyWriter):
    """PostgreSQL sends the header in one message with what follows it, and clients rely on that."""

    def __init__(self, formats: Sequence[WireFormat]) -> None:
        self._formats = formats
        self._unsent = SIGNATURE + bytes(8)

    def opening(self, names: Sequence[str]) -> Iterator[pa.BinaryArray]:
        return iter(())

    def lines(self, columns: Sequence[Chunk], count: int) -> pa.BinaryArray:
        start = len(columns).to_bytes(2)
        starts = pa.concat_arrays([self._after_header(start), _repeated(start, count - 1)])
        parts: list[Chunk] = [starts]
        for each, column in zip(self._formats, columns, strict=True):
            packed = each.write_column(column)
            parts += [big_endian(_lengths(packed)), packed]
        return _as_lines(compute("binary_join_element_wise", *parts, b"", null_handling="replace"))

    def closing(self) -> Iterator[pa.BinaryArray]:
        yield self._after_header(TRAILER)

    def _after_header(self, data: bytes) -> pa.BinaryArray:
        header, self._unsent = self._unsent, b""
        return _repeated(header + data, 1)


def _lengths(packed: Chunk) -> Chunk:
    """The length of each value, and -1 for NULL."""
    is_null = to_numpy(compute("is_null", packed))
    return from_numpy(np.where(is_null, -1, byte_lengths(packed)).astype(np.int32))


def _found_in(texts: Chunk, characters: str) -> list[str]:
    data = string_bytes(texts).tobytes()
    return [each for each in characters if ord(each) in data]


def _repeated(line: bytes, count: int) -> pa.BinaryArray:
    return _as_lines(pa.repeat(pa.scalar(line, pa.binary()), count))


def _as_lines(lines: Chunk) -> pa.BinaryArray:
    return cast(pa.BinaryArray, recast(lines, pa.binary()))


def arrow_stream(data: Data, fields: Sequence[Field]) -> memoryview:
    """Some rows for `FORMAT arrow`. What Arrow has no exact type for goes as text."""

    def plain(column: Chunk, type: Type) -> Chunk:
        if type.is_a(*NATIVE_TYPES) or pa.types.is_decimal(column.type):
            return column
        return codec(type).render_column(column)

    columns = [*map(plain, map(as_chunk, data.vectors), data.types)]
    batch = _arrow.RecordBatch.from_arrays(columns, [each.name for each in fields])
    sink = _arrow.BufferOutputStream()
    with _arrow.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return memoryview(sink.getvalue()).cast("B")
