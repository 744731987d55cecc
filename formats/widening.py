"""The type that holds the values of two, and the check that a narrower one loses nothing."""

from ..planner.deparse.names import format_type
from ..values import types as t
from ..values.codecs import codec
from ..values.columns import Chunk
from ..values.errors import SqlError, SqlState
from ..values.kernels import compute, to_numpy
from ..values.types import Field, Type, array_of

_NUMBERS = (*t.INTEGERS, t.NUMERIC, *t.FLOATS)
_CLOCK = r"\d[ T]\d\d?:\d\d"
_MICROSECOND_DIGITS = 6


def common_type(one: Type, other: Type) -> Type:
    """Text, if no other type holds both."""
    if one == other:
        return one
    if one.element and other.element:
        return array_of(common_type(one.element, other.element))
    for family in ((*t.INTEGERS, t.NUMERIC), t.FLOATS, (t.DATE, t.TIMESTAMP)):
        if one.is_a(*family) and other.is_a(*family):
            return max(one.plain, other.plain, key=family.index)
    if one.is_a(*_NUMBERS) and other.is_a(*_NUMBERS):
        return t.NUMERIC if t.NUMERIC in (one.plain, other.plain) else t.FLOAT8
    return t.TEXT


def parse_exactly(texts: Chunk, field: Field) -> Chunk:
    """As the type's parser does, but a value that it would round or cut is an error."""
    type = field.type
    if type.is_a(*t.INTEGERS):
        return codec(type).parse_column(_replaced(texts, r"^(-?\d+)\.0*$", r"\1"))
    values = codec(type).parse_column(texts)
    if type.is_a(*t.FLOATS) or (type.is_a(t.NUMERIC) and type.modifier >= 0):
        differs = compute("not_equal", _digits(texts), _digits(codec(type).render_column(values)))
        if type.is_a(t.FLOAT8):  # Fractions are binary there by nature, but an integer is exact.
            differs = compute("and", differs, _matches(texts, r"^[-+]?\d+$"))
        _refuse(texts, differs, field)
    elif type.is_a(t.DATE):
        _refuse(texts, _matches(texts, r"\d[ T](0?[1-9]\d?:|0+:[0:.]*[1-9])"), field)
        _refuse(texts, _matches(texts, rf"{_CLOCK}[\d:.]* ?[-+ZU]"), field)
    elif type.is_a(t.TIME, t.TIMESTAMP, t.TIMESTAMPTZ, t.INTERVAL):
        is_stated = type.modifier >= 0 and not type.is_a(t.INTERVAL)
        digits = type.modifier if is_stated else _MICROSECOND_DIGITS
        lost = [rf":\d\d\.\d{{{digits}}}0*[1-9]"]
        lost += [_CLOCK] * type.is_a(t.TIME) + [rf"{_CLOCK}[\d:.]* ?[-+ZU]"] * type.is_a(
            t.TIMESTAMP
        )
        _refuse(texts, _matches(texts, "|".join(lost)), field)
    elif type.element and type.element.is_a(t.NUMERIC, t.DATE, t.FLOAT4):
        shown = codec(type).render_column(values)
        zeros = r"(\.\d*[1-9])0+\b|\.0+\b"
        plain = (_replaced(each, zeros, r"\1") for each in (texts, shown))
        _refuse(texts, compute("not_equal", *plain), field)
    return values


def refuse_codes(texts: Chunk, field: Field) -> None:
    """Refuse to read a code such as `02134` as a number, which would lose its zero."""
    _refuse(texts, _matches(texts, r"^\s*[-+]?0\d"), field)


def loss(value: str, field: Field) -> SqlError:
    name, type = field.name, format_type(field.type)
    return SqlError(
        SqlState.DATA_EXCEPTION,
        f'"{value}" would lose digits as {type}',
        hint=f'Set the option types to "{name} text" to keep them, or to "{name} {type}" to let '
        "them go. A table that is made again takes the types that its files have then.",
    )


def _refuse(texts: Chunk, is_lost: Chunk, field: Field) -> None:
    if (lost := to_numpy(is_lost, False)).any():
        raise loss(str(texts[int(lost.argmax())]), field)


def _digits(numbers: Chunk) -> Chunk:
    """The significant ones, which rounding changes and a change of notation does not."""
    return compute("utf8_trim", _replaced(numbers, r"[eE].*|\D", ""), characters="0")


def _matches(texts: Chunk, pattern: str) -> Chunk:
    return compute("match_substring_regex", texts, pattern=pattern)


def _replaced(texts: Chunk, pattern: str, replacement: str) -> Chunk:
    return compute("replace_substring_regex", texts, pattern=pattern, replacement=replacement)
