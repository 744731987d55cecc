"""Arrays, with their text form, and the vectors of the system catalogs."""

import math
import re
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice
from typing import Any, cast

import numpy as np
import pyarrow as pa

from ..columns import Chunk
from ..datum import Array, Datum
from ..errors import SqlError, SqlState
from ..integers import SPACES
from ..kernels import (
    Numbers,
    binary_column,
    compute,
    from_numpy,
    joined_runs,
    patched,
    recast,
    to_numpy,
)
from ..nested_columns import split_arrays, split_binary_arrays
from ..temporal.vectors import convert, matching
from ..types import INT2VECTOR, OIDVECTOR, Category
from .nested import MANY, NestedCodec, by_parts, follows_settings, is_other_type, member_key
from .registry import AnyCodec, codec, codec_for
from .wire import Reader, invalid_binary, sized, sized_column

MAX_DIMENSIONS = 6
MAX_ELEMENTS = 2**27 - 1

_PLAIN = re.compile(r'\{[^{}"\\,\s]+(?:,[^{}"\\,\s]+)*\}', re.A)
_BOUNDS = re.compile(r"\s*\[(?:([-+]?[0-9]{1,30}):)?([-+]?[0-9]{1,30})\]", re.A)
_TOKEN = re.compile(r'\s*+(?:([{},])|"((?:[^"\\]|\\.)*+)"|((?:[^{},"\\]|\\.)++))', re.A | re.S)
_ESCAPE = re.compile(r"\\(.)", re.S)
_UP_TO_LAST_ESCAPE = re.compile(r"(?:[^\\]*+\\.)*", re.S)
_NEEDS_QUOTES = re.compile(r'[{}",\\\s]|\A(?:null)?\Z', re.A | re.I)
_NEEDS_QUOTES_IN_ARROW = r'[{}",\\ \t-\r]|^([nN][uU][lL][lL])?$'
_ITEM = r"""(?:[^{}",\\ \t-\r]+|"(?:[^"\\]|\\(?s:.))*")"""
_PLAIN_LIST = rf"\{{(?:{_ITEM}(?:,{_ITEM})*)?\}}"
_OTHER_NULL = "[{,](?:n[uU][lL][lL]|Nu[lL][lL]|NUl[lL]|NULl)[,}]"


def check_shape(lengths: Sequence[int], lower_bounds: Sequence[int]) -> None:
    """Refuse an array that is too large, or whose subscripts an integer does not hold."""
    if len(lengths) > MAX_DIMENSIONS:
        raise _too_large(
            f"number of array dimensions ({len(lengths)}) exceeds the maximum allowed "
            f"({MAX_DIMENSIONS})"
        )
    if math.prod(lengths) > MAX_ELEMENTS or min(lengths, default=0) < 0:
        raise _too_large(f"array size exceeds the maximum allowed ({MAX_ELEMENTS})")
    for length, lower in zip(lengths, lower_bounds, strict=True):
        if not -(2**31) <= lower < 2**31 - length:
            raise _too_large(f"array lower bound is too large: {lower}")


def _too_large(message: str) -> SqlError:
    return SqlError(SqlState.PROGRAM_LIMIT_EXCEEDED, message)


def show_bounds(array: Array) -> str:
    """Such as `[1:2][0:3]`."""
    bounds = zip(array.lower_bounds, array.lengths, strict=True)
    return "".join(f"[{lower}:{lower + length - 1}]" for lower, length in bounds)


def write_array(shape: Array, texts: Sequence[str | None]) -> str:
    """An array like `shape` whose elements are written as `texts`."""
    if not texts:
        return "{}"
    items = [_quoted(text) for text in texts]
    for length in reversed(shape.lengths):
        starts = range(0, len(items), length)
        items = ["{" + ",".join(items[start : start + length]) + "}" for start in starts]
    if all(lower == 1 for lower in shape.lower_bounds):
        return items[0]
    return f"{show_bounds(shape)}={items[0]}"


