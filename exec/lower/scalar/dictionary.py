"""Strings with few distinct values, held as positions in an ordered list of those values."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import pyarrow as pa
from datafusion import Expr

from ....planner.plan.evaluate import Compiled
from ....values.codecs import codec
from ....values.columns import Chunk
from ....values.datum import Datum
from ....values.errors import SqlError
from ....values.types import BOOL, BPCHAR, NAME, TEXT, VARCHAR, Type
from ..engine import Engine, any_of, case, df, literal, pc
from .fallback import on_columns
from .value import Bounds, Value

CODE = pa.int16()
_MOST_RANGES = 4


def is_codable(type: Type) -> bool:
    """Whether the order of the bytes is the type's order."""
    return type.is_a(TEXT, VARCHAR, NAME) or (type.is_a(BPCHAR) and type.modifier >= 0)


def dictionary_of(strings: Any) -> Chunk:
    return pc.unique(strings).drop_null().sort()


def codes_in(dictionary: Chunk, strings: Any) -> Any:
    return pc.index_in(strings, dictionary).cast(CODE)


def coded(expr: Expr, type: Type, dictionary: Chunk) -> Value:
    return Value(expr, type, CODE, Bounds(0, max(len(dictionary) - 1, 0)), dictionary=dictionary)


def decoded(engine: Engine, value: Value) -> Value:
    if value.dictionary is None:
        return value
    strings = on_columns(engine, lambda chunks, _: chunks[0], [value], value.type)
    return replace(strings, nullable=value.nullable)


def per_code(compute: Compiled, value: Value) -> list[Datum] | None:
    """What `compute` makes of each code's string, and last of NULL."""
    assert value.dictionary is not None
    try:
        results = [compute((each,)) for each in codec(value.type).from_column(value.dictionary)]
        return [*results, compute((None,)) if value.nullable else None]
    except SqlError:
        # The string that fails may be one that no row brings here.
        return None


def true_ranges(results: Sequence[Datum]) -> list[Bounds]:
    runs = (list(run) for true, run in groupby(range(len(results)), results.__getitem__) if true)
    return [Bounds(run[0], run[-1]) for run in runs]


def on_dictionary(engine: Engine, compute: Compiled, value: Value, type: Type) -> Value | None:
    """A condition or a string that depends on `value` alone, computed once for each code."""
    results = per_code(compute, value) if type.is_a(BOOL) or is_codable(type) else None
    if results is None:
        return None
    if not type.is_a(BOOL):
        return _recoded(engine, value, results, type)
    *results, for_null = results
    if None in results:
        return None
    code, holds = value.expr, _among(value.expr, true_ranges(results))
    if for_null is None:
        return Value.boolean(holds)
    return Value.boolean(code.is_null() | holds if for_null else code.is_not_null() & holds)


def _among(code: Expr, ranges: Sequence[Bounds]) -> Expr:
    if len(ranges) > _MOST_RANGES:
        chosen = (at for low, high in ranges for at in range(low, high + 1))
        return df.in_list(code, [literal(at, CODE) for at in chosen])
    tests = [
        ~(code != literal(low, CODE))
        if low == high
        else (code >= literal(low, CODE)) & (code <= literal(high, CODE))
        for low, high in ranges
    ]
    return any_of(tests or [code < literal(0, CODE)])


def _recoded(engine: Engine, value: Value, results: Sequence[Datum], type: Type) -> Value:
    """`results` has the string for each code, and then that for NULL."""
    strings = codec(type).to_column(results)
    dictionary = dictionary_of(strings)
    codes = codes_in(dictionary, strings)
    null_code = len(results) - 1
    if codes.to_pylist() == [*range(null_code), None]:
        return replace(value, type=type, dictionary=dictionary)
    old = case([(value.expr.is_null(), literal(null_code, CODE))], value.expr)
    return coded(engine.callback(codes.take, [(old, CODE)], CODE), type, dictionary)
