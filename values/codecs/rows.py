"""Rows, whose type lists their fields."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import TypeAlias

from ..columns import Chunk
from ..datum import Datum
from ..errors import SqlError, SqlState, unsupported
from ..integers import SPACES
from ..kernels import compute, patched, to_numpy
from ..nested_columns import split_rows
from ..types import RECORD, Category
from .nested import NestedCodec, by_parts, follows_settings, is_other_type, member_key
from .registry import AnyCodec, codec, codec_for
from .wire import Reader, sized, sized_column

Row: TypeAlias = tuple[Datum, ...]

_FIELD = re.compile(r'((?:[^,)"\\]|\\.|"(?:[^"\\]|\\.)*+")*+)([,)])', re.S)
_PIECE = re.compile(r'\\(.)|"((?:[^"\\]|\\.|"")*+)"', re.S)
_QUOTED_ESCAPE = re.compile(r'\\(.)|"(")', re.S)
_NEEDS_QUOTES = re.compile(r'[(),"\\\s]|\A\Z', re.A)
_NEEDS_QUOTES_IN_ARROW = r'[(),"\\ \t-\r]|^$'
_PLAIN_FIELD = r"""(?:"(?:[^"\\]|\\(?s:.)|"")*"|[^(),"\\]*)"""
_MOST_SPLIT = 200
"""Fields. The pattern for many more would be too large for Arrow."""


@codec_for(RECORD, Category.COMPOSITE)
class RowCodec(NestedCodec[Row]):
    @cached_property
    def _fields(self) -> list[AnyCodec]:
        return [codec(field.type, self.environment) for field in self.type.fields]

    def _members(self, value: Row) -> Iterator[tuple[AnyCodec, Datum]]:
        if len(value) != len(self._fields):
            raise unsupported("a row whose fields are not known before the query runs")
        return zip(self._fields, value, strict=True)

    def parse(self, text: str) -> Row:
        if not self._fields:
            if text.strip(SPACES) == "()":
                return ()
            raise unsupported("input of anonymous composite types")
        texts = _read_fields(text)
        if len(texts) != len(self._fields):
            raise _malformed(
                text, f"Too {'few' if len(texts) < len(self._fields) else 'many'} columns."
            )
        return tuple(
            None if v is None else each.parse(v)
            for each, v in zip(self._fields, texts, strict=True)
        )

    def render(self, value: Row) -> str:
        texts = ("" if v is None else quoted(each.render(v)) for each, v in self._members(value))
        return f"({','.join(texts)})"

    def unpack(self, data: bytes) -> Row:
        if not self._fields:
            raise unsupported("input of anonymous composite types")
        reader = Reader(data)
        if (count := reader.int4()) != len(self._fields):
            message = f"wrong number of columns: {count}, expected {len(self._fields)}"
            raise SqlError(SqlState.DATATYPE_MISMATCH, message)
        row = tuple(_unpack_field(reader, each) for each in self._fields)
        reader.finish()
        return row

    @cached_property
    def _field_oids(self) -> list[bytes]:
        return [self.environment.listed_oid(each.type).to_bytes(4) for each in self._fields]

    def pack(self, value: Row) -> bytes:
        return len(value).to_bytes(4) + b"".join(
            oid + sized(None if v is None else each.pack(v))
            for (each, v), oid in zip(self._members(value), self._field_oids, strict=True)
        )

    def key_bytes(self, value: Row) -> bytes:
        return b"".join(member_key(each, v) for each, v in self._members(value)) + b"\0"

    @cached_property
    def _stored_fields(self) -> list[AnyCodec]:
        return [codec(field.type) for field in self.type.fields]

    def parse_column(self, texts: Chunk) -> Chunk:
        written = partial(_written, self._stored_fields)
        return self._by_fields(texts, self._fields, written, super().parse_column)

    def render_column(self, column: Chunk) -> Chunk:
        if not follows_settings(self.type):
            return super().render_column(column)
        written = partial(_written, self._fields)
        return self._by_fields(column, self._stored_fields, written, super().render_column)

    def pack_column(self, column: Chunk) -> Chunk:
        def packed(fields: Sequence[Chunk]) -> Chunk:
            parts: list[bytes | Chunk] = [len(fields).to_bytes(4)]
            for oid, form, field in zip(self._field_oids, self._fields, fields, strict=True):
                parts += oid, sized_column(form.pack_column(field))
            return compute("binary_join_element_wise", *parts, b"")

        return self._by_fields(column, self._stored_fields, packed, super().pack_column)

    def _by_fields(
        self,
        texts: Chunk,
        forms: Sequence[AnyCodec],
        usual: Callable[[Sequence[Chunk]], Chunk],
        rest: Callable[[Chunk], Chunk],
    ) -> Chunk:
        """`usual` takes a column for each field of the rows that are written plainly."""
        if not 0 < len(forms) <= _MOST_SPLIT:
            return rest(texts)

        def split(plain: Chunk) -> Chunk:
            pairs = zip(forms, split_rows(plain, len(forms)), strict=True)
            results = usual([form.parse_column(each) for form, each in pairs])
            return compute("if_else", compute("is_valid", plain), results, None)

        return by_parts(texts, rf"\({','.join([_PLAIN_FIELD] * len(forms))}\)", split, rest)


def _written(forms: Sequence[AnyCodec], fields: Sequence[Chunk]) -> Chunk:
    return write_rows([form.render_column(each) for form, each in zip(forms, fields, strict=True)])


def _unpack_field(reader: Reader, field: AnyCodec) -> Datum:
    oid, data = reader.int4() % 2**32, reader.sized()
    if is_other_type(oid, field.type):
        message = f"binary data has type {oid} instead of expected {field.type.oid}"
        raise SqlError(SqlState.DATATYPE_MISMATCH, message)
    return None if data is None else field.unpack(data)


def write_rows(fields: Sequence[Chunk]) -> Chunk:
    """Rows whose fields are written as these texts."""
    items: list[Chunk] = []
    for texts in fields:
        special = compute("match_substring_regex", texts, pattern=_NEEDS_QUOTES_IN_ARROW)
        written = patched(texts, to_numpy(special, False), texts, _all_quoted)
        items.append(compute("coalesce", written, ""))
    inner = compute("binary_join_element_wise", *items, ",")
    return compute("binary_join_element_wise", "(", inner, ")", "")


def _all_quoted(texts: Chunk) -> Chunk:
    for mark in '\\"':
        texts = compute("replace_substring", texts, pattern=mark, replacement=2 * mark)
    return compute("binary_join_element_wise", '"', texts, '"', "")


def quoted(text: str, if_it_has: re.Pattern[str] = _NEEDS_QUOTES) -> str:
    if not if_it_has.search(text):
        return text
    return '"' + text.replace("\\", "\\\\").replace('"', '""') + '"'


def _read_fields(text: str) -> list[str | None]:
    written = text.strip(SPACES)
    if not written.startswith("("):
        raise _malformed(text, "Missing left parenthesis.")
    fields: list[str | None] = []
    position = 1
    while match := _FIELD.match(written, position):
        fields.append(unquoted(match[1]) if match[1] else None)
        position = match.end()
        if match[2] == ")":
            if position < len(written):
                raise _malformed(text, "Junk after right parenthesis.")
            return fields
    raise _malformed(text, "Unexpected end of input.")


def unquoted(text: str) -> str:
    return _PIECE.sub(_unquoted, text)


def _unquoted(piece: re.Match[str]) -> str:
    return piece[1] or _QUOTED_ESCAPE.sub(r"\1\2", piece[2])


def _malformed(text: str, detail: str) -> SqlError:
    message = f'malformed record literal: "{text}"'
    return SqlError(SqlState.INVALID_TEXT_REPRESENTATION, message, detail=detail)
