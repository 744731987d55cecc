"""Reads JSON objects, one to a line or all in one array. Numbers are kept as they are written."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, TextIO, cast

import pyarrow as pa

from ...values import types as t
from ...values.columns import Chunk
from ...values.errors import SqlError, SqlState
from ...values.json.syntax import quote
from ...values.kernels import nulls, string_bytes
from ...values.types import Type
from ..options import ReadOptions
from ..sources import FileVersion, Watch
from .cells import Cells, Typed
from .decoding import count_lines, require_text, text_of
from .survey import number_type

_BLOCK_CHARACTERS = 2 << 20
_LONGEST_VALUE = 64 << 20
_BETWEEN = re.compile(r"(?:[\s,[\]]|```\w*)*")
"""What may stand around the objects."""
_LINE_END = re.compile(r"[\r\n]")
_NO_TEXT = "[\0\ud800-\udfff]"


class _Number(str):
    __slots__ = ()


_DECODER = json.JSONDecoder(parse_int=_Number, parse_float=_Number, parse_constant=_Number)
_TYPES: Mapping[type, Type] = {bool: t.BOOL, dict: t.JSONB, list: t.JSONB}


@dataclass(slots=True)
class _Stretch:
    """The whole objects of some text."""

    text: str
    line: int
    objects: list[Any] = field(default_factory=list[Any])
    starts: list[int] = field(default_factory=list[int])
    bad_lines: list[int] = field(default_factory=list[int])
    end: int = 0
    depth: int = 0
    """How many more arrays it opens around the objects than it closes."""

    def line_at(self, position: int) -> int:
        return self.line + count_lines(self.text[:position])


class JsonFile:
    delimiter = ""
    notes: Sequence[str] = ()

    def __init__(self, source: FileVersion, options: ReadOptions) -> None:
        self._source, self._options = source, options
        self.labels: Mapping[str, str | None] = {}

    def cells(self, watch: Watch) -> Iterator[Cells]:
        with text_of(self._source, self._options.encoding) as (stream, position):
            seen = 0
            for stretch in self._stretches(stream):
                watch(position() - seen)
                seen = position()
                yield self._cells(stretch)

    def _stretches(self, stream: TextIO) -> Iterator[_Stretch]:
        text, line, depth, is_over = "", 1, 0, False
        while not is_over:
            more = stream.read(max(_BLOCK_CHARACTERS, len(text)))
            text, is_over = text + more, not more
            require_text(text, self._source, line, stream.encoding)
            stretch = self._stretch(text, line, is_over)
            if stretch.objects or stretch.bad_lines:
                yield stretch
            text, line = text[stretch.end :], stretch.line_at(stretch.end)
            depth += stretch.depth
        if depth + text.count("[") - text.count("]") > 0:
            raise self._source.fault("it is cut short: its array is never closed", line=line)

    def _stretch(self, text: str, line: int, is_over: bool) -> _Stretch:
        found, path = _Stretch(text, line), self._options.path
        counted, counted_line = 0, line
        while (gap := _BETWEEN.match(text, found.end)) and (start := gap.end()) < len(text):
            try:
                if text[start] != "{":
                    raise json.JSONDecodeError("Expecting an object", text[start : start + 1], 0)
                value, found.end = _DECODER.raw_decode(text, start)
            except json.JSONDecodeError as error:
                if not is_over and len(text) - start < _LONGEST_VALUE:
                    break
                stop = error.pos if error.doc is text else start
                # Only an object that starts its line, as in JSON lines, shows where the next does.
                if not self._options.skips_bad_rows or text[start - 1 : start] not in "\r\n":
                    raise self._invalid(found, start, stop, error.msg, is_over) from None
                counted, counted_line = start, counted_line + count_lines(text[counted:start])
                found.bad_lines.append(counted_line)
                found.end = end.end() if (end := _LINE_END.search(text, start)) else len(text)
            except RecursionError:
                place = found.line_at(start)
                raise self._source.fault("it is nested too deeply", line=place) from None
            else:
                if path:
                    rows = self._followed(value, path, found, start)
                    found.objects += rows
                    found.starts += [start] * len(rows)
                else:
                    found.objects.append(value)
                    found.starts.append(start)
            if len(between := gap[0]) > 1 or between in ("[", "]"):
                found.depth += between.count("[") - between.count("]")
        return found

    def _invalid(self, found: _Stretch, start: int, stop: int, why: str, is_over: bool) -> SqlError:
        if not is_over and len(found.text) - stop < _BLOCK_CHARACTERS:
            problem = f"one object is longer than {_LONGEST_VALUE >> 20} MB"
            return self._source.fault(problem, line=found.line_at(start))
        before = found.text[:stop].rstrip() if stop > start else found.text[: stop + 1]
        column = len(before) - max(before.rfind("\n"), before.rfind("\r")) - (stop == start)
        problem = f"invalid JSON at character {column}: {why.removesuffix(' at')}"
        hint = "Set the option bad_rows to skip to leave such lines out."
        return self._source.fault(problem, hint, line=found.line_at(len(before)))

    def _followed(self, value: Any, path: Sequence[str], found: _Stretch, start: int) -> list[Any]:
        """The objects at the end of a path. An array on the way stands for all of its items."""
        values = [value]
        for key in path:
            if (odd := next((it for it in values if key not in it), None)) is not None:
                hint = f"It has {', '.join(odd)}."
                problem = f'an object has no "{key}", which the option path names'
                raise self._source.fault(problem, hint, line=found.line_at(start))
            inner = (each[key] for each in values if each[key] is not None)
            values = [
                it
                for each in inner
                for it in (cast("list[Any]", each) if isinstance(each, list) else [each])
            ]
            if not all(isinstance(each, dict) for each in values):
                problem = f'"{key}", which the option path names, holds more than objects'
                raise self._source.fault(problem, line=found.line_at(start))
        return values

    def _cells(self, found: _Stretch) -> Cells:
        keys = dict.fromkeys(chain.from_iterable(found.objects))
        values = {key: [each.get(key) for each in found.objects] for key in keys}
        columns: dict[str, Chunk] = {}
        typed: dict[str, Typed] = {}

        def documents(key: str) -> Chunk:
            return _strings([None if it is None else _json(it) for it in values[key]])

        cells = Cells(
            self._source,
            columns,
            len(found.objects),
            lambda row: found.line_at(found.starts[row]),
            typed,
            documents,
            bad_lines=found.bad_lines,
        )
        for key, each in values.items():
            classes = set(map(type, each))
            texts = each
            if classes & {dict, list, bool}:
                texts = [it if it is None or isinstance(it, str) else _json(it) for it in each]
            columns[key] = _strings(texts)
            if not string_bytes(columns[key]).all():
                row = next(at for at, it in enumerate(texts) if it and re.search(_NO_TEXT, it))
                message = "a NUL or half a surrogate pair cannot be converted to text"
                raise cells.blame(SqlError(SqlState.UNTRANSLATABLE_CHARACTER, message), key, row)
            types = {_TYPES[it] for it in classes if it in _TYPES}
            if _Number in classes:
                is_alone = classes <= {_Number, type(None)}
                types.add(number_type(columns[key] if is_alone else _only(_Number, each)))
            if types:
                strings = _only(str, each) if str in classes else nulls(len(each), pa.string())
                typed[key] = Typed(types, strings)
        return cells


def _only(kind: type, values: list[Any]) -> Chunk:
    return _strings([each if type(each) is kind else None for each in values])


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
