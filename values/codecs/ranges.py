"""Ranges and multiranges. A value is its text in canonical form, under the standard settings."""

import re
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..columns import Chunk
from ..datum import DATE_INFINITY
from ..environment import STANDARD, Environment
from ..errors import SqlError, SqlState
from ..integers import checked
from ..kernels import Mask, big_endian, compute, from_numpy, patched, recast, to_numpy
from ..nested_columns import split_rows
from ..ranges import END, START, Cut, Span, Spans, bound_type, family_of, is_multirange, union
from ..types import DATERANGE, INT4RANGE, INT8RANGE, Category, Type
from .base import Codec
from .nested import by_parts, follows_settings
from .registry import AnyCodec, codec, codec_for
from .rows import quoted, unquoted
from .wire import Reader, invalid_binary, sized, sized_column

_BOUND = r'((?:[^"\\,)\]]|\\.|"(?:[^"\\]|\\.|"")*+")*+)'
_RANGE = re.compile(rf"\s*+(?:empty|([\[(]){_BOUND},{_BOUND}([\])]))\s*+", re.I | re.S)
_NEEDS_QUOTES = re.compile(r'[][(),"\\\s]|\A\Z', re.A)
_EMPTY, _LOWER_INCLUDED, _UPPER_INCLUDED, _NO_LOWER, _NO_UPPER = 1, 2, 4, 8, 16
_PLAIN_BOUND = r'(?:"[^"\\]+"|[^"\\,()\[\]]*)'
_PLAIN_RANGE = rf"[\[(]{_PLAIN_BOUND},{_PLAIN_BOUND}[\])]"


class SpansCodec(Codec[str]):
    @property
    def arrow_type(self) -> pa.DataType:
        return pa.string()

    @cached_property
    def _standard(self) -> AnyCodec:
        return codec(bound_type(self.type))

    @cached_property
    def _local(self) -> AnyCodec:
        return codec(self._standard.type, self.environment)

    @abstractmethod
    def read(self, text: str) -> Spans: ...

    @abstractmethod
    def _written(self, spans: Spans, bounds: AnyCodec) -> str: ...

    def datum(self, spans: Spans) -> str:
        return self._written(spans, self._standard)

    def parse(self, text: str) -> str:
        return self.datum(self.read(text))

    def render(self, value: str) -> str:
        return self._written(spans_of(self.type, value), self._local)

    def render_column(self, column: Chunk) -> Chunk:
        if follows_settings(self.type):
            return super().render_column(column)
        return recast(column, pa.string())

    def key_bytes(self, value: str) -> bytes:
        spans = spans_of(self.type, value)
        return b"".join(b"\1" + lower.key + upper.key for lower, upper in spans) + b"\0"

    def cut(self, value: Any, is_after: bool) -> Cut:
        return Cut(b"\1" + self._standard.key_bytes(value) + bytes([is_after]), value, is_after)

    def between(self, lower: Any, upper: Any, brackets: str) -> Spans:
        """None is no bound."""
        first = START if lower is None else self.cut(lower, brackets[0] == "(")
        last = END if upper is None else self.cut(upper, brackets[1] == "]")
        if first < last:
            first, last = self._canonical(first), self._canonical(last)
            return [Span(first, last)] if first < last else []
        if first.key[:-1] > last.key[:-1]:
            message = "range lower bound must be less than or equal to range upper bound"
            raise SqlError(SqlState.DATA_EXCEPTION, message)
        return []

    def _canonical(self, cut: Cut) -> Cut:
        """Between two integers or days there is one cut, which is written as before the second."""
        subtype, single, _ = family_of(self.type)
        if cut.is_after and single.is_a(INT4RANGE, INT8RANGE):
            return self.cut(checked(cut.value + 1, subtype), False)
        if cut.is_after and single.is_a(DATERANGE) and abs(cut.value) != DATE_INFINITY:
            return self.cut(self._standard.parse(self._standard.render(cut.value + 1)), False)
        return cut

    def _read_range(self, found: re.Match[str]) -> Spans:
        if not found[1]:
            return []
        lower, upper = (
            self._local.parse(unquoted(each)) if each else None for each in found.group(2, 3)
        )
        return self.between(lower, upper, found[1] + found[4])

    def _unpack_range(self, data: bytes) -> Spans:
        reader = Reader(data)
        [flags] = reader.take(1)
        lower, upper = (
            None if flags & (_EMPTY | absent) else self._local.unpack(_present(reader))
            for absent in (_NO_LOWER, _NO_UPPER)
        )
        reader.finish()
        brackets = "(["[bool(flags & _LOWER_INCLUDED)] + ")]"[bool(flags & _UPPER_INCLUDED)]
        return [] if flags & _EMPTY else self.between(lower, upper, brackets)

    def _pack_span(self, span: Span) -> bytes:
        flags = _LOWER_INCLUDED * span.includes_lower | _UPPER_INCLUDED * span.includes_upper
        flags |= _NO_LOWER * (span.lower == START) | _NO_UPPER * (span.upper == END)
        bounds = (sized(self._local.pack(it.value)) for it in span if it.value is not None)
        return bytes([flags]) + b"".join(bounds)

    def _malformed(self, kind: str, text: str) -> SqlError:
        message = f'malformed {kind} literal: "{text}"'
        return SqlError(SqlState.INVALID_TEXT_REPRESENTATION, message)


