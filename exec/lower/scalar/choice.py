"""Brings values into one form, so that CASE or a union can choose among them."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
from datafusion import Expr

from ....storage.data import same_form
from ....values.codecs import codec
from ....values.types import BPCHAR, NUMERIC, Type
from ..engine import Engine, case, df, literal
from . import exact
from .dictionary import decoded
from .fallback import on_columns
from .forms import general_form, retyped
from .value import Value

_MODIFIER_HEADER = 4


def padded(value: Value) -> Value:
    """A char(n) with the padding that its column leaves out."""
    if not value.type.is_a(BPCHAR) or value.type.modifier < 0:
        return value
    if value.constant is not None:
        return retyped(value, BPCHAR)
    width = literal(value.type.modifier - _MODIFIER_HEADER, pa.int64())
    return replace(value.computed(df.rpad(value.expr, width)), type=BPCHAR)


def relabelled(engine: Engine, value: Value, type: Type) -> Value:
    """`value` as a `type` that differs from its own at most by having no modifier."""
    if same_form(value.type, type):
        return replace(value, type=type)
    return padded(decoded(engine, value))


def generalized(engine: Engine, value: Value) -> Value:
    """A numeric in its general form."""
    if value.scale is None:
        return value
    if value.constant is None:
        return on_columns(engine, lambda chunks, _: chunks[0], [value], value.type)
    form = general_form(value.type)
    text = None if value.is_null else codec(value.type).render(value.datum)
    return replace(form, expr=literal(text, form.arrow), constant=value.constant)


def unified(engine: Engine, values: Sequence[Value], type: Type) -> list[Value]:
    """`values` in one form, and with bounds that hold them all."""
    values = [relabelled(engine, decoded(engine, value), type) for value in values]
    integers = exact.aligned(values) if all(value.is_integer for value in values) else None
    if integers is None:
        return [generalized(engine, each) if type.is_a(NUMERIC) else each for each in values]
    present = [each for each in values if not each.is_null]
    tagged = any(each.tag is not None or each.scale != integers[0].scale for each in present)
    arrow = exact.widest(*(each.arrow for each in integers))
    first, *others = [each.bounds for each in integers if not each.is_null] or [values[0].bounds]
    bounds = first.hull(*others)
    return [
        replace(
            exact.resized(aligned, arrow),
            bounds=bounds,
            tag=exact.tag_of(original) if tagged else None,
            constant=None,
            name=None,
        )
        for original, aligned in zip(values, integers, strict=True)
    ]


def choose(
    engine: Engine, conditions: Sequence[Expr], results: Sequence[Value], type: Type
) -> Value:
    """The result of the first condition that holds, or else the last of `results`."""
    results = unified(engine, results, type)

    def pick(options: list[Expr]) -> Expr:
        return case(list(zip(conditions, options, strict=False)), options[-1])

    tags = [each.tag for each in results if each.tag is not None]
    return results[0].computed(pick([each.expr for each in results]), pick(tags) if tags else None)