def write_arrays(lengths: Numbers, texts: Chunk) -> Chunk:
    """Arrays of one dimension with these lengths, whose elements are written as `texts`."""
    special = compute("match_substring_regex", texts, pattern=_NEEDS_QUOTES_IN_ARROW)
    items = patched(texts, to_numpy(special, False), texts, _all_quoted)
    lists = joined_runs(lengths, compute("coalesce", items, "NULL"), ",")
    return compute("binary_join_element_wise", "{", lists, "}", "")


def _all_quoted(texts: Chunk) -> Chunk:
    for mark in '\\"':
        texts = compute("replace_substring", texts, pattern=mark, replacement="\\" + mark)
    return compute("binary_join_element_wise", '"', texts, '"', "")


def _quoted(text: str | None) -> str:
    if text is None:
        return "NULL"
    if not _NEEDS_QUOTES.search(text):
        return text
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def read_array(text: str) -> Array:
    """An array whose elements are still text."""
    if _PLAIN.fullmatch(text) and "null" not in text.lower():
        return Array.of(tuple(text[1:-1].split(",")))
    return _ArrayReader(text).read()


class _ArrayReader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._position = 0
        self._elements: list[str | None] = []

    def read(self) -> Array:
        bounds = self._bounds()
        if not self._take("{"):
            if bounds:
                raise self._malformed('Array contents must start with "{".')
            raise self._malformed('Array value must start with "{" or dimension information.')
        lengths = self._contents(1)
        if self._text[self._position :].strip(SPACES):
            raise self._malformed("Junk after closing right brace.")
        if bounds and lengths != tuple(upper - lower + 1 for lower, upper in bounds):
            raise self._malformed("Specified array dimensions do not match array contents.")
        if not self._elements:
            return Array()
        lower_bounds = tuple(lower for lower, _ in bounds) or (1,) * len(lengths)
        return Array(tuple(self._elements), lengths, lower_bounds)

    def _bounds(self) -> list[tuple[int, int]]:
        bounds: list[tuple[int, int]] = []
        while match := _BOUNDS.match(self._text, self._position):
            self._position = match.end()
            lower, upper = int(match[1] or 1), int(match[2])
            if not all(-(2**31) <= bound < 2**31 for bound in (lower, upper)):
                raise _too_large("array bound is out of integer range")
            if upper < lower:
                message = "upper bound cannot be less than lower bound"
                raise SqlError(SqlState.ARRAY_SUBSCRIPT_ERROR, message)
            bounds.append((lower, upper))
            check_shape([high - low + 1 for low, high in bounds], [low for low, _ in bounds])
        rest = self._text[self._position :].lstrip(SPACES)
        if rest.startswith("["):
            raise self._malformed('"[" must introduce explicitly-specified array dimensions.')
        if bounds:
            if not rest.startswith("="):
                raise self._malformed('Missing "=" after array dimensions.')
            self._position = len(self._text) - len(rest) + 1
        return bounds

    def _contents(self, depth: int) -> tuple[int, ...]:
        """Read to the brace that closes the one just read, and give the lengths found."""
        check_shape((1,) * depth, (1,) * depth)
        if self._take("}"):
            return (0,)
        shapes: list[tuple[int, ...]] = []
        while not shapes or self._take(","):
            shapes.append(self._contents(depth + 1) if self._take("{") else self._element())
            if shapes[-1] != shapes[0]:
                raise self._malformed(
                    "Multidimensional arrays must have sub-arrays with matching dimensions."
                )
        if not self._take("}"):
            raise self._unexpected()
        return (len(shapes), *shapes[0])

    def _element(self) -> tuple[()]:
        match = _TOKEN.match(self._text, self._position)
        if match is None or match[1]:
            raise self._unexpected()
        self._position = match.end()
        if match[2] is not None:
            self._elements.append(_ESCAPE.sub(r"\1", match[2]))
            return ()
        escaped = cast(re.Match[str], _UP_TO_LAST_ESCAPE.match(match[3]))[0]
        written = escaped + match[3][len(escaped) :].rstrip(SPACES)
        self._elements.append(None if written.lower() == "null" else _ESCAPE.sub(r"\1", written))
        return ()

    def _take(self, mark: str) -> bool:
        match = _TOKEN.match(self._text, self._position)
        if match is None or match[1] != mark:
            return False
        self._position = match.end()
        return True

    def _unexpected(self) -> SqlError:
        match = _TOKEN.match(self._text, self._position)
        if match is None:
            return self._malformed("Unexpected end of input.")
        if match[1]:
            return self._malformed(f'Unexpected "{match[1]}" character.')
        return self._malformed("Incorrectly quoted array element.")

    def _malformed(self, detail: str) -> SqlError:
        message = f'malformed array literal: "{self._text}"'
        return SqlError(SqlState.INVALID_TEXT_REPRESENTATION, message, detail=detail)