class RangeCodec(SpansCodec):
    def read(self, text: str) -> Spans:
        if not (found := _RANGE.fullmatch(text)):
            raise self._malformed("range", text)
        return self._read_range(found)

    def _written(self, spans: Spans, bounds: AnyCodec) -> str:
        return _span_text(spans[0], bounds.render) if spans else "empty"

    def unpack(self, data: bytes) -> str:
        return self.datum(self._unpack_range(data))

    def pack(self, value: str) -> bytes:
        spans = spans_of(self.type, value)
        return self._pack_span(spans[0]) if spans else bytes([_EMPTY])

    def parse_column(self, texts: Chunk) -> Chunk:
        parse_rest = super().parse_column

        def canonical(plain: Chunk, bounds: _Bounds) -> Chunk:
            lower, upper = map(self._standard.key_column, bounds[:2])
            is_odd = to_numpy(compute("greater_equal", lower, upper), False)
            if self.type.is_a(INT4RANGE, INT8RANGE, DATERANGE):
                is_odd = is_odd | bounds.has_upper | ~bounds.has_lower & _is_valid(bounds.lower)
            return patched(_texts_of(plain, bounds, self._standard), is_odd, plain, parse_rest)

        return self._by_bounds(texts, self._local, canonical, parse_rest)

    def render_column(self, column: Chunk) -> Chunk:
        if not follows_settings(self.type):
            return super().render_column(column)
        written = partial(_texts_of, form=self._local)
        return self._by_bounds(column, self._standard, written, super().render_column)

    def pack_column(self, column: Chunk) -> Chunk:
        def packed(plain: Chunk, bounds: _Bounds) -> Chunk:
            flags = _LOWER_INCLUDED * bounds.has_lower | _UPPER_INCLUDED * bounds.has_upper
            parts: list[Chunk] = []
            for bound, absent in ((bounds.lower, _NO_LOWER), (bounds.upper, _NO_UPPER)):
                flags |= absent * ~_is_valid(bound)
                whole = sized_column(self._local.pack_column(bound))
                parts.append(compute("if_else", compute("is_valid", bound), whole, b""))
            first = big_endian(from_numpy(flags.astype(np.uint8), plain))
            return compute("binary_join_element_wise", first, *parts, b"")

        return self._by_bounds(column, self._standard, packed, super().pack_column)

    def _by_bounds(
        self,
        texts: Chunk,
        form: AnyCodec,
        usual: Callable[[Chunk, "_Bounds"], Chunk],
        rest: Callable[[Chunk], Chunk],
    ) -> Chunk:
        """`usual` takes the built-in ranges that are written plainly, and their bounds."""
        if self.type.family:
            return rest(texts)

        def split(plain: Chunk) -> Chunk:
            inside = compute("utf8_slice_codeunits", plain, start=1, stop=-1)
            rows = compute("binary_join_element_wise", "(", inside, ")", "")
            lower, upper = map(form.parse_column, split_rows(rows, 2))
            opens = to_numpy(compute("starts_with", plain, pattern="["), False)
            closes = to_numpy(compute("ends_with", plain, pattern="]"), False)
            flags = opens & _is_valid(lower), closes & _is_valid(upper)
            return usual(plain, _Bounds(lower, upper, *flags))

        return by_parts(texts, _PLAIN_RANGE, split, rest)


