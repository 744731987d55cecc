"""`to_char` of numbers, and `to_number`."""

import math
from decimal import Decimal
from functools import partial
from typing import Any

from ..codecs import codec
from ..columns import Chunk
from ..compiled.conversions import sure_digits
from ..floats import render_float, to_single
from ..integers import checked
from ..number_formats.columns import write_floats, write_numbers
from ..number_formats.reader import read_number
from ..number_formats.roman import MAX_LENGTH, to_roman
from ..number_formats.template import Template, read_template
from ..number_formats.writer import write_number
from ..numeric import EXACT, render_numeric, round_to
from ..types import FLOAT4, FLOAT8, FLOATS, INT4, INT8, NUMERIC, TEXT, Type
from ..volatility import Volatility
from .declare import function
from .vectorize import on_first

_stable = partial(function, volatility=Volatility.STABLE)


def _roman(template: Template, number: int) -> str:
    numeral = to_roman(number).rjust(0 if template.has("FM") else MAX_LENGTH)
    written = {"RN": numeral, "rn": numeral.lower(), "L": " ", "l": " "}
    written |= dict.fromkeys(",Gg", "" if template.has("FM") else " ")
    return "".join(
        written.get(piece.written, "") if piece.keyword else piece.written
        for piece in template.pieces
    )


def _no_exponent_form(template: Template) -> str:
    return " " + "#" * template.before + "." + "#" * (template.after + 4)


@on_first
def _exact_kernel(column: Chunk, text: str) -> Chunk | None:
    # A bad template is no error until there is a number to write.
    return write_numbers(read_template(text), column) if column.null_count < len(column) else None


@_stable("to_char", [NUMERIC, TEXT], TEXT, kernel=_exact_kernel)
def numeric_to_char(value: Decimal, text: str) -> str:
    template = read_template(text)
    if template.has("RN"):
        return _roman(template, int(round_to(value, 0)) if value.is_finite() else 0)
    if template.has("EEEE"):
        if not value.is_finite():
            return _no_exponent_form(template)
        exponent = value.adjusted() if value else 0
        mantissa = round_to(EXACT.scaleb(value, -exponent), template.after)
        return f"{mantissa: f}e{exponent:+03}"
    rounded = round_to(EXACT.scaleb(value, template.shift), template.after)
    return write_number(template, render_numeric(rounded), template.after)


def _integer_to_char(type: Type, value: int, text: str) -> str:
    template = read_template(text)
    if template.has("EEEE") and type is INT4:
        return _float_to_char(FLOAT8, float(value), text)
    checked(value * checked(10**template.shift, type), type)
    return numeric_to_char(Decimal(value), text)


def _float_to_char(type: Type, value: float, text: str) -> str:
    template = read_template(text)
    if template.has("RN"):
        return _roman(template, round(value) if math.isfinite(value) else 0)
    if template.has("EEEE"):
        return (
            f"{value: .{template.after}e}" if math.isfinite(value) else _no_exponent_form(template)
        )
    narrow = to_single if type is FLOAT4 else float
    value = narrow(value * narrow(float(f"1e{template.shift}")))
    # No more digits are shown than the type is sure to hold.
    room = sure_digits(type) - len(_fixed(abs(value), 0))
    after = min(template.after, max(room, 0))
    return write_number(template, _fixed(value, after), after)


def _float_kernel(type: Type, column: Chunk, text: str) -> Chunk | None:
    def redo(floats: Chunk) -> Chunk:
        values: list[Any] = floats.to_pylist()
        return codec(TEXT).to_column([_float_to_char(type, each, text) for each in values])

    if column.null_count == len(column):
        return None
    return write_floats(read_template(text), column, sure_digits(type), redo)


def _fixed(value: float, after: int) -> str:
    return f"{value:.{after}f}" if math.isfinite(value) else render_float(value, FLOAT8)


for each in (INT4, INT8):
    _stable("to_char", [each, TEXT], TEXT, kernel=_exact_kernel)(partial(_integer_to_char, each))
for each in FLOATS:
    kernel = on_first(partial(_float_kernel, each))
    _stable("to_char", [each, TEXT], TEXT, kernel=kernel)(partial(_float_to_char, each))


@_stable("to_number", [TEXT, TEXT], NUMERIC)
def to_number(text: str, template: str) -> Decimal | None:
    return read_number(read_template(template), text) if template else None