@codec_for(Category.ARRAY)
class ArrayCodec(NestedCodec[Array]):
    @cached_property
    def _element(self) -> AnyCodec:
        assert self.type.element
        return codec(self.type.element, self.environment)

    @cached_property
    def _element_oid(self) -> int:
        return self.environment.listed_oid(self._element.type)

    def parse(self, text: str) -> Array:
        return _map(self._element.parse, read_array(text))

    def render(self, value: Array) -> str:
        render = self._element.render
        return write_array(value, [None if v is None else render(v) for v in value.elements])

    def unpack(self, data: bytes) -> Array:
        reader = Reader(data)
        lengths, lower_bounds = self._unpack_header(reader)
        elements = tuple(reader.sized() for _ in range(math.prod(lengths) if lengths else 0))
        reader.finish()
        array = Array(elements, lengths, lower_bounds) if elements else Array()
        return _map(self._element.unpack, array)

    def _unpack_header(self, reader: Reader) -> tuple[tuple[int, ...], tuple[int, ...]]:
        dimensions, flags, oid = reader.int4(), reader.int4(), reader.int4() % 2**32
        if dimensions < 0:
            raise invalid_binary(f"invalid number of dimensions: {dimensions}")
        if flags not in (0, 1):
            raise invalid_binary("invalid array flags")
        expected = self._element.type
        if is_other_type(oid, expected):
            message = (
                f"binary data has array element type {oid} "
                f"instead of expected {expected.oid} ({expected.sql_name})"
            )
            raise SqlError(SqlState.DATATYPE_MISMATCH, message)
        numbers = tuple(reader.int4() for _ in range(2 * dimensions))
        check_shape(numbers[::2], numbers[1::2])
        return numbers[::2], numbers[1::2]

    def pack(self, value: Array) -> bytes:
        bounds = chain.from_iterable(zip(value.lengths, value.lower_bounds, strict=True))
        dimensions = len(value.lengths)
        has_null = any(each is None for each in value.elements)
        header = struct.pack(
            f">iiI{2 * dimensions}i", dimensions, has_null, self._element_oid, *bounds
        )
        pack = self._element.pack
        return header + b"".join(sized(None if v is None else pack(v)) for v in value.elements)

    def key_bytes(self, value: Array) -> bytes:
        """Elements decide first, and then the shape."""
        shape = (len(value.lengths), *value.lengths, *value.lower_bounds)
        members = b"".join(member_key(self._element, each) for each in value.elements)
        return members + b"\0" + b"".join((number + 2**31).to_bytes(4) for number in shape)

    def fit(self, value: Array, *, explicit: bool = False) -> Array:
        if self.type.modifier < 0:
            return value
        return _map(lambda each: self._element.fit(each, explicit=explicit), value)

    def parse_column(self, texts: Chunk) -> Chunk:
        """Plain lists are split in generated code, and their elements read together."""
        if len(texts) < MANY or isinstance(self, VectorCodec):
            return super().parse_column(texts)

        def lists(plain: Chunk) -> Chunk:
            counts, elements = split_arrays(plain)
            return self._of_elements(counts, self._element.parse_column(elements), plain)

        is_odd = compute("match_substring_regex", texts, pattern=_OTHER_NULL)
        vouched = compute(
            "and_not_kleene", matching(texts, _PLAIN_LIST), compute("coalesce", is_odd, False)
        )
        with suppress(SqlError):  # An array can hold a later timestamp than a column can.
            return convert(texts, vouched, lists, super().parse_column)
        return super().parse_column(texts)

    def unpack_column(self, binaries: Chunk) -> Chunk:
        is_few = len(binaries) < MANY or isinstance(self, VectorCodec)
        if not is_few and (split := split_binary_arrays(binaries, self._element_oid)):
            with suppress(SqlError):
                return self._of_elements(split[0], self._element.unpack_column(split[1]), binaries)
        return super().unpack_column(binaries)

    def render_column(self, column: Chunk) -> Chunk:
        def lists(counts: Numbers, elements: Chunk) -> Chunk:
            return write_arrays(counts, self._element.render_column(elements))

        if not follows_settings(self.type):
            return super().render_column(column)
        return self._by_elements(column, lists, super().render_column)

    def pack_column(self, column: Chunk) -> Chunk:
        def lists(counts: Numbers, elements: Chunk) -> Chunk:
            packed = sized_column(self._element.pack_column(elements))
            nulls = np.cumsum(np.pad(to_numpy(compute("is_null", elements)), (1, 0)))
            has_null = np.diff(nulls[np.cumsum(np.pad(counts, (1, 0)))]) > 0
            words = np.broadcast_arrays(counts > 0, has_null, self._element_oid, counts, 1)
            kept = np.arange(len(words)) < np.where(counts > 0, 5, 3)[:, None]
            data = np.column_stack(words)[kept].astype(">u4").view(np.uint8)
            headers = binary_column(data, 4 * kept.sum(1), from_numpy(counts))
            body = joined_runs(counts, packed, b"")
            return compute("binary_join_element_wise", headers, body, b"")

        return self._by_elements(column, lists, super().pack_column)

    def _by_elements(
        self,
        column: Chunk,
        lists: Callable[[Numbers, Chunk], Chunk],
        rest: Callable[[Chunk], Chunk],
    ) -> Chunk:
        """`lists` takes the lengths of the plain lists, and one column of all their elements."""

        def split(plain: Chunk) -> Chunk:
            counts, texts = split_arrays(plain)
            results = lists(counts, codec(self._element.type.plain).parse_column(texts))
            return compute("if_else", compute("is_valid", plain), results, None)

        return by_parts(column, r"\{[^{](?s:.*)", split, rest)

    def _of_elements(self, counts: Numbers, elements: Chunk, nulls_of: Chunk) -> Chunk:
        arrays = write_arrays(counts, codec(self._element.type).render_column(elements))
        return compute("if_else", compute("is_valid", nulls_of), arrays, None)

    def from_column(self, column: Chunk) -> list[Array | None]:
        """Lists without quotes or NULLs are split by Arrow, and their elements read together."""
        if len(column) < MANY or not _is_plain(column):
            return super().from_column(column)
        inner = compute("utf8_slice_codeunits", recast(column, pa.string()), start=1, stop=-1)
        lists = compute(
            "split_pattern",
            compute("if_else", compute("equal", inner, ""), None, inner),
            pattern=",",
        )
        element = codec(self._element.type.plain)
        elements = iter(element.from_column(element.parse_column(compute("list_flatten", lists))))
        counts = to_numpy(compute("list_value_length", lists)).tolist()
        present = to_numpy(compute("is_valid", column)).tolist()
        return [
            Array.of(tuple(islice(elements, count))) if is_present else None
            for count, is_present in zip(counts, present, strict=True)
        ]


def _is_plain(column: Chunk) -> bool:
    intricate = compute("match_substring_regex", column, pattern=r'"|NULL|^[^{]|^\{\{|^$')
    return not to_numpy(intricate, False).any()


@codec_for(INT2VECTOR, OIDVECTOR)
class VectorCodec(ArrayCodec):
    """Numbers with spaces between them, counted from 0."""

    def parse(self, text: str) -> Array:
        elements = tuple(map(self._element.parse, text.split()))
        return Array(elements, (len(elements),), (0,)) if elements else Array()

    def render(self, value: Array) -> str:
        return " ".join(map(str, value.elements))


def _map(convert: Callable[[Any], Datum], array: Array) -> Array:
    elements = tuple([None if each is None else convert(each) for each in array.elements])
    return Array(elements, array.lengths, array.lower_bounds)