class _Bounds(NamedTuple):
    """Those of a column of ranges. NULL is no bound."""

    lower: Chunk
    upper: Chunk
    has_lower: Mask
    """The range includes it."""
    has_upper: Mask


def _is_valid(column: Chunk) -> Mask:
    return to_numpy(compute("is_valid", column))


def _texts_of(nulls_of: Chunk, bounds: _Bounds, form: AnyCodec) -> Chunk:
    """Of what needs quotes, a bound of a built-in range can have only spaces."""

    def written(bound: Chunk) -> Chunk:
        text = compute("coalesce", form.render_column(bound), "")
        in_quotes = compute("binary_join_element_wise", '"', text, '"', "")
        return compute("if_else", compute("match_substring", text, pattern=" "), in_quotes, text)

    opener = compute("if_else", from_numpy(bounds.has_lower, nulls_of), "[", "(")
    closer = compute("if_else", from_numpy(bounds.has_upper), "]", ")")
    lower, upper = map(written, bounds[:2])
    return compute("binary_join_element_wise", opener, lower, ",", upper, closer, "")


class MultirangeCodec(SpansCodec):
    def read(self, text: str) -> Spans:
        braced = text.strip()
        if braced[:1] + braced[-1:] != "{}":
            raise self._malformed("multirange", text)
        if not (inside := braced[1:-1].strip()):
            return []
        spans: list[Span] = []
        at = 0
        while found := _RANGE.match(inside, at):
            spans += self._read_range(found)
            if found.end() == len(inside):
                return union(spans)
            if inside[found.end()] != ",":
                break
            at = found.end() + 1
        raise self._malformed("multirange", text)

    def _written(self, spans: Spans, bounds: AnyCodec) -> str:
        return f"{{{','.join(_span_text(each, bounds.render) for each in spans)}}}"

    def unpack(self, data: bytes) -> str:
        reader = Reader(data)
        ranges = [self._unpack_range(_present(reader)) for _ in range(reader.int4())]
        reader.finish()
        return self.datum(union(span for each in ranges for span in each))

    def pack(self, value: str) -> bytes:
        spans = spans_of(self.type, value)
        return len(spans).to_bytes(4) + b"".join(sized(self._pack_span(each)) for each in spans)


@codec_for(Category.RANGE)
def _codec_of(type: Type, environment: Environment) -> SpansCodec:
    return (MultirangeCodec if is_multirange(type) else RangeCodec)(type, environment)


@lru_cache(maxsize=64)
def spans_codec(type: Type) -> SpansCodec:
    return _codec_of(type, STANDARD)


@lru_cache(maxsize=4096)
def spans_of(type: Type, value: str) -> Spans:
    return spans_codec(type).read(value)


def _present(reader: Reader) -> bytes:
    if (data := reader.sized()) is None:
        raise invalid_binary("a part of a range cannot be null")
    return data


def _span_text(span: Span, render: Callable[[Any], str]) -> str:
    texts = (None if each.value is None else render(each.value) for each in span)
    bounds = ",".join("" if it is None else quoted(it, _NEEDS_QUOTES) for it in texts)
    return "(["[span.includes_lower] + bounds + ")]"[span.includes_upper]
