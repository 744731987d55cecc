"""Reads JSON objects, one to a line or all in one array. Numbers are kept as they are written."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, TextIO

import pyarrow as pa

from ...values.columns import Chunk
from ...values.errors import SqlError, SqlState
from ...values.json.syntax import quote
from ...values.kernels import string_bytes
from ..options import ReadOptions
from ..sources import Source, Watch
from .cells import Cells, column_names
from .decoding import count_lines, find_encoding, require_text, text_of

_BLOCK_CHARACTERS = 2 << 20
_LONGEST_VALUE = 64 << 20
_BETWEEN = re.compile(r"(?:[\s,[\]]|```\w*)*")
"""What may stand around the objects."""


class _Number(str):
    __slots__ = ()


_DECODER = json.JSONDecoder(parse_int=_Number, parse_float=_Number, parse_constant=_Number)


class JsonFile:
    delimiter = ""
    names: Sequence[str] = ()
    notes: Sequence[str] = ()

    def __init__(self, source: Source, options: ReadOptions, watch: Watch) -> None:
        self._source = source
        self._tidy = options.tidy
        self._encoding = options.encoding or find_encoding(source, watch)
        self._keys: dict[str, None] = {}

    def cells(self, watch: Watch) -> Iterator[Cells]:
        with text_of(self._source, self._encoding) as (stream, position):
            seen = 0
            for cells in self._blocks(stream):
                watch(position() - seen)
                seen = position()
                yield cells
        if not self._keys:
            raise self._source.fault("it is empty")

    def _blocks(self, stream: TextIO) -> Iterator[Cells]:
        text, line, is_over = "", 1, False
        while not is_over:
            more = stream.read(max(_BLOCK_CHARACTERS, len(text)))
            text, is_over = text + more, not more
            require_text(text, self._source, line, self._encoding)
            objects, starts, end = self._objects(text, line, is_over)
            if objects:
                yield self._cells(objects, text, starts, line)
            text, line = text[end:], line + count_lines(text[:end])

    def _objects(self, text: str, line: int, is_over: bool) -> tuple[list[Any], list[int], int]:
        """The whole ones, where each starts, and where the last ends."""
        objects: list[Any] = []
        starts: list[int] = []
        end = 0
        while (gap := _BETWEEN.match(text, end)) and (start := gap.end()) < len(text):
            try:
                if text[start] != "{":
                    raise json.JSONDecodeError("Expecting an object", text, start)
                value, end = _DECODER.raw_decode(text, start)
            except json.JSONDecodeError as error:
                if not is_over and len(text) - start < _LONGEST_VALUE:
                    break
                before = text[: error.pos].rstrip()
                column = len(before) - max(before.rfind("\n"), before.rfind("\r"))
                problem = f"invalid JSON at character {column}: {error.msg.removesuffix(' at')}"
                is_late = "\n" in text[len(before) : error.pos] and error.pos == start
                place = line + count_lines(text[: error.pos] if is_late else before)
                raise self._source.fault(problem, line=place) from None
            except RecursionError:
                place = line + count_lines(text[:start])
                raise self._source.fault("it is nested too deeply", line=place) from None
            objects.append(value)
            starts.append(start)
        return objects, starts, end

    def _cells(self, objects: list[Any], text: str, starts: list[int], line: int) -> Cells:
        present = dict.fromkeys(chain.from_iterable(objects))
        self._keys.update(present)
        names = dict(zip(self._keys, column_names(self._keys, tidy=self._tidy), strict=True))
        values = {names[key]: [each.get(key) for each in objects] for key in present}
        kinds = {name: set(map(type, each)) for name, each in values.items()}
        columns: dict[str, Chunk] = {}

        def documents(name: str) -> Chunk:
            return _strings([None if it is None else _json(it) for it in values[name]])

        cells = Cells(
            self._source,
            columns,
            len(objects),
            lambda row: line + count_lines(text[: starts[row]]),
            strings=[name for name, found in kinds.items() if str in found],
            nested=[name for name, found in kinds.items() if found & {dict, list}],
            documents=documents,
        )
        for name, each in values.items():
            if kinds[name] & {dict, list, bool}:
                each = [it if it is None or isinstance(it, str) else _json(it) for it in each]
            columns[name] = _strings(each)
            if not string_bytes(columns[name]).all():
                row = next(at for at, it in enumerate(each) if it and re.search(_NO_TEXT, it))
                message = "a NUL or half a surrogate pair cannot be converted to text"
                raise cells.blame(SqlError(SqlState.UNTRANSLATABLE_CHARACTER, message), name, row)
        return cells


_NO_TEXT = "[\0\ud800-\udfff]"


def _strings(values: list[str | None]) -> Chunk:
    """What is no text becomes a NUL, which the caller looks for."""
    try:
        return pa.array(values, pa.string())
    except UnicodeError:
        return pa.array([it and re.sub(_NO_TEXT, "\0", it) for it in values], pa.string())


def _json(value: Any) -> str:
    match value:
        case _Number():
            return value if value[-1].isdigit() else quote(value)
        case str():
            return quote(value)
        case dict():
            return "{" + ",".join(f"{quote(k)}:{_json(v)}" for k, v in value.items()) + "}"  # pyright: ignore
        case list():
            return "[" + ",".join(map(_json, value)) + "]"  # pyright: ignore
        case _:
            return "null" if value is None else "true" if value else "false"
