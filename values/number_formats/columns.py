"""`to_char` on a column: numbers of one shape share a layout, into which their digits are put."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from ..columns import Chunk
from ..kernels import (
    Numbers,
    binary_column,
    byte_lengths,
    compute,
    concatenated,
    from_numpy,
    patched,
    recast,
    reinterpret,
    string_bytes,
    taken,
    to_numpy,
)
from ..numeric.forms import (
    NARROW_DIGITS,
    WIDE_DIGITS,
    as_decimals,
    decimal_type,
    fixed_scale,
    narrowed,
    to_general,
    untagged,
)
from .template import Template
from .writer import write_number

_FIRST_MARK = 0xE000
"""Characters from here on have no meaning in Unicode. Each stands for one place of a number."""
_MOST_MARKS = 128


def write_numbers(template: Template, column: Chunk) -> Chunk | None:
    """For integers or numerics. None if the layout depends on more than a number's shape."""
    if not _goes_by_shape(template):
        return None
    numerics = recast(column, pa.string()) if pa.types.is_integer(column.type) else column
    rounded = _rounded(numerics, template.after)
    return None if rounded is None else _write_rounded(template, rounded, column)


def write_floats(
    template: Template, column: Chunk, sure_digits: int, redo: Callable[[Chunk], Chunk]
) -> Chunk | None:
    """`redo` writes those that are near a tie, that round to -0, or that need too many digits."""
    if not _goes_by_shape(template) or template.after >= sure_digits:
        return None
    with np.errstate(invalid="ignore", over="ignore"):
        scaled = to_numpy(column).astype(np.float64) * 10.0**template.after
        whole = np.rint(scaled)
        # Below 10**12 the product is off by less than the thousandth that is left to a tie.
        is_short = abs(whole) < min(10**sure_digits - 10**template.after, 10**12)
        is_plain = is_short & (abs(scaled - whole) < 0.499) & ((whole != 0) | ~np.signbit(whole))
    digits = from_numpy(np.where(is_plain, whole, 0).astype(np.int64))
    rounded = reinterpret(digits, decimal_type(NARROW_DIGITS, template.after))
    return patched(_write_rounded(template, rounded, column), ~is_plain, column, redo)


def _goes_by_shape(template: Template) -> bool:
    has_marks = any(_place_of(each.written[0]) is not None for each in template.pieces)
    return not (has_marks or template.has("RN", "EEEE", "TH", "V"))


def _write_rounded(template: Template, rounded: Chunk, nulls_of: Chunk) -> Chunk:
    texts = compute("coalesce", to_general(rounded), "0")
    _, shapes, sizes = np.unique(_shapes(texts), return_inverse=True, return_counts=True)
    order = np.argsort(shapes, kind="stable")
    alike = np.split(order, np.cumsum(sizes)[:-1])
    written = concatenated([_write_alike(template, taken(texts, rows)) for rows in alike])
    return compute("take", written, from_numpy(np.argsort(order), nulls_of))


def _rounded(numerics: Chunk, scale: int) -> Chunk | None:
    decimals = as_decimals(numerics)
    if decimals is None or (parts := untagged(decimals)) is None or scale > WIDE_DIGITS:
        return None
    wide = recast(parts[0], decimal_type(WIDE_DIGITS, fixed_scale(parts[0])))
    try:
        rounded = compute("round", wide, ndigits=scale, round_mode="half_towards_infinity")
        return narrowed(recast(rounded, decimal_type(WIDE_DIGITS, scale)))
    except pa.ArrowInvalid:
        return None


def _shapes(texts: Chunk) -> Numbers:
    """The length, the trailing zeros, the sign, and whether 0 is all before the point."""
    significant = byte_lengths(compute("ascii_rtrim", texts, characters="0"))
    negative = to_numpy(compute("starts_with", texts, pattern="-"))
    small = to_numpy(compute("match_substring_regex", texts, pattern="^-?0"))
    return ((byte_lengths(texts).astype(np.int64) * 256 + significant) * 2 + negative) * 2 + small


def _write_alike(template: Template, texts: Chunk) -> Chunk:
    numbers = string_bytes(texts).reshape(len(texts), -1)
    layout = write_number(template, _marked(numbers[0].tobytes().decode()), template.after)
    line, places = bytearray(), dict[int, int]()
    for character in layout:
        if (place := _place_of(character)) is not None:
            places[len(line)] = place
        line += character.encode() if place is None else b"0"
    lines = np.tile(np.frombuffer(line, np.uint8), (len(texts), 1))
    lines[:, list(places)] = numbers[:, list(places.values())]
    return reinterpret(binary_column(lines, np.full(len(texts), len(line)), texts), pa.string())


def _marked(number: str) -> str:
    """`number` with a mark for each digit that is not part of its shape."""
    start = number.startswith("-") + number.removeprefix("-").startswith("0")
    marked = range(start, len(number.rstrip("0")))
    return "".join(
        chr(_FIRST_MARK + place) if place in marked and character != "." else character
        for place, character in enumerate(number)
    )


def _place_of(character: str) -> int | None:
    place = ord(character) - _FIRST_MARK
    return place if 0 <= place < _MOST_MARKS else None
